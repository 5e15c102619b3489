"""Calls written down one after another, so that any of them can be made again with its history."""

import ast
import builtins
import keyword
import pickle
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from itertools import count, pairwise
from types import FunctionType

from .callee import Callee, functions_in
from .facts import is_plain_name, state_of
from .messages import ADVANCE, FIRST_INSTANT, IMPORTS, RESULT, Scenario
from .project import Names, Unwritable
from .values import literal
from .writing import Writer

_MOST_STATEMENTS, _SHORTEST_NAMED_RESULT = 40, 12
_MOST_BYTES = 1 << 18
_ENTERED = "def entered(manager):\n    with manager as value:\n        return value"
_COLLECT = "async def collect(items):\n    return [item async for item in items]"


def _names_in(statement: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(statement)) if isinstance(node, ast.Name)}


def _public_attributes(value: object) -> dict[str, str | None]:
    return {name: literal(part) for name, part in state_of(value).items() if is_plain_name(name) and name[0] != "_"}


def _noun(value: object) -> str:
    name = value.__name__ if type(value) is FunctionType else type(value).__name__
    return name if name.isidentifier() else "function"


def now() -> float:
    """Return the time as the running test has it. A mock is not asked, since it may have only so many answers."""
    return FIRST_INSTANT if type(time.time).__module__ == "unittest.mock" else float(time.time())


@dataclass(eq=False)
class Line:
    """`variables` are those that it uses or sets. One that raised is left out of later calls' history."""

    text: str
    variables: set[str]
    began: float
    ended: float
    is_history: bool = True
    runs_target: bool = False


