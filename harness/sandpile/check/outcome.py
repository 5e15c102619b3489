"""What a check found, as data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.errors import ExitCode
from harness.model.result import Rows
from harness.results.record import Witness


@dataclass
class Covered:
    """The lattices of one family that passed. `stopped` says why others were not reached."""

    family: str
    required: bool
    lattices: int = 0
    longest_side: int = 0
    tallest: int = 0
    most_topplings: int = 0
    stopped: str | None = None

    def add(self, start: Rows, topplings: int) -> None:
        self.lattices += 1
        self.longest_side = max(self.longest_side, len(start), len(start[0]))
        self.tallest = max(self.tallest, *map(max, start))
        self.most_topplings = max(self.most_topplings, topplings)


@dataclass(frozen=True)
class Diagnosis:
    """`kind` is a registry mutant's id or the name of a convention. `code` is a wrapper that fits."""

    kind: str
    text: str
    code: str = ""


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    """Heights count as the stabilizer counts them. `problem` completes a sentence about the stabilizer."""

    start: Rows
    right: Rows
    wrong: Rows | None
    problem: str
    witness: Witness
    trace: str
    test: str
    diagnoses: Sequence[Diagnosis]


@dataclass(frozen=True, kw_only=True)
class Check:
    """`not_checked` gives the reason for each field that was not judged on every lattice.

    `shortfall` says why it is incomplete. `reading` says how its answers were read, where their values had to tell.
    `cap` says where it first called its own result incomplete.
    It `doubts_fork` if it failed as right code would in a fork that lacks its threads.
    """

    subject: str
    command: str | None
    promise: str
    covered: Sequence[Covered]
    checked: Sequence[str]
    not_checked: Mapping[str, str]
    reading: str | None
    shortfall: str | None
    counterexample: Counterexample | None
    cap: str | None = None
    doubts_fork: bool = False

    @property
    def exit_code(self) -> ExitCode:
        if self.counterexample:
            return ExitCode.MISMATCH
        return ExitCode.INCOMPLETE if self.shortfall else ExitCode.PASS

    @property
    def passed(self) -> bool:
        return self.exit_code is ExitCode.PASS

    @property
    def state(self) -> str:
        return self.exit_code.name.lower()


@dataclass(frozen=True)
class Unchecked:
    """One of several stabilizers, which could not be checked at all."""

    subject: str
    exit_code: ExitCode
    message: str

    @property
    def state(self) -> str:
        return "incomplete" if self.exit_code is ExitCode.INCOMPLETE else "error"


@dataclass(frozen=True)
class Checks:
    results: Sequence[Check | Unchecked]

    @property
    def _worst(self) -> Check | Unchecked:
        order = (ExitCode.MISMATCH, ExitCode.USAGE, ExitCode.INCOMPLETE, ExitCode.PASS)
        return min(self.results, key=lambda result: order.index(result.exit_code))

    @property
    def exit_code(self) -> ExitCode:
        return self._worst.exit_code

    @property
    def state(self) -> str:
        return self._worst.state
