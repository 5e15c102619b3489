"""An edition's study in words, for the terminal and the studio alike."""

from collections.abc import Callable
from typing import Any

from harness.model.result import Result
from harness.properties.finding import State
from harness.sandpile.edition.study import Study


def schedule_rows(study: Study) -> list[tuple[str, str, str]]:
    """What is counted, and its value under the queue and under the stack."""
    counted: dict[str, Callable[[Result], str]] = {
        "run": lambda result: "complete" if result.complete else "incomplete",
        "topplings": lambda result: f"{result.topplings:,}",
        "pushes": lambda result: f"{result.pushes:,}",
        "pops": lambda result: f"{result.pops:,}",
        "peak worklist": lambda result: f"{result.peak:,}",
        "on the lattice": lambda result: f"{study.balance(result).final:,}",
        "sink loss": lambda result: f"{result.sink_loss:,}",
        "initial + added": lambda result: f"{sum(study.balance(result)[:2]):,}",
        "final + sink loss": lambda result: f"{sum(study.balance(result)[2:]):,}",
    }
    return [(name, value(study.queue), value(study.stack)) for name, value in counted.items()]


def conclusion(study: Study, cap_option: str) -> str:
    if study.state == "pass":
        return "complete, stable, conserved, certified, and the same under both schedules"
    if study.state == "mismatch":
        broken = [name for name, finding in study.findings.items() if finding.state is State.MISMATCH]
        return f"the run breaks {', '.join(broken)}, so nothing was exported"
    return (
        f"stopped at the cap of {study.physics.cap:,} topplings, so nothing was exported. "
        f"This recipe needs {study.needed:,}: use {cap_option} {study.needed}, or fewer grains"
    )


def as_json(study: Study) -> dict[str, Any]:
    return {
        "passed": study.state == "pass",
        "state": study.state,
        "needed_cap": study.needed,
        "invariants": {name: finding.state for name, finding in study.findings.items()},
        **{
            name: {"complete": result.complete, "topplings": result.topplings, **study.balance(result)._asdict()}
            for name, result in (("queue", study.queue), ("stack", study.stack))
        },
    }
