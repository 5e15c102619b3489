"""What happens at a survivor's edit while the original runs. `explain.metering` writes the calls of this."""

import builtins
from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from .facts import literal
from .messages import METER, Reach

_ORDERED = (int, float, Decimal, Fraction, date, datetime, timedelta)


def _is_same(one: object, other: object) -> bool:
    return one is other or ((text := literal(one)) is not None and text == literal(other))


def _gap(left: Any, right: Any) -> float | None:
    if type(left) not in _ORDERED or type(right) not in _ORDERED:
        return None
    try:
        gap = left - right
        return gap.total_seconds() if type(gap) is timedelta else float(gap)
    except (TypeError, ArithmeticError):
        return None


class _Evaluation:
    """One evaluation of the edited expression. `calls` has the result of each call in it."""

    def __init__(self, earlier: dict[str, object] | None = None) -> None:
        self._earlier, self._left = earlier, None
        self.calls: dict[str, object] = {}
        self.gaps: list[float] = []

    def call(self, key: str, make: Callable[[], object]) -> object:
        """The mutant's expression is given what the original's calls returned, so that none is made twice."""
        self.calls[key] = make() if self._earlier is None else self._earlier[key]
        return self.calls[key]

    def side(self, value: Any, is_first: bool) -> object:
        if not is_first and (gap := _gap(self._left, value)) is not None:
            self.gaps.append(gap)
        self._left = value
        return value


class Meter:
    def __init__(self) -> None:
        self._reach = Reach()
        vars(builtins)[METER] = self

    def take(self) -> Reach:
        """Return what it has seen since the last call."""
        reach, self._reach = self._reach, Reach()
        return reach

    def reach(self, is_reached: bool = True) -> None:
        """For an edit whose effect cannot be told without running it."""
        if is_reached:
            self._reach = self._reach._replace(is_reached=True, may_differ=True)

    def compare(self, original: Callable[[Any], Any], mutated: Callable[[Any], Any], is_condition: bool) -> object:
        """Return the original's value."""
        first, value = _Evaluation(), object()
        try:
            value = bool(original(first)) if is_condition else original(first)
        finally:
            try:
                other = mutated(second := _Evaluation(first.calls))
                differs = not _is_same(value, bool(other) if is_condition else other)
                differs |= list(first.calls) != list(second.calls)
            except Exception:
                differs = True
            gaps = [*first.gaps, *(each for each in [self._reach.gap] if each is not None)]
            self._reach = Reach(True, self._reach.may_differ or differs, min(gaps, key=abs, default=None))
        return value
