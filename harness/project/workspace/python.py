"""The Python that runs the tests: which one it is, and whether it can."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import msgspec
import pytest

from harness.errors import UsageError
from harness.mutants.compiler import compiler_of
from harness.mutants.mutant import Source
from harness.project.plugin import libraries
from harness.runtime.installation import reinstalling_command, tool_installer

_DESCRIPTION = Path(__file__).parent.parent / "plugin" / "description.py"
_OLDEST_PYTHON, _OLDEST_LIBRARIES = "3.10", {"pytest": "7.4", "pluggy": "1.2"}
_USED_BY_PYTEST = ("py", "packaging", "pygments")
_USED_ON_OLDEST_PYTHON = ("exceptiongroup", "tomli", "typing_extensions")
_ENVIRONMENT_NAMES = (".venv", "venv")
_MOST_SECONDS = 60


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


@dataclass(frozen=True)
class Python:
    """A Python as it describes itself. `pytest`, `pluggy` and `pytest_django` are versions, or empty.

    One that `is_beside` the harness was not chosen, so its environment's variables are left as they are.
    """

    executable: str
    version: str
    build: tuple[str, ...]
    prefix: str
    is_virtual: bool
    standard_library: str
    path: tuple[str, ...]
    pytest: str
    pluggy: str
    pytest_django: str
    is_beside: bool = False

    @property
    def short_version(self) -> str:
        return "{}.{}".format(*_numbers(self.version))

    @property
    def shown_path(self) -> str:
        file, here = Path(self.executable), Path.cwd()
        return str(file.relative_to(here) if file.is_relative_to(here) else file)

    def __str__(self) -> str:
        return f"Python {self.version} at {self.shown_path}"

    def activated(self, variables: dict[str, str]) -> dict[str, str]:
        """Return the environment variables with which the tests' programs find this Python and its scripts."""
        if self.is_beside:
            return variables
        folder, name = os.path.split(self.executable)
        variables = {name: value for name, value in variables.items() if name != "VIRTUAL_ENV"}
        if shutil.which(name) != self.executable:
            variables["PATH"] = os.pathsep.join([folder, *os.get_exec_path()])
        return variables | ({"VIRTUAL_ENV": self.prefix} if self.is_virtual else {})

    def _installing_command(self, requirement: str) -> str:
        if not (self.is_virtual or Path(self.prefix, "conda-meta").exists()):
            # The system's own programs may depend on what this Python has installed.
            return f"{shlex.quote(self.shown_path)} -m venv .venv-audit  # then install your project and pytest there"
        python, has_pip = shlex.quote(self.shown_path), any(Path(entry, "pip").is_dir() for entry in self.path)
        installer = f"{python} -m pip install" if has_pip else f"uv pip install --python {python}"
        return f"{installer} {shlex.quote(requirement)}"

    def require_recent_pytest(self) -> None:
        """One that has none is lent ours."""
        for name, oldest in _OLDEST_LIBRARIES.items() if self.pytest else ():
            if _numbers(found := getattr(self, name)) < _numbers(oldest):
                raise UsageError(
                    f"{self} has {name} {found}, and the audit needs {oldest} or newer. If your tests run in another "
                    f"environment, name that with --python PATH. Otherwise give --test-command, or run:\n"
                    f"  {self._installing_command(f'{name}>={oldest}')}"
                )

    @property
    def which_pytest(self) -> str:
        return (
            f"pytest {self.pytest}" if self.pytest else f"the pytest {pytest.__version__} that Topple by Proof brings"
        )

    def lent(self, *, is_django: bool) -> dict[str, str]:
        """Return the folder of each top-level module of ours that it lacks to run the tests."""
        names = ["pytest_django"] if is_django and not self.pytest_django else []
        if not self.pytest:
            names += [*libraries.PYTEST, *_USED_BY_PYTEST]
            names += _USED_ON_OLDEST_PYTHON if self.short_version == _OLDEST_PYTHON else ()
        files = {name: Path(spec.origin) for name in names if (spec := find_spec(name)) and spec.origin}
        return {name: str(file.parents[file.name.startswith("__init__.")]) for name, file in files.items()}

    def require_readable(self, sources: Iterable[Source]) -> None:
        """Mutants are made by our own Python, which may be older than the source's syntax."""
        for source in sources if _numbers(self.version) > sys.version_info[:2] else ():
            try:
                with warnings.catch_warnings(action="ignore"):
                    ast.parse(source.text)
            except (SyntaxError, ValueError) as error:
                with compiler_of(self.executable) as compiled:
                    if compiled(source.text).digest:
                        raise UsageError(
                            f"{source.path} has syntax of Python {self.short_version} (line "
                            f"{getattr(error, 'lineno', 1)}), but Topple by Proof runs on Python "
                            f"{sys.version.split()[0]}. Run:\n  {reinstalling_command(self.short_version)}"
                        ) from None


def _interpreter(given: str) -> str:
    """Links are not followed, since that would lead out of a virtual environment."""
    path = Path(os.path.expanduser(given))
    if not (found := shutil.which(path / "bin" / "python" if os.path.isdir(path) else os.path.expanduser(given))):
        raise UsageError(f"{given} is neither a Python nor a virtual environment that has one; see --python")
    return os.path.abspath(found)


def _likely_places(root: Path, top: Path) -> Iterator[str | None]:
    yield os.environ.get("VIRTUAL_ENV")
    # Conda activates its base environment in every shell.
    if os.environ.get("CONDA_DEFAULT_ENV") != "base":
        yield os.environ.get("CONDA_PREFIX")
    # The members of a workspace share an environment above them.
    for folder in (each for each in (root, *root.parents) if each.is_relative_to(top)):
        for name in filter(None, (os.environ.get("UV_PROJECT_ENVIRONMENT"), *_ENVIRONMENT_NAMES)):
            if (folder / name / "pyvenv.cfg").exists():
                yield str(folder / name)
    yield shutil.which("python") or shutil.which("python3")


def _described(executable: str) -> Python:
    try:
        done = subprocess.run(
            [executable, "-B", _DESCRIPTION], stdin=subprocess.DEVNULL, capture_output=True, timeout=_MOST_SECONDS
        )
        # A package may print as Python starts.
        return msgspec.json.decode(done.stdout.strip().rpartition(b"\n")[2], type=Python)
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    except msgspec.DecodeError:
        cause = done.stderr.decode(errors="replace").strip()[-500:] or "it did not behave like a Python interpreter"
    raise UsageError(f"{executable} does not run as Python {_OLDEST_PYTHON} or newer; see --python\n{cause}")


def find_python(given: str | None, root: Path, top: Path) -> Python:
    """`root` is the project, and `top` the outermost folder that belongs to it."""
    if not given and not tool_installer():
        return replace(_described(sys.executable), is_beside=True)
    if not (place := given or next(filter(None, _likely_places(root, top)), None)):
        raise UsageError("there is no active environment and no .venv; name your tests' Python with --python PATH")
    python = _described(_interpreter(place))
    if _numbers(python.version) < _numbers(_OLDEST_PYTHON):
        raise UsageError(
            f"{python} is too old: the tests must run on {_OLDEST_PYTHON} or newer. Make such an environment, install "
            f"your project in it, and name it with --python:\n"
            f"  uv venv --python {_OLDEST_PYTHON} .venv-audit"
        )
    return python
