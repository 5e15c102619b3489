"""A program in any language as the stabilizer under check. It runs once a lattice, without a shell."""

import reprlib
import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path

from harness.errors import UsageError
from harness.model.result import Rows
from harness.runtime.supervision import describe_signal
from harness.sandpile.check import pasting
from harness.sandpile.check.answer import Answer, Crash, Ending, Reply, Unreadable
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.reading import whole_rows
from harness.sandpile.check.stabilizer import Call

_PROTOCOL = (
    "Standard output must hold the final rows and nothing else: integers with spaces between, and no line "
    "ROWS COLS. Anything else can go to standard error."
)
_MOST_ERROR_LINES = 12


def _as_input(start: Rows) -> str:
    return f"{len(start)} {len(start[0])}\n" + "".join(" ".join(map(str, row)) + "\n" for row in start)


def _read(output: str, shape: tuple[int, int]) -> Reply | Unreadable:
    lines = [line.split() for line in output.splitlines() if line.strip()]
    if not lines:
        return Unreadable("printed nothing", _PROTOCOL)
    if len(lines) == shape[0] + 1 and lines[0] == list(map(str, shape)):
        return Unreadable("printed a first line ROWS COLS", _PROTOCOL)
    try:
        rows = [[int(word) if len(word) < 9 and word.isdecimal() else _number(word) for word in line] for line in lines]
    except InvalidOperation:
        return Unreadable(f"printed {reprlib.repr(output)}, which is not rows of numbers", _PROTOCOL)
    try:
        return Reply({"heights": whole_rows(rows, shape)})
    except ValueError as error:
        return Reply({}, {"heights": str(error)})


def _number(word: str) -> float | Decimal:
    number = Decimal(word)
    return number if number.is_finite() and number.adjusted() < 30 else float("nan")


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

    def _call(self, start: Rows, contract: Contract) -> Answer:
        try:
            done = subprocess.run(
                self.words, input=_as_input(start), capture_output=True, encoding="utf-8", errors="replace"
            )
        except OSError as error:
            program = self.words[0]
            is_here = "/" not in program and Path(program).is_file()
            hint = f"; for the one in this folder, write ./{program}" if is_here else ""
            raise UsageError(f"cannot run {program}: {error.strerror}{hint}") from None
        if not done.returncode:
            return _read(done.stdout, (len(start), len(start[0])))
        self._require_script(done.stderr)
        trace = "\n".join(line[:200] for line in done.stderr.rstrip().splitlines()[-_MOST_ERROR_LINES:])
        if done.returncode < 0:
            return Crash(Ending.DIED, describe_signal(-done.returncode), trace)
        return Crash(Ending.DIED, f"ended with exit code {done.returncode}", trace)

    def _require_script(self, errors: str) -> None:
        """An interpreter that cannot find its script is a mistake in the command, not a wrong stabilizer."""
        script = next((word for word in self.words[1:] if not word.startswith("-")), "")
        is_name = Path(script).suffix[1:].isalpha() and len(script.split()) == 1
        if is_name and Path(script).name in errors and not Path(script).exists():
            raise UsageError(f"{self.words[0]} failed, and there is no file {script}")

    def test(self, start: Rows, right: Mapping[str, object], access: Mapping[str, str], contract: Contract) -> str:
        return pasting.program_test(self.words, start, right["heights"])
