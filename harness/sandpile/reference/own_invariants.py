"""The user's own invariants: `function(start, result)`, or the relation `function(stabilize, start)`."""

import ast
import inspect
import io
import textwrap
import traceback
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any, NoReturn

import numpy as np

from harness.errors import UsageError, describe
from harness.model import reference
from harness.model.errors import ModelError
from harness.model.lattice import as_lattice, as_rows, whole_number
from harness.model.result import Result, Rows, Schedule
from harness.properties.case import Case, Role, Runs
from harness.properties.drafts import roomy_cap
from harness.properties.form import is_grid, told_value
from harness.properties.invariants import Reading
from harness.properties.relations import OUTCOME
from harness.properties.shrinking import written
from harness.results.record import Verdict
from harness.runtime.budget import OverBudget
from harness.sandpile.reference.baseline import Baseline, Crash
from harness.sandpile.reference.loader import LoadedStabilizer, OutOfWork
from harness.sandpile.reference.own_imports import Neighbours

_MOST_PRINTED, _MOST_CALLS_TOLD = 300, 4
_READINGS = frozenset(product((Role.QUEUE, Role.STACK), (*OUTCOME, "complete")))


def _as_array(rows: object) -> object:
    # A mutant's rows may be ragged, and it is for the user's invariant to notice that.
    with suppress(ValueError):
        return np.array(rows)
    return rows


@dataclass(frozen=True, eq=False)
class FinalState:
    """The grids are arrays, as from `harness.stabilize`."""

    heights: Any
    odometer: Any
    topplings: int
    sink_loss: int

    @classmethod
    def of(cls, result: Result) -> "FinalState":
        return cls(_as_array(result.heights), _as_array(result.odometer), result.topplings, result.sink_loss)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FinalState) and all(map(np.array_equal, vars(self).values(), vars(other).values()))


def _told_call(start: Rows, result: Result) -> str:
    is_sound = is_grid(result.heights, (len(start), len(start[0])))
    heights = written(result.heights) if is_sound else told_value(result.heights)
    return f"{written(start)} gives {heights} with a sink loss of {result.sink_loss!r:.20}"


@lru_cache(maxsize=4096)
def _needed(start: Rows) -> int:
    if not (result := reference.stabilize(start)).complete:
        raise OverBudget(f"asked for more than {reference.DEFAULT_CAP:,} topplings")
    return result.topplings


class _Abandoned(BaseException):
    """The stabilizer gave no result: it had this `crash`, or else it reached its cap."""

    def __init__(self, crash: Crash | None) -> None:
        self.crash = crash


class Stabilize:
    """It keeps its `calls`, and whether one of them was `abandoned`."""

    def __init__(self, stabilizer: LoadedStabilizer) -> None:
        self._stabilizer = stabilizer
        self.calls: list[tuple[Rows, Result]] = []
        self.abandoned: _Abandoned | None = None

    def _abandon(self, crash: Crash | None) -> NoReturn:
        self.abandoned = _Abandoned(crash)
        raise self.abandoned from None

    def __call__(self, lattice: object, schedule: str = "queue", seed: int = 0) -> FinalState:
        order, seed = Schedule(schedule), whole_number(seed, "the seed")
        try:
            start = as_rows(as_lattice(lattice))
        except ModelError as error:
            # As when a mutant's negative height is stabilized again. We noticed that, and not the relation.
            self._abandon(Crash(Verdict.CRASHED, f"led to a call of stabilize with no lattice: {error}"))
        cap = roomy_cap(_needed(start))
        self._stabilizer.limit(60 * cap + 4 * len(start) * len(start[0]) + 200)
        try:
            result = self._stabilizer(start, order, cap, seed)
        except (Exception, SystemExit, OutOfWork) as error:
            self._abandon(Crash.of(error))
        if result.complete is not True:
            self._abandon(None)
        self.calls.append((start, result))
        return FinalState.of(result)


def _syntax(function: Callable[..., object]) -> list[ast.AST]:
    """Return the nodes of its definition, outermost first, or none if it has no source."""
    with suppress(OSError, TypeError, SyntaxError):
        return list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))))
    return []


def _forgets_to_return(nodes: Sequence[ast.AST]) -> bool:
    match nodes:
        case [_, ast.FunctionDef(body=[*_, ast.Expr(ast.Compare())]), *_]:
            return True
        case [_, ast.FunctionDef(body=[*_, ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name)))]), *_]:
            return name in ("all", "any", "array_equal")
    return False


