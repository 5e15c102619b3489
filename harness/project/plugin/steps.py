"""Measuring a session step by step: collection, each test, and the end."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage

from ...runtime.confinement.journal import Journal
from .examples import Recorder
from .forkability import Forkability
from .leftovers import Leftovers
from .line_tracer import LineTracer
from .messages import Collect, Reads, Setup, Step
from .reads import ReadWatch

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
    def __init__(self, setup: Setup, order: Collect, journal: Journal, forkability: Forkability) -> None:
        self._setup, self._order, self._journal, self._forkability = setup, order, journal, forkability
        files = {os.path.join(setup.copy, source): source for source in setup.sources}
        self._tracer = LineTracer(files, may_compile=order.may_compile) if order.traced else None
        self._recorder: Recorder | None = None
        self._leftovers: Leftovers | None = None
        self._tests: Iterator[tuple[str, object]] = iter(())
        self._reads = ReadWatch() if order.recordings else None
        self._cpu, self._told = _cpu_so_far(), 0

    @property
    def has_events(self) -> bool:
        return self._journal.size() != self._told

    @property
    def reads(self) -> Reads | None:
        return self._reads.so_far() if self._reads else None

    def expect(self, tests: Sequence[tuple[str, object]]) -> None:
        """The steps that come next."""
        self._tests, self._told = iter(tests), 0
        if self._order.recordings:
            own = {name for name, file in loaded_files(self._setup.copy).items() if not os.path.isabs(file)}
            self._leftovers = Leftovers(self._setup, own)
        if self._tracer and self._order.recordings and "hypothesis" in sys.modules:
            self._recorder = Recorder(self._tracer, self._order.recordings)
            self._recorder.install()

    def take_collection(self) -> Step:
        if self._tracer:
            self._tracer.include_suspended()
        return self.take()

    def take(self) -> Step:
        """The step that ends now."""
        cpu = _cpu_so_far() - self._cpu
        lines, unseen = self._tracer.take() if self._tracer else ({}, False)
        is_forkable = bool(self._tracer) and self._forkability.holds()
        test, item = next(self._tests, ("", None))
        slowest_example, examples = self._recorder.save(test) if self._recorder else (0, "")
        leaves_state = bool(self._leftovers and item and self._leftovers.after(item))
        self._cpu, self._told = _cpu_so_far(), self._journal.size()
        return Step(cpu, self._told, lines, unseen, is_forkable, slowest_example, examples, leaves_state)
