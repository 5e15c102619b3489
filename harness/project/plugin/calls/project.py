"""Which of the loaded code is the user's, and how their tests name it."""

import os
import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from inspect import CO_NEWLOCALS
from itertools import accumulate
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..line_tracer import ByFile
from ..messages import Setup
from .messages import Target

_OF_TESTS = re.compile(r"(^|/)(tests?/|test_[^/]*$|[^/]*_test\.py$|conftest\.py$)")


def _named(code: CodeType, prefix: str) -> Iterator[tuple[CodeType, str]]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner, (name := prefix + inner.co_name)
            yield from _named(inner, name + (".<locals>." if inner.co_flags & CO_NEWLOCALS else "."))


@cache
def _in_file(file: str) -> list[tuple[CodeType, str]]:
    with suppress(OSError, SyntaxError, ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return list(_named(compile(SourceFileLoader("", file).get_data(file), file, "exec", dont_inherit=True), ""))
    return []


@cache
def _from_source(file: str, name: str, line: int) -> str:
    """The nearest of that name is taken, since a mutant on disk may have moved it by a few lines."""
    namesakes = [(abs(code.co_firstlineno - line), full) for code, full in _in_file(file) if code.co_name == name]
    return min(namesakes, default=(0, name))[1]


def qualname_of(code: CodeType) -> str:
    """Before Python 3.11, a code object does not know its qualified name."""
    return getattr(code, "co_qualname", "") or _from_source(code.co_filename, code.co_name, code.co_firstlineno)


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
            has_name = type(module) is ModuleType and str(vars(module).get("__file__")).endswith(name)
            if has_name and self._file_of(key) == source:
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

    def of_nearest(self, kind: type) -> str:
        """The class or, if only a test knows it, its nearest base that has a name."""
        for base in kind.__mro__:
            with suppress(Unwritable):
                return self.of(base)
        raise Unwritable

    def imported(self, module: str) -> str:
        self.needs[module] = f"import {module}"
        return module
