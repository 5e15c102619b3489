"""Measuring a session step by step: collection, each test, and the end."""

import os
import resource
import sys

from ...runtime.confinement.journal import Journal
from .line_tracer import LineTracer
from .messages import Setup, Step
from .shared_state import SharedState, module_namespaces

_WHOSE = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)


def _cpu_so_far() -> float:
    return sum(usage.ru_utime + usage.ru_stime for usage in map(resource.getrusage, _WHOSE))


def peak_memory() -> int:
    return max(usage.ru_maxrss for usage in map(resource.getrusage, _WHOSE)) * (1 if sys.platform == "darwin" else 1024)


def loaded_files(copy: str) -> dict[str, str]:
    """Each module's file, relative if it is the project's."""
    files = {name: os.path.realpath(namespace["__file__"]) for name, namespace in module_namespaces()}
    return {name: file.removeprefix(copy + os.sep) for name, file in files.items()}


class Steps:
    def __init__(self, setup: Setup, journal: Journal, *, traced: bool) -> None:
        self._setup, self._journal = setup, journal
        files = {os.path.join(setup.copy, source): source for source in setup.sources}
        self._tracer = LineTracer(files) if traced else None
        self._state: SharedState | None = None
        self._cpu = _cpu_so_far()

    def take_collection(self) -> Step:
        if self._tracer:
            self._tracer.include_suspended()
            self._state = SharedState(self._setup.copy, self._setup.sources)
        return self.take()

    def take(self) -> Step:
        """The step that ends now."""
        cpu = _cpu_so_far() - self._cpu
        lines, unseen = self._tracer.take() if self._tracer else ({}, False)
        leaks = bool(self._state and self._state.has_changed())
        self._cpu = _cpu_so_far()
        return Step(cpu, self._journal.size(), lines, unseen, leaks)
