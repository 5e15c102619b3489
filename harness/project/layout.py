"""Where a user's project lies, which of its files are source, and where its code is imported from."""

import os
import tokenize
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from harness.audit.settings import Settings
from harness.errors import UsageError
from harness.mutants.mutant import Source

_ROOT_MARKERS = ("pyproject.toml", "pytest.toml", "pytest.ini", "tox.ini", "setup.cfg", "setup.py")
_NEVER_SOURCE = ("test_*.py", "*_test.py", "conftest.py", "setup.py", "noxfile.py")
_TOOL_FOLDERS = {".git", ".hg", ".tox", ".nox", ".hypothesis", ".mypy_cache", ".pytest_cache", ".ruff_cache"}


def is_environment(folder: Path) -> bool:
    """Installed packages, which the tests may use where they lie, and which are far too large to copy."""
    return folder.name == "node_modules" or any((folder / mark).exists() for mark in ("pyvenv.cfg", "conda-meta"))


def is_tool_state(folder: Path) -> bool:
    return folder.name in _TOOL_FOLDERS or folder.name == "__pycache__"


def matches(relative: str, globs: Iterable[str]) -> bool:
    """Whether a glob fits this path or a folder above it, from the start or from any folder on."""
    patterns = [glob.removeprefix("./").rstrip("/") for glob in globs]
    patterns += [pattern.replace("**/", "") for pattern in patterns]
    return any(fnmatchcase(f"/{relative}/", f"*/{pattern}/*") for pattern in patterns)


def _existing(text: str, option: str) -> Path:
    if not (path := Path(text)).exists():
        raise UsageError(f"{option} {text}: there is no such file or folder")
    return path.resolve()


def _root_of(paths: Sequence[Path], here: Path) -> Path:
    """The folder that the tests may expect to find around them."""
    common = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    too_wide = {Path.home().resolve(), *Path.home().resolve().parents}
    for folder in (common, *common.parents):
        if folder not in too_wide and any((folder / marker).is_file() for marker in _ROOT_MARKERS):
            return folder
    if common.is_relative_to(here) and here not in too_wide:
        return here
    return package_parent(common)


def package_parent(folder: Path) -> Path:
    while (folder / "__init__.py").exists():
        folder = folder.parent
    return folder


def _may_hold_source(folder: Path) -> bool:
    is_build_output = folder.name in ("build", "dist") and not (folder / "__init__.py").exists()
    return not (is_build_output or folder.name in ("test", "tests") or is_environment(folder) or is_tool_state(folder))


def _python_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        inner = [Path(parent, name) for name in sorted(folders) if not name.startswith(".")]
        folders[:] = [path.name for path in inner if _may_hold_source(path)]
        yield from (Path(parent, name) for name in sorted(names) if name.endswith(".py") and name[0] != ".")


@dataclass(frozen=True)
class Layout:
    """`start` is the folder that pytest runs in. It, `tests` and each source's path are relative to `root`."""

    root: Path
    start: Path
    tests: tuple[str, ...]
    sources: tuple[Source, ...]

    @classmethod
    def of(cls, settings: Settings) -> "Layout":
        here = Path.cwd().resolve()
        named = [_existing(text, "--source") for text in settings.source]
        selections = [text.partition("::") for text in settings.tests]
        tests = [_existing(path, "--tests") for path, _, _ in selections]
        root = _root_of([*named, *tests], here)
        files: list[Path] = []
        for path in named:
            if path.is_file() and path.suffix != ".py":
                raise UsageError(f"--source {path.name} is not a Python file")
            # Tests may lie among the source, and then only their names tell them apart.
            apart = [test for test in tests if not path.is_relative_to(test)]
            files += [path] if path.is_file() else [file for file in _python_files(path) if not _is_test(file, apart)]
        kept = [
            file
            for file in dict.fromkeys(file.resolve() for file in files)
            if file.is_relative_to(root)
            and not any(matches(os.path.relpath(file, base), settings.exclude) for base in (root, here))
        ]
        if not kept:
            reason = "--exclude leaves out every file of" if files and settings.exclude else "no source file is in"
            raise UsageError(f"{reason} {', '.join(settings.source)}")
        return cls(
            root,
            here.relative_to(root) if here.is_relative_to(root) else Path(),
            tuple(
                f"{path.relative_to(root)}{mark}{rest}" for path, (_, mark, rest) in zip(tests, selections, strict=True)
            ),
            tuple(read_source(file, root) for file in kept),
        )

    def edited_source(self, text: str, mutant_id: str) -> Source:
        """The file that a deliberate mutant names."""
        file = _existing(text, f"mutant {mutant_id} edits")
        if not file.is_relative_to(self.root) or file.suffix != ".py" or _is_test(file, ()):
            raise UsageError(f"mutant {mutant_id} edits {text}, which is not a Python source file of this project")
        return read_source(file, self.root)


def _is_test(file: Path, test_paths: Iterable[Path]) -> bool:
    return any(fnmatchcase(file.name, name) for name in _NEVER_SOURCE) or any(map(file.is_relative_to, test_paths))


def read_source(file: Path, root: Path) -> Source:
    path = file.relative_to(root).as_posix()
    try:
        with tokenize.open(file) as opened:
            return Source(path, opened.read())
    except (OSError, SyntaxError, UnicodeError) as error:
        raise UsageError(f"cannot read {path} as Python source: {error}") from None
