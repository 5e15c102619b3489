"""Tracebacks that show the user's own lines, and none of ours."""

import os
import re
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from traceback import FrameSummary, StackSummary, extract_tb, format_exception_only

import harness

_OURS = (f"{Path(harness.__file__).parent}{os.sep}", "<frozen ")
_LIBRARIES = tuple(sysconfig.get_path(kind) + os.sep for kind in ("stdlib", "purelib", "platlib"))
_DUMPED_FRAME = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)
_MOST_FRAMES = 8


def _users(frames: Iterable[FrameSummary]) -> list[FrameSummary]:
    foreign = [frame for frame in frames if not frame.filename.startswith(_OURS)]
    # The stabilizer may itself be an installed library.
    return [frame for frame in foreign if not frame.filename.startswith(_LIBRARIES)] or foreign


def _formatted(frames: list[FrameSummary]) -> str:
    entries = StackSummary.from_list(frames).format()
    if (spare := len(entries) - _MOST_FRAMES) > 1:
        entries[3 : 3 + spare] = ["  [more calls]\n"]
    return "".join(entries)


def trace_of(error: BaseException, *, with_error: bool = True) -> str:
    ending = "".join(format_exception_only(error))[:2_000] if with_error else ""
    return (_formatted(_users(extract_tb(error.__traceback__))) + ending).rstrip()


def trace_in(dump: str) -> str:
    """The first stack that faulthandler wrote, which runs from the innermost call outward."""
    frames = []
    for path, line, name in _DUMPED_FRAME.findall(dump):
        if path.startswith(_OURS[0]):
            break
        frames.append(FrameSummary(path, int(line), name))
    return _formatted(_users(reversed(frames))).rstrip()
