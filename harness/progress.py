"""How long work tells whoever is watching how far it has come."""

from collections.abc import Sequence
from typing import Protocol


class Progress(Protocol):
    def __call__(
        self,
        stage: str,
        done: int,
        total: int,
        /,
        *,
        remarks: Sequence[str] = (),
        seconds_left: float | None = None,
        found: str = "",
    ) -> None:
        """What is being done, how much of it is done, and how much there is. `seconds_left` is for all stages.

        What has just been `found` is shown at once, and stays.
        """


def unwatched(stage: str, done: int, total: int, /, **details: object) -> None:
    """The progress of work that nobody watches."""
