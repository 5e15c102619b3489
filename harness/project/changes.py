"""What git knows: the lines that a branch changed, for `--since`, and the files that it ignores."""

import ast
import os
import re
import subprocess
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from harness.errors import UsageError
from harness.mutants.code_digest import shape
from harness.mutants.mutant import Source

# These would have git look at another repository, or print more than the changed lines.
_STEERING = re.compile(r"GIT_(DIFF_OPTS|EXTERNAL_DIFF|DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|\w+_PATHSPECS)")
_PRAGMA = re.compile(rb"[^\r\n]*pragma[^\r\n]*")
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


def _renames(listing: str) -> Iterator[tuple[str, str]]:
    """(new path, old path) for each file in the output of `--name-status -z`."""
    words = iter(listing.split("\0")[:-1])
    for status in words:
        old = next(words)
        yield (next(words) if status[0] in "RC" else old), old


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


def changes_other_code(root: Path, reference: str, sources: Iterable[Source]) -> bool:
    """Whether a Python file that is not source, such as one of tests, was changed or deleted."""
    listing = _git(root, "diff-index", "--find-renames", "--relative", _base(root, reference), "--name-status", "-z")
    own = {source.path for source in sources}
    return any(new not in own and old.endswith(".py") for new, old in _renames(listing))


def changed_lines(root: Path, reference: str, sources: Iterable[Source]) -> dict[str, set[int]]:
    """What differs, committed or not, from the commit at which this branch left `reference`."""
    base = _base(root, reference)
    # Unlike `git diff`, this never rewrites the index, and no configuration changes its output.
    compare = ("diff-index", "--find-renames", "--relative", base)
    formerly = dict(_renames(_git(root, *compare, "--name-status", "-z")))
    tracked = set(_git(root, "ls-files", "-z").split("\0"))
    changed = {}
    for source in sources:
        if source.path not in tracked:
            changed[source.path] = set(range(1, len(source.line_offsets)))
        elif source.path in formerly:
            before = _run_git(root, "cat-file", "blob", f"{base}:./{formerly[source.path]}")
            if not before.returncode and _is_same_program(before.stdout, source):
                continue
            patch = _git(
                root,
                *compare,
                "--text",
                "--unified=0",
                "--inter-hunk-context=0",
                "--",
                formerly[source.path],
                source.path,
            )
            spans = [(int(first), int(count or 1)) for first, count in _HUNK.findall(patch)]
            changed[source.path] = {line for first, count in spans for line in range(first, first + count)}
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
