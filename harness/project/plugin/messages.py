"""The orders that a pytest process takes, and its answers. Paths are absolute unless they name a source."""

from collections.abc import Iterator, Mapping
from struct import Struct
from typing import NamedTuple

Lines = dict[str, bytes]
"""By source, how often each statement began, `packed`."""
_COUNT = Struct("=iQ")


def packed(counts: Mapping[int, int]) -> bytes:
    """A large suite has millions of these."""
    return b"".join(_COUNT.pack(*pair) for pair in sorted(counts.items()))


def unpacked(counts: bytes) -> Iterator[tuple[int, int]]:
    return _COUNT.iter_unpack(counts)


class Raised(NamedTuple):
    """`message` includes the exception's notes, where Hypothesis puts its example.

    A property failed on the first of `examples`, and could have had the second.
    """

    summary: str
    message: str
    is_timeout: bool = False
    examples: tuple[int, int] | None = None
    in_teardown: bool = False


class Setup(NamedTuple):
    """The first order. `copy` is the working copy of `project`, and `start` the folder that pytest runs in.

    `roots` hold the whole workspace, of which `lasting` is not put back and `basetemp` is pytest's. Where no monitor
    watches the process, it must ask the `guard` at that socket file. Django's test databases get the `database_suffix`.
    The `secrets` are kept out of the tests' ids. `lent` gives the folders of the modules that we lend. A
    `command` stands in for pytest.
    """

    project: str
    copy: str
    start: str
    sources: tuple[str, ...]
    lasting: str
    basetemp: str
    roots: tuple[str, ...]
    journal: int
    guard: str | None
    database_suffix: str
    secrets: frozenset[str]
    lent: Mapping[str, str]
    command: str


class Fork(NamedTuple):
    """Comes with the child's end of a new channel. The answer is its process id."""


class Reap(NamedTuple):
    """The answer is the child's exit code, or None if it has not ended within this time."""

    child: int
    seconds: float


class WorkerId(NamedTuple):
    """What pytest-xdist would tell one of so many `workers`."""

    name: str
    workers: int
    run: str


class Migrated(NamedTuple):
    """A copy of a newly migrated test database. It holds while the project's `files` have this `digest`."""

    name: str
    files: tuple[str, ...]
    digest: str


class Imports(NamedTuple):
    """Some of the source's `files`, and the `names` under which they are imported."""

    files: frozenset[str]
    names: frozenset[str]


class Start(NamedTuple):
    """How pytest is started, whatever the session is for. Hypothesis gets the `seed`, and so many `examples`.

    Programs of the tests in `keeping_environment` get just the variables that they are given; "" stands for collection.
    """

    arguments: tuple[str, ...]
    seed: int
    examples: int | None
    as_djangos_runner: bool
    rewrites_plugins: bool
    keeping_environment: frozenset[str]
    worker: WorkerId | None


class Attach(NamedTuple):
    """Run as plain pytest does, on the terminal. It has no answer."""

    start: Start


class Known(NamedTuple):
    """What the unmutated runs have shown: the ids of the `tests`, and which of them are `left_out`.

    Hypothesis shrinks in the `shrinking` ones or, with None, in all. Django's database starts as the `migrated` copy.
    """

    tests: tuple[str, ...] = ()
    left_out: frozenset[str] = frozenset()
    shrinking: frozenset[str] | None = None
    migrated: Migrated | None = None


class Measure(NamedTuple):
    """For a run of the unmutated code, whose steps are timed.

    The lines of the `traced` sources are counted, but not in functions that a library `may_compile`.
    Hypothesis's examples are kept in the folder `recordings`.
    """

    traced: tuple[str, ...] | None
    may_compile: bool
    recordings: str | None
    copies_migrated: bool


class Offered(NamedTuple):
    """For a run that tries the tests which an explanation offers. Its clock is `later` by so many seconds.

    Their `files` are collected whatever the arguments select, along with the suite unless they `are_alone`.
    """

    files: tuple[str, ...]
    are_alone: bool
    later: int


class Collect(NamedTuple):
    """Start pytest, and collect `only` these tests, or all. The answer is `Collected`, or `Ended` if that fails.

    Given imports to `pause_before`, the session says there whether it is fit to be forked, and waits for a `Resume`.
    `explain` asks for what the tests print.
    """

    start: Start
    known: Known = Known()
    measure: Measure | None = None
    offered: Offered | None = None
    only: tuple[str, ...] = ()
    pause_before: Imports | None = None
    is_checkpoint: bool = False
    explain: bool = False
    seeds_chance: bool = True
    writes_bytecode: bool = False
    shortens_reports: bool = False


