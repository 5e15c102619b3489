"""Scenarios to start a search from: a test's calls cut out of it, and calls made up from hints and defaults."""

import inspect
import sys
import typing
from collections import abc
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from inspect import Parameter
from pathlib import Path
from types import FrameType, FunctionType, NoneType, UnionType
from typing import Any

from .callee import Callee
from .messages import Scenario, Target
from .project import Names, Unwritable
from .script import Line, Script, now
from .values import literal
from .watching import Following, around

_PLAIN = (1, 1.0, "a", b"a", 1j, Decimal(1), Fraction(1), Path("a"), timedelta(1), time(1))
_SAMPLES = {type(each): each for each in (*_PLAIN, date(2001, 2, 3), datetime(2001, 2, 3))} | {Path: Path("a")}
_GUESSES = ["1", "'a'", "[1]"]
_SPREAD: dict[object, str] = {Parameter.VAR_POSITIONAL: "({},)", Parameter.VAR_KEYWORD: "{{'a': {}}}"}
_MOST_FOR_A_PARAMETER, _DEEPEST = 8, 3
_MOST_LINES, _MOST_SCENARIOS, _MOST_INNER = 400, 30, 3


def _evaluated(hint: object, function: Any) -> object:
    if isinstance(hint, typing.ForwardRef):
        hint = hint.__forward_arg__
    # Some names are imported for type checkers alone. With any other of those, the hint is of no use.
    return eval(hint, {**vars(typing), **vars(abc), **function.__globals__}) if isinstance(hint, str) else hint


def _needed(callee: Callee) -> list[Parameter]:
    return [each for each in callee.parameters if each.default is each.empty and each.kind not in _SPREAD]


