"""Finding the function that `FILE.py:FUNCTION` or `package.module:function` names. This runs the user's code."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from harness.errors import UsageError, require_known
from harness.runtime.imports import forget_clashing_modules, module_name, package_parent


def is_file(place: str) -> bool:
    return place.endswith(".py") or "/" in place


def module_of(file: Path) -> tuple[Path, str]:
    """The folder to import a file from, and its dotted name there."""
    root = package_parent(file.parent)
    return root, module_name(file, root) or file.stem


def _look_first_in(folder: Path) -> None:
    sys.path.insert(0, str(folder))
    # A neighbour called queue.py must win over a module that we happen to have loaded, as it does for a script.
    forget_clashing_modules([folder])


def _import_file(file: Path) -> ModuleType:
    root, name = module_of(file)
    _look_first_in(root)
    sys.path += [str(file.parent), str(Path.cwd())]
    if root != file.parent:
        return import_module(name)
    spec = spec_from_file_location(name, file)
    if not spec or not spec.loader:
        raise UsageError(f"{file} is not a Python file; for a program in another language, use --command")
    sys.modules[name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _import_module(name: str) -> ModuleType:
    _look_first_in(Path.cwd())
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise UsageError(f"there is no module {name} here or in this Python; name a file as FILE.py:FUNCTION") from None


def _member(owner: object, name: str) -> object:
    if not hasattr(owner, name):
        callables = [key for key in dir(owner) if not key.startswith("__") and callable(getattr(owner, key))]
        require_known(name, callables, "function")
    return getattr(owner, name)


def find(place: str, name: str) -> object:
    sys.dont_write_bytecode = True
    sys.argv[:] = [place]
    found: object = _import_file(Path(place).resolve()) if is_file(place) else _import_module(place)
    for part in name.split("."):
        found = _member(found, part)
    return found
