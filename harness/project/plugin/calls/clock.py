"""The clock put forward, to see whether a result depends on the date."""

import datetime
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

READERS = {"time", "time_ns", "localtime", "gmtime", "ctime", "now", "utcnow", "today"}
"""The built-in functions that tell the date. A monotonic clock does not."""


def _stand_ins(seconds: int) -> list[tuple[object, object]]:
    """Each after what it stands in for."""
    now, now_ns, real = time.time, time.time_ns, datetime.datetime

    def moment(tz: Any = None) -> datetime.datetime:
        return real.fromtimestamp(now() + seconds, tz)

    moments: dict[str, Any] = {
        "now": moment,
        "today": moment,
        "utcnow": lambda: moment(datetime.UTC).replace(tzinfo=None),
    }
    return [
        (now, lambda: now() + seconds),
        (now_ns, lambda: now_ns() + seconds * 10**9),
        (real, type("datetime", (real,), {name: staticmethod(each) for name, each in moments.items()})),
        (datetime.date, type("date", (datetime.date,), {"today": staticmethod(lambda: moment().date())})),
    ]


@contextmanager
def put_forward(seconds: int, modules: Iterable[ModuleType]) -> Iterator[None]:
    """For these modules, and for whatever looks the clock up in `time` or `datetime`."""
    changes = [
        (vars(module), name, real, stand_in)
        for real, stand_in in (_stand_ins(seconds) if seconds else ())
        for module in (time, datetime, *modules)
        for name, value in vars(module).items()
        if value is real
    ]
    for namespace, name, _, stand_in in changes:
        namespace[name] = stand_in
    try:
        yield
    finally:
        for namespace, name, real, _ in changes:
            namespace[name] = real
