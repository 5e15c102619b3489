"""What a program prints, read as its final rows. Its rounds may come before those, and a count after them."""

import re
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from itertools import takewhile

from harness.sandpile.check.answer import Reply, Unreadable
from harness.sandpile.check.contract import Contract
from harness.sandpile.check.reading import whole_rows

_PROTOCOL = (
    "Standard output must end with the final rows: integers with spaces between, and no line ROWS COLS. "
    "Rounds may come before them, and one count after them. Anything else can go to standard error."
)
_ON_COUNT = "With --count, its last line must hold that one number."
_MOST_SHOWN, _WIDEST_SHOWN = 12, 200
_COUNT = re.compile(r"[^\d-]*(\d{1,30}|\d{1,3}(?:,\d{3}){1,9})\D*")


def lines_kept(rows: int) -> int:
    """Enough to tell whole rounds from a row too many."""
    return 2 * rows + 1


def rows_among_lines(rows: int, *, has_count: bool) -> str:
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
    """`lines` are the last ones that are not blank."""
    if not lines:
        return Unreadable("printed nothing", _PROTOCOL)
    height, width = shape
    is_known = bool(contract.count or contract.prints_count)
    count = (
        _COUNT.fullmatch(lines[-1])
        if len(lines) > (1 if width > 1 else height) and (width > 1 or is_known or not _row(lines[-1]))
        else None
    )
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
    access = {"heights": rows_among_lines(height, has_count=bool(count))}
    access |= dict.fromkeys(counts, 'int(re.sub(r"\\D", "", lines[-1]))')
    try:
        heights = whole_rows((block[:height] if is_whole else numeric)[::-1], shape)
    except ValueError as error:
        return Reply(counts, {"heights": str(error)}, access, unjudged)
    return Reply({"heights": heights, **counts}, {}, access, unjudged)
