"""The orders about calls, by which survivors are explained, and their answers."""

from typing import NamedTuple

from ..messages import RunTests

Target = tuple[str, str, int]
"""A function of the source, by its file, its qualified name and, to tell a setter from its getter, its arity."""
Facts = dict[str, str]
"""By expression, a literal, `CODE` and then other code, or `<Type>`. A call's value is `RESULT`.

The keys below are no expressions. `CUT` says what was left out, and completes "it ...".
"""
RESULT, RAISED, MESSAGE = "result", "<raised>", "<message>"
PRINTED, WARNED, SLEPT, CUT = "<printed>", "<warned>", "<slept>", "<some are left out>"
CODE = "="
IMPORTS = {
    **{name: f"import {name}" for name in ("datetime", "itertools", "math", "pathlib", "pytest", "re", "zoneinfo")},
    "Decimal": "from decimal import Decimal",
    "Fraction": "from fractions import Fraction",
    "UUID": "from uuid import UUID",
    "np": "import numpy as np",
    "pd": "import pandas as pd",
}
"""The names that such code, and a test of it, may use."""
ADVANCE = "advance_clock"
"""The function by which a scenario moves the clock."""
FIRST_INSTANT = 1_700_000_000
"""What the clock shows while calls are compared, unless a test has frozen it at another time."""
DATE = "date"
"""The kind of all uses of the clock that give a date, and not a number."""
CALLS, SCENARIOS, SCENARIOS_ON_FIXTURES, SNAPSHOTS = "calls", "scenarios", "scenarios on fixtures", "snapshots"
"""What a test can be watched for."""
LEAVES_THREAD = "leaves a thread running"


class Call(NamedTuple):
    """One that a test made. `before` are its arguments, and `after` what came of it."""

    function: str
    text: str
    before: Facts
    after: Facts


class Snapshot(NamedTuple):
    """What a test in `file` could assert after the statement that ends on this `line`, and begins on the `first`."""

    file: str
    line: int
    first: int
    facts: Facts


class Scenario(NamedTuple):
    """A small program, with a statement on each line, whose last is the call of interest.

    `needs` has the statements that define its names, and `copies` the pickles of the objects that cannot be written.
    It belongs beside the test `file`. A `test` has made just these calls.
    One that `is_guess` has an argument of which neither a test nor a hint tells the type. It starts at this `instant`.
    Its `fixtures` are those of the test `host`, and each comes with the imports that another module needs for it.
    """

    code: str
    needs: tuple[tuple[str, str], ...] = ()
    copies: tuple[tuple[str, bytes], ...] = ()
    file: str = ""
    test: str = ""
    is_guess: bool = False
    instant: float = FIRST_INSTANT
    fixtures: tuple[tuple[str, tuple[str, ...]], ...] = ()
    host: str = ""

    def varied(self, code: str) -> "Scenario":
        """Return it with other code, which no test has run."""
        return self._replace(code=code, test="")

    def with_pause(self, seconds: float) -> "Scenario":
        """Return it with this much time passing before its last statement."""
        *earlier, last = self.code.split("\n")
        return self._replace(code="\n".join([*earlier, f"{ADVANCE}({seconds})", last]))


class Watch(NamedTuple):
    """Run one test. The last answer has what is `wanted`: its calls of `targets`, scenarios for them, or snapshots.

    For scenarios, its objects are also given made-up calls of the methods among `sampled`.
    """

    order: RunTests
    targets: frozenset[Target]
    seed: int
    wanted: str = CALLS
    sampled: tuple[Target, ...] = ()


class SealOff(NamedTuple):
    """Get ready for probes, and import these sources by these names. The answer has made-up calls of `sampled`.

    From now on it may write only in this temporary `folder`.
    """

    folder: str
    modules: tuple[tuple[str, str], ...]
    sampled: tuple[Target, ...] = ()


class Probe(NamedTuple):
    """Run a scenario, and say which lines of the `targets` it ran.

    It runs `later` by so many seconds and, if it `is_afresh`, with what earlier ones did to their modules undone.
    If it uses fixtures, the answers to a `RunTests` of their host come first.
    """

    scenario: Scenario
    targets: frozenset[Target]
    seed: int
    is_afresh: bool = True
    later: int = 0


class Observed(NamedTuple):
    """An `obstacle` completes "it ...". `wrapping` stands around the last statement to give the result.

    It `is_sensible` if it got as far as that statement, and had no argument of a wrong type. `error` names the class of
    what was raised. That `is_accident` if no `raise` in the source did it. `clock` is as in `StillClock.used`, and
    `freezer` is the library that the tests freeze time with. `questions` are the calls with no arguments that could
    follow on its objects.
    """

    facts: Facts
    obstacle: str = ""
    cpu: float = 0
    is_sensible: bool = False
    lines: frozenset[tuple[str, int]] = frozenset()
    wrapping: str = "{}"
    error: str = ""
    error_needs: tuple[tuple[str, str], ...] = ()
    is_accident: bool = False
    clock: tuple[tuple[str, str], ...] = ()
    freezer: str = ""
    uses_chance: bool = False
    uses_system_chance: bool = False
    uses_hashes: bool = False
    leaves_state: bool = False
    may_reach_out: bool = False
    reads_secret: bool = False
    questions: tuple[str, ...] = ()

    @property
    def readings(self) -> dict[str, str]:
        """The stand-ins by which it has read the clock."""
        return {name: kind for name, kind in self.clock if not kind.endswith("sleep")}

    @property
    def can_use_freezer(self) -> bool:
        """time-machine does not hold the monotonic clocks."""
        is_of_wall = all(kind.startswith((DATE, "time")) for kind in self.readings.values())
        return self.freezer == "freezegun" or (self.freezer == "time_machine" and is_of_wall)
