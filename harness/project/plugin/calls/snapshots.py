"""What a test could have asserted after each of its statements."""

import ast
import inspect
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from types import FrameType
from typing import Any

import pytest

from .facts import Describer
from .messages import Snapshot
from .project import Project
from .writing import definition_of

_MOST_SNAPSHOTS = 40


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
