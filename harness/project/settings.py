"""The settings of an audit of a user's project."""

from dataclasses import dataclass
from pathlib import Path

from harness.audit.settings import Settings


@dataclass(frozen=True, kw_only=True)
class ProjectSettings(Settings):
    """Without `tests`, pytest chooses. With a `test_command` there is no pytest."""

    source: tuple[str, ...]
    tests: tuple[str, ...] = ()
    python: str | None = None
    django_settings: str | None = None
    unittest_pattern: str | None = None
    test_command: str | None = None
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
    def is_for_djangos_runner(self) -> bool:
        return bool(self.django_settings and self.unittest_pattern)

    @property
    def pytest_options(self) -> tuple[str, ...]:
        options = [f"--ds={self.django_settings}"] if self.django_settings else []
        if self.unittest_pattern:
            # With no names of classes or functions, pytest takes only what derives from `TestCase`.
            for setting in (f"python_files={self.unittest_pattern}", "python_classes=", "python_functions="):
                options += ["-o", setting]
            options += ["-p", "no:doctest"]
        return *options, *self.pytest_args

    @property
    def subject(self) -> str:
        tests = f"`{self.test_command}`" if self.test_command else ", ".join(self.tests)
        return f"{', '.join(self.source)} against {tests or 'the tests that pytest finds'}"