def _returns_only_true(nodes: Sequence[ast.AST]) -> bool:
    """Return whether it has no other way to fail than to end without a `return`."""
    returned = {ast.unparse(node) for node in nodes if isinstance(node, ast.Return | ast.Assert | ast.Raise)}
    calls = any(isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) for node in nodes)
    return returned == {"return True"} and not calls


class OwnInvariant:
    """Unlike ours, it gets no credit for a field of the wrong type unless it looks itself."""

    def __init__(self, name: str) -> None:
        """This imports the user's file."""
        self.name = name
        self._neighbours = Neighbours(name, "--invariants")
        function: Any = self._neighbours.find()
        self._function, self.meaning = function, inspect.getdoc(function) or "It has no docstring."
        try:
            arguments = inspect.signature(function).bind("first", "second").arguments
        except (TypeError, ValueError):
            raise UsageError(f"{name} must take two arguments, (start, result) or (stabilize, start)") from None
        first, *rest = arguments
        if rest == ["stabilize"] or (rest == ["start"] and first != "stabilize"):
            raise UsageError(f"{name} takes ({first}, {rest[0]}); write (start, result) or (stabilize, start)")
        if _forgets_to_return(nodes := _syntax(function)):
            raise UsageError(f"the last line of {name} throws its answer away; begin it with `return` or `assert`")
        self._is_relation, self._is_none_true = first == "stabilize", not _returns_only_true(nodes)

    def may_notice(self, changed: frozenset[Reading]) -> bool:
        """A relation makes runs of its own, which may differ where the case's do not."""
        return self._is_relation or not changed.isdisjoint(_READINGS)

    def _is_true(self, answer: object) -> bool:
        if isinstance(answer, np.ndarray):
            return bool(answer.all())
        # These would be true whatever they hold, as when `all` is forgotten around a comprehension, or its brackets.
        if isinstance(answer, Iterable | Awaitable) or callable(answer):
            raise TypeError(
                f"an invariant must return a truth value or assert, but this returned a {type(answer).__name__}"
            )
        return self._is_none_true if answer is None else bool(answer)

    def _objection(self, *arguments: object) -> str | None:
        with self._neighbours.visible(), redirect_stdout(io.StringIO()) as output:
            try:
                if self._is_true(answer := self._function(*arguments)):
                    return None
                objection = f"it returned {None if answer is None else False}"
            except AssertionError as error:
                frame = traceback.extract_tb(error.__traceback__)[-1]
                objection = describe(error) if str(error) else f"line {frame.lineno}: {frame.line}"
            except OverBudget:
                raise
            # pytest.fail raises no Exception, and neither does sys.exit.
            except BaseException as error:
                # The first frame is this one.
                lines = [f"line {frame.lineno}: " for frame in traceback.extract_tb(error.__traceback__)[1:2]]
                objection = f"{''.join(lines)}it raised {describe(error)}"
        printed = " ".join(output.getvalue()[-_MOST_PRINTED:].split())
        return objection + (f"; it printed: {printed}" if printed else "")

    def failure(self, baseline: Baseline, runs: Runs, stabilizer: LoadedStabilizer) -> str | Crash | None:
        """Return the evidence that it is false, or how the stabilizer crashed when it was called."""
        case = baseline.case
        if self._is_relation:
            # It makes its runs with no cap, and a lattice that did not end under one may take hours.
            has_ended = baseline.runs[Role.QUEUE].complete
            return self._relation_failure(case, Stabilize(stabilizer)) if has_ended else None
        for role in (role for role in (Role.QUEUE, Role.STACK) if runs[role].complete is True):
            if objection := self._objection(np.array(case.start), FinalState.of(runs[role])):
                return f"{role}: {_told_call(case.start, runs[role])}, and {objection}"
        return None

    def _relation_failure(self, case: Case, stabilize: Stabilize) -> str | Crash | None:
        objection = self._objection(stabilize, np.array(case.start))
        # The relation may have caught what was raised, so what it then answered does not count.
        if stabilize.abandoned:
            return stabilize.abandoned.crash
        if not objection:
            return None
        calls = [_told_call(*call) for call in stabilize.calls[-_MOST_CALLS_TOLD:]]
        return "; ".join([*calls, f"and {objection}" if calls else objection])
