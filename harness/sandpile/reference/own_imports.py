"""A user's code, imported so that its neighbouring modules meet neither ours nor those of another such file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType

from harness.errors import UsageError, describe
from harness.sandpile import importing


class Neighbours:
    """The modules beside a user's file. One that is called random.py must not replace the one that Hypothesis uses."""

    def __init__(self, name: str, option: str) -> None:
        place, _, self._member = name.rpartition(":")
        if not (place and self._member):
            raise UsageError(f"give {option} your own code as FILE.py:NAME, not as {name!r}")
        if importing.is_file(place) and not Path(place).is_file():
            raise UsageError(f"there is no file {place}, which {option} names")
        self._place = place
        folder = importing.module_of(Path(place).resolve())[0] if importing.is_file(place) else Path.cwd()
        self._folder = str(folder)
        self._names = {module.name for module in iter_modules([self._folder])} - {"harness", "__main__"}
        self._modules: dict[str, ModuleType] = {}

    def _taken(self) -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in self._names if name in sys.modules}

    @contextmanager
    def visible(self) -> Iterator[None]:
        path, others = list(sys.path), self._taken()
        sys.modules.update(self._modules)
        sys.path.insert(0, self._folder)
        try:
            yield
        finally:
            self._modules = self._taken()
            sys.modules.update(others)
            sys.path[:] = path

    def find(self) -> object:
        modules, arguments = dict(sys.modules), list(sys.argv)
        try:
            with self.visible(), redirect_stdout(sys.stderr):
                return importing.find(self._place, self._member)
        except UsageError:
            raise
        except (Exception, SystemExit) as error:
            raise UsageError(f"importing {self._place} raised {describe(error)}") from None
        finally:
            sys.modules.update(modules)
            sys.argv[:] = arguments
