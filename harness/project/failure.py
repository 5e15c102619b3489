"""What a test raised, in a line and in full."""

import linecache
import os
import re
from pathlib import Path
from traceback import format_exception_only, walk_tb
from typing import NamedTuple

from harness.audit.verdict import describe

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_MOST_CHARACTERS = 2_000


class Failure(NamedTuple):
    """`message` includes the exception's notes, where Hypothesis puts its example."""

    summary: str
    message: str


def failure_of(error: BaseException, root: Path) -> Failure:
    inside = f"{root}{os.sep}"
    frames = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
    file, line = next((frame for frame in reversed(frames) if frame[0].startswith(inside)), ("", 0))
    place, code = (f"{file}:{line}", linecache.getline(file, line).strip()) if file else ("", "")
    try:
        summary = describe(error)
    except Exception:
        # The mutant may have broken the exception's own `__str__`.
        summary = type(error).__name__
    if ": " not in summary and code:
        summary += f": {code[:200]}"
    message = "".join(part[:_MOST_CHARACTERS].rstrip() + "\n" for part in format_exception_only(error))
    texts = (f"{summary} ({place})", f"{place}: {code}\n{message}") if place else (summary, message)
    # Neither the workspace nor an address may show, or the same audit would give another report.
    return Failure(*(_ADDRESS.sub("", text.replace(inside, "").replace(str(root.parent.parent), "")) for text in texts))
