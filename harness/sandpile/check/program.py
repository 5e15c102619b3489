"""A program in any language as the stabilizer under check. It runs once a lattice, without a shell."""

import shlex
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryFile
from typing import IO

from harness.errors import UsageError
from harness.model.result import Rows
from harness.runtime.supervision import describe_signal
from harness.sandpile.check import pasting
from harness.sandpile.check.answer import Answer, Crash, Ending
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.output import lines_kept, read_output
from harness.sandpile.check.stabilizer import Call

_MOST_ERROR_LINES, _MOST_READ = 12, 10_000


def _as_input(start: Rows) -> str:
    return f"{len(start)} {len(start[0])}\n" + "".join(" ".join(map(str, row)) + "\n" for row in start)


@dataclass(frozen=True)
class Program:
    words: tuple[str, ...]

    @classmethod
    def named(cls, command: str) -> "Program":
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise UsageError(f"cannot split --command into words: {error}") from None
        if not words:
            raise UsageError("--command is empty; name a program, such as ./a.out")
        return cls(tuple(words))

    @property
    def name(self) -> str:
        return shlex.join(self.words)

    @property
    def arguments(self) -> list[str]:
        return ["--command", self.name]

    @property
    def callee(self) -> None:
        return None

    def load(self) -> Call:
        return self._call

    def _run(self, start: Rows, errors: IO[str]) -> tuple[int, list[str]]:
        """Its exit code, and the last of its output: all of its rounds might not fit in memory."""
        with TemporaryFile("w+", encoding="utf-8") as given:
            given.write(_as_input(start))
            given.seek(0)
            try:
                process = Popen(self.words, stdin=given, stdout=PIPE, stderr=errors, encoding="utf-8", errors="replace")
            except OSError as error:
                program = self.words[0]
                is_here = "/" not in program and Path(program).is_file()
                hint = f"; for the one in this folder, write ./{program}" if is_here else ""
                raise UsageError(f"cannot run {program}: {error.strerror}{hint}") from None
        with process:
            try:
                lines = deque(filter(str.strip, process.stdout or ()), lines_kept(len(start)))
                return process.wait(), list(lines)
            finally:
                process.kill()

    def _call(self, start: Rows, contract: Contract) -> Answer:
        with TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
            code, lines = self._run(start, errors)
            if not code:
                return read_output(lines, (len(start), len(start[0])), contract)
            errors.seek(0)
            self._require_script(errors.read(_MOST_READ))
            errors.seek(0)
            last_errors = deque(errors, _MOST_ERROR_LINES)
        trace = "\n".join(line.rstrip()[:200] for line in last_errors).rstrip()
        return Crash(Ending.DIED, describe_signal(-code) if code < 0 else f"ended with exit code {code}", trace)

    def _require_script(self, errors: str) -> None:
        """An interpreter that cannot find its script is a mistake in the command, not a wrong stabilizer."""
        script = next((word for word in self.words[1:] if not word.startswith("-")), "")
        is_name = Path(script).suffix[1:].isalpha() and len(script.split()) == 1
        if is_name and Path(script).name in errors and not Path(script).exists():
            raise UsageError(f"{self.words[0]} failed, and there is no file {script}")

    def test(self, start: Rows, right: Mapping[str, object], access: Mapping[str, str], contract: Contract) -> str:
        return pasting.program_test(self.words, start, right, access, contract)
