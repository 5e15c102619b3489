"""What a check needs from the stabilizer that it checks."""

from collections.abc import Callable, Mapping
from typing import Protocol

from harness.model.result import Rows
from harness.sandpile.check.answer import Answer
from harness.sandpile.check.contract import Contract

Call = Callable[[Rows, Contract], Answer]


class Stabilizer(Protocol):
    @property
    def name(self) -> str:
        """How reports name it."""

    @property
    def arguments(self) -> list[str] | None:
        """The words that name it to the `check` command, if any do."""

    @property
    def callee(self) -> str | None:
        """What Python code calls it by. A program has no such name."""

    def load(self) -> Call:
        """In a worker: make it ready to call. Raises UsageError if it is not there."""

    def test(self, start: Rows, right: Mapping[str, object], access: Mapping[str, str], contract: Contract) -> str:
        """A pytest test that these fields come out right. `start` and `right` count heights as the user does."""