class Script:
    """`origin` has the test that made the calls, and its file."""

    def __init__(self, names: Names, origin: Scenario) -> None:
        self.names, self._origin = names, origin
        self.writer = Writer(names, self._variable_for)
        self.lines: list[Line] = []
        self.objects: dict[str, object] = {}
        self._variables: dict[int, str] = {}
        self._taken = {RESULT, "raised", "asyncio", *vars(builtins), *keyword.kwlist, *names.scope, *IMPORTS}
        self._own: set[str] = set()
        self._copies: dict[str, bytes] = {}
        self._attributes: dict[str, dict[str, str | None]] = {}
        self._fixtures: dict[str, tuple[str, ...]] = {}
        self._results: dict[int, tuple[Line, object]] = {}

    def _new_name(self, wanted: str) -> str:
        stem = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", wanted).lower().strip("_")
        stem = stem if stem.isidentifier() else "value"
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        name = next(each for each in names if each not in self._taken and each not in self.names.needs)
        self._taken.add(name)
        self._own.add(name)
        return name

    def _line(self, text: str) -> Line:
        self.lines.append(line := Line(text, _names_in(text) & self._own, began := now(), began))
        return line

    def _remember(self, value: object, name: str) -> str:
        self._variables[id(value)], self.objects[name] = name, value
        self._attributes[name] = _public_attributes(value)
        return name

    def note_attributes(self, line: Line) -> None:
        """As that line has left them."""
        self._attributes.update(
            (name, _public_attributes(self.objects[name])) for name in line.variables & self.objects.keys()
        )

    def _up_to_date(self, name: str) -> str:
        """A test may have set an attribute itself, which is no call."""
        before, self._attributes[name] = self._attributes[name], _public_attributes(self.objects[name])
        for attribute, text in self._attributes[name].items():
            if text and text != before.get(attribute):
                self._line(f"{name}.{attribute} = {text}")
        return name

    def _variable_for(self, value: object) -> str:
        if id(value) in self._variables:
            return self._up_to_date(self._variables[id(value)])
        try:
            text = self.writer.constructed(value)
        except Unwritable:
            return self._copied(value)
        self._line(f"{(name := self._new_name(type(value).__name__))} = {text}")
        return self._remember(value, name)

    def _copied(self, value: object) -> str:
        try:
            copy = pickle.dumps(value)
        except Exception:
            raise Unwritable from None
        if len(copy) > _MOST_BYTES:
            raise Unwritable
        self._copies[name := self._new_name(_noun(value))] = copy
        return self._remember(value, name)

    def assign(self, line: Line, value: object, name: str = "") -> str:
        """Keep the line's value in a variable."""
        name = self._new_name(name or _noun(value))
        line.text = f"{name} = {line.text}"
        line.variables.add(name)
        return self._remember(value, name)

    def use_fixture(self, name: str, value: object, imports: tuple[str, ...]) -> None:
        self._taken.add(name)
        self._own.add(name)
        self._fixtures[name] = imports
        self._remember(value, name)

    def note_result(self, line: Line, result: object) -> None:
        """A long text, such as a token, is easier to read by a name if a later call is given it."""
        if isinstance(result, str | bytes) and len(result) >= _SHORTEST_NAMED_RESULT:
            self._results.setdefault(id(result), (line, result))

    def argument(self, parameter: str, value: object) -> str:
        if id(value) not in self._results:
            return self.writer.write(value)
        return self._variables.get(id(value)) or self.assign(self._results[id(value)][0], value, parameter)

    def knows(self, value: object) -> bool:
        return id(value) in self._variables

    def returned_function(self, code: object) -> Callee | None:
        """One that an earlier call has returned."""
        for name, value in reversed(self.objects.items()):
            for function in functions_in(value) if callable(value) else ():
                if function.__code__ is code:
                    return Callee(function, value, name)
        return None

    def name_of(self, callee: Callee, receiver: object) -> str:
        """What the call is made on."""
        if callee.owner is None and self.knows(callee.member):
            return callee.name
        if callee.owner is None:
            return self.names.in_module(callee.function.__globals__["__name__"], callee.name)
        if receiver is None:
            return self.names.of(callee.owner)
        if callee.takes_class or callee.is_constructor:
            return self.names.of_nearest(receiver if isinstance(receiver, type) else type(receiver))
        return self.writer.write(receiver)

    def _hoisted(self, parameter: str, text: str) -> str:
        """What a call leaves in an argument can be seen only through a variable."""
        if not isinstance(ast.parse(text, mode="eval").body, ast.List | ast.Dict | ast.Set | ast.Call):
            return text
        self._line(f"{(name := self._new_name(parameter))} = {text}")
        return name

    def add(self, callee: Callee, on: str, arguments: Mapping[str, str]) -> Line:
        spread = {each.name for each in callee.parameters if each.kind is each.VAR_KEYWORD}
        hoisted = {name: text if name in spread else self._hoisted(name, text) for name, text in arguments.items()}
        receiver = self._hoisted(callee.owner.__name__, on) if callee.owner else on
        text, flags = callee.call(receiver, hoisted), callee.function.__code__.co_flags
        if flags & CO_GENERATOR and getattr(callee.member, "__globals__", {}).get("__name__") == "contextlib":
            self.names.needs["entered"], text = _ENTERED, f"entered({text})"
        if flags & CO_ASYNC_GENERATOR:
            self.names.needs["collect"], text = _COLLECT, f"collect({text})"
        if flags & (CO_COROUTINE | CO_ASYNC_GENERATOR):
            text = f"{self.names.imported('asyncio')}.run({text})"
        return self._line(text)

    @contextmanager
    def aside(self) -> Iterator[None]:
        """What is added in this block is gone after it."""
        lines, taken = list(self.lines), set(self._taken)
        yield
        self.lines, self._taken = lines, taken

    def alone(self, expression: str) -> Scenario:
        with self.aside():
            return self.scenario(self._line(expression))

    def history(self, last: Line) -> Iterator[Line]:
        """That line, and then backwards the lines that have a bearing on it."""
        yield last
        variables = set(last.variables)
        for line in reversed(self.lines[: self.lines.index(last)]):
            if line.is_history and not variables.isdisjoint(line.variables):
                variables |= line.variables
                yield line

    def scenario(self, last: Line) -> Scenario:
        lines = list(self.history(last))[::-1]
        if len(lines) > _MOST_STATEMENTS:
            raise Unwritable
        statements = [lines[0].text]
        for before, line in pairwise(lines):
            seconds = round(line.began - before.ended, 2)
            statements += [*([f"{ADVANCE}({seconds:.15g})"] if seconds else []), line.text]
        used = _names_in(code := "\n".join(statements))
        fixtures = tuple(pair for pair in self._fixtures.items() if pair[0] in used)
        return self._origin._replace(
            code=code,
            instant=lines[0].began,
            fixtures=fixtures,
            host=self._origin.host if fixtures else "",
            needs=tuple(pair for pair in self.names.needs.items() if pair[0] in used),
            copies=tuple(pair for pair in self._copies.items() if pair[0] in used),
        )
