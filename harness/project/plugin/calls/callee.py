"""A function of the source, and how a call of it is written."""

import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from inspect import Parameter
from types import FunctionType
from typing import Any

from .messages import Target
from .project import qualname_of
from .values import literal

_OPERATORS = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "and": "&", "or": "|"},
    **{"xor": "^", "matmul": "@", "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="},
}
# The object is {0}. A test is easier to read with these than with the methods' own names.
_SYNTAX = {
    "__getitem__": "{0}[{1}]",
    "__setitem__": "{0}[{1}] = {2}",
    "__delitem__": "del {0}[{1}]",
    "__contains__": "({1} in {0})",
    "__neg__": "(-{0})",
    **{f"__{name}__": f"({{0}} {symbol} {{1}})" for name, symbol in _OPERATORS.items()},
    **{f"__{name}__": f"{name}({{0}})" for name in ("abs", "bool", "hash", "iter", "len", "next", "repr", "str")},
}
_WRAPPED = ("__wrapped__", "__func__", "func", "fget", "fset", "fdel", "py_func")
_SPREAD = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def functions_in(member: object, depth: int = 8) -> Iterator[FunctionType]:
    """Itself, and what it wraps."""
    inner = []
    for name in _WRAPPED:
        if inspect.getattr_static(member, name, None) is not None:
            inner.append(getattr(member, name, None))
    if type(member) is FunctionType:
        yield member
        # A decorator that does without `functools.wraps` still has to keep the function somewhere.
        inner += [each for each in _kept_by(member) if type(each) is FunctionType]
    for each in inner if depth else ():
        yield from functions_in(each, depth - 1) if each is not None else ()


def _kept_by(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            yield cell.cell_contents


@dataclass(frozen=True)
class Callee:
    """`member` is what its module or its `owner` class holds under `name`, which may be a wrapper of `function`."""

    function: FunctionType
    member: object
    name: str
    owner: type | None = None

    @classmethod
    def named(cls, namespace: Mapping[str, Any], target: Target) -> "Callee | None":
        _, qualname, arity = target
        *classes, name = qualname.split(".")
        owner = None
        for each in classes:
            if not isinstance(owner := namespace.get(each), type):
                return None
            namespace = vars(owner)
        if owner and re.fullmatch(r"__\w*(?<!__)", name):
            name = f"_{owner.__name__.lstrip('_')}{name}"
        for function in functions_in(member := namespace.get(name)):
            if (qualname_of(function.__code__), function.__code__.co_argcount) == (qualname, arity):
                return cls(function, member, name, owner)
        return None

    @property
    def is_constructor(self) -> bool:
        return self.owner is not None and self.name in ("__init__", "__new__")

    @property
    def takes_class(self) -> bool:
        return isinstance(self.member, classmethod) or self.name == "__new__"

    @property
    def has_receiver(self) -> bool:
        return self.owner is not None and (self.takes_class or not isinstance(self.member, staticmethod))

    @property
    def takes_object(self) -> bool:
        """Whether it is called on one that exists already."""
        return self.has_receiver and not (self.takes_class or self.is_constructor)

    @cached_property
    def _signature(self) -> list[Parameter]:
        return list(inspect.signature(self.function, follow_wrapped=False).parameters.values())

    @cached_property
    def parameters(self) -> list[Parameter]:
        """Without the object or the class that it is called on."""
        return self._signature[1:] if self.has_receiver else self._signature

    def receiver(self, variables: Mapping[str, object]) -> object:
        return variables.get(self._signature[0].name) if self.has_receiver and self._signature else None

    def given(self, variables: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments among a new frame's variables, but for those that were left to their defaults."""
        return {
            each.name: variables[each.name]
            for each in self.parameters
            if variables[each.name] is not each.default and (each.kind not in _SPREAD or variables[each.name])
        }

    def listed(self, arguments: Mapping[str, str]) -> list[str]:
        """An optional one goes by its name, unless it has to stand in its place."""
        is_spread = any(each.kind is each.VAR_POSITIONAL and each.name in arguments for each in self.parameters)
        last = max((index for index, each in enumerate(self.parameters, 1) if each.name in arguments), default=0)
        words = []
        for each in self.parameters[:last]:
            text = arguments.get(each.name)
            if each.kind is each.POSITIONAL_ONLY or (each.kind is each.POSITIONAL_OR_KEYWORD and is_spread):
                words.append(text or literal(each.default) or "...")
            elif text and each.kind is each.VAR_POSITIONAL:
                words.append(text[1:-1].rstrip(",") if text.startswith("(") else f"*{text}")
            elif text and each.kind is each.VAR_KEYWORD:
                words.append(f"**{text}")
            elif text:
                is_named = each.kind is each.KEYWORD_ONLY or each.default is not each.empty
                words.append(f"{each.name}={text}" if is_named else text)
        return words

    def call(self, on: str, arguments: Mapping[str, str]) -> str:
        """`on` names the function itself or, for a method, its object or its class."""
        words = self.listed(arguments)
        if self.owner is None or self.is_constructor or self.name == "__call__":
            return f"{on}({', '.join(words)})"
        if isinstance(self.member, property | cached_property):
            if getattr(self.member, "fdel", None) is self.function:
                return f"del {on}.{self.name}"
            return f"{on}.{self.name} = {words[0]}" if words else f"{on}.{self.name}"
        syntax = _SYNTAX.get(self.name, "")
        is_plain = all(each.default is each.empty for each in self.parameters if each.name in arguments)
        if is_plain and syntax.count("{") == 1 + len(words):
            return syntax.format(on, *words)
        return f"{on}.{self.name}({', '.join(words)})"
