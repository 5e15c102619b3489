"""Several stabilizers checked side by side. What goes wrong with one is only its own line."""

from collections.abc import Callable, Sequence
from functools import partial

from harness.errors import ExitCode, HarnessError, describe
from harness.runtime.cores import available_cores
from harness.runtime.pool import in_parallel
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.function import Function
from harness.sandpile.check.outcome import Check, Checks, Unchecked
from harness.sandpile.check.run import check


def _checked(contract: Contract, target: str) -> Check | Unchecked:
    try:
        return check(Function.named(target), contract)
    except HarnessError as error:
        return Unchecked(target, error.exit_code, str(error))
    except Exception as error:
        return Unchecked(target, ExitCode.INCOMPLETE, f"Topple by Proof itself failed with {describe(error)}")


def check_several(targets: Sequence[str], contract: Contract, on_done: Callable[[Check | Unchecked], None]) -> Checks:
    """`on_done` gets each result as it comes. They are returned in the targets' order."""
    contract.check()
    return Checks(in_parallel(partial(_checked, contract), targets, available_cores(), on_done))
