"""What pytest processes have printed, as far as it is kept."""

import fcntl
import os
import tempfile
from pathlib import Path

from harness.project.plugin import printing

_MOST_PRINTED, _MOST_ERRORS = 1_500, 6_000


class Output:
    """`errors` is the processes' standard error. Paths in what it returns start from the project's `copy`."""

    def __init__(self, workspace: Path, copy: Path) -> None:
        self._workspace, self._copy = workspace, copy
        # It lies in the workspace, since a test may open /dev/stderr anew.
        self.errors = tempfile.TemporaryFile("a+b", buffering=0, dir=workspace)  # noqa: SIM115
        fcntl.fcntl(self.errors, fcntl.F_SETFL, os.O_APPEND)

    def _end_of(self, descriptor: int, most: int) -> str:
        skipped = max(os.fstat(descriptor).st_size - most, 0)
        text = os.pread(descriptor, most, skipped).decode(errors="replace").replace(f"{self._copy}/", "")
        return f"[{skipped:,} bytes before this]\n{text}" if skipped else text

    def take_errors(self) -> str:
        """Return what was written to standard error since the last call, where pytest did not capture it."""
        text = self._end_of(self.errors.fileno(), _MOST_ERRORS)
        self.errors.truncate(0)
        return text.strip()

    def printed(self, step: int) -> str:
        """Return what a step of the last session printed, if that was kept."""
        file = self._workspace / printing.FOLDER / str(step)
        if file.resolve() != file or not file.is_file():
            return ""
        with file.open("rb") as opened:
            return self._end_of(opened.fileno(), _MOST_PRINTED)
