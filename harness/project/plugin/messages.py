"""The orders that a pytest process takes, and its answers. Paths are absolute unless they name a source."""

from typing import NamedTuple

from ...runtime.confinement.policy import Policy

Lines = dict[str, dict[int, int]]
"""How often each line ran, by source."""


class Failure(NamedTuple):
    """`message` includes the exception's notes, where Hypothesis puts its example."""

    summary: str
    message: str
    is_timeout: bool = False


class Setup(NamedTuple):
    """The first order. `copy` is the working copy of `project`, and `start` the folder that pytest runs in.

    `lasting` is a folder that is not put back.
    """

    project: str
    copy: str
    start: str
    sources: tuple[str, ...]
    lasting: str
    policy: Policy
    journal: int
    needs_audit_hook: bool


class Fork(NamedTuple):
    """Comes with the child's end of a new channel. The answer is its process id."""


class Reap(NamedTuple):
    """The answer is the child's exit code, or None if it has not ended within this time."""

    seconds: float


class Preload(NamedTuple):
    """`own` holds the project's top-level names."""

    libraries: tuple[str, ...]
    own: frozenset[str]


class Collect(NamedTuple):
    """Start pytest. `known` holds the unmutated code's test ids, and `explain` asks for shrunk examples and output."""

    arguments: tuple[str, ...]
    seed: int
    examples: int | None
    known: tuple[str, ...] = ()
    left_out: frozenset[str] = frozenset()
    seeds_chance: bool = True
    traced: bool = False
    explain: bool = False
    writes_bytecode: bool = False
    is_shortcut: bool = False


class WarmUp(NamedTuple):
    """Have Hypothesis read the sources' constants now."""


class Pause(NamedTuple):
    """Prepare to be forked for mutants that are swapped in."""


class Advance(NamedTuple):
    """Run this part of the suite, and wait again. A `Finished` answers for each test."""

    start: int
    stop: int


class Limit(NamedTuple):
    """For a process that is to run a mutant. It has no answer."""

    policy: Policy
    file_size: int | None


class Swap(NamedTuple):
    """The functions around the edit, by name and first line. The answer is whether they could be swapped."""

    source: str
    functions: tuple[tuple[str, int], ...]
    is_imported: bool


class RunTests(NamedTuple):
    """None is every test. The first answer lists what will run, and a `Finished` follows for each."""

    tests: tuple[str, ...] | None
    first_kill: bool = False


class Step(NamedTuple):
    """What collection, one test or the session's end did. `journal` is the journal's size by then.

    If traced, `unseen` says that `lines` may not be all that ran, and `is_forkable` that a fork made now would
    lack nothing and share nothing.
    """

    cpu: float
    journal: int
    lines: Lines
    unseen: bool = False
    is_forkable: bool = False


class Collected(NamedTuple):
    """`errors` are by node id. `libraries` may be imported before the session. `overridden` options were ignored."""

    step: Step
    tests: tuple[str, ...]
    files: tuple[str, ...]
    errors: dict[str, Failure]
    is_forkable: bool
    uses_hypothesis: bool
    libraries: tuple[str, ...]
    overridden: tuple[str, ...]


class Finished(NamedTuple):
    step: Step
    failure: Failure | None
    skipped: bool


class Ended(NamedTuple):
    """`modules` gives the file of each loaded module, relative if it is the project's."""

    step: Step
    status: int
    failure: Failure | None
    modules: dict[str, str]
    peak_memory: int


class OwnError(NamedTuple):
    """A fault of ours, which must never pass for the mutant's."""

    traceback: str
