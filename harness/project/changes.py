"""What git knows: the lines that a branch changed, for `--since`, and the files that it ignores."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.errors import UsageError
from harness.mutants.mutant import Source

_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


def _git(root: Path, *words: str) -> str:
    try:
        command = ["git", "--literal-pathspecs", *words]
        done = subprocess.run(command, cwd=root, capture_output=True, encoding="utf-8", errors="surrogateescape")
    except OSError as error:
        raise UsageError(f"--since needs git: {error.strerror}") from None
    if done.returncode:
        cause = done.stderr.strip() or "the two have no commit in common"
        raise UsageError(f"--since: git {words[0]} failed ({cause}); in CI, fetch the whole history")
    return done.stdout


def _renames(listing: str) -> Iterator[tuple[str, str]]:
    """(new path, old path) for each file in the output of `--name-status -z`."""
    words = iter(listing.split("\0")[:-1])
    for status in words:
        old = next(words)
        yield (next(words) if status[0] in "RC" else old), old


def changed_lines(root: Path, reference: str, sources: Iterable[Source]) -> dict[str, set[int]]:
    """What differs, committed or not, from the commit at which this branch left `reference`."""
    base = _git(root, "merge-base", "--end-of-options", reference, "HEAD").strip()
    # Unlike `git diff`, this never rewrites the index, and no configuration changes its output.
    compare = ("diff-index", "--find-renames", "--relative", base)
    formerly = dict(_renames(_git(root, *compare, "--name-status", "-z")))
    tracked = set(_git(root, "ls-files", "-z").split("\0"))
    changed = {}
    for source in sources:
        if source.path not in tracked:
            changed[source.path] = set(range(1, len(source.line_offsets)))
        elif source.path in formerly:
            patch = _git(root, *compare, "--text", "--unified=0", "--", formerly[source.path], source.path)
            spans = [(int(first), int(count or 1)) for first, count in _HUNK.findall(patch)]
            changed[source.path] = {line for first, count in spans for line in range(first, first + count)}
    return changed


def ignored_by_git(paths: Iterable[Path], root: Path) -> set[Path]:
    """None, where there is no git or no repository. A file that is tracked is not ignored."""
    # git refuses a path that leads through a link.
    names = b"\0".join(os.fsencode(path) for path in paths if path.resolve() == path)
    try:
        done = subprocess.run(["git", "check-ignore", "--stdin", "-z"], cwd=root, input=names, capture_output=True)
    except OSError:
        return set()
    return {Path(os.fsdecode(name)) for name in done.stdout.split(b"\0") if name}
