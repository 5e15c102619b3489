"""Measuring a session step by step: collection, each test, and the end."""

import os
import sys
from contextlib import suppress
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage

from ...runtime.confinement.journal import Journal
from .forkability import Forkability
from .line_tracer import LineTracer
from .messages import Setup, Step

_WHOSE = (RUSAGE_SELF, RUSAGE_CHILDREN)


def _cpu_so_far() -> float:
    return sum(usage.ru_utime + usage.ru_stime for usage in map(getrusage, _WHOSE))


def peak_memory() -> int:
    return max(usage.ru_maxrss for usage in map(getrusage, _WHOSE)) * (1 if sys.platform == "darwin" else 1024)


def loaded_files(copy: str) -> dict[str, str]:
    """Each module's file, relative if it is the project's."""
    files = {}
    for name, module in list(sys.modules.items()):
        # Asked in this way, a lazy module is not woken.
        with suppress(AttributeError):
            if isinstance(file := object.__getattribute__(module, "__dict__").get("__file__"), str):
                files[name] = os.path.realpath(file).removeprefix(copy + os.sep)
    return files


class Steps:
    def __init__(self, setup: Setup, journal: Journal, forkability: Forkability, *, traced: bool) -> None:
        self._setup, self._journal, self._forkability = setup, journal, forkability
        files = {os.path.join(setup.copy, source): source for source in setup.sources}
        self._tracer = LineTracer(files) if traced else None
        self._cpu = _cpu_so_far()

    def take_collection(self) -> Step:
        if self._tracer:
            self._tracer.include_suspended()
        return self.take()

    def take(self) -> Step:
        """The step that ends now."""
        cpu = _cpu_so_far() - self._cpu
        lines, unseen = self._tracer.take() if self._tracer else ({}, False)
        is_forkable = bool(self._tracer) and self._forkability.holds()
        self._cpu = _cpu_so_far()
        return Step(cpu, self._journal.size(), lines, unseen, is_forkable)
