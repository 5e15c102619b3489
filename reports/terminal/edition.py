"""The report of `edition`."""

from collections.abc import Sequence
from pathlib import Path

from harness.properties.finding import State
from harness.reports.study import conclusion, schedule_rows
from harness.reports.terminal.page import Page, state
from harness.sandpile.edition.study import Study


def show(page: Page, study: Study, written: Sequence[Path]) -> None:
    physics = study.physics
    title = f"{physics.grains:,} grains, preset {physics.preset}, on {physics.size}x{physics.size}"
    page.line((f"Edition of {title} filled with {physics.fill}", "bold"))
    page.line()
    page.table(schedule_rows(study), header=("", "queue", "stack"), right=(1, 2))
    page.line()
    page.line(f"  {study.balance(study.queue)}")
    page.heading("Invariants")
    page.table(
        (name, state(finding.state), "" if finding.state is State.PASS else finding.evidence)
        for name, finding in study.findings.items()
    )
    if study.state == "pass":
        page.heading("Verified and written")
        for path in written:
            page.line(f"  {path}")
    page.closing(study.state, conclusion(study, "--cap"))
