"""Stand-ins for the clock and for random numbers, so that the original and a mutant get the same."""

import builtins
import datetime
import os
import random
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from types import ModuleType
from typing import Any

from ..python_internals import URANDOM_IN_RANDOM, frame_above
from .messages import DATE, FIRST_INSTANT

_REAL = dict(vars(time))
# Python's own modules and pytest keep the real clock, so that their timeouts still end.
_RUNNERS = {*sys.stdlib_module_names, "_pytest", "pluggy", "pytest_timeout", "hypothesis"}
_UPTIME, _READS_BEFORE_TICKING, _TICK, _LONGEST_REAL_SLEEP = 1000.0, 1000, 0.01, 0.2
# `time.sleep` refuses more than about this.
_LONGEST_SLEEP = 9.3e9
_MakeStandIn = Callable[[str], object]
"""It is given the dotted name under which the stand-in will be found."""


def _posing_as(real: type, **readers: Any) -> type:
    """Return a class that differs from the real one only in these."""

    class Posing(type):
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real) if cls is posing else super().__instancecheck__(instance)

        def __call__(cls, *arguments: Any, **options: Any) -> Any:
            return real(*arguments, **options) if cls is posing else super().__call__(*arguments, **options)

    posing = Posing(real.__name__, (real,), {name: staticmethod(each) for name, each in readers.items()})
    return posing


def _twin_of_datetime(now: Callable[[], float]) -> ModuleType:
    """Only the project gets it, since pickle, freezegun and extensions in C need the real module's own classes."""
    real = datetime.datetime

    def moment(tz: Any = None) -> datetime.datetime:
        return real.fromtimestamp(now(), tz)

    def in_utc() -> datetime.datetime:
        return moment(datetime.timezone.utc).replace(tzinfo=None)

    twin = ModuleType(datetime.__name__)
    vars(twin).update(
        vars(datetime),
        datetime=_posing_as(real, now=moment, today=moment, utcnow=in_utc),
        date=_posing_as(datetime.date, today=lambda: moment().date()),
    )
    return twin


def put_forward(seconds: int, folder: str) -> None:
    """For good. The modules in `folder` that are imported from now on get other dates too."""
    vars(time).update(time=lambda: _REAL["time"]() + seconds, time_ns=lambda: _REAL["time_ns"]() + seconds * 10**9)
    # A test may put a fake of its own in place of `time.time`.
    twin, real_import = _twin_of_datetime(lambda: time.time()), builtins.__import__

    def import_with_twin(name: str, *arguments: Any, **options: Any) -> ModuleType:
        module, importer = real_import(name, *arguments, **options), frame_above(1).f_code.co_filename
        return twin if module is datetime and importer.startswith(folder) else module

    vars(builtins)["__import__"] = import_with_twin


def _is_called_by_a_runner() -> bool:
    return str(frame_above(2).f_globals.get("__name__")).partition(".")[0] in _RUNNERS


