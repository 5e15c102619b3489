"""What running a survivor beside the original has shown."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum


class Answer(StrEnum):
    UNCHECKED = "unchecked"
    """The tests made a call that differs, and did not look."""
    UNTRIED = "untried"
    """It differs on a call that the tests never made."""
    NO_DIFFERENCE = "no-difference"
    NOT_COMPARED = "not-compared"


@dataclass(frozen=True)
class Difference:
    """`original` and `mutant` each complete "it ...". `test` is the one that made the call, if any did.

    `copied` variables in the call stand for copies of a test's objects.
    """

    call: str
    original: str
    mutant: str
    is_private: bool = False
    test: str | None = None
    copied: tuple[str, ...] = ()


@dataclass(frozen=True)
class Pin:
    """A whole test module that passed on the original and failed on the mutant, when run in `folder`."""

    text: str
    folder: str


@dataclass(frozen=True)
class Assertion:
    """A line of `text` to add to a `test`, after this `line` of its `file`. With it, the test kills the mutant."""

    test: str
    file: str
    line: int
    text: str


Offer = Assertion | Pin


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """`seen` is a difference on a test's own call, and `found` the smallest that the search came to.

    `calls` counts those that were compared in full, if they were enough to go by. `tried` says of what kind they were,
    and completes "calls ...". `obstacle` says why others could not be, or why nothing is offered.
    One that is not cacheable met trouble that the next try may not.
    """

    seen: Difference | None = None
    found: Difference | None = None
    calls: int = 0
    obstacle: str | None = None
    pin: Pin | None = None
    is_cacheable: bool = True
    assertion: Assertion | None = None
    tried: str = ""

    @property
    def offers(self) -> list[Offer]:
        return list(filter(None, (self.assertion, self.pin)))

    def without_offers(self, why: str) -> "Explanation":
        return replace(self, assertion=None, pin=None, obstacle=why)

    def censored(self, censor: Callable[[str], str], what: str) -> "Explanation":
        """Return it without `what` this takes out of a text. A test would not work without that, so none is offered."""
        seen, found = (
            each and replace(each, call=censor(each.call), original=censor(each.original), mutant=censor(each.mutant))
            for each in (self.seen, self.found)
        )
        rest = replace(self, seen=seen, found=found, obstacle=self.obstacle and censor(self.obstacle))
        is_whole = all(censor(each.text) == each.text for each in self.offers)
        return rest if is_whole else rest.without_offers(f"the test would hold {what}")

    @property
    def difference(self) -> Difference | None:
        """The one that is easiest to act on."""
        return min(filter(None, (self.found, self.seen)), key=lambda each: each.is_private, default=None)

    @property
    def answer(self) -> Answer:
        if self.seen and not (self.seen.is_private and self.found and not self.found.is_private):
            return Answer.UNCHECKED
        if self.found:
            return Answer.UNTRIED
        return Answer.NO_DIFFERENCE if self.calls else Answer.NOT_COMPARED

    @property
    def differs(self) -> bool | None:
        return None if self.answer is Answer.NOT_COMPARED else self.difference is not None
