"""What a test raised, in a line and in full."""

import linecache
import os
import re
from traceback import format_exception_only, walk_tb

from ...errors import describe
from .messages import Raised, Setup

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_MOST_CHARACTERS = 2_000
_OURS = os.path.dirname(__file__) + os.sep


def scrubbed(text: str, setup: Setup) -> str:
    """Neither the workspace nor an address may show, or the same audit would give another report."""
    for path in (f"{setup.copy}{os.sep}", *setup.roots):
        text = text.replace(path, "")
    return _ADDRESS.sub("", text)


def _frames(error: BaseException) -> list[tuple[str, int]]:
    return [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]


def is_ours(error: BaseException) -> bool:
    return any(file.startswith(_OURS) for file, _ in _frames(error)[-1:])


def failure_of(error: BaseException, setup: Setup) -> Raised:
    frames = _frames(error)
    file, line = next((frame for frame in reversed(frames) if frame[0].startswith(f"{setup.copy}{os.sep}")), ("", 0))
    where, code = (f"{file}:{line}", linecache.getline(file, line).strip()) if file else ("", "")
    try:
        summary = describe(error)
    except Exception:
        # The mutant may have broken the exception's own `__str__`.
        summary = type(error).__name__
    # The values that pytest shows may differ from run to run. The line does not.
    if code and (": " not in summary or summary.startswith("AssertionError: assert ")):
        summary = f"{type(error).__name__}: {code[:200]}"
    message = "".join(part[:_MOST_CHARACTERS].rstrip() + "\n" for part in format_exception_only(error))
    if where:
        summary, message = f"{summary} ({where})", f"{where}: {code}\n{message}"
    is_timeout = any(file.endswith("pytest_timeout.py") for file, _ in frames[-2:])
    return Raised(scrubbed(summary, setup), scrubbed(message, setup), is_timeout)
