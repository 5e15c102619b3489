"""What a branch has changed, committed or not, for `--since`."""

import ast
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from harness.errors import UsageError
from harness.mutants.code_digest import shape
from harness.mutants.mutant import EditError, Source
from harness.mutants.pragmas import Pragmas
from harness.mutants.syntax import Syntax
from harness.project.git import GitError, branching_point, git, require_commit

_OUR_OUTPUT = re.compile(
    rb'\{\s*"format": 1,\s*"subject"|## Audit of |# Surviving mutants|[^\0]*(name="Audit of |"Topple by Proof")'
)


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


def _lines_under_pragmas(syntax: Syntax) -> set[int]:
    source = syntax.source
    if "pragma" not in source.text.lower():
        return set()
    pragmas = Pragmas(syntax)
    spans = (*pragmas.no_mutate(), *pragmas.no_cover())
    return {
        line
        for each in spans
        for line in range(source.position(each.start).line, source.position(each.end - 1).line + 1)
    }


def _lines(source: Source) -> list[str]:
    return source.text.removesuffix("\n").split("\n")


def _whole(source: Source) -> list[Hunk]:
    return [Hunk(1, len(_lines(source)))]


def hunks_between(former: bytes, after: Source) -> list[Hunk]:
    """A line that a pragma no longer covers counts as new. git's own diff would count lines otherwise than Python."""
    try:
        before = Source(after.path, decode_source(former))
        old_syntax, syntax = Syntax.of(before), Syntax.of(after)
        was_hidden, is_hidden = _lines_under_pragmas(old_syntax), _lines_under_pragmas(syntax)
    except (SyntaxError, UnicodeError, EditError):
        return _whole(after)
    # A shape leaves out comments, docstrings and layout.
    is_same = shape(old_syntax.tree) == shape(syntax.tree)
    # Blank lines are so many that matching them would take long.
    matcher = SequenceMatcher(lambda line: not line.strip(), _lines(before), _lines(after), autojunk=False)
    hunks = []
    for kind, old_start, old_end, start, end in matcher.get_opcodes():
        old_lines, lines = range(old_start + 1, old_end + 1), range(start + 1, end + 1)
        if kind == "equal":
            pairs = zip(old_lines, lines, strict=True)
            hunks += [Hunk(line, 1) for old, line in pairs if old in was_hidden and line not in is_hidden]
        elif not is_same or not was_hidden.isdisjoint(old_lines):
            hunks.append(Hunk(start + 1 if lines else start, len(lines)))
    return hunks


class _Former(NamedTuple):
    """What a changed file was. One that has been added has no `blob`."""

    repository: Path
    blob: str | None

    def content(self) -> bytes:
        return os.fsencode(git(self.repository, "cat-file", "blob", self.blob)) if self.blob else b""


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
                require_commit(repository / path, name)
                self._compare(repository / path, name)
        self._tracked.update(f"{repository}/{path}" for path in _listed(repository, "ls-files"))
        untracked = _listed(repository, "ls-files", "--others", "--exclude-standard")
        self._untracked += (f"{repository}/{path}" for path in untracked)
        for old, new in _changed_paths(repository, commit):
            self._changed[f"{repository}/{new}"] = _Former(repository, blobs.get(old))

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
                found[source.path] = _whole(source)
            elif (former := self._changed.get(str(file))) and (hunks := hunks_between(former.content(), source)):
                found[source.path] = hunks
        return found