class StillClock:
    """It moves only when it is advanced, or when someone sleeps, which then takes no time.

    `used` has the dotted name of each stand-in that was called, with its name in `time`, `asyncio.sleep`, or `DATE`.
    """

    def __init__(self) -> None:
        self._offset_of_real = _REAL["time"]() - _REAL["monotonic"]()
        self._skipped = 0.0
        self.set(FIRST_INSTANT)

    def set(self, instant: float) -> None:
        self._start, self._elapsed, self._reads = instant, 0.0, 0
        self.slept = 0.0
        self.used: dict[str, str] = {}

    def advance(self, seconds: float) -> None:
        self._elapsed, self._reads = self._elapsed + seconds, 0

    def _read(self) -> float:
        self._reads += 1
        # A loop may be waiting for the time to pass.
        self._elapsed += _TICK if self._reads > _READS_BEFORE_TICKING else 0
        return self._elapsed

    def _now(self) -> float:
        real: float = _REAL["time"]()
        # time-machine moves the real clock itself, and a test that uses it must have its way.
        is_moved = abs(real - _REAL["monotonic"]() - self._offset_of_real) > 3600
        return real if is_moved else self._start + self._read()

    def _sleep(self, seconds: float) -> None:
        self.advance(seconds)
        self.slept += seconds
        self._skipped += seconds

    def _reader(self, kind: str, name: str) -> object:
        is_wall, scale = kind.startswith("time"), 10**9 if kind.endswith("_ns") else 1

        def read() -> float:
            if _is_called_by_a_runner():
                # An event loop's timeouts must see that its tasks have slept.
                seconds = _REAL[kind]() / scale + (0 if is_wall else self._skipped)
            else:
                self.used[name] = kind
                seconds = self._now() if is_wall else _UPTIME + self._read()
            return float(seconds) if scale == 1 else int(seconds * scale)

        return read

    def _date(self) -> float:
        self.used[DATE] = DATE
        # A test may have put a fake of its own in our place.
        return time.time()

    def _formatter(self, kind: str, name: str) -> object:
        def read(*given: Any) -> object:
            if kind == "strftime":
                return _REAL[kind](*given, *([] if given[1:] else [_REAL["localtime"](self._date())]))
            return _REAL[kind](*given if given and given[0] is not None else [self._date()])

        return read

    def _sleeper(self, name: str) -> object:
        def sleep(seconds: float) -> None:
            if _is_called_by_a_runner() or not 0 <= seconds < _LONGEST_SLEEP:
                return _REAL["sleep"](seconds)  # type: ignore[no-any-return]
            self.used[name] = "sleep"
            self._sleep(seconds)
            # It may be meant to give another thread time.
            if threading.active_count() > 1:
                _REAL["sleep"](min(seconds, _LONGEST_REAL_SLEEP))
            return None

        return sleep

    def _async_sleeper(self, real: Any, name: str) -> object:
        async def sleep(delay: float, result: object = None) -> object:
            self.used[name] = "asyncio.sleep"
            self._sleep(min(max(0, delay), _LONGEST_SLEEP))
            # The second round of the loop comes after any timeout that has passed meanwhile.
            await real(0)
            return await real(0, result)

        return sleep

    def _stand_ins(self) -> dict[int, _MakeStandIn]:
        """Return them by the id of what each stands in for."""
        readers = [clock + unit for clock in ("time", "monotonic", "perf_counter") for unit in ("", "_ns")]
        found: dict[int, _MakeStandIn] = {id(_REAL[kind]): partial(self._reader, kind) for kind in readers}
        for kind in ("localtime", "gmtime", "ctime", "strftime"):
            found[id(_REAL[kind])] = partial(self._formatter, kind)
        found[id(_REAL["sleep"])] = self._sleeper
        if asyncio := sys.modules.get("asyncio"):
            found[id(asyncio.sleep)] = partial(self._async_sleeper, asyncio.sleep)
        twin = _twin_of_datetime(self._date)
        for real, stand_in in ((datetime, twin), (datetime.datetime, twin.datetime), (datetime.date, twin.date)):
            found[id(real)] = lambda name, stand_in=stand_in: stand_in  # type: ignore[misc]
        return found

    def installed(self, modules: Iterable[ModuleType]) -> ExitStack:
        """In these modules, and for whatever looks in `time` or `asyncio`, until the result is closed."""
        stand_ins, undoing = self._stand_ins(), ExitStack()
        for module in filter(None, (time, sys.modules.get("asyncio"), *modules)):
            for name, real in list(vars(module).items()):
                if make := stand_ins.get(id(real)):
                    vars(module)[name] = make(f"{module.__name__}.{name}")
                    undoing.callback(vars(module).update, {name: real})
        return undoing


def _states() -> object:
    generator = sys.modules.get("numpy.random")
    return random.getstate(), generator and (state := generator.get_state())[1].tobytes() + bytes([state[2] % 256])


class Chance:
    """`has_used_system` says that someone has asked the system for random bytes, as `uuid` and `secrets` do."""

    def __init__(self) -> None:
        self._system = random.Random()
        self.seed(0)

    def seed(self, seed: int) -> None:
        random.seed(seed)
        self._system.seed(seed)
        if generator := sys.modules.get("numpy.random"):
            generator.seed(seed % 2**32)
        self._seeded, self.has_used_system = _states(), False

    @property
    def was_used(self) -> bool:
        return self.has_used_system or _states() != self._seeded

    def _urandom(self, size: int) -> bytes:
        self.has_used_system = True
        return self._system.randbytes(size)

    def installed(self) -> ExitStack:
        undoing = ExitStack()
        for module, name in ((os, "urandom"), (random, URANDOM_IN_RANDOM)):
            undoing.callback(setattr, module, name, getattr(module, name))
            setattr(module, name, self._urandom)
        return undoing
