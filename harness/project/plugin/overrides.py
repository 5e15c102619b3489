"""The few ways in which pytest is run differently. Those that can change a verdict are named in the report."""

import os
import signal
import sys
import threading
from argparse import Namespace
from importlib.machinery import ModuleSpec
from typing import Any

import pytest
from _pytest._code.code import ReprExceptionInfo, ReprTracebackNative
from _pytest.assertion.rewrite import AssertionRewritingHook

_SILENT: dict[str, object] = {
    "dist": "no",
    "tx": [],
    "looponfail": False,
    "usepdb": False,
    "trace": False,
    "maxfail": 0,
    "stepwise": False,
    "xmlpath": None,
    # Other styles parse each file of a traceback, which costs more than most tests do.
    "tbstyle": "native",
    "random_order_bucket": "default:none",
}
_NAMED: dict[str, tuple[object, str]] = {
    "numprocesses": (0, "xdist's workers"),
    "cov_source": ([], "coverage"),
    "randomly_reorganize": (False, "random order"),
    "random_order_enabled": (False, "random order"),
}


def override(options: Namespace, seed: int, basetemp: str) -> set[str]:
    """Gives the names of what was asked for and is not done."""
    given = vars(options)
    ignored = {label for name, (_, label) in _NAMED.items() if given.get(name)}
    values = _SILENT | {name: value for name, (value, _) in _NAMED.items()}
    values |= {"hypothesis_seed": None, "randomly_seed": seed}
    # Shorter than its own choice, to make up for the length of our temporary folder's name.
    values["basetemp"] = basetemp
    given.update({name: value for name, value in values.items() if name in given})
    if reruns := sys.modules.get("pytest_rerunfailures"):
        # It would start a server for xdist's workers, and a session with a thread cannot be forked.
        vars(reruns)["HAS_PYTEST_HANDLECRASHITEM"] = False
    return ignored


def rewrite_asserts_only_in(folder: str) -> None:
    """Installed plugins are not ours to cache bytecode for, and rewriting one in every session takes seconds."""
    find = AssertionRewritingHook.find_spec

    def find_spec(hook: AssertionRewritingHook, *arguments: Any, **options: Any) -> ModuleSpec | None:
        spec = find(hook, *arguments, **options)
        return spec if spec and (spec.origin or "").startswith(folder) else None

    # Under -O an assert counts only if it is rewritten.
    if not sys.flags.optimize:
        AssertionRewritingHook.find_spec = find_spec  # type: ignore[method-assign,assignment]


def leave_out_tracebacks() -> None:
    """Nobody reads them, and making one loads or parses every file that it passes through."""

    def getrepr(info: pytest.ExceptionInfo[BaseException], *arguments: Any, **options: Any) -> ReprExceptionInfo:
        return ReprExceptionInfo(ReprTracebackNative([info.typename]), info._getreprcrash())

    pytest.ExceptionInfo.getrepr = getrepr  # type: ignore[method-assign,assignment]


def _time_out() -> None:
    os.kill(os.getpid(), signal.SIGALRM)


class Timeouts:
    """pytest-timeout's hook. Tracing slows tests down, so then there is no timeout."""

    def __init__(self, *, traced: bool) -> None:
        self._traced = traced

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, item: Any, settings: Any) -> bool | None:
        if self._traced:
            return True
        if settings.method != "thread":
            return None
        # Its own thread ends the process with exit code 1, which would pass for a crash.
        timer = threading.Timer(settings.timeout, _time_out)
        item.cancel_timeout = timer.cancel
        timer.start()
        return True
