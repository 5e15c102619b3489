"""The invariants that `--invariants` names: ours by their names, and the user's as FILE.py:FUNCTION."""

import inspect
import sys
import traceback
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from harness.errors import UsageError, describe, require_known
from harness.properties.case import Case, Role, Runs
from harness.properties.finding import Finding, fails, holds
from harness.properties.invariants import INVARIANTS, Invariant
from harness.properties.relations import OUTCOME
from harness.sandpile import importing


@dataclass(frozen=True)
class FinalState:
    """What a user's invariant gets as its `result`. The grids are arrays, as from `harness.stabilize`."""

    heights: Any
    odometer: Any
    topplings: int
    sink_loss: int


_Rule = Callable[[object, FinalState], object]


def _as_array(rows: object) -> object:
    # A mutant's rows may be ragged, and it is for the user's invariant to notice that.
    with suppress(ValueError):
        return np.array(rows)
    return rows


def _is_true(answer: object) -> bool:
    if isinstance(answer, np.ndarray):
        return bool(answer.all())
    # These would be true whatever they hold, as when `all` is forgotten around a comprehension.
    if isinstance(answer, Iterable | Awaitable):
        raise TypeError(
            f"an invariant must return a truth value or assert, but this returned a {type(answer).__name__}"
        )
    return answer is None or bool(answer)


def _objection(rule: _Rule, start: object, state: FinalState) -> str | None:
    try:
        return None if _is_true(rule(start, state)) else "it returned False"
    except AssertionError as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return describe(error) if str(error) else f"line {frame.lineno}: {frame.line}"
    # pytest.fail raises no Exception, and neither does sys.exit.
    except BaseException as error:
        return f"it raised {describe(error)}"


def _test(rule: _Rule, case: Case, runs: Runs) -> Finding:
    for role in (Role.QUEUE, Role.STACK):
        if (result := runs[role]).complete is True:
            grids = _as_array(result.heights), _as_array(result.odometer)
            state = FinalState(*grids, result.topplings, result.sink_loss)
            if objection := _objection(rule, np.array(case.start), state):
                return fails(f"{role}: {objection}")
    return holds("it holds on every complete run")


@contextmanager
def _our_imports_kept() -> Iterator[None]:
    """A neighbour of the user's file that is called random.py must not replace the module that Hypothesis uses."""
    modules, path, arguments = dict(sys.modules), list(sys.path), list(sys.argv)
    try:
        yield
    finally:
        sys.modules.update(modules)
        sys.path[:], sys.argv[:] = dict.fromkeys([*path, *sys.path]), arguments


def _imported(place: str, function: str) -> object:
    if importing.is_file(place) and not Path(place).is_file():
        raise UsageError(f"there is no file {place}, which --invariants names")
    try:
        with _our_imports_kept(), redirect_stdout(sys.stderr):
            return importing.find(place, function)
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        raise UsageError(f"importing {place} raised {describe(error)}") from None


def _own(name: str) -> Invariant:
    place, _, function = name.rpartition(":")
    if not (place and function):
        raise UsageError(f"name your own invariant as FILE.py:FUNCTION, not as {name!r}")
    rule: Any = _imported(place, function)
    try:
        inspect.signature(rule).bind("start", "result")
    except (TypeError, ValueError):
        raise UsageError(f"{name} must be a function of two arguments, (start, result)") from None
    return Invariant(name, partial(_test, rule), (*OUTCOME, "complete"), is_own=True)


def chosen_invariants(names: Sequence[str]) -> tuple[Invariant, ...]:
    """Return ours in their usual order, and then the user's. This imports the user's files."""
    own = [name for name in names if ":" in name or importing.is_file(name)]
    for name in names:
        if name not in own:
            require_known(name, [*INVARIANTS, "all"], "invariant")
    ours = [each for each in INVARIANTS.values() if not names or "all" in names or each.name in names]
    return (*ours, *map(_own, own))
