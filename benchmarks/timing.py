"""Timing a whole process, with its children."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple


class Timing(NamedTuple):
    """`peak_mib` is that of the largest single process."""

    wall: float
    cpu: float
    peak_mib: float
    output: str

    def __str__(self) -> str:
        return f"{self.wall:7.2f} s wall {self.cpu:7.2f} s CPU {self.peak_mib:6.0f} MiB"


def timed(
    *arguments: object, cwd: Path, exits: Sequence[int] = (0,), variables: Mapping[str, str] | None = None
) -> Timing:
    """Run this Python with `arguments`. Any other exit code than `exits` ends the benchmark."""
    with TemporaryFile("w+", encoding="utf-8") as log:
        began = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, **(variables or {})},
            stdout=log,
            stderr=log,
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode not in exits:
        raise SystemExit(f"{arguments} exited {process.returncode}:\n{output[-3000:]}")
    peak = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return Timing(wall, usage.ru_utime + usage.ru_stime, peak, output)
