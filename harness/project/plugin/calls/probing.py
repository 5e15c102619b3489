"""Running a scenario, and telling all that can be seen of it."""

import ast
import io
import pickle
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from itertools import islice
from opcode import opname
from time import process_time
from types import FrameType, FunctionType, ModuleType
from typing import Any

from ..python_internals import variable_read_in
from ..secrets import SECRET_NAME
from .facts import Describer, facts_of_error, members_of
from .isolation import ModuleState, Seal
from .messages import ADVANCE, CUT, LEAVES_THREAD, PRINTED, RESULT, SLEPT, WARNED, Facts, Observed, Probe, Target
from .project import Names, Project
from .stand_ins import Chance, StillClock

_MAKES_SETS = {"BUILD_SET", "SET_ADD"}
_NAMES_OF_SETS = {"set", "frozenset", "keys", "hash"}
_LOOKS_AT_FILES = {"stat", "lstat", "access", "listdir", "scandir", "open"}
_CHANGES_FILES = {"remove", "rename", "replace", "move", "open", "write", "mkdir", "makedirs", "touch", "chmod"}
_CHANGES_FILES |= {"write_text", "write_bytes"}
_REACHES_OUT = {"rmtree", "unlink", "rmdir", "subprocess", "system", "kill"}
_REACHES_OUT |= {"socket", "urlopen", "requests", "httpx", "aiohttp", "smtplib"}
_MOST_ITEMS = 50
_FREEZERS = ("freezegun", "time_machine")


class Activity:
    """It has run these `lines` of the targets. `secret` names a variable that it has read, and that may hold one."""

    def __init__(self, project: Project, targets: frozenset[Target]) -> None:
        self._project, self._targets = project, targets
        self.lines: set[tuple[str, int]] = set()
        self._looks_at_files = False
        self.secret = ""
        self._frames: dict[object, FrameType] = {}

    def _note(self, frame: FrameType, event: str, called: Any) -> None:
        if event == "c_call":
            caller = frame.f_globals.get("__name__", "")
            self._looks_at_files |= called.__name__ in _LOOKS_AT_FILES and "importlib" not in caller
        elif event == "call" and self._project.target_of(frame.f_code):
            self._frames[frame.f_code] = frame
        elif event == "return" and (name := variable_read_in(frame)) and called and SECRET_NAME.search(name):
            self.secret = name

    def _trace(self, frame: FrameType, event: str, argument: object) -> Any:
        if (target := self._project.target_of(frame.f_code)) and target in self._targets:
            self.lines.add((target[0], frame.f_lineno))
            return self._trace
        return None

    @property
    def _names(self) -> set[str]:
        return {name for frame in self._frames.values() for name in frame.f_code.co_names}

    def may_reach_out(self, *, has_fixtures: bool) -> bool:
        """Whether it might write or connect on a machine with other files, though here it did not."""
        may_change_files = self._looks_at_files and not has_fixtures and self._names & _CHANGES_FILES
        return bool(may_change_files or self._names & _REACHES_OUT)

    @property
    def uses_hashes(self) -> bool:
        """Whether the order of a set may have had a part."""
        for frame in self._frames.values():
            named = [*map(frame.f_globals.get, frame.f_code.co_names), *frame.f_locals.values()]
            instructions = {opname[each] for each in frame.f_code.co_code[::2]}
            if instructions & _MAKES_SETS or any(type(each) in (set, frozenset) for each in named):
                return True
        return bool(self._names & _NAMES_OF_SETS)

    @contextmanager
    def noted(self) -> Iterator[None]:
        sys.settrace(self._trace)
        sys.setprofile(self._note)
        try:
            yield
        finally:
            sys.setprofile(None)
            sys.settrace(None)


class _Printed(io.TextIOWrapper):
    """It stays open, for the call may take standard output for its own."""

    def __init__(self) -> None:
        self._kept = io.BytesIO()
        super().__init__(self._kept, "utf-8", "backslashreplace", write_through=True)
        self.was_closed = False

    def close(self) -> None:
        self.was_closed = True

    @property
    def text(self) -> str:
        return "" if self._kept.closed else self._kept.getvalue()[:2_000].decode(errors="replace")


