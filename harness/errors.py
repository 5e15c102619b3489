"""Exit codes, and the errors that end a command with a message in place of a traceback."""

import difflib
from collections.abc import Collection
from enum import IntEnum


class ExitCode(IntEnum):
    PASS = 0
    MISMATCH = 1
    USAGE = 2
    BASELINE = 3
    INCOMPLETE = 4
    # As if SIGPIPE had ended it.
    CLOSED_PIPE = 141


class HarnessError(Exception):
    exit_code = ExitCode.USAGE
    label = "error"


class UsageError(HarnessError, ValueError):
    """Bad usage or input. The message names the cause and the fix."""


class MismatchError(HarnessError):
    """A result is wrong, and so the work cannot go on."""

    exit_code = ExitCode.MISMATCH
    label = "mismatch"


class BaselineError(HarnessError):
    """The unmutated code fails its own checks, so no mutant was judged."""

    exit_code = ExitCode.BASELINE


class IncompleteError(HarnessError):
    """A cap or limit was reached, and nothing is claimed."""

    exit_code = ExitCode.INCOMPLETE
    label = "incomplete"


class StoppedError(IncompleteError):
    """No more mutants can be judged. The verdicts so far stand."""


def require_known(name: str, known: Collection[str], kind: str) -> None:
    if name not in known:
        nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)
        raise UsageError(f"unknown {kind} {name!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else ""))


def describe(error: BaseException) -> str:
    message = str(error).strip().partition("\n")[0][:200]
    return f"{type(error).__name__}: {message}" if message else type(error).__name__
