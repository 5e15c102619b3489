"""`--exclude` and `--leave-out`, whose patterns are those of a .gitignore."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from harness.errors import UsageError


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
