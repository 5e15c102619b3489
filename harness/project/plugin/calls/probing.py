"""Running a scenario, and telling all that can be seen of it."""

import ast
import io
import pickle
import random
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from itertools import islice
from opcode import opname
from time import process_time
from types import FrameType, FunctionType, ModuleType
from typing import Any

from ..messages import PRINTED, RESULT, Facts, Observed, Probe
from . import clock
from .facts import Describer, facts_of_error, members_of
from .module_state import ModuleState
from .project import Names, Project
from .sealing import Seal

_MOST_ITEMS = 50
_MAKES_SETS = {"BUILD_SET", "SET_ADD"}


def reseed(seed: int) -> None:
    random.seed(seed)
    if generator := sys.modules.get("numpy.random"):
        generator.seed(seed % 2**32)


class _Activity:
    """What a call does on its way, as a profiler sees it."""

    def __init__(self, project: Project, order: Probe) -> None:
        self._project, self._targets = project, order.targets
        self.ran_target = not order.targets
        self.reads_clock = False
        self._frames: dict[object, FrameType] = {}

    def _note(self, frame: FrameType, event: str, called: Any) -> None:
        if event == "call" and (target := self._project.target_of(frame.f_code)):
            self.ran_target |= target in self._targets
            self._frames[frame.f_code] = frame
        elif event == "c_call" and called.__name__ in clock.READERS:
            self.reads_clock |= frame.f_globals.get("__name__") not in ("logging", clock.__name__)

    @property
    def uses_sets(self) -> bool:
        """Whether the order of a set may have had a part."""
        for frame in self._frames.values():
            code = frame.f_code
            named = [*map(frame.f_globals.get, code.co_names), *frame.f_locals.values()]
            if {"set", "frozenset"} & {*code.co_names} or any(type(each) in (set, frozenset) for each in named):
                return True
            if any(opname[instruction] in _MAKES_SETS for instruction in code.co_code[::2]):
                return True
        return False

    @contextmanager
    def noted(self) -> Iterator[None]:
        sys.setprofile(self._note)
        try:
            yield
        finally:
            sys.setprofile(None)


class _Run:
    """`wrapping` is what must stand around the last statement to give the result that was seen."""

    def __init__(self, code: str, namespace: dict[str, Any]) -> None:
        self._statements, self.namespace = code.split("\n"), namespace
        self.wrapping = "{}"
        self.error: BaseException | None = None
        self.is_at_last = False

    def _evaluate(self, expression: str) -> None:
        result = eval(expression, self.namespace)
        if isinstance(result, Iterator) and not isinstance(result, io.IOBase):
            self.wrapping = f"list(itertools.islice({{}}, {_MOST_ITEMS}))"
            result = list(islice(result, _MOST_ITEMS))
            self.wrapping = self.wrapping if len(result) == _MOST_ITEMS else "list({})"
        self.namespace[RESULT] = result

    def go(self) -> None:
        *earlier, last = self._statements
        try:
            exec("\n".join(earlier), self.namespace)
            self.is_at_last = True
            if isinstance(ast.parse(last).body[0], ast.Expr):
                self._evaluate(last)
            else:
                exec(last, self.namespace)
        except BaseException as error:
            self.error = error


def _aliases(variables: dict[str, object]) -> Facts:
    """Whether the result is one of the arguments, and no copy."""
    result = variables.get(RESULT)
    if isinstance(result, list | dict | set):
        return {f"({RESULT} is {name})": str(result is value) for name, value in variables.items() if name != RESULT}
    return {}


class Prober:
    def __init__(self, project: Project, seal: Seal, modules: list[ModuleType]) -> None:
        self._modules, self._state = modules, ModuleState(modules)
        self._project, self._seal, self._describer = project, seal, Describer(project, asks=True)
        warnings.simplefilter("ignore")

    def _is_deliberate(self, error: BaseException) -> bool:
        """Whether the source raised it itself, and was not just given something that it cannot use."""
        last = error.__traceback__
        assert last
        while last.tb_next:
            last = last.tb_next
        code = last.tb_frame.f_code
        return opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS" and self._project.target_of(code) is not None

    def _questions(self, variables: dict[str, object]) -> Iterator[str]:
        for name, value in variables.items():
            for method, member in members_of(type(value), self._project).items() if name != RESULT else ():
                if type(member) is FunctionType and not method.startswith("_"):
                    needed = member.__code__.co_argcount - len(member.__defaults__ or ())
                    yield from [f"{name}.{method}()"] if needed == 1 else []

    def observe(self, order: Probe) -> Observed:
        scenario, began, printed = order.scenario, process_time(), io.StringIO()
        run, activity = _Run(scenario.code, {"__name__": "scenario"}), _Activity(self._project, order)
        self._seal.refused = ""
        if order.is_afresh:
            self._state.put_back()
        try:
            exec("\n".join(statement for _, statement in scenario.needs), run.namespace)
            defined = set(run.namespace)
            run.namespace.update((name, pickle.loads(copy)) for name, copy in scenario.copies)
        except BaseException:
            return Observed({}, obstacle=self._seal.refused or "could not be called outside its tests")
        reseed(order.seed)
        with clock.put_forward(order.later, self._modules), redirect_stdout(printed), activity.noted():
            run.go()
        variables = {name: value for name, value in run.namespace.items() if name not in defined}
        variables = dict(sorted(variables.items(), key=lambda pair: pair[0] != RESULT))
        with (
            clock.put_forward(order.later, self._modules),
            redirect_stdout(io.StringIO()),
            activity.noted(),
            suppress(BaseException),
        ):
            ran_target, facts = activity.ran_target, facts_of_error(run.error)
            facts |= self._describer.facts(variables) | _aliases(variables)
        facts[PRINTED] = repr(printed.getvalue()[:2_000])
        names, is_accident = Names(self._project, {}), run.error is not None and not self._is_deliberate(run.error)
        # What is made up may be of a type that the function was never meant for.
        is_senseless = is_accident and not scenario.test and isinstance(run.error, TypeError | AttributeError)
        is_too_large = isinstance(run.error, MemoryError | RecursionError)
        return Observed(
            facts,
            self._seal.refused,
            process_time() - began,
            counts=ran_target and run.is_at_last and not (is_senseless or is_too_large),
            wrapping=run.wrapping,
            error=names.of_nearest(type(run.error))[1] if run.error is not None else "",
            error_needs=tuple(names.needs.items()),
            is_accident=is_accident,
            reads_clock=activity.reads_clock,
            uses_sets=activity.uses_sets,
            leaves_state=self._state.has_changed,
            questions=tuple(self._questions(variables)),
        )