class Sampler:
    """Makes up arguments from a function's type hints and defaults."""

    def __init__(self, script: Script) -> None:
        self._script = script

    def _collections(self, kind: type, inner: list[list[str]], *, is_open: bool) -> list[str]:
        first = inner[0] if inner else _GUESSES[:2]
        if issubclass(kind, abc.Mapping):
            return [f"{{{first[0]}: {value}}}" for value in (inner[1] if inner[1:] else first)]
        if kind is tuple and inner and not is_open:
            return ["(" + "".join(f"{each[0]}, " for each in inner).rstrip() + ")"]
        brackets = "({},)" if kind is tuple else "{{{}}}" if issubclass(kind, abc.Set) else "[{}]"
        return [brackets.format(each) for each in first]

    def _of_hint(self, hint: Any, function: object, depth: int) -> list[str]:
        hint = _evaluated(hint, function)
        hint = getattr(hint, "__supertype__", None) or getattr(hint, "__value__", hint)
        kind, parts, write = typing.get_origin(hint) or hint, typing.get_args(hint), self._script.writer.write
        if kind is typing.Literal:
            return list(map(write, parts))
        if kind in (typing.Union, UnionType, typing.Annotated):
            options = parts[:1] if kind is typing.Annotated else parts
            return [text for part in options for text in self._tried(part, function, depth)]
        if kind is None or kind is NoneType or kind is bool:
            return ["False", "True"] if kind is bool else ["None"]
        if not isinstance(kind, type) or kind in (Any, object):
            return _GUESSES
        if kind in _SAMPLES or issubclass(kind, Enum):
            return list(map(write, kind if issubclass(kind, Enum) else [_SAMPLES[kind]]))
        if depth and self._script.names.project.owns(kind):
            return self.instances(kind, depth - 1)
        if depth and issubclass(kind, abc.Iterable) and kind.__module__ in ("builtins", "collections.abc"):
            inner = [self._of_hint(part, function, depth - 1) for part in parts if part is not Ellipsis]
            return self._collections(kind, inner, is_open=Ellipsis in parts)
        raise Unwritable

    def _tried(self, hint: object, function: object, depth: int) -> list[str]:
        with suppress(Exception):
            return self._of_hint(hint, function, depth)
        return []

    def instances(self, kind: Any, depth: int = _DEEPEST) -> list[str]:
        name = self._script.names.of(kind)
        constructor = kind.__new__ if kind.__init__ is object.__init__ else kind.__init__
        if not inspect.isfunction(constructor):
            return [f"{name}()"]
        callee = Callee(constructor, constructor, "__init__", kind)
        return [callee.call(name, arguments) for arguments in self.arguments(callee, {}, depth)]

    def _of_parameter(self, parameter: Parameter, callee: Callee, depth: int, *, is_given: bool) -> list[str]:
        default = None if parameter.default is parameter.empty else literal(parameter.default)
        if parameter.annotation is not parameter.empty:
            found = self._tried(parameter.annotation, callee.function, depth)
        else:
            found = _GUESSES if default == "None" or (parameter.default is parameter.empty and not is_given) else []
        flipped = {"True": ["False"], "False": ["True"]}.get(default or "", [default] if default else [])
        texts = list(dict.fromkeys([*found, *flipped]))[:_MOST_FOR_A_PARAMETER]
        return [_SPREAD.get(parameter.kind, "{}").format(text) for text in texts]

    def arguments(self, callee: Callee, given: Mapping[str, str], depth: int = _DEEPEST) -> Iterator[dict[str, str]]:
        """Those that are `given` or needed, and then those with one changed, added or left out."""
        parameters = callee.parameters
        # An empty list does not say what it could hold.
        telling = {name for name, text in given.items() if text != "[]"}
        options = {
            each.name: self._of_parameter(each, callee, depth, is_given=each.name in telling) for each in parameters
        }
        needed = _needed(callee)
        missing = {each.name: options[each.name] for each in needed if each.name not in given}
        if not all(missing.values()):
            return
        # Parameters with no hint are often of one type.
        bases = [
            {**given, **{name: texts[turn % len(texts)] for name, texts in missing.items()}}
            for turn in range(len(_GUESSES))
        ]
        varied = [bases[0] | {name: text} for name, texts in options.items() for text in texts]
        optional = [each.name for each in parameters if each.name in given and each not in needed]
        varied += [{name: text for name, text in bases[0].items() if name != dropped} for dropped in optional]
        yield from {repr(each): each for each in (*bases, *varied)}.values()

    def scenarios(self, callee: Callee, on: str, given: Mapping[str, str]) -> Iterator[Scenario]:
        """Each follows what the script holds so far, and adds nothing to that."""
        unhinted = {each.name for each in _needed(callee) if each.annotation is each.empty}
        for arguments in self.arguments(callee, given):
            is_guess = not unhinted.difference(given).isdisjoint(arguments)
            with self._script.aside(), suppress(Unwritable):
                scenario = self._script.scenario(self._script.add(callee, on, arguments))
                yield scenario._replace(test="", is_guess=is_guess)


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
                self._inner += self._directly(frame, target)
        if is_outermost := entry is None:
            with suppress(Unwritable):
                entry = self._entry(frame, target)
        if entry:
            entry.line.runs_target |= target in self._targets or (is_outermost and self._is_in_target(frame))
        return entry if is_outermost else None

    def _is_in_target(self, frame: FrameType) -> bool:
        """A decorator's wrapper has no name, and is called by way of the function in it."""
        return bool(frame.f_back and self._names.project.target_of(frame.f_back.f_code) in self._targets)

    @staticmethod
    def _written(script: Script, frame: FrameType, target: Target) -> tuple[Callee, str, Mapping[str, str]]:
        variables = frame.f_locals
        if not (callee := Callee.named(frame.f_globals, target) or script.returned_function(frame.f_code)):
            raise Unwritable
        arguments = {name: script.argument(name, value) for name, value in callee.given(variables).items()}
        return callee, script.name_of(callee, callee.receiver(variables)), arguments

    def _entry(self, frame: FrameType, target: Target) -> _Entry:
        callee, on, arguments = self._written(self._script, frame, target)
        if target in self._targets and self._inner_calls < _MOST_INNER:
            self._inner += Sampler(self._script).scenarios(callee, on, arguments)
        self._entries.append(line := self._script.add(callee, on, arguments))
        if is_bound := callee.name == "__init__":
            self._script.assign(line, callee.receiver(frame.f_locals))
        return _Entry(self._script, line, is_bound=is_bound)

    def _directly(self, frame: FrameType, target: Target) -> list[Scenario]:
        """On copies of its objects as they are now."""
        script = Script(self._names, self._origin._replace(test=""))
        return list(Sampler(script).scenarios(*self._written(script, frame, target)))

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
