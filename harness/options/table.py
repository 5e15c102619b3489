"""Every option, in the order that the help and "Repeat with" give them."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from harness.options import values


class Role(Enum):
    """What an option decides."""

    SUBJECT = auto()
    """What is audited, by which checks, on which examples. `explain` takes these too."""
    SELECTION = auto()
    """Which mutants are tried, and how far."""
    GATE = auto()
    EFFORT = auto()
    REPORT = auto()


def _once_each(flag: str, value: Any) -> list[str]:
    if value is True:
        return [flag]
    each = value if isinstance(value, tuple) else [value]
    return [word for one in each for word in (flag, str(one))]


def _with_commas(flag: str, names: tuple[str, ...]) -> list[str]:
    return [flag, ",".join(names)]


def _as_fraction(flag: str, parts: tuple[int, int]) -> list[str]:
    return [flag, "{}/{}".format(*parts)]


def _after_dashes(flag: str, words: tuple[str, ...]) -> list[str]:
    return ["--", *words]


def _unless_100(flag: str, rate: float) -> list[str]:
    return [] if rate == 100 else [flag, str(rate).removesuffix(".0")]


@dataclass(frozen=True)
class Option:
    """`read` checks a value from anywhere. `kind` is its type on the command line, or None if it has no flag."""

    name: str
    role: Role
    read: Callable[[object], Any]
    kind: Any = None
    metavar: str = ""
    help: str = ""
    spell: Callable[[str, Any], list[str]] = _once_each

    @property
    def field(self) -> str:
        return self.name.replace("-", "_")


def _report(name: str, help: str) -> Option:
    return Option(name, Role.REPORT, values.path, Path, "FILE", help)


# fmt: off
OPTIONS = (
    Option("source", Role.SUBJECT, values.paths, list[str], "PATH", "A file or folder to mutate. Repeatable."),
    Option("tests", Role.SUBJECT, values.paths, list[str], "PATH",
           "Run these tests. Repeatable.  [default: those that pytest finds]"),
    Option("python", Role.SUBJECT, values.program, str, "PATH",
           "The Python or the virtual environment that runs your tests.  [default: the active one, or .venv]"),
    Option("django-settings", Role.SUBJECT, values.module, str, "MODULE", "The settings of a Django project's tests."),
    Option("unittest-pattern", Role.SUBJECT, values.file_pattern, str, "GLOB",
           "Find tests as unittest does: the TestCase classes in files with such names, as in 'test*.py'."),
    Option("test-command", Role.SUBJECT, values.command, str, "COMMAND",
           "Run this shell command once for each mutant, in place of pytest. Exit 0 is a pass."),
    Option("exclude", Role.SUBJECT, values.texts, list[str], "GLOB", "Do not mutate these files. Repeatable."),
    Option("leave-out", Role.SUBJECT, values.texts, list[str], "GLOB",
           "Keep these files out of the tests' working copy. Repeatable."),
    Option("allow-write", Role.SUBJECT, values.paths_or_none, list[str], "PATH",
           "Let your tests, and so the mutants, write here. Repeatable."),
    Option("allow-connect", Role.SUBJECT, values.servers, list[str], "ADDRESS",
           "Let your tests use this server: HOST:PORT or a socket's path. Mutants may destroy its data. Repeatable."),
    Option("reset", Role.EFFORT, values.command, str, "COMMAND",
           "A shell command that restores that server's data if a mutant damages it."),
    Option("operators", Role.SUBJECT, values.operators, list[str], "A,B",
           "The kinds of edit to make. 'default,X' adds the operator or group X to the usual ones.", _with_commas),
    Option("skip-calls", Role.SUBJECT, values.texts, list[str], "GLOB",
           "Do not mutate calls with such a name, as in 'metrics.*'. Repeatable."),
    Option("skip-lines", Role.SUBJECT, values.patterns, list[str], "REGEX",
           "Do not mutate statements whose text matches. Repeatable."),
    Option("since", Role.SELECTION, values.git_reference, str, "GIT_REF",
           "Mutate only the lines that this branch changed."),
    Option("seed", Role.SUBJECT, values.whole(0, 2**63 - 1), int, "N",
           "The same seed gives the same report.  [default: 0]"),
    Option("examples", Role.SUBJECT, values.whole(1, 100_000), int, "N",
           "Random examples for each Hypothesis test or invariant.  [default: the test's own, or 200]"),
    Option("invariants", Role.SUBJECT, values.names, list[str], "A,B",
           "Sandpiles only: the invariants, by name or as FILE.py:FUNCTION.  [default: all]", _with_commas),
    Option("lattices", Role.SUBJECT, values.strategy, str, "FILE.py:NAME",
           "Sandpiles only: draw the lattices from your own Hypothesis strategy."),
    Option("only", Role.SELECTION, values.names, list[str], "WHICH",
           "Try only these mutants: an id, a glob such as 'shipping-*', 'generated', or 'registry' for the "
           "hand-written ones. Repeatable."),
    Option("sample", Role.SELECTION, values.whole(1, 1_000_000), int, "N",
           "Try N mutants from all over the source, and estimate the kill rate."),
    Option("first-kill", Role.SELECTION, values.flag, bool, "",
           "Stop each mutant at its first kill.  [default for your own code]"),
    Option("full-matrix", Role.SELECTION, values.flag, bool, "",
           "Find every test that kills each mutant, and a smallest set of tests.  [default for the reference]"),
    Option("explain", Role.SELECTION, values.flag, bool, "",
           "Compare each survivor with the original, and write a test that kills it."),
    Option("shard", Role.SELECTION, values.shard, str, "K/N", "Try part K of N, for --merge.", _as_fraction),
    Option("min-kill-rate", Role.GATE, values.percentage, float, "PCT",
           "Exit 1 below this kill rate.  [default: 100]", _unless_100),
    Option("baseline", Role.GATE, values.path, Path, "FILE",
           "Let the survivors in this saved baseline or --json report pass."),
    Option("pytest-args", Role.SUBJECT, values.arguments, list[str], "ARG",
           "Pass this to pytest, like anything after --. Repeatable.", _after_dashes),
    Option("cache", Role.EFFORT, values.path, Path, "DIR", "Keep results here.  [default: your cache folder]"),
    Option("no-cache", Role.EFFORT, values.flag, bool, "", "Neither reuse results nor keep any."),
    Option("jobs", Role.EFFORT, values.whole(1, 256), int, "N", "Worker processes.  [default: all cores]"),
    _report("json", "Write the results as JSON."),
    _report("html", "Write the results as one interactive HTML page."),
    _report("junit", "Write JUnit XML."),
    _report("markdown", "Write a summary in Markdown."),
    _report("stryker", "Write a report for Stryker's viewer."),
    Option("mutants", Role.SUBJECT, values.edits),
    Option("accepted", Role.GATE, values.acceptances),
)
# fmt: on
BY_NAME = {option.name: option for option in OPTIONS}


def flags(*roles: Role) -> list[Option]:
    """The options with these roles that the command line has."""
    return [option for option in OPTIONS if option.role in roles and option.kind]
