"""What git knows: the lines that a branch changed, for `--since`, and the files that it ignores."""

import ast
import os
import re
import subprocess
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.errors import UsageError
from harness.mutants.code_digest import shape
from harness.mutants.mutant import Source

# These would have git look at another repository, or print more than the changed lines.
_STEERING = re.compile(r"GIT_(DIFF_OPTS|EXTERNAL_DIFF|DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|\w+_PATHSPECS)")
_PRAGMA = re.compile(rb"[^\r\n]*pragma[^\r\n]*")
_OUR_OUTPUT = re.compile(
    rb'\{\s*"format": 1,\s*"subject"|## Audit of |# Surviving mutants|[^\0]*(name="Audit of |"Topple by Proof")'
)
_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


def _run_git(root: Path, *words: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    environment = {name: value for name, value in os.environ.items() if not _STEERING.fullmatch(name)}
    return subprocess.run(["git", *words], cwd=root, input=given, env=environment, capture_output=True)


def _git(root: Path, *words: str) -> str:
    try:
        done = _run_git(root, "--literal-pathspecs", *words)
    except OSError as error:
        raise UsageError(f"--since needs git: {error.strerror}") from None
    if done.returncode:
        cause = os.fsdecode(done.stderr).strip() or "the two have no commit in common"
        raise UsageError(f"--since: git {words[0]} failed ({cause}); in CI, fetch the whole history")
    return os.fsdecode(done.stdout)


def _resolved(root: Path, reference: str) -> str:
    """CI checks out no local `main`, so a remote's stands in."""
    remotes = sorted(_git(root, "remote").split(), key=lambda remote: remote != "origin")
    names = [reference, *(f"{remote}/{reference}" for remote in remotes)]
    known = (name for name in names if not _run_git(root, "rev-parse", "--verify", "--end-of-options", name).returncode)
    return next(known, reference)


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


def head_commit(root: Path) -> str:
    with suppress(OSError):
        return _run_git(root, "describe", "--always", "--long", "--tags", "--abbrev=40").stdout.hex()
    return ""


def default_branch(root: Path) -> str:
    """Return the remote's, or else the one that is checked out."""
    for reference in ("refs/remotes/origin/HEAD", "HEAD"):
        with suppress(UsageError):
            return _git(root, "symbolic-ref", "--short", reference).strip().removeprefix("origin/")
    return "main"


def _base(root: Path, reference: str) -> str:
    """The commit at which this branch left `reference`."""
    return _git(root, "merge-base", "--end-of-options", _resolved(root, reference), "HEAD").strip()


def _top(root: Path) -> str:
    return _git(root, "rev-parse", "--show-toplevel").removesuffix("\n")


def _changed_files(root: Path, base: str) -> Iterator[tuple[str, str]]:
    """Yield the new and the old path, from `root`, of each file in the repository that differs from that commit."""
    # Unlike a listing of names, this compares contents, and so leaves out a file that was only touched.
    words = iter(_git(root, "diff-index", "--find-renames", "--numstat", "-z", base).split("\0")[:-1])
    top = _top(root)
    for counts in words:
        old, new = (path, path) if (path := counts.split("\t", 2)[2]) else (next(words), next(words))
        yield os.path.relpath(f"{top}/{new}", root), os.path.relpath(f"{top}/{old}", root)


def _content_at(root: Path, base: str, path: str) -> bytes:
    return _run_git(root, "cat-file", "blob", f"{base}:./{path}").stdout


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


def may_weaken_tests(root: Path, reference: str, sources: Iterable[Source]) -> str | None:
    """Return a changed file that is not source, or a source that has lost a test. Any file may be a test's data."""
    base, own = _base(root, reference), {source.path: source.text for source in sources}
    untracked = _git(root, "ls-files", "--others", "--exclude-standard", "-z", "--", _top(root)).split("\0")[:-1]
    for new, old in (*_changed_files(root, base), *zip(untracked, untracked, strict=True)):
        if new in own:
            if not _tests_in(_content_at(root, base, old)) <= _tests_in(own[new]):
                return new
        elif not (is_our_output(root / new) or new.endswith(".pyc")):
            return new
    return None


class Hunk(NamedTuple):
    """So many `lines` from the `first` on are new. With none, lines were deleted just after that one."""

    first: int
    lines: int

    def touches(self, first: int, last: int) -> bool:
        return self.first <= last and first < self.first + self.lines if self.lines else first <= self.first < last


def changed_lines(root: Path, reference: str, sources: Iterable[Source]) -> dict[str, list[Hunk]]:
    """What differs, committed or not, from the commit at which this branch left `reference`."""
    base = _base(root, reference)
    formerly, tracked = dict(_changed_files(root, base)), set(_git(root, "ls-files", "-z").split("\0"))
    changed = {}
    for source in sources:
        if source.path not in tracked:
            changed[source.path] = [Hunk(1, len(source.line_offsets) - 1)]
        elif (old := formerly.get(source.path)) and not _is_same_program(_content_at(root, base, old), source):
            # Unlike `git diff`, this never rewrites the index, and no configuration changes its output.
            options = ("--find-renames", "--text", "--unified=0", "--inter-hunk-context=0")
            patch = _git(root, "diff-index", *options, base, "--", old, source.path)
            changed[source.path] = [Hunk(int(first), int(count or 1)) for first, count in _HUNK.findall(patch)]
    return changed


def ignored_by_git(paths: Iterable[Path], root: Path) -> set[Path]:
    """None, where there is no git or no repository. A file that is tracked is not ignored."""
    # git refuses a path that leads through a link.
    names = b"\0".join(os.fsencode(path) for path in paths if path.resolve() == path)
    try:
        done = _run_git(root, "check-ignore", "--stdin", "-z", given=names)
    except OSError:
        return set()
    return {Path(os.fsdecode(name)) for name in done.stdout.split(b"\0") if name}
