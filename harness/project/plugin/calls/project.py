"""Which of the loaded code is the user's, and how their tests name it."""

import os
import re
import sys
from collections.abc import Mapping
from functools import cache
from itertools import accumulate
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..messages import Setup
from ..probes import ByFile
from .messages import Target
from .qualnames import qualname_of

_OF_TESTS = re.compile(r"(^|/)(tests?/|test_[^/]*$|[^/]*_test\.py$|conftest\.py$)")


class Unwritable(Exception):
    """No short source text gives this value."""


class Project:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._sources = ByFile({os.path.join(setup.copy, source): source for source in setup.sources})
        self._file_of = cache(self._find_file)

    def relative(self, file: str) -> str | None:
        real, copy = os.path.realpath(file), self._setup.copy + os.sep
        return real.removeprefix(copy) if real.startswith(copy) else None

    def _find_file(self, module: str) -> str | None:
        file = getattr(sys.modules.get(module), "__file__", None)
        return self.relative(file) if isinstance(file, str) else None

    def owns(self, kind: type) -> bool:
        """Whether the class is from the source or the tests."""
        return self._file_of(str(kind.__module__)) is not None

    def is_of_tests(self, module: str) -> bool:
        file = self._file_of(module)
        return bool(file and file not in self._setup.sources and _OF_TESTS.search(file))

    def modules(self) -> list[ModuleType]:
        """Return those of the source and the tests that have been imported."""
        return [each for name, each in list(sys.modules.items()) if type(each) is ModuleType and self._file_of(name)]

    def module_of(self, source: str) -> ModuleType | None:
        """If it has been imported."""
        name = os.path.basename(source)
        for key, module in list(sys.modules.items()):
            if (
                type(module) is ModuleType
                and str(vars(module).get("__file__")).endswith(name)
                and self._file_of(key) == source
            ):
                return module
        return None

    def target_of(self, code: CodeType) -> Target | None:
        """None outside the source."""
        path = self._sources[code.co_filename]
        return (path, qualname_of(code), code.co_argcount) if path else None


def _importing(alias: str, module: str) -> str:
    package, _, last = module.rpartition(".")
    if alias == last:
        return f"from {package} import {last}" if package else f"import {module}"
    return f"import {module} as {alias}"


class Names:
    """`scope` is a test module's namespace. `needs` gathers, by name, the statement that defines each name used."""

    def __init__(self, project: Project, scope: Mapping[str, object]) -> None:
        self.project, self.scope = project, scope
        self.needs: dict[str, str] = {}

    def uses(self, package: str) -> bool:
        """Whether the scope has something from there."""
        modules = (each.__name__ for each in self.scope.values() if type(each) is ModuleType)
        homes = (each.__module__ for each in self.scope.values() if type(each) in (type, FunctionType))
        return any(str(name).partition(".")[0] == package for name in (*modules, *homes))

    def in_module(self, module: str, qualname: str) -> str:
        top = qualname.partition(".")[0]
        thing = getattr(sys.modules.get(module), "__dict__", {}).get(top)
        if thing is None or "<" in qualname or self.project.is_of_tests(module):
            raise Unwritable
        if module == "builtins":
            return qualname
        # A private module, such as `_operator`, mostly has a public twin.
        homes = [module.lstrip("_"), *accumulate(module.split("."), "{}.{}".format)]
        if self.scope.get(top) is not thing:
            for alias, each in self.scope.items():
                if type(each) is ModuleType and each.__name__ in homes and vars(each).get(top) is thing:
                    self.needs[alias] = _importing(alias, each.__name__)
                    return f"{alias}.{qualname}"
        exposing = [home for home in homes if getattr(sys.modules.get(home), "__dict__", {}).get(top) is thing]
        self.needs[top] = f"from {min(exposing, key=len)} import {top}"
        return qualname

    def of(self, thing: Any) -> str:
        """For a class or a function."""
        module, qualname = getattr(thing, "__module__", None), getattr(thing, "__qualname__", None)
        if not (isinstance(module, str) and isinstance(qualname, str)):
            raise Unwritable
        found: object = sys.modules.get(module)
        for name in qualname.split("."):
            found = getattr(found, name, None)
        if found is not thing:
            raise Unwritable
        return self.in_module(module, qualname)

    def of_nearest(self, kind: type) -> tuple[type, str]:
        """The class or, if only a test knows it, its nearest base that has a name."""
        for base in kind.__mro__:
            try:
                return base, self.of(base)
            except Unwritable:
                continue
        raise Unwritable

    def imported(self, module: str) -> str:
        self.needs[module] = f"import {module}"
        return module