class Resume(NamedTuple):
    """Go on to import the source, and perhaps pause again as for `Collect`."""

    pause_before: Imports | None = None
    only: tuple[str, ...] = ()


class ReadConstants(NamedTuple):
    """Have Hypothesis read the loaded modules' constants, which steer what it draws. The answer is their number."""


class Pause(NamedTuple):
    """Prepare to be forked, and to have mutants swapped in."""


class Limit(NamedTuple):
    """For a system that does not count the bytes that a process writes. It has no answer."""

    file_size: int


class Swap(NamedTuple):
    """The functions to change, by name and first line. The answer is whether they could be.

    They get their code from `text`, which has them on their own lines.
    """

    source: str
    functions: tuple[tuple[str, int], ...]
    is_imported: bool
    text: str
    may_run_in_shared_fixture: bool = True


class SwapBack(NamedTuple):
    """Undo every swap. It has no answer."""


class Replayed(NamedTuple):
    """Hypothesis's tests, but for the `excepted` ones, run on the examples that are kept in `folder`.

    Unless they get `every_example`, they get those that reach `lines`. One whose strategy reaches them is built anew,
    as all are if it `rebuilds`.
    """

    folder: str
    excepted: frozenset[str] = frozenset()
    lines: tuple[tuple[str, int], ...] = ()
    every_example: bool = True
    rebuilds: bool = False


class RunTests(NamedTuple):
    """Run these tests or, with None, all. The first answer lists them, and a `Finished` follows for each.

    If it `is_last`, the session then ends. `example_seconds` gives Hypothesis's tests a CPU budget for each example.
    """

    tests: tuple[str, ...] | None
    first_kill: bool = False
    is_last: bool = True
    replay: Replayed | None = None
    example_seconds: Mapping[str, float] = {}


END_SESSION = RunTests(())


class Trace(NamedTuple):
    """What a traced run saw of one step.

    `shared_lines` ran while a fixture that tests share was set up. `unseen` says that `lines` may not be all that ran.
    For a test that Hypothesis runs, `slowest_example` is in CPU seconds and `examples` is a digest of them all.
    `hypothesis_failed` is known of any run of the unmutated code.
    """

    lines: Lines
    shared_lines: tuple[tuple[str, int], ...] = ()
    unseen: bool = False
    slowest_example: float = 0
    examples: str = ""
    hypothesis_failed: bool = False


class Step(NamedTuple):
    """What collection, one test or the session's end did. `journal` is the journal's size by then.

    `has_meddled` says that a program was given our `PYTHONPATH`, which the test had not passed on.
    """

    cpu: float
    journal: int
    has_meddled: bool
    trace: Trace


class Inputs(NamedTuple):
    """The `files` that a session opened or listed, the `variables` that it asked for, and the `secrets` that it set.

    They are not all of its inputs if it has `started_program`.
    """

    files: frozenset[str] = frozenset()
    variables: frozenset[str] = frozenset()
    secrets: frozenset[str] = frozenset()
    started_program: bool = False


class Collected(NamedTuple):
    """Each of the `tests` is in one of the `files`. `errors` are by node id. `overridden` options were ignored.

    Unless it `can_jump`, only a new session can run the tests as pytest would.
    The session has set the environment `variables`. pytest knows the `renamed` tests by other ids. Its own start
    from the folder `root`. It `takes_seed` if `--hypothesis-seed` applies to any test.
    """

    step: Step
    tests: tuple[str, ...]
    files: tuple[str, ...]
    errors: Mapping[str, Raised] = {}
    is_forkable: bool = False
    can_jump: bool = False
    uses_hypothesis: bool = False
    takes_seed: bool = False
    overridden: tuple[str, ...] = ()
    variables: frozenset[str] = frozenset()
    renamed: frozenset[str] = frozenset()
    root: str = "."


class Finished(NamedTuple):
    step: Step
    failure: Raised | None
    skipped: bool


class Ended(NamedTuple):
    """`modules` gives the file of each loaded module, relative if it is the project's."""

    step: Step
    status: int
    failure: Raised | None
    modules: dict[str, str]
    peak_memory: int
    migrated: Migrated | None
    inputs: Inputs


class OwnError(NamedTuple):
    """A fault of ours, which must never pass for the mutant's."""

    traceback: str
