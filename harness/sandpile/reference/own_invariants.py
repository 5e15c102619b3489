"""The invariants that `--invariants` names: ours by their names, and the user's as FILE.py:FUNCTION."""

import ast
import inspect
import io
import textwrap
import traceback
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.errors import UsageError, describe, require_known
from harness.properties.case import Case, Role, Runs
from harness.properties.finding import Finding, fails, holds
from harness.properties.invariants import INVARIANTS, Invariant
from harness.properties.relations import OUTCOME
from harness.runtime.budget import OverBudget
from harness.sandpile import importing
from harness.sandpile.reference.own_imports import Neighbours

_MOST_PRINTED = 300


@dataclass(frozen=True)
class FinalState:
    """What a user's invariant gets as its `result`. The grids are arrays, as from `harness.stabilize`."""

    heights: Any
    odometer: Any
    topplings: int
    sink_loss: int


def _as_array(rows: object) -> object:
    # A mutant's rows may be ragged, and it is for the user's invariant to notice that.
    with suppress(ValueError):
        return np.array(rows)
    return rows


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


@dataclass(frozen=True)
class _Rule:
    function: Callable[[object, FinalState], object]
    neighbours: Neighbours
    is_none_true: bool

    def _is_true(self, answer: object) -> bool:
        if isinstance(answer, np.ndarray):
            return bool(answer.all())
        # These would be true whatever they hold, as when `all` is forgotten around a comprehension.
        if isinstance(answer, Iterable | Awaitable):
            raise TypeError(
                f"an invariant must return a truth value or assert, but this returned a {type(answer).__name__}"
            )
        return self.is_none_true if answer is None else bool(answer)

    def _objection(self, start: object, state: FinalState) -> str | None:
        try:
            return (
                None
                if self._is_true(answer := self.function(start, state))
                else f"it returned {None if answer is None else False}"
            )
        except AssertionError as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            return describe(error) if str(error) else f"line {frame.lineno}: {frame.line}"
        except OverBudget:
            raise
        # pytest.fail raises no Exception, and neither does sys.exit.
        except BaseException as error:
            return f"it raised {describe(error)}"

    def test(self, case: Case, runs: Runs) -> Finding:
        for role in (Role.QUEUE, Role.STACK):
            if (result := runs[role]).complete is not True:
                continue
            state = FinalState(
                _as_array(result.heights), _as_array(result.odometer), result.topplings, result.sink_loss
            )
            with self.neighbours.visible(), redirect_stdout(io.StringIO()) as output:
                objection = self._objection(np.array(case.start), state)
            if objection:
                printed = " ".join(output.getvalue()[-_MOST_PRINTED:].split())
                return fails(f"{role}: {objection}" + (f"; it printed: {printed}" if printed else ""))
        return holds("it holds on every complete run")


def _own(name: str) -> Invariant:
    place, _, function = name.rpartition(":")
    if not (place and function):
        raise UsageError(f"name your own invariant as FILE.py:FUNCTION, not as {name!r}")
    neighbours = Neighbours(place)
    found: Any = neighbours.find(function)
    try:
        inspect.signature(found).bind("start", "result")
    except (TypeError, ValueError):
        raise UsageError(f"{name} must be a function of two arguments, (start, result)") from None
    if _forgets_to_return(nodes := _syntax(found)):
        raise UsageError(f"the last line of {name} throws its answer away; begin it with `return` or `assert`")
    rule = _Rule(found, neighbours, is_none_true=not _returns_only_true(nodes))
    return Invariant(name, rule.test, (*OUTCOME, "complete"), is_own=True)


def chosen_invariants(names: Sequence[str]) -> tuple[Invariant, ...]:
    """Return ours in their usual order, and then the user's. This imports the user's files."""
    own = [name for name in names if ":" in name or importing.is_file(name)]
    for name in names:
        if name not in own:
            require_known(name, [*INVARIANTS, "all"], "invariant")
    ours = [each for each in INVARIANTS.values() if not names or "all" in names or each.name in names]
    return (*ours, *map(_own, own))
