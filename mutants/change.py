"""The part of a text that an edit changes, with what stands around it."""

import re
from collections.abc import Sequence
from itertools import takewhile
from operator import eq
from typing import NamedTuple

_TOKEN = re.compile(r"\w+|[-+*/<>=!|&^%]+|\s+|.")
# Past this, as when a whole body is removed, only the two ends of the changed text are shown.
_LONGEST_SHOWN_WHOLE = 160
_LEAST_CONTEXT = 12


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """Return how many items both begin with."""
    return len(list(takewhile(bool, map(eq, one, other))))


def _fitting(tokens: Sequence[str], room: int) -> list[str]:
    """Return as many of the first tokens as fit, with an ellipsis in place of the rest."""
    if sum(map(len, tokens)) <= room:
        return list(tokens)
    kept: list[str] = []
    for token in tokens:
        if (room := room - len(token)) < len("..."):
            break
        kept.append(token)
    return [*kept, "..."]


def _start(text: str, room: int) -> str:
    return "".join(_fitting(_TOKEN.findall(text), room))


def _end(text: str, room: int) -> str:
    return "".join(reversed(_fitting(_TOKEN.findall(text)[::-1], room)))


def _abridged(text: str) -> str:
    half = _LONGEST_SHOWN_WHOLE // 2
    return text if len(text) <= _LONGEST_SHOWN_WHOLE else f"{text[:half]} ... {text[-half:]}"


class Change(NamedTuple):
    """`old` became `new`, between `before` and `after`. No word or operator is split between two of them."""

    before: str
    old: str
    new: str
    after: str

    @classmethod
    def between(cls, original: str, edited: str) -> "Change":
        old, new = _TOKEN.findall(original), _TOKEN.findall(edited)
        head = shared_start(old, new)
        tail = shared_start(old[head:][::-1], new[head:][::-1])
        old_end, new_end = len(old) - tail, len(new) - tail
        return cls(*map("".join, (old[:head], old[head:old_end], new[head:new_end], old[old_end:])))

    def shortened(self, room: int) -> "Change":
        """Cut what stands around it, so that both versions fit in `room` if the change itself leaves any."""
        old, new = _abridged(self.old), _abridged(self.new)
        around = max((room - len(old) - len(new)) // 2, 2 * _LEAST_CONTEXT)
        before = _end(self.before, max(around // 2, around - len(self.after)))
        return Change(before, old, new, _start(self.after, around - len(before)))
