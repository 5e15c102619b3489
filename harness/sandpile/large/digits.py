"""Rows such as 212, which may be three cells or one. They are read only where that is plain, or has been said."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from harness.model.errors import ModelError
from harness.model.limits import MAX_GRAINS

READINGS = ("cells", "numbers")


class Hints(NamedTuple):
    """`digits` is one of `READINGS`. `shape` is what the lattice must have, and `is_stable` that it should be so."""

    no_header: bool = False
    digits: str | None = None
    shape: tuple[int, ...] | None = None
    is_stable: bool = False


class Ambiguous(ModelError):
    """Knowing the lattice's shape would settle it."""


def are_cells(words: Sequence[str], first_line: int, hints: Hints) -> bool:
    """For a file that has one word on each line."""
    if not all(word.isascii() and word.isdigit() for word in words) or max(map(len, words)) == 1:
        return False
    if hints.digits:
        return hints.digits == "cells"
    if hints.shape and hints.shape[0] == len(words):
        return hints.shape[1] > 1
    is_no_number = any((word[0] == "0" and word[1:]) or len(word) > len(str(MAX_GRAINS)) for word in words)
    lengths = Counter(map(len, words))
    if is_no_number or (hints.is_stable and len(lengths) == 1):
        return True
    # A row that has lost a digit, or a line with the size, must not turn the whole into a column.
    [(usual, count)] = lengths.most_common(1)
    if len(words) > 1 and (len(lengths) == 1 or (usual > 2 and count > len(words) / 2)):
        example = next(word for word in words if len(word) == usual)
        raise Ambiguous(
            f"from line {first_line} on, {example:.20} may be {usual} cells of a {len(words)}x{usual} lattice, "
            f"or one cell of a {len(words)}x1 lattice; give --digits cells or --digits numbers"
        )
    return False
