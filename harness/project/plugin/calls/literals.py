"""Values that can be written without any name."""

import cmath
from typing import Any

_LONGEST_LITERAL = 240
BRACKETS: dict[type, str] = {list: "[{}]", tuple: "({})", set: "{{{}}}", dict: "{{{}}}"}


def literal(value: Any, room: int = _LONGEST_LITERAL) -> str | None:
    """Its source text, if that is short and needs no name."""
    kind = type(value)
    if kind in (str, bytes):
        return repr(value) if len(value) <= room else None
    if kind in (float, complex):
        return repr(value) if cmath.isfinite(value) else None
    if value is None or kind in (bool, int):
        return repr(value) if value is None or value.bit_length() <= 4 * _LONGEST_LITERAL else None
    if kind not in BRACKETS or 3 * len(value) > room:
        return None
    parts = []
    for element in value:
        pair = [literal(each, room - 3) for each in ((element, value[element]) if kind is dict else (element,))]
        if None in pair:
            return None
        parts.append(": ".join(filter(None, pair)))
        room -= len(parts[-1]) + 2
    if kind is set and not parts:
        return "set()"
    comma = "," if kind is tuple and len(parts) == 1 else ""
    return BRACKETS[kind].format(", ".join(sorted(parts) if kind is set else parts) + comma)
