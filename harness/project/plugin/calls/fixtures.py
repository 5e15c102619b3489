"""The project's own fixtures, as a scenario can use them: set up by pytest for one of the tests that have them."""

import inspect
import os
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from .project import Project

_PLAIN = (str, bytes, int, float, bool, type(None))


class Fixtures:
    """A pytest plugin. It calls `on_test` once a test's fixtures are set up, and skips the test if that says so."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._definitions: dict[str, Any] = {}
        self.on_test: Callable[[pytest.Function], bool] = lambda item: False

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> None:
        self._definitions[fixturedef.argname] = fixturedef

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        return self.on_test(pyfuncitem) or None

    def _function(self, name: str) -> Any:
        """Return the function of a fixture that a test in another module could have too."""
        function: Any = getattr(self._definitions.get(name), "func", None)
        is_own = inspect.isfunction(function) and self._project.is_of_tests(function.__module__)
        return function if is_own and "." not in function.__qualname__ else None

    def values_of(self, item: pytest.Function) -> dict[str, object]:
        names = [name for name in inspect.signature(item.function).parameters if self._function(name)]
        return {name: item.funcargs[name] for name in names if type(item.funcargs.get(name)) not in _PLAIN}

    def imports_for(self, name: str) -> Iterator[str]:
        """Yield the statements that bring it, and the fixtures that it uses, into another module of its folder."""
        if function := self._function(name):
            if os.path.basename(inspect.unwrap(function).__code__.co_filename) != "conftest.py":
                yield f"from {function.__module__} import {function.__name__}"
            for other in set(self._definitions[name].argnames) - {name}:
                yield from self.imports_for(other)
