"""What an audit covered: its subject and checks, and its share of the mutants."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from harness.mutants.mutant import Mutant


@dataclass(frozen=True)
class PytestCommand:
    """How pytest is run on the `tests`. Node ids start from the folder `root`, as seen from where it runs.

    Django's system checks come first, if there are `checked_settings`. The user's own `command` stands in for all that.
    """

    tests: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    root: str = "."
    checked_settings: str | None = None
    command: str | None = None

    def for_tests(self, ids: Sequence[str]) -> str:
        """With no ids, it runs the whole suite."""
        paths = [test if self.root == "." else f"{self.root}/{test}" for test in ids]
        checks = f"python -m django check --settings={self.checked_settings} && " if self.checked_settings else ""
        return self.command or checks + shlex.join(["python", "-m", "pytest", *(paths or self.tests), *self.options])


@dataclass(frozen=True)
class Scope:
    """In the subject's own words. `checks_digest` changes when the checks' code does.

    `passed_over` files lie among the source but are not mutated. `dependent` checks pass only after those before them.
    One that `is_narrowed` has only the lines that a branch changed. A sample is `sampled_from` so many mutants.
    A `strategy` of the user's may have drawn the cases. `details` are notes that a short report leaves out.
    """

    subject: str
    checks: tuple[str, ...]
    check_noun: str
    step_noun: str
    notes: tuple[str, ...]
    checks_digest: str = ""
    passed_over: tuple[str, ...] = ()
    dependent: tuple[str, ...] = ()
    is_narrowed: bool = False
    pytest: PytestCommand | None = None
    sampled_from: int | None = None
    strategy: str | None = None
    details: tuple[str, ...] = ()

    @property
    def is_command(self) -> bool:
        """Whether its one check is a command of the user's."""
        return bool(self.pytest and self.pytest.command)

    @property
    def steps_are_checks(self) -> bool:
        """True of tests. A case, by contrast, meets every invariant."""
        return self.step_noun == self.check_noun


@dataclass(frozen=True)
class Shard:
    """Part `index`, from 1, of an audit of `total` mutants. Shards of one audit have equal `marks`."""

    index: int
    count: int
    total: int
    marks: dict[str, str]

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"

    def share(self, mutants: Sequence[Mutant]) -> Sequence[Mutant]:
        # Dealt in turn, since neighbours in a file cost about the same.
        return mutants[self.index - 1 :: self.count]
