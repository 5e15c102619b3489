"""The truth about a mutant: what plain pytest gives, in a new process, on a fresh copy with that one edit.

Nothing here is confined, so use it only on code whose mutants can do no harm outside a scratch HOME.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, NamedTuple

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? ")
_FAILED = re.compile(r"^(?:FAILED|ERROR|SUBFAILED.*?) (\S+::[^\s\[]+)", re.MULTILINE)


class Truth(NamedTuple):
    """`status` is None if pytest did not end in time. `failed` names test functions, without their parameters."""

    status: int | None
    failed: frozenset[str]
    seconds: float

    def agrees_with(self, verdict: str) -> bool:
        return (self.status == 0) == (verdict == "survived")


def apply_diff(file: Path, diff: str) -> None:
    """The report's own diff, so that the edit shares no code with the audit's."""
    content = file.read_bytes().decode()
    ending = "\r\n" if "\r\n" in content else "\n"
    lines = content.split(ending)
    for hunk in reversed(re.split(r"^(?=@@ )", diff, flags=re.MULTILINE)[1:]):
        heading, *body = hunk.removesuffix("\n").split("\n")
        found = _HUNK.match(heading)
        assert found
        first, count = int(found[1]) - 1, int(found[2] or 1)
        lines[first : first + count] = [line[1:] for line in body if line[0] != "-"]
    file.write_bytes(ending.join(lines).encode())


def truth(
    project: Path,
    mutant: Mapping[str, Any] | None,
    arguments: Sequence[str],
    *,
    start: str = ".",
    seconds: float = 60,
    environment: Mapping[str, str] | None = None,
    added: Mapping[str, str] | None = None,
    python: str = sys.executable,
) -> Truth:
    """`mutant` is an entry of the JSON report, and `added` has more files. pytest runs in the folder `start`."""
    with TemporaryDirectory() as scratch:
        copy = shutil.copytree(project, Path(scratch, "project"), symlinks=True) / start
        if mutant:
            apply_diff(copy / mutant["file"], mutant["diff"])
        for name, text in (added or {}).items():
            (copy / name).write_text(text, "utf-8")
        return pytest_in(copy, arguments, seconds=seconds, environment=environment, python=python)


def pytest_in(
    folder: Path,
    arguments: Sequence[str],
    *,
    seconds: float = 60,
    environment: Mapping[str, str] | None = None,
    python: str = sys.executable,
) -> Truth:
    with TemporaryDirectory() as scratch, TemporaryFile("w+", errors="replace") as output:
        own = {"HOME": scratch, "TMPDIR": scratch, "PYTHONPATH": str(folder / "src"), "PYTHONHASHSEED": "0"}
        began = time.perf_counter()
        process = subprocess.Popen(
            [python, "-m", "pytest", "-rfE", "--tb=no", "--color=no", "--maxfail=0", *arguments],
            cwd=folder,
            env={**os.environ, **own, **(environment or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            status: int | None = process.wait(seconds)
        except subprocess.TimeoutExpired:
            status = None
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        output.seek(0)
        return Truth(status, frozenset(_FAILED.findall(output.read())), time.perf_counter() - began)


def offered_assert_holds(project: Path, mutant: Mapping[str, Any], python: str = sys.executable) -> bool:
    """Whether the file with the report's `assertion` added passes on the original, and fails on the mutant."""
    assertion = mutant["explanation"]["assertion"]
    lines = (project / assertion["file"]).read_text("utf-8").split("\n")
    lines.insert(assertion["line"], assertion["text"])
    return _kills(project, mutant, assertion["file"], "\n".join(lines), python)


def offered_test_holds(project: Path, mutant: Mapping[str, Any], python: str = sys.executable) -> bool:
    """Whether the report's `test` passes on the original and fails on the mutant, with strings hashed by chance."""
    return _kills(project, mutant, f"{mutant['explanation']['test_folder']}/test_pasted.py", mutant["test"], python)


def _kills(project: Path, mutant: Mapping[str, Any], file: str, text: str, python: str) -> bool:
    original, mutated = (
        truth(project, each, [file], environment={"PYTHONHASHSEED": "random"}, added={file: text}, python=python)
        for each in (None, mutant)
    )
    return original.status == 0 and bool(mutated.failed)
