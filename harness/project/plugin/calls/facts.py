"""A value as plain facts, which two processes can compare and a test can assert."""

import re
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from enum import Enum
from functools import cached_property
from io import BytesIO, StringIO
from keyword import iskeyword
from types import BuiltinFunctionType, FunctionType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

from ..python_internals import MODULE_OF_LOCKS
from .messages import CODE, CUT, MESSAGE, RAISED, RESULT, Facts
from .project import Project
from .values import BRACKETS, code_of, is_table, literal

_MOST_FACTS, _DEEPEST, _LONGEST_STRING = 400, 6, 100_000
_ADDRESS = re.compile(r"\b0x[0-9a-f]{6,}")
_Parts = Iterator[tuple[str, object]]


def is_plain_name(name: str) -> bool:
    return name.isidentifier() and not iskeyword(name)


def _is_a(value: object, kinds: Any) -> bool:
    """`isinstance` would wake a lazy object."""
    return issubclass(type(value), kinds)


def _elements(key: str, value: Any) -> _Parts:
    """Through the built-in type's own methods, so that none of the user's runs."""
    base = next(each for each in (str, bytes, dict, list, tuple, deque, set, frozenset) if _is_a(value, each))
    container: Any = base
    if base in (str, bytes):
        yield from [(f"{key}[:]", container.__getitem__(value, slice(None)))] if type(value) is not base else ()
        return
    yield f"len({key})", container.__len__(value)
    if base is dict:
        for index, (name, element) in enumerate(dict.items(value)):
            if text := literal(name):
                yield f"{key}[{text}]", element
            else:
                yield f"list({key}.items())[{index}]", (name, element)
    elif base in (set, frozenset):
        if all(map(literal, members := list(container.__iter__(value)))):
            yield f"sorted(map(repr, {key}))", sorted(map(repr, members))
    else:
        yield from ((f"{key}[{index}]", element) for index, element in enumerate(container.__iter__(value)))


def state_of(value: object) -> dict[str, object]:
    state = {}
    with suppress(AttributeError):
        state.update(object.__getattribute__(value, "__dict__"))
    for kind in type(value).__mro__:
        for name, slot in vars(kind).items():
            if type(slot) is MemberDescriptorType and "__slots__" in vars(kind):
                with suppress(AttributeError):
                    state[name] = slot.__get__(value)
    return {name: part for name, part in state.items() if type(name) is str and not name.endswith("__")}


def members_of(kind: type, project: Project) -> dict[str, object]:
    """Those that the project's own classes give it."""
    return {
        name: member for base in reversed(kind.__mro__) if project.owns(base) for name, member in vars(base).items()
    }


def _foreign(key: str, value: Any) -> _Parts:
    library = str(type(value).__module__)
    if library == "unittest.mock":
        yield f"str({key}.mock_calls)", re.sub(r" id='\d+'", "", str(value.mock_calls))
    elif library == "datetime" and hasattr(value, "isoformat"):
        yield f"{key}.isoformat()", value.isoformat()
    elif _is_a(value, StringIO | BytesIO):
        yield f"{key}.getvalue()", value.getvalue()
    elif not _ADDRESS.search(text := repr(value)) or library == MODULE_OF_LOCKS:
        yield f"repr({key})", re.sub(r" (at|owner=)\s?\w+", "", text) if library == MODULE_OF_LOCKS else text


def _shows_all(value: object) -> bool:
    """Return whether `_foreign` tells all of it that matters."""
    library = str(type(value).__module__).partition(".")[0]
    return library in ("_pytest", MODULE_OF_LOCKS) or library in sys.stdlib_module_names


def _attributes(key: str, value: object) -> _Parts:
    for name, part in state_of(value).items():
        yield f"{key}.{name}" if is_plain_name(name) else f"getattr({key}, {name!r})", part


def _text_of(value: Any) -> str | None:
    """Return a text that tells all of it, if there is one."""
    if type(value).__module__ == "numpy" and type(value).__name__.startswith(("int", "uint", "float", "str")):
        value = value.item()
    if text := literal(value, _LONGEST_STRING) if type(value) in (str, bytes) else literal(value):
        return text
    return (code := code_of(value, rounds=True)) and CODE + code


def _uncompared(key: str, value: object, why: str) -> str:
    name = type(value).__name__
    thing = f"{'an' if name[0] in 'aeiouAEIOU' else 'a'} {name}"
    return f"returns {thing}, which {why}" if key == RESULT else f"involves {key}, {thing} that {why}"


