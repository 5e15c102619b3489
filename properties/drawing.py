"""Hypothesis as a source of examples: seeded, with every setting explicit, and leaving no files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from random import Random
from tempfile import TemporaryDirectory
from typing import TypeVar

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import NoSuchExample
from hypothesis.strategies import SearchStrategy

T = TypeVar("T")


@contextmanager
def scratch_storage() -> Iterator[None]:
    """Hypothesis writes `.hypothesis/` even without a database; keep that out of the user's folder."""
    with TemporaryDirectory(prefix="harness-") as folder:
        set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            set_hypothesis_home_dir(None)


def _settings(examples: int, *phases: Phase) -> hypothesis.settings:
    # Whatever is left out here would come from a profile, and Hypothesis loads another one under CI.
    return hypothesis.settings(
        max_examples=examples,
        phases=phases,
        database=None,
        deadline=None,
        derandomize=False,
        backend="hypothesis",
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )


def draw(strategy: SearchStrategy[T], count: int, seed: int) -> list[T]:
    """`count` examples, or all of them if the strategy has fewer."""
    drawn: list[T] = []

    @hypothesis.seed(seed)
    @_settings(max(count, 1), Phase.generate)
    @hypothesis.given(strategy)
    def collect(example: T) -> None:
        drawn.append(example)

    collect()
    return drawn[:count]


def search(strategy: SearchStrategy[T], wanted: Callable[[T], bool], tries: int, seed: int) -> T | None:
    """A wanted example, shrunk, or None if `tries` examples hold none."""
    settings = _settings(tries, Phase.generate, Phase.shrink)
    try:
        return hypothesis.find(strategy, wanted, settings=settings, random=Random(seed))
    except NoSuchExample:
        return None
