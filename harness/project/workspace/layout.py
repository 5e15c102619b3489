"""Where a user's project lies, which of its files are source, and where its code is imported from."""

import os
import re
import tokenize
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from pathspec import GitIgnoreSpec

from harness.errors import UsageError
from harness.mutants.choice import GIT_IGNORED, Choice
from harness.mutants.mutant import Source
from harness.project.git import GitError, ignored_by_git, repository_of
from harness.project.plugin.pytest_internals import folder_of_settings
from harness.project.settings import ProjectSettings
from harness.results.cache import FILE_NAME
from harness.runtime.imports import package_parent

ROOT_MARKERS = ("pyproject.toml", "harness.toml", "pytest.toml", "pytest.ini", "tox.ini", "setup.cfg", "setup.py")
_TEST_NAMES = ("test_*.py", "*_test.py", "conftest.py")
# Projects tell pytest of these too. Where tests are named, such a file is one only if it is named.
_LIKELY_TEST_NAMES = ("tests.py", "tests_*.py", "*_tests.py")
_OF_UNITTEST = re.compile(rb"TestCase|\bself\.assert|\bload_tests\b")
_BUILD_SCRIPTS = ("setup.py", "noxfile.py")
_CACHES = {"__pycache__", ".hypothesis", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
_TOOL_FOLDERS = {".git", ".hg", ".tox", ".nox"}


class Globs:
    """A pattern with a slash in it may start from any of the `bases`."""

    def __init__(self, patterns: Sequence[str], bases: Iterable[Path]) -> None:
        try:
            self._spec = GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns)
        except ValueError as error:
            raise UsageError(f"cannot read a glob: {error}") from None
        self._bases = set(bases) if patterns else set()

    def match(self, path: Path) -> bool:
        ending = "/" if self._bases and path.is_dir() else ""
        names = [f"{path.relative_to(base).as_posix()}{ending}" for base in self._bases if base in path.parents]
        # As in a .gitignore, the last pattern that fits decides.
        fitting = [
            (found.index, found.include) for found in map(self._spec.check_file, names) if found.index is not None
        ]
        return bool(max(fitting)[1]) if fitting else False


def is_environment(folder: Path) -> bool:
    """Installed packages, which the tests may use where they lie, and which are far too large to copy."""
    return folder.name == "node_modules" or any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))


def is_cache(folder: Path) -> bool:
    return folder.name in _CACHES or folder.name.startswith(FILE_NAME)


def is_tool_state(folder: Path) -> bool:
    return folder.name in _TOOL_FOLDERS or is_cache(folder)


def _existing(text: str, option: str) -> Path:
    if not (path := Path(text)).exists():
        raise UsageError(f"{option} {text}: there is no such file or folder")
    return path.resolve()


def _root_of(paths: Sequence[Path], here: Path) -> Path:
    """The folder that is copied. Mutants' ids hold paths from it, so a change here would rename them."""
    common = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    too_wide = {Path.home().resolve(), *Path.home().resolve().parents}
    for folder in (common, *common.parents):
        if folder not in too_wide and any((folder / marker).is_file() for marker in ROOT_MARKERS):
            return folder
    if common.is_relative_to(here) and here not in too_wide:
        return here
    return package_parent(common)


def _top_of(root: Path, tests: Sequence[Path], here: Path) -> Path:
    """The outermost folder that pytest, git or the tests look into."""
    try:
        settings = folder_of_settings(here, tests)
    except (pytest.UsageError, pytest.fail.Exception, OSError, UnicodeError) as error:
        raise UsageError(f"pytest refused to start:\n{error}") from None
    candidates = [
        folder for folder in (settings, repository_of(root), here, package_parent(root)) if folder in root.parents
    ]
    return min(filter(None, candidates), default=root, key=lambda folder: len(folder.parts))


def _python_files(folder: Path, root: Path, met: set[Path]) -> Iterator[Path]:
    """Links are followed. What lies in the project goes by its real path, and anything else by the link's."""
    for path in sorted(folder.iterdir()):
        real = Path(os.path.realpath(path))
        named = real if real.is_relative_to(root) else path
        if path.is_file() and path.suffix == ".py":
            yield named
        elif path.is_dir() and real not in met and os.access(path, os.R_OK | os.X_OK):
            met.add(real)
            if not (root.is_relative_to(real) or is_environment(path) or is_tool_state(path)):
                yield from _python_files(named, root, met)


def is_test_by_name(file: Path) -> bool:
    return any(fnmatchcase(file.name, name) for name in _TEST_NAMES)


def _has_unittests(file: Path, pattern: str | None) -> bool:
    """Its name is not enough, since `test*.py` also matches testimonials.py."""
    return bool(pattern and fnmatchcase(file.name, pattern) and _OF_UNITTEST.search(file.read_bytes()))