class Describer:
    """If it `asks`, it also calls what a user of an object would: its properties, `str`, `len` and `repr`.

    It does so within `asking()`.
    """

    def __init__(
        self, project: Project, *, asks: bool, asking: Callable[[], AbstractContextManager[None]] = nullcontext
    ) -> None:
        self._project, self._asks, self._asking = project, asks, asking

    def _views(self, key: str, value: Any) -> _Parts:
        members = members_of(type(value), self._project)
        views: dict[str, Callable[[Any], object]] = {
            f"{key}.{name}": member.__get__
            for name, member in members.items()
            if isinstance(member, property | cached_property) and not name.startswith("_")
        }
        if "__str__" in members:
            views[f"str({key})"] = str
        if "__len__" in members:
            views[f"len({key})"] = len
        if _is_a(value, Collection) and not _is_a(value, Iterator):
            views[f"list({key})"] = list
        if _is_a(value, Mapping):
            views[f"dict({key})"] = dict
        found = []
        with self._asking():
            for name, view in views.items():
                with suppress(Exception):
                    found.append((name, view(value)))
            with suppress(Exception):
                found += _foreign(key, value) if "__repr__" in members else ()
        yield from found

    def _inherited(self, key: str, value: Any) -> _Parts:
        """What a class of the project holds by way of a base such as `float` or `date`."""
        base: Any = next(each for each in type(value).__mro__ if not self._project.owns(each))
        if _is_a(value, BaseException):
            yield f"{key}.args", value.args
        elif base in (int, float):
            yield f"{base.__name__}({key})", getattr(base, f"__{base.__name__}__")(value)
        elif base.__repr__ is not object.__repr__ and type(value).__repr__ is base.__repr__:
            yield from _foreign(key, value)

    def _parts(self, key: str, value: Any) -> _Parts:
        if _is_a(value, Enum):
            yield f"{key}.name", value.name
        elif is_table(value):
            return
        elif _is_a(value, type | FunctionType | BuiltinFunctionType | ModuleType):
            yield f"{key}.__name__", value.__name__
        else:
            is_container = _is_a(value, str | bytes | dict | list | tuple | deque | set | frozenset)
            if _is_a(value, tuple) and hasattr(value, "_fields"):
                yield from ((f"{key}.{name}", part) for name, part in zip(value._fields, value, strict=False))
            if is_container:
                yield from _elements(key, value)
            if self._project.owns(type(value)) or _is_a(value, SimpleNamespace):
                yield from _attributes(key, value)
                yield from () if is_container else self._inherited(key, value)
                yield from self._views(key, value) if self._asks else ()
            elif not is_container:
                yield from _foreign(key, value)
                yield from () if _shows_all(value) else _attributes(key, value)

    def facts(self, values: Mapping[str, object]) -> Facts:
        """By the expression that gives each. What cannot be written is told as `<Type>`. Then come its parts.

        `CUT` is among them if an object is too large or too deep, or shows nothing of itself, as a connection does.
        """
        found: Facts = {}
        waiting: deque[tuple[str, object, tuple[int, ...]]] = deque((*pair, ()) for pair in values.items())
        while waiting:
            key, value, around = waiting.popleft()
            text = _text_of(value)
            found[key] = text or f"<{type(value).__name__}>"
            # Where one element of a container is noise, the others are still facts.
            if (text and type(value) not in BRACKETS) or id(value) in around:
                continue
            before = len(waiting)
            # Any object's own code may raise, and what is known of it by then is all there is to know.
            with suppress(Exception):
                for name, part in self._parts(key, value) if len(around) < _DEEPEST else ():
                    if len(found) + len(waiting) >= _MOST_FACTS:
                        found.setdefault(CUT, _uncompared(key, value, "is too large to compare in full"))
                        break
                    waiting.append((name, part, (*around, id(value))))
            is_empty = type(value) is object or (self._project.owns(type(value)) and not state_of(value))
            is_function = key == RESULT and type(value) is FunctionType
            if is_function or (len(waiting) == before and not (text or is_empty)):
                why = "is too large or holds other objects" if is_table(value) else "cannot be compared"
                found.setdefault(CUT, _uncompared(key, value, why))
        return found

    def of_error(self, error: BaseException | None) -> Facts:
        """The project's own may carry more than a message. `pytest.raises` gives it under this name."""
        return facts_of_error(error) | self.facts({"raised.value": error} if self._project.owns(type(error)) else {})


def facts_of_error(error: BaseException | None) -> Facts:
    if error is None:
        return {RAISED: ""}
    message = ""
    with suppress(Exception):
        message = _ADDRESS.sub("", str(error))
    return {RAISED: type(error).__name__, MESSAGE: repr(message[:2_000])}
