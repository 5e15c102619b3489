"""A value as the source text that builds it."""

import ast
import dataclasses
import linecache
import re
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Enum
from functools import cache
from io import BytesIO, StringIO
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from .facts import state_of
from .messages import IMPORTS
from .project import Names, Unwritable
from .values import code_of, literal

_LONGEST = 4_000
_DEEPEST = 8
_Definition = ast.Lambda | ast.FunctionDef | ast.AsyncFunctionDef


def _first_line(node: _Definition) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


@cache
def _functions_in(file: str) -> list[_Definition]:
    tree = ast.parse("".join(linecache.getlines(file)))
    return [node for node in ast.walk(tree) if isinstance(node, _Definition)]


def definition_of(function: FunctionType) -> _Definition:
    code = function.__code__
    found = [node for node in _functions_in(code.co_filename) if _first_line(node) == code.co_firstlineno]
    if len(found) != 1:
        raise Unwritable
    return found[0]


def _fields(value: Any) -> dict[str, object]:
    """The arguments that make it again, where its class tells them."""
    kind: Any = type(value)
    if dataclasses.is_dataclass(kind):
        given = {field: getattr(value, field.name) for field in dataclasses.fields(kind) if field.init}
        return {field.name: part for field, part in given.items() if part is not field.default}
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return dict(zip(kind._fields, value, strict=True))
    if hasattr(kind, "__attrs_attrs__"):
        return {field.alias: getattr(value, field.name) for field in kind.__attrs_attrs__ if field.init}
    if kind.__init__ is object.__init__ and kind.__new__ is object.__new__ and not state_of(value):
        return {}
    raise Unwritable


class Writer:
    """`variable_for` names an object that needs a variable: one with an identity, or that cannot be written."""

    def __init__(self, names: Names, variable_for: Callable[[object], str]) -> None:
        self._names, self._variable_for = names, variable_for
        self._depth = 0

    def write(self, value: object) -> str:
        if text := literal(value, _LONGEST):
            return text
        if self._depth == _DEEPEST:
            raise Unwritable
        self._depth += 1
        try:
            text = self._expression(value)
        except Unwritable:
            text = None
        finally:
            self._depth -= 1
        return text if text and len(text) <= _LONGEST else self._variable_for(value)

    def constructed(self, value: object) -> str:
        fields = _fields(value)
        arguments = ", ".join(f"{name}={self.write(part)}" for name, part in fields.items())
        return f"{self._names.of(type(value))}({arguments})"

    def _listed(self, values: Iterable[object]) -> str:
        return ", ".join(map(self.write, values))

    def _container(self, value: Any) -> str:
        kind = type(value)
        if len(value) > _LONGEST // 3:
            raise Unwritable
        if isinstance(value, dict):
            text = "{" + ", ".join(f"{self.write(key)}: {self.write(part)}" for key, part in value.items()) + "}"
        elif isinstance(value, set | frozenset):
            text = "{" + ", ".join(sorted(map(self.write, value))) + "}" if value else "set()"
        elif kind is tuple:
            text = f"({self._listed(value)},)"
        else:
            text = f"[{self._listed(value)}]"
        if kind is defaultdict:
            text = f"{self.write(value.default_factory)}, {text}"
        if kind is deque and value.maxlen is not None:
            text += f", maxlen={value.maxlen}"
        return text if kind in (list, tuple, set, dict) else f"{self._names.of(kind)}({text})"

    def _function(self, function: Any) -> str:
        try:
            return self._names.of(function)
        except Unwritable:
            # One that the source has made must be made again by the mutant.
            if type(function) is not FunctionType or self._names.project.target_of(function.__code__):
                raise
        node = definition_of(function)
        if function.__code__.co_freevars or getattr(node, "decorator_list", None):
            raise Unwritable
        used = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        for name in used.intersection(function.__globals__):
            thing = function.__globals__[name]
            if name != (self._names.imported(thing.__name__) if type(thing) is ModuleType else self._names.of(thing)):
                raise Unwritable
        if isinstance(node, ast.Lambda):
            return ast.unparse(node)
        self._names.needs[node.name] = ast.unparse(node)
        return node.name

    def _expression(self, value: Any) -> str | None:
        kind, names = type(value), self._names
        if text := code_of(value):
            names.needs.update((name, IMPORTS[name]) for name in IMPORTS.keys() & re.findall(r"(\w+)[.(]", text))
            return text
        if kind in (range, bytearray) or value is Ellipsis:
            return repr(value)
        if kind in (StringIO, BytesIO) and not (value.closed or value.tell()):
            return f"{names.imported('io')}.{kind.__name__}({value.getvalue()!r})"
        if kind is slice:
            return f"slice({self._listed([value.start, value.stop, value.step])})"
        if kind in (list, tuple, set, dict, frozenset, deque, Counter, OrderedDict, defaultdict):
            return self._container(value)
        if issubclass(kind, Enum):
            return f"{names.of(kind)}.{value.name}" if value.name in kind.__members__ else None
        if issubclass(kind, type | FunctionType | BuiltinFunctionType):
            return self._function(value)
        return None if names.project.owns(kind) else self._by_own_repr(value)

    def _by_own_repr(self, value: Any) -> str | None:
        """Many libraries show an object as the call that makes it, such as `Headers({'a': 'b'})`."""
        kind = type(value)
        with suppress(Exception):
            match ast.parse(text := repr(value), mode="eval").body:
                case ast.Call(ast.Name(kind.__name__), arguments, []):
                    if kind(*map(ast.literal_eval, arguments)) == value:
                        return self._names.of(kind) + text.removeprefix(kind.__name__)
        return None