def _may_be_source(file: Path, folder: Path) -> bool:
    between = [parent for parent in file.parents if not folder.is_relative_to(parent)]
    for parent in between:
        is_build_output = parent.name in ("build", "dist") and not (parent / "__init__.py").exists()
        if is_build_output or parent.name in ("test", "tests") or parent.name.startswith("."):
            return False
    return not (is_test_by_name(file) or file.name in _BUILD_SCRIPTS or file.name.startswith("."))


def _search(path: Path, root: Path, tests: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    """Each Python file that is not one of the tests, and whether it may be source."""
    if path.is_file():
        if path.suffix != ".py":
            raise UsageError(f"--source {path.name} is not a Python file")
        yield path, True
        return
    for file in _python_files(path, root, {path}):
        around = [test for test in tests if file.is_relative_to(test)]
        # Tests may lie among the source, and then only their names tell them apart.
        if not any(is_test_by_name(file) or not path.is_relative_to(test) for test in around):
            is_likely_test = not tests and any(fnmatchcase(file.name, name) for name in _LIKELY_TEST_NAMES)
            yield file, _may_be_source(file, path) and not is_likely_test


def _source_files(
    named: Sequence[Path], root: Path, tests: Sequence[Path], settings: ProjectSettings
) -> tuple[list[Path], set[Path]]:
    """Return those in the `named` paths, and all the files that were considered."""
    found = {path: dict(_search(path, root, tests)) for path in named}
    every = {file for files in found.values() for file in files}
    try:
        ignored = () if Choice(settings.operators).brings_back(GIT_IGNORED) else ignored_by_git([*every, *named], root)
    except GitError as error:
        advice = f"To mutate files whether or not git ignores them, add --operators default,{GIT_IGNORED}"
        raise UsageError(f"{error}\n{advice}") from None
    # What is ignored as a whole, yet named, is wanted all the same.
    sources = (
        file
        for path in named
        for file, may_be_source in found[path].items()
        if may_be_source and (file not in ignored or path in ignored)
        if file == path or not _has_unittests(file, settings.unittest_pattern)
    )
    return list(dict.fromkeys(sources)), every


@dataclass(frozen=True)
class Layout:
    """`root` is copied, and `top` is that or a folder above it. pytest runs in `start`.

    `tests`, `passed_over` and each source's path are relative to `root`.
    """

    root: Path
    top: Path
    start: Path
    tests: tuple[str, ...]
    sources: tuple[Source, ...]
    passed_over: tuple[str, ...]
    left_out: Globs

    @classmethod
    def of(cls, settings: ProjectSettings) -> "Layout":
        here = Path.cwd().resolve()
        named = [_existing(text, "--source") for text in settings.source]
        selections = [text.partition("::") for text in settings.tests]
        tests = [_existing(path, "--tests") for path, _, _ in selections]
        # Given no path, pytest looks for tests in the folder that it runs in.
        searched = tests or ([here] if all(path.is_relative_to(here) for path in named) else [])
        root = _root_of([*named, *searched], here)
        files, every = _source_files(named, root, tests, settings)
        bases = [root, here, *named]
        excluded = Globs(settings.exclude, bases)
        kept = [file for file in files if not excluded.match(file)]
        if not kept:
            reason = "--exclude leaves out every file of" if files else "no source file is in"
            raise UsageError(f"{reason} {', '.join(settings.source)}")
        with_ids = zip(tests, selections, strict=True)
        return cls(
            root=root,
            top=_top_of(root, tests, here),
            start=here if here.is_relative_to(root) or root.is_relative_to(here) else root,
            tests=tuple(f"{path.relative_to(root)}{mark}{rest}" for path, (_, mark, rest) in with_ids),
            sources=tuple(read_source(file, root) for file in kept),
            passed_over=tuple(sorted(str(file.relative_to(root)) for file in every.difference(kept))),
            left_out=Globs(settings.leave_out, bases),
        )

    @property
    def repository(self) -> Path | None:
        return repository_of(self.root)

    def edited_source(self, text: str, mutant_id: str) -> Source:
        """The file that a deliberate mutant names."""
        file = _existing(text, f"mutant {mutant_id} edits")
        if not file.is_relative_to(self.root) or file.suffix != ".py" or is_test_by_name(file):
            raise UsageError(f"mutant {mutant_id} edits {text}, which is not a Python source file of this project")
        return read_source(file, self.root)


def read_source(file: Path, root: Path) -> Source:
    path = file.relative_to(root).as_posix()
    try:
        with tokenize.open(file) as opened:
            return Source(path, opened.read())
    except (OSError, SyntaxError, UnicodeError) as error:
        raise UsageError(f"cannot read {path} as Python source: {error}") from None
