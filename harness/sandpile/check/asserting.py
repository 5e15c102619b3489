"""A check of a function that a test has handed over, in a process of its own.

That is a fork, which needs nothing to be pickled. But a fork has none of the caller's other threads, so right code that
has started some, as numba's parallel loops do, may stall or die in it. Then a new Python is asked instead.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cloudpickle
import psutil

from harness.errors import HarnessError
from harness.runtime.pool import in_background
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.function import Function
from harness.sandpile.check.outcome import Check
from harness.sandpile.check.run import check

_BOOTSTRAP = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import answer; answer(sys.argv[1])"


def answer(file: str) -> None:
    """In the new Python: replace the question in this file by its answer."""
    function, contract = pickle.loads(Path(file).read_bytes())
    with suppress(HarnessError):
        Path(file).write_bytes(pickle.dumps(check(function, contract)))


def _pickled(function: Callable[..., object]) -> bytes:
    """Its own module goes along as it is now, for that may be patched, or be a script that must not run again."""
    module = sys.modules.get(getattr(function, "__module__", ""))
    is_foreign = module is None or module.__name__ in cloudpickle.list_registry_pickle_by_value()
    if not is_foreign:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception:
        # Such as a pool of threads among its globals, which importing the module will make anew.
        return pickle.dumps(function)
    finally:
        if not is_foreign:
            cloudpickle.unregister_pickle_by_value(module)


def _in_new_python(function: Callable[..., object], contract: Contract) -> Check | None:
    with TemporaryDirectory() as folder, suppress(pickle.PicklingError, AttributeError, TypeError):
        file = Path(folder, "check")
        file.write_bytes(
            pickle.dumps((replace(Function.of(function), given=None, pickled=_pickled(function)), contract))
        )
        command = [sys.executable, "-c", _BOOTSTRAP, str(file), *map(str, sys.path)]
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        result = pickle.loads(file.read_bytes())
        return result if isinstance(result, Check) else None
    return None


def check_given(function: Callable[..., object], contract: Contract) -> Check:
    has_threads = psutil.Process().num_threads() > 1
    # Either way the suite's Hypothesis settings and ours never meet.
    with in_background(partial(check, Function.of(function), contract, lacks_threads=has_threads)) as finished:
        result = finished()
    return (_in_new_python(function, contract) or result) if result.doubts_fork else result
