"""The settings of an audit of a user's project."""

from dataclasses import dataclass

from harness.audit.settings import Settings
from harness.mutants.mutant import Edit


@dataclass(frozen=True, kw_only=True)
class ProjectSettings(Settings):
    """`mutants` are the deliberate ones, each with the file that it edits. Without `tests`, pytest chooses."""

    source: tuple[str, ...]
    tests: tuple[str, ...] = ()
    python: str | None = None
    pytest_args: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    leave_out: tuple[str, ...] = ()
    allow_write: tuple[str, ...] = ()
    allow_connect: tuple[str, ...] = ()
    reset: str | None = None
    since: str | None = None
    mutants: tuple[tuple[str, Edit], ...] = ()

    @property
    def subject(self) -> str:
        return f"{', '.join(self.source)} against {', '.join(self.tests) or 'the tests that pytest finds'}"
