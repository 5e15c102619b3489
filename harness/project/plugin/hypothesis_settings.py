"""Hypothesis made to give one answer for one piece of code. Its profiles stay as they are."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from .hypothesis_internals import adjust_each_run, take_no_constants_from, write_no_patches


class SteadySettings:
    """A test runs with no deadline and no database. `shrinks` is for the test that is running."""

    def __init__(self, seed: int, examples: int | None) -> None:
        self._seed, self._examples = seed, examples
        self.shrinks = True

    def _adjusted(self, given: Any, is_find: bool = False) -> Any:
        from hypothesis import HealthCheck, Phase, settings

        dropped = {Phase.reuse, Phase.explain, *([] if self.shrinks else [Phase.shrink])}
        return settings(
            given,
            deadline=None,
            database=None,
            report_multiple_bugs=given.report_multiple_bugs and self.shrinks,
            print_blob=False,
            phases=[phase for phase in given.phases if phase not in dropped],
            suppress_health_check=[*{*given.suppress_health_check, HealthCheck.too_slow}],
            # After fewer examples, `find` would give another answer.
            max_examples=given.max_examples if is_find else self._examples or given.max_examples,
        )

    def install(self) -> None:
        """Call this once Hypothesis is imported."""
        from hypothesis import settings

        write_no_patches()
        take_no_constants_from(f"{Path(__file__).parents[2]}/")
        # Its own profile for CI would have the seed ignored there, and so give other verdicts than on a laptop.
        with suppress(Exception):
            settings.register_profile("ci", settings.get_profile("ci"), derandomize=False)
        if not adjust_each_run(self._adjusted, self._seed):
            self._adjust_profiles()

    def _adjust_profiles(self) -> None:
        """This is the public way, in which a test's own settings prevail."""
        from hypothesis import settings

        for name in ("default", "ci"):
            settings.register_profile(name, self._adjusted(settings.get_profile(name)), derandomize=True)


def is_property(item: Any) -> bool:
    # Not every item has a function, and getting a method makes an instance, which a mutant may break.
    with suppress(Exception):
        return bool(sys.modules["hypothesis"].is_hypothesis_test(item.obj))
    return False


@cache
def warm_up() -> None:
    """Have Hypothesis do its lazy imports, so that no example is charged for them."""
    from hypothesis import HealthCheck, Phase, given, settings
    from hypothesis import strategies as st

    @settings(max_examples=3, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.lists(st.integers()), st.integers())
    def draw(numbers: list[int], number: int) -> None:
        """Drawing is all that is wanted."""

    draw()
