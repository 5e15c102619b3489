"""Arguments made up from a function's type hints and defaults, for a search to start from."""

import inspect
import typing
from collections import abc
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from inspect import Parameter
from pathlib import Path
from types import NoneType, UnionType
from typing import Any

from .callee import Callee
from .literals import literal
from .messages import Scenario
from .project import Unwritable
from .script import Script

_PLAIN = (1, 1.0, "a", b"a", 1j, Decimal(1), Fraction(1), Path("a"), timedelta(1), time(1))
_SAMPLES = {type(each): each for each in (*_PLAIN, date(2001, 2, 3), datetime(2001, 2, 3))} | {Path: Path("a")}
_GUESSES = ["1", "'a'", "[1]"]
_SPREAD: dict[object, str] = {Parameter.VAR_POSITIONAL: "({},)", Parameter.VAR_KEYWORD: "{{'a': {}}}"}
_MOST_FOR_A_PARAMETER, _DEEPEST = 8, 3


def _evaluated(hint: object, function: Any) -> object:
    if isinstance(hint, typing.ForwardRef):
        hint = hint.__forward_arg__
    # Some names are imported for type checkers alone. With any other of those, the hint is of no use.
    return eval(hint, {**vars(typing), **vars(abc), **function.__globals__}) if isinstance(hint, str) else hint


class Sampler:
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
        needed = [each for each in parameters if each.default is each.empty and each.kind not in _SPREAD]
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
        unhinted = {
            each.name
            for each in callee.parameters
            if each.annotation is each.default is each.empty and each.kind not in _SPREAD
        }
        for arguments in self.arguments(callee, given):
            is_guess = not unhinted.difference(given).isdisjoint(arguments)
            with self._script.aside(), suppress(Unwritable):
                scenario = self._script.scenario(self._script.add(callee, on, arguments))
                yield scenario._replace(test="", is_guess=is_guess)
