"""The calls of the source's functions, each followed to its end."""

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from inspect import CO_ASYNC_GENERATOR, CO_GENERATOR
from opcode import opname
from types import FrameType
from typing import Any

from .messages import Target
from .project import Project


class Following:
    """Is told how one call goes on."""

    def yielded(self, value: object) -> None:
        pass

    def ended(self, result: object, error: BaseException | None) -> None:
        pass


class _FrameTracer:
    def __init__(self, following: Following) -> None:
        self.following = following
        self._error: BaseException | None = None
        self._raised_at = -1

    def __call__(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "exception":
            self._error, self._raised_at = argument[1], frame.f_lasti
        elif event == "return":
            # A fault of ours must not be raised into the user's code.
            with suppress(Exception):
                self._leave(frame, argument)
        return self

    def _leave(self, frame: FrameType, value: object) -> None:
        code = frame.f_code
        instruction = opname[code.co_code[frame.f_lasti]]
        # Python 3.10 waits one instruction before a `yield from` or an `await`.
        following = [opname[each] for each in code.co_code[frame.f_lasti + 2 : frame.f_lasti + 3]]
        is_at_yield = instruction in ("YIELD_VALUE", "RESUME") or following == ["YIELD_FROM"]
        is_paused = is_at_yield and self._raised_at != frame.f_lasti
        if instruction.startswith("RETURN_"):
            self.following.ended(value, None)
        elif not is_paused:
            self.following.ended(None, None if isinstance(self._error, GeneratorExit) else self._error)
        elif code.co_flags & CO_GENERATOR:
            self.following.yielded(value)
        elif code.co_flags & CO_ASYNC_GENERATOR and type(value).__name__ == "async_generator_wrapped_value":
            self.following.yielded(gc.get_referents(value)[0])


def around(frame: FrameType) -> Iterator[Following]:
    """The followed calls that this one is made in, the innermost first."""
    caller = frame.f_back
    while caller:
        if isinstance(tracer := caller.f_trace, _FrameTracer):
            yield tracer.following
        caller = caller.f_back


def _is_starting(frame: FrameType) -> bool:
    """A generator is also called each time that it goes on."""
    if "RESUME" not in opname:
        return frame.f_lasti < 0
    instruction, place = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    return opname[instruction] == "RESUME" and not place & 3 and not isinstance(frame.f_trace, _FrameTracer)


@contextmanager
def tracing(project: Project, on_call: Callable[[FrameType, Target], Following | None]) -> Iterator[None]:
    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        if (target := project.target_of(frame.f_code)) and _is_starting(frame):
            with suppress(Exception):
                if following := on_call(frame, target):
                    frame.f_trace_lines = False
                    return _FrameTracer(following)
        return None

    threading.settrace(trace)
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(None)
        threading.settrace(None)
