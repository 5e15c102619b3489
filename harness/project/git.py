"""Questions put to git. If git fails that is an error, and never an empty answer."""

import difflib
import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from harness.errors import UsageError

# These would have git look at another repository, or read a path as a pattern.
_STEERING = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|\w+_PATHSPECS)")
_FETCH_ADVICE = "This clone is shallow: fetch all of every branch, on GitHub Actions with `fetch-depth: 0`"


class GitError(UsageError):
    """git cannot be run, or has failed."""


def _run(folder: Path, *words: str, given: bytes = b"", may_say_no: bool = False) -> bytes | None:
    """A command that `may_say_no` does so with exit code 1, and then the result is None."""
    environment = {name: value for name, value in os.environ.items() if not _STEERING.fullmatch(name)}
    try:
        done = subprocess.run(["git", *words], cwd=folder, input=given, env=environment, capture_output=True)
    except OSError as error:
        raise GitError(f"git cannot be run: {error.strerror}") from None
    if may_say_no and done.returncode == 1:
        return None
    if done.returncode:
        raise GitError(f"git {words[0]} failed in {folder}:\n{os.fsdecode(done.stderr).strip()}")
    return done.stdout


def git(folder: Path, *words: str) -> str:
    """Return its output. A byte that is not text survives `os.fsencode`."""
    return os.fsdecode(_run(folder, *words) or b"")


def _answer(folder: Path, *words: str) -> str:
    """Return the line that git prints, or "" if it has no answer."""
    return os.fsdecode(_run(folder, *words, may_say_no=True) or b"").strip()


def repository_of(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def _commit_of(folder: Path, reference: str) -> str:
    return _answer(folder, "rev-parse", "--quiet", "--verify", "--end-of-options", f"{reference}^{{commit}}")


def head_commit(folder: Path) -> str:
    """Return it with its nearest tag, from which many projects take their version. It is "" before the first one."""
    return _commit_of(folder, "HEAD") and git(folder, "describe", "--always", "--long", "--tags", "--abbrev=40")


def require_commit(submodule: Path, commit: str) -> None:
    if not _commit_of(submodule, commit):
        raise GitError(f"the submodule {submodule} lacks its earlier commit; in it, run `git fetch origin {commit}`")


def _is_shallow(folder: Path) -> bool:
    return _answer(folder, "rev-parse", "--is-shallow-repository") == "true"


def _commits_named(folder: Path, reference: str) -> list[str]:
    """A branch stands for the one that it tracks too: CI has no local `main`, and a developer's may be behind."""
    name, local = reference.removeprefix("refs/heads/"), _commit_of(folder, reference)
    remotes = sorted(git(folder, "remote").split(), key=lambda remote: remote != "origin")
    listing = git(folder, "for-each-ref", "--format=%(refname) %(upstream)", f"refs/heads/{name}").splitlines()
    upstream = dict(line.split(" ") for line in listing).get(f"refs/heads/{name}")
    if local and upstream is None:
        return [local]
    if local and local != _commit_of(folder, f"refs/heads/{name}"):
        raise GitError(f"both a branch and a tag have that name; give refs/heads/{name} or refs/tags/{name}")
    namesakes = filter(None, [upstream, *(f"refs/remotes/{remote}/{name}" for remote in remotes)])
    remote = next(filter(None, (_commit_of(folder, each) for each in namesakes)), "")
    return list(filter(None, [local, remote]))


def branching_point(folder: Path, reference: str) -> str:
    """Return the commit at which the checked-out branch left `reference`."""
    if not (commits := _commits_named(folder, reference)):
        if _is_shallow(folder):
            raise GitError(f"git knows no such branch, tag or commit. {_FETCH_ADVICE}")
        known = git(folder, "for-each-ref", "--format=%(refname:short)").splitlines()
        known += git(folder, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes").splitlines()
        nearest = difflib.get_close_matches(reference.removeprefix("refs/heads/"), known, n=1)
        hint = f"; did you mean {nearest[0]!r}?" if nearest else " in this clone"
        raise GitError(f"git knows no such branch, tag or commit{hint}")
    # Given several, git takes the latest commit that HEAD shares with any of the others.
    if base := _answer(folder, "merge-base", "HEAD", *commits):
        return base
    raise GitError("it has no commit in common with HEAD" + (f". {_FETCH_ADVICE}" if _is_shallow(folder) else ""))


def ignored_by_git(paths: Iterable[Path], root: Path) -> set[Path]:
    """Each repository is asked only about its own files, and about the folders of those inside it.

    A file that is tracked is not ignored.
    """
    outermost, nearest_repository = repository_of(root) or root, cache(repository_of)

    def entries_of(path: Path) -> Iterator[tuple[Path, Path]]:
        while (repository := nearest_repository(path.parent)) and repository.is_relative_to(outermost):
            if path == repository:
                return
            yield repository, path
            path = repository

    # git refuses a path that leads through a link.
    entries = {path: list(entries_of(path)) for path in paths if path.resolve() == path}
    asked = defaultdict(set)
    for repository, entry in (pair for pairs in entries.values() for pair in pairs):
        asked[repository].add(os.fsencode(entry))
    ignored: set[bytes] = set()
    for repository, names in asked.items():
        answer = _run(repository, "check-ignore", "--stdin", "-z", given=b"\0".join(sorted(names)), may_say_no=True)
        ignored.update((answer or b"").split(b"\0"))
    return {path for path, pairs in entries.items() if any(os.fsencode(entry) in ignored for _, entry in pairs)}
