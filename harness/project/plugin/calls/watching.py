"""A test as it runs: its calls of the source's functions, and what it could have asserted after each statement."""

import ast
import inspect
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from opcode import opname
from types import FrameType
from typing import Any

import pytest

from ..python_internals import yielded_in
from .callee import Callee
from .facts import Describer
from .messages import CUT, RESULT, SLEPT, Call, Snapshot, Target
from .project import Project
from .stand_ins import StillClock
from .values import literal
from .writing import definition_of

_MOST_CALLS = 100
_MOST_YIELDS = 30
_UNCHANGING = (str, bytes, int, float, bool, type(None))
_MOST_SNAPSHOTS = 40


class Following:
    """Is told how one call goes on."""

    def yielded(self, value: object) -> None:
        pass

    def ended(self, result: object, error: BaseException | None) -> None:
        pass


class _FrameTracer:
    def __init__(self, following: Following) -> None:
        self.following = following
        self._error: BaseException | None = None
        self._raised_at = -1

    def __call__(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "exception":
            self._error, self._raised_at = argument[1], frame.f_lasti
        elif event == "return":
            # A fault of ours must not be raised into the user's code.
            with suppress(Exception):
                self._leave(frame, argument)
        return self

    def _leave(self, frame: FrameType, value: object) -> None:
        code = frame.f_code
        instruction = opname[code.co_code[frame.f_lasti]]
        # Python 3.10 waits one instruction before a `yield from` or an `await`.
        following = [opname[each] for each in code.co_code[frame.f_lasti + 2 : frame.f_lasti + 3]]
        is_at_yield = instruction in ("YIELD_VALUE", "RESUME") or following == ["YIELD_FROM"]
        is_paused = is_at_yield and self._raised_at != frame.f_lasti
        if instruction.startswith("RETURN_"):
            self.following.ended(value, None)
        elif not is_paused:
            self.following.ended(None, None if isinstance(self._error, GeneratorExit) else self._error)
        elif code.co_flags & CO_GENERATOR:
            self.following.yielded(value)
        elif code.co_flags & CO_ASYNC_GENERATOR:
            for each in yielded_in(value):
                self.following.yielded(each)


def around(frame: FrameType) -> Iterator[Following]:
    """The followed calls that this one is made in, the innermost first."""
    caller = frame.f_back
    while caller:
        if isinstance(tracer := caller.f_trace, _FrameTracer):
            yield tracer.following
        caller = caller.f_back


def _is_starting(frame: FrameType) -> bool:
    """A generator is also called each time that it goes on."""
    if "RESUME" not in opname:
        return frame.f_lasti < 0
    instruction, place = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    return opname[instruction] == "RESUME" and not place & 3 and not isinstance(frame.f_trace, _FrameTracer)


@contextmanager
def tracing(project: Project, on_call: Callable[[FrameType, Target], Following | None]) -> Iterator[None]:
    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        if (target := project.target_of(frame.f_code)) and _is_starting(frame):
            with suppress(Exception):
                if following := on_call(frame, target):
                    frame.f_trace_lines = False
                    return _FrameTracer(following)
        return None

    threading.settrace(trace)
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(None)
        threading.settrace(None)


def _brief(value: object) -> str:
    if type(value) is tuple and len(value) < 6 and not literal(value, 80):
        return f"({', '.join(map(_brief, value))},)"
    return literal(value, 80) or f"<{type(value).__name__}>"


def _told(callee: Callee, variables: Mapping[str, object]) -> str:
    """The call, for a reader."""
    texts = {name: _brief(value) for name, value in callee.given(variables).items()}
    if callee.takes_object:
        return callee.call(_brief(callee.receiver(variables)), texts)
    return callee.call(callee.owner.__name__ if callee.owner else callee.name, texts)


class _Watched(Following):
    def __init__(self, watcher: "Watcher", call: Call, arguments: Mapping[str, object]) -> None:
        self._watcher, self._describer, self.call, self._after = watcher, watcher.describer, call, call.after
        self._changeable = {name: value for name, value in arguments.items() if type(value) not in _UNCHANGING}
        self._yields, self._slept = 0, watcher.clock.slept

    def yielded(self, value: object) -> None:
        if self._yields < _MOST_YIELDS:
            self._after.update(self._describer.facts({f"list({RESULT})[{self._yields}]": value}))
        else:
            self._after[CUT] = f"yields more than the {_MOST_YIELDS} values that are compared"
        self._yields += 1
        self._after[f"len(list({RESULT}))"] = str(self._yields)

    def ended(self, result: object, error: BaseException | None) -> None:
        values = {**({} if error is not None or self._yields else {RESULT: result}), **self._changeable}
        self._after.update(self._describer.of_error(error) | self._describer.facts(values))
        self._after[SLEPT] = repr(round(self._watcher.clock.slept - self._slept, 9))


class Watcher:
    """A call that a watched one makes is part of that one."""

    def __init__(self, project: Project, targets: Collection[Target], clock: StillClock) -> None:
        self.describer, self._targets, self.clock = Describer(project, asks=False), targets, clock
        self._found: list[_Watched] = []

    def on_call(self, frame: FrameType, target: Target) -> Following | None:
        if len(self._found) >= _MOST_CALLS:
            sys.settrace(lambda *_: None)
        elif target in self._targets and not next(around(frame), None):
            return self._watch(frame, target)
        return None

    def _watch(self, frame: FrameType, target: Target) -> Following:
        code, variables = frame.f_code, dict(frame.f_locals)
        if callee := Callee.named(frame.f_globals, target):
            omitted = {each.name for each in callee.parameters}.difference(callee.given(variables))
            arguments = {name: value for name, value in variables.items() if name not in {*omitted, "__class__"}}
            text = _told(callee, variables)
        else:
            arguments = {name: value for name, value in variables.items() if name != "__class__"}
            own = [value for name, value in arguments.items() if name not in code.co_freevars]
            text = f"{code.co_name}({', '.join(map(_brief, own))})"
        # The function may change its own `**options` as it likes, for no caller sees that.
        if (spread := inspect.getargs(code).varkw or "") in arguments:
            arguments[spread] = dict(variables[spread])
        # The result goes by this name.
        arguments = {f"{name}_" if name == RESULT else name: value for name, value in arguments.items()}
        call = Call(target[1], text, self.describer.facts(arguments), {})
        self._found.append(watched := _Watched(self, call, arguments))
        return watched

    def finish(self) -> tuple[Call, ...]:
        return tuple(each.call for each in self._found)


def _statements(block: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield those after which an assert would run exactly once."""
    for statement in block:
        heading = " ".join(ast.unparse(each) for each in getattr(statement, "items", ()))
        if heading and "raises" not in heading.lower():
            yield from _statements(vars(statement)["body"])
        else:
            yield statement


def _calls_in(statement: ast.stmt, name: str) -> list[ast.Call]:
    calls = (each for each in ast.walk(statement) if isinstance(each, ast.Call) and not hasattr(statement, "body"))
    return [each for each in calls if name in (getattr(each.func, "attr", None), getattr(each.func, "id", None))]


class Snapshots:
    """Each has the test's variables, and the results of the calls of the source that its statement has made."""

    def __init__(self, project: Project, item: Any) -> None:
        self._project, self._describer = project, Describer(project, asks=True)
        self._code: Any = None
        self._by_line: dict[int, ast.stmt] = {}
        # A doctest has no function, and a generated one has no text.
        with suppress(Exception):
            function = inspect.unwrap(item.function)
            statements = _statements(vars(definition_of(function))["body"])
            self._by_line = {
                line: each for each in statements for line in range(each.lineno, (each.end_lineno or 0) + 1)
            }
            self._code = function.__code__
        self._statement: ast.stmt | None = None
        self._results: dict[str, object] = {}
        self._found: dict[ast.stmt, Snapshot] = {}

    def _take(self, statement: ast.stmt, frame: FrameType) -> None:
        values = {}
        for name, value in frame.f_locals.items():
            if type(value) is pytest.ExceptionInfo:
                values[f"{name}.value"] = value.value
            elif name.isidentifier():
                values[name] = value
        file, facts = self._project.relative(self._code.co_filename), self._describer.facts(values | self._results)
        if file and len(self._found) < _MOST_SNAPSHOTS:
            self._found.setdefault(statement, Snapshot(file, statement.end_lineno or 0, statement.lineno, facts))

    def _in_test(self, frame: FrameType, event: str, argument: object) -> Any:
        statement = self._by_line.get(frame.f_lineno) if event == "line" else None
        is_waiting = event == "return" and frame.f_code.co_flags & CO_COROUTINE and argument is not None
        if event in ("line", "return") and statement is not self._statement and not is_waiting:
            if self._statement:
                with suppress(Exception):
                    self._take(self._statement, frame)
            self._statement, self._results = statement, {}
        return self._in_test

    def _trace(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        if code is self._code:
            return self._in_test
        is_plain = not code.co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)
        if not (self._statement and is_plain and self._project.target_of(code)):
            return None
        if len(calls := _calls_in(self._statement, code.co_name)) != 1:
            return None

        def in_call(frame: FrameType, event: str, result: object) -> Any:
            if event == "return":
                self._results[ast.unparse(calls[0])] = result
            return in_call

        frame.f_trace_lines = False
        return in_call

    @contextmanager
    def following(self) -> Iterator[None]:
        sys.settrace(self._trace)
        try:
            yield
        finally:
            sys.settrace(None)

    def finish(self) -> tuple[Snapshot, ...]:
        return tuple(self._found.values())
