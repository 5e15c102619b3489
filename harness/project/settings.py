"""The settings of an audit of a user's project."""

from dataclasses import dataclass
from pathlib import Path

from harness.audit.settings import Settings


@dataclass(frozen=True, kw_only=True)
class ProjectSettings(Settings):
    """Without `tests`, pytest chooses."""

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
    first_kill: bool = True

    @property
    def inputs(self) -> list[Path]:
        return [*map(Path, self.source + self.tests)]

    @property
    def subject(self) -> str:
        return f"{', '.join(self.source)} against {', '.join(self.tests) or 'the tests that pytest finds'}"
