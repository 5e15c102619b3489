"""A program in any language as the stabilizer under check. It runs once a lattice, without a shell."""

import re
import shlex
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import takewhile
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryFile
from typing import IO

from harness.errors import UsageError
from harness.model.result import Rows
from harness.runtime.supervision import describe_signal
from harness.sandpile.check import pasting
from harness.sandpile.check.caller import Call
from harness.sandpile.check.contract import Answer, Contract, Crash, Ending, Reply, Unreadable
from harness.sandpile.check.reading import whole_rows

_PROTOCOL = (
    "Standard output must end with the final rows: integers with spaces between, and no line ROWS COLS. "
    "Rounds may come before them, and one count after them. Anything else can go to standard error."
)
_ON_COUNT = "With --count, its last line must hold that one number."
_MOST_SHOWN, _WIDEST_SHOWN = 12, 200
_COUNT = re.compile(r"[^\d-]*(\d{1,30}|\d{1,3}(?:,\d{3}){1,9})\D*")
_MOST_ERROR_LINES, _MOST_READ = 12, 10_000


def _rows_among_lines(rows: int, *, has_count: bool) -> str:
    """As a test would find them."""
    return f"np.loadtxt(lines[-{rows + 1}:-1], ndmin=2)" if has_count else f"np.loadtxt(lines[-{rows}:], ndmin=2)"


def _number(word: str) -> int | float | Decimal:
    if len(word) < 9 and word.isdecimal():
        return int(word)
    number = Decimal(word)
    return number if number.is_finite() and number.adjusted() < 30 else float("nan")


def _row(line: str) -> list[int | float | Decimal] | None:
    try:
        return list(map(_number, line.split()))
    except InvalidOperation:
        return None


def _unreadable(detail: str, lines: Sequence[str], fix: str = _PROTOCOL) -> Unreadable:
    shown = (f"  {line.rstrip()[:_WIDEST_SHOWN]}" for line in lines[-_MOST_SHOWN:])
    return Unreadable(detail, "\n".join([fix, "Its output ended with:", *shown]))


def read_output(lines: Sequence[str], shape: tuple[int, int], contract: Contract) -> Reply | Unreadable:
    """Read the final rows, after any rounds and before any count. `lines` are the last ones that are not blank."""
    if not lines:
        return Unreadable("printed nothing", _PROTOCOL)
    height, width = shape
    # After a single column, a count looks like one more row, unless it has a label or is expected.
    is_expected = bool(contract.count or contract.prints_count)
    may_be_count = len(lines) > 1 if width > 1 else len(lines) > height and (is_expected or not _row(lines[-1]))
    count = _COUNT.fullmatch(lines[-1]) if may_be_count else None
    if contract.count and not count:
        return _unreadable("printed no count after its rows", lines, _ON_COUNT)
    printed, lines = lines, lines[:-1] if count else lines
    # With one row of two cells, that line may as well be a round.
    if shape != (1, 2) and len(lines) == height + 1 and lines[0].split() == list(map(str, shape)):
        return _unreadable("printed a first line ROWS COLS", printed)
    numeric = list(takewhile(bool, map(_row, reversed(lines))))
    if not numeric:
        return _unreadable("printed what is not rows of numbers", printed)
    block = list(takewhile(lambda row: row and len(row) == width, numeric))
    is_whole = len(block) == height or len(block) >= 2 * height or (width == 1 and len(block) > height)
    number = int(count[1].replace(",", "")) if count else None
    counts = {contract.judged_count: number} if contract.judged_count else {}
    unjudged = None if contract.count else number
    access = {"heights": _rows_among_lines(height, has_count=bool(count))}
    access |= dict.fromkeys(counts, 'int(re.sub(r"\\D", "", lines[-1]))')
    try:
        heights = whole_rows((block[:height] if is_whole else numeric)[::-1], shape)
    except ValueError as error:
        return Reply(counts, {"heights": str(error)}, access, unjudged)
    return Reply({"heights": heights, **counts}, {}, access, unjudged)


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
                # That is enough to tell whole rounds from a row too many.
                lines = deque(filter(str.strip, process.stdout or ()), 2 * len(start) + 1)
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
        has_count = bool(contract.count or contract.prints_count) or ":-1]" in access.get("heights", "")
        heights = _rows_among_lines(len(start), has_count=has_count)
        return pasting.program_test(self.words, start, right, {**access, "heights": heights}, contract)
