"""What a branch has changed, committed or not, for `--since`."""

import ast
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.errors import UsageError
from harness.mutants.code_digest import shape
from harness.mutants.mutant import Source
from harness.project.git import GitError, branching_point, git

_PRAGMA = re.compile(rb"[^\r\n]*pragma[^\r\n]*")
_OUR_OUTPUT = re.compile(
    rb'\{\s*"format": 1,\s*"subject"|## Audit of |# Surviving mutants|[^\0]*(name="Audit of |"Topple by Proof")'
)
_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


def _is_same_program(before: bytes, source: Source) -> bool:
    """Whether only comments, docstrings and layout differ. A pragma that is gone lets new mutants in."""
    try:
        with warnings.catch_warnings(action="ignore"):
            is_same = shape(ast.parse(before)) == shape(ast.parse(source.text))
    except (SyntaxError, ValueError):
        return False
    return is_same and _PRAGMA.findall(before) == _PRAGMA.findall(source.text.encode())


def is_our_output(file: Path) -> bool:
    """Return whether it is a report or a baseline. Those change with every audit, and no test depends on them."""
    # Opening a pipe would wait for ever.
    if file.suffix == ".py" or not os.path.isfile(file):
        return False
    with suppress(OSError), file.open("rb") as opened:
        return bool(_OUR_OUTPUT.match(opened.read(400)))
    return False


def _tests_in(text: bytes | str) -> set[str]:
    """Return the doctests, the test functions and the test classes of a source."""
    found = set()
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Constant) and ">>>" in str(node.value):
                found.add(str(node.value))
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
                found.add(ast.dump(node))
            elif isinstance(node, ast.ClassDef) and "Test" in (
                heading := repr([node.name, *map(ast.dump, node.bases)])
            ):
                found.add(heading)
    return found


class Hunk(NamedTuple):
    """So many `lines` from the `first` on are new. With none, lines were deleted just after that one."""

    first: int
    lines: int

    def touches(self, first: int, last: int) -> bool:
        return self.first <= last and first < self.first + self.lines if self.lines else first <= self.first < last


class _Former(NamedTuple):
    """Where a changed file was in the `commit` of its `repository`. A file that has been added has no `blob`."""

    repository: Path
    commit: str
    path: str
    blob: str | None

    def content(self) -> bytes:
        return os.fsencode(git(self.repository, "cat-file", "blob", self.blob)) if self.blob else b""

    def hunks(self, file: Path) -> list[Hunk]:
        # Unlike `git diff`, this never rewrites the index, and no configuration changes its output.
        options = ("--find-renames", "--text", "--unified=0", "--inter-hunk-context=0")
        patch = git(self.repository, "diff-index", *options, self.commit, "--", self.path, str(file))
        return [Hunk(int(first), int(count or 1)) for first, count in _HUNK.findall(patch)]


def _listed(repository: Path, command: str, *words: str) -> list[str]:
    return git(repository, command, "-z", *words).split("\0")[:-1]


def _changed_paths(repository: Path, commit: str) -> Iterator[tuple[str, str]]:
    """Yield the old and the new path of each tracked file that differs from the commit."""
    # Unlike a listing of names, this compares contents, and so leaves out a file that was only touched.
    words = iter(_listed(repository, "diff-index", "--find-renames", "--numstat", commit))
    for counts in words:
        yield (path, path) if (path := counts.split("\t", 2)[2]) else (next(words), next(words))


class Change:
    """How the files differ from the commit at which this branch left `reference`. Sources' paths start from `root`."""

    def __init__(self, root: Path, reference: str) -> None:
        self._root = root
        self._tracked: set[str] = set()
        self._untracked: list[str] = []
        self._changed: dict[str, _Former] = {}
        try:
            top = Path(git(root, "rev-parse", "--show-toplevel").removesuffix("\n"))
            self._compare(top, branching_point(top, reference))
        except GitError as error:
            raise UsageError(f"--since {reference}: {error}") from None

    def _compare(self, repository: Path, commit: str) -> None:
        """A submodule is set against the commit that its parent had for it."""
        blobs = {}
        for entry in _listed(repository, "ls-tree", "-r", commit):
            _, kind, name, path = re.split("[ \t]", entry, maxsplit=3)
            if kind == "blob":
                blobs[path] = name
            elif (repository / path / ".git").exists():
                self._compare(repository / path, name)
        self._tracked.update(f"{repository}/{path}" for path in _listed(repository, "ls-files"))
        untracked = _listed(repository, "ls-files", "--others", "--exclude-standard")
        self._untracked += (f"{repository}/{path}" for path in untracked)
        for old, new in _changed_paths(repository, commit):
            self._changed[f"{repository}/{new}"] = _Former(repository, commit, old, blobs.get(old))

    def may_weaken_tests(self, sources: Iterable[Source]) -> str | None:
        """Return a changed file that is not source, or a source that has lost a test. Any file may be a test's data."""
        own = {str(self._root / source.path): source.text for source in sources}
        for file in (*self._changed, *self._untracked):
            if file in own:
                former = self._changed.get(file)
                may_weaken = former is not None and not _tests_in(former.content()) <= _tests_in(own[file])
            else:
                may_weaken = not (is_our_output(Path(file)) or file.endswith(".pyc"))
            if may_weaken:
                return os.path.relpath(file, self._root)
        return None

    def hunks_in(self, sources: Iterable[Source]) -> dict[str, list[Hunk]]:
        """Return those of each changed source, by its path."""
        found = {}
        for source in sources:
            file = self._root / source.path
            if str(file) not in self._tracked:
                found[source.path] = [Hunk(1, len(source.line_offsets) - 1)]
            elif (former := self._changed.get(str(file))) and not _is_same_program(former.content(), source):
                found[source.path] = former.hunks(file)
        return found
