"""A test's calls cut out of it, as scenarios that run without the test."""

import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from types import FrameType, FunctionType

from .callee import Callee
from .messages import Scenario, Target
from .project import Names, Unwritable
from .qualnames import qualname_of
from .samples import Sampler
from .script import Line, Script, now
from .tracing import Following, around

_MOST_LINES, _MOST_SCENARIOS, _MOST_INNER = 400, 30, 3


class _Entry(Following):
    """A call that the test made itself."""

    def __init__(self, script: Script, line: Line, *, is_bound: bool) -> None:
        self._script, self.line, self._is_bound = script, line, is_bound

    def ended(self, result: object, error: BaseException | None) -> None:
        script, kind = self._script, type(result)
        self.line.is_history, self.line.ended = error is None, now()
        is_object = kind is FunctionType or script.names.project.owns(kind)
        if is_object and not self._is_bound and not script.knows(result):
            script.assign(self.line, result)
        script.note_result(self.line, result)
        script.note_attributes(self.line)


class Carver:
    """Gives the calls that lead to `targets`, the calls of these themselves, and more like those from their hints."""

    def __init__(self, names: Names, origin: Scenario, targets: Collection[Target], methods: list[Callee]) -> None:
        self._names, self._origin, self._targets, self._methods = names, origin, targets, methods
        self._script = Script(names, origin)
        self._entries: list[Line] = []
        self._inner: list[Scenario] = []
        self._inner_calls = 0
        self.is_on = True

    def start_from(self, fixtures: Mapping[str, tuple[object, tuple[str, ...]]]) -> None:
        """Each has its value, and its imports."""
        for name, (value, imports) in fixtures.items():
            self._script.use_fixture(name, value, imports)
        self.is_on = bool(fixtures)

    def on_call(self, frame: FrameType, target: Target) -> Following | None:
        if not self.is_on:
            return None
        entry = next((each for each in around(frame) if isinstance(each, _Entry)), None)
        if len(self._script.lines) >= _MOST_LINES:
            sys.settrace(lambda *_: None)
            return None
        if target in self._targets and self._inner_calls < _MOST_INNER:
            self._inner_calls += 1
            with suppress(Unwritable):
                self._inner += self._directly(frame)
        if is_outermost := entry is None:
            with suppress(Unwritable):
                entry = self._entry(frame)
        if entry:
            entry.line.runs_target |= target in self._targets or (is_outermost and self._is_in_target(frame))
        return entry if is_outermost else None

    def _is_in_target(self, frame: FrameType) -> bool:
        """A decorator's wrapper has no name, and is called by way of the function in it."""
        return bool(frame.f_back and self._names.project.target_of(frame.f_back.f_code) in self._targets)

    @staticmethod
    def _written(script: Script, frame: FrameType) -> tuple[Callee, str, Mapping[str, str]]:
        code, variables = frame.f_code, frame.f_locals
        if not (
            callee := Callee.named(frame.f_globals, qualname_of(code), code.co_argcount)
            or script.returned_function(code)
        ):
            raise Unwritable
        arguments = {name: script.argument(name, value) for name, value in callee.given(variables).items()}
        return callee, script.name_of(callee, callee.receiver(variables)), arguments

    def _entry(self, frame: FrameType) -> _Entry:
        callee, on, arguments = self._written(self._script, frame)
        if self._names.project.target_of(frame.f_code) in self._targets and self._inner_calls < _MOST_INNER:
            self._inner += Sampler(self._script).scenarios(callee, on, arguments)
        self._entries.append(line := self._script.add(callee, on, arguments))
        if is_bound := callee.name == "__init__":
            self._script.assign(line, callee.receiver(frame.f_locals))
        return _Entry(self._script, line, is_bound=is_bound)

    def _directly(self, frame: FrameType) -> list[Scenario]:
        """On copies of its objects as they are now."""
        script = Script(self._names, self._origin._replace(test=""))
        return list(Sampler(script).scenarios(*self._written(script, frame)))

    def _on_known_objects(self) -> Iterator[Scenario]:
        for method in self._methods:
            for name, value in list(self._script.objects.items()):
                if method.owner and issubclass(type(value), method.owner):
                    yield from Sampler(self._script).scenarios(method, name, {})
                    break

    def finish(self) -> tuple[Scenario, ...]:
        found: dict[str, Scenario] = {}
        for line in self._entries:
            if len(found) < _MOST_SCENARIOS and any(each.runs_target for each in self._script.history(line)):
                with suppress(Unwritable):
                    scenario = self._script.scenario(line)
                    found.setdefault(scenario.code, scenario)
        with suppress(Exception):
            self._inner += self._on_known_objects()
        return (*found.values(), *self._inner)
