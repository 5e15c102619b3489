"""The clock put forward, to see whether a result depends on the date."""

import datetime
import time
from collections.abc import Iterable
from contextlib import ExitStack
from types import ModuleType
from typing import Any

_OF_TIME = {"time", "time_ns", "localtime", "gmtime", "ctime", "asctime", "strftime"}


def is_read_by(builtin: Any) -> bool:
    """A monotonic clock does not tell the date, and so does not count."""
    return builtin.__name__ in (_OF_TIME if builtin.__module__ == "time" else ("now", "utcnow", "today"))


def _posing_as(real: type, **readers: Any) -> type:
    """A class that differs from the real one only in these."""

    class Posing(type):
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real) if cls is posing else super().__instancecheck__(instance)

        def __call__(cls, *arguments: Any, **options: Any) -> Any:
            return real(*arguments, **options) if cls is posing else super().__call__(*arguments, **options)

    posing = Posing(real.__name__, (real,), {name: staticmethod(each) for name, each in readers.items()})
    return posing


def _stand_ins(seconds: int) -> list[tuple[object, object]]:
    """Each after what it stands in for."""
    now, now_ns, real = time.time, time.time_ns, datetime.datetime

    def moment(tz: Any = None) -> datetime.datetime:
        return real.fromtimestamp(now() + seconds, tz)

    return [
        (now, lambda: now() + seconds),
        (now_ns, lambda: now_ns() + seconds * 10**9),
        (
            real,
            _posing_as(
                real, now=moment, today=moment, utcnow=lambda: moment(datetime.timezone.utc).replace(tzinfo=None)
            ),
        ),
        (datetime.date, _posing_as(datetime.date, today=lambda: moment().date())),
    ]


def put_forward(seconds: int, modules: Iterable[ModuleType]) -> ExitStack:
    """For these modules and for whatever looks in `time` or `datetime`, until the result is closed."""
    changes = [
        (vars(module), name, real, stand_in)
        for real, stand_in in (_stand_ins(seconds) if seconds else ())
        for module in (time, datetime, *modules)
        for name, value in vars(module).items()
        if value is real
    ]
    undoing = ExitStack()
    for namespace, name, real, stand_in in changes:
        namespace[name] = stand_in
        undoing.callback(namespace.update, {name: real})
    return undoing