class _Run:
    """`wrapping` is what must stand around the last statement to give the result that was seen."""

    def __init__(self, code: str) -> None:
        self._statements = code.split("\n")
        self.namespace: dict[str, Any] = {"__name__": "scenario"}
        self.defined: set[str] = set()
        self.wrapping = "{}"
        self.error: BaseException | None = None
        self.is_at_last = self.is_cut = False

    @property
    def variables(self) -> dict[str, object]:
        """The result first."""
        own = [pair for pair in self.namespace.items() if pair[0] not in self.defined]
        return dict(sorted(own, key=lambda pair: pair[0] != RESULT))

    def _evaluate(self, expression: str) -> None:
        result = eval(expression, self.namespace)
        if isinstance(result, Iterator) and not isinstance(result, io.IOBase):
            self.wrapping = f"list(itertools.islice({{}}, {_MOST_ITEMS}))"
            result = list(islice(result, _MOST_ITEMS))
            self.is_cut = len(result) == _MOST_ITEMS
            self.wrapping = self.wrapping if self.is_cut else "list({})"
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
    """From its start on, the process has the still clock and the seeded random numbers."""

    def __init__(self, project: Project, seal: Seal, modules: list[ModuleType]) -> None:
        self._clock, self._chance = StillClock(), Chance()
        self._clock.installed(project.modules())
        self._chance.installed()
        self._state = ModuleState(modules, project)
        self._project, self._seal = project, seal
        self._threads = threading.active_count()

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

    def reset(self, order: Probe) -> None:
        """Call this before the scenario's fixtures are set up."""
        if order.is_afresh:
            self._state.put_back()
        self._clock.set(order.scenario.instant + order.later)
        self._chance.seed(order.seed)
        self._seal.refused = ""

    def _prepare(self, run: _Run, order: Probe, fixtures: Mapping[str, object]) -> None:
        exec("\n".join(statement for _, statement in order.scenario.needs), run.namespace)
        run.namespace[ADVANCE] = self._clock.advance
        run.defined = set(run.namespace)
        run.namespace.update((name, pickle.loads(copy)) for name, copy in order.scenario.copies)
        run.namespace.update((name, fixtures[name]) for name, _ in order.scenario.fixtures)

    def _described(self, run: _Run, activity: Activity) -> Facts:
        with warnings.catch_warnings(), redirect_stdout(_Printed()), suppress(BaseException):
            warnings.simplefilter("ignore")
            variables, describer = run.variables, Describer(self._project, asks=True, asking=activity.noted)
            return describer.of_error(run.error) | describer.facts(variables) | _aliases(variables)
        return {}

    def _go(self, run: _Run, activity: Activity, printed: _Printed) -> Facts:
        with warnings.catch_warnings(record=True) as warned, redirect_stdout(printed), activity.noted():
            warnings.simplefilter("always")
            run.go()
        # The collector gives a ResourceWarning whenever it happens to run.
        kinds = [each.category.__name__ for each in warned if each.category is not ResourceWarning]
        effects = {SLEPT: repr(round(self._clock.slept, 9)), PRINTED: repr(printed.text), WARNED: repr(kinds[:10])}
        return effects | ({CUT: f"yields more than the {_MOST_ITEMS} values that are compared"} if run.is_cut else {})

    def observe(self, order: Probe, fixtures: Mapping[str, object]) -> Observed:
        run, activity, printed = _Run(order.scenario.code), Activity(self._project, order.targets), _Printed()
        began = process_time()
        try:
            self._prepare(run, order, fixtures)
        except BaseException:
            return Observed({}, self._seal.refused or "could not be called outside its tests")
        effects = self._go(run, activity, printed)
        # Looking at its objects may run the edit too, and may show a difference.
        facts = facts_of_error(run.error) | self._described(run, activity) | effects
        if activity.secret:
            return Observed({}, f"reads ${activity.secret}, which may be a secret", reads_secret=True)
        if threading.active_count() > self._threads:
            return Observed({}, LEAVES_THREAD)
        names, error = Names(self._project, {}), run.error
        is_accident = error is not None and not self._is_deliberate(error)
        # What is made up may be of a type that the function was never meant for.
        is_senseless = is_accident and not order.scenario.test and isinstance(error, TypeError | AttributeError)
        return Observed(
            facts,
            self._seal.refused,
            process_time() - began,
            is_sensible=run.is_at_last and not (is_senseless or isinstance(error, MemoryError | RecursionError)),
            lines=frozenset(activity.lines),
            wrapping=run.wrapping,
            error="" if error is None else names.of_nearest(type(error)),
            error_needs=tuple(names.needs.items()),
            is_accident=is_accident,
            clock=tuple(self._clock.used.items()),
            freezer=next((name for name in _FREEZERS if name in sys.modules), ""),
            uses_chance=self._chance.was_used,
            uses_system_chance=self._chance.has_used_system,
            uses_hashes=activity.uses_hashes,
            # A call that returns nothing is made for what it changes.
            leaves_state=printed.was_closed or self._state.has_changed(may_grow=run.namespace.get(RESULT) is not None),
            may_reach_out=activity.may_reach_out(has_fixtures=bool(order.scenario.fixtures)),
            questions=tuple(self._questions(run.variables)),
        )
