"""How long work tells whoever is watching how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how much of it is done, and how much there is."""


def unwatched(stage: str, done: int, total: int) -> None:
    """The progress of work that nobody watches."""
