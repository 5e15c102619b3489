"""Chance made repeatable: `random`, numpy's global generator, and Hypothesis, whose profiles stay as they are."""

import random
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from .hypothesis_internals import adjust_each_run, take_no_constants_from, write_no_patches
from .import_path import go_first
from .pytest_internals import Wrapper


class Seeding:
    """An import hook and a pytest plugin, which seeds a library once it is imported. Importing it would cost time."""

    def __init__(self) -> None:
        self._waiting: dict[str, Callable[[ModuleType], None]] = {}

    def apply(self, seed: int | None, on_hypothesis: Callable[[], None]) -> None:
        """With no seed, `random` and numpy are left to chance."""
        random.seed(seed)
        self._waiting["hypothesis"] = lambda _: on_hypothesis()
        if seed is not None:
            self._waiting["numpy.random"] = lambda module: module.seed(seed % 2**32)
        for name in [name for name in self._waiting if name in sys.modules]:
            self._waiting.pop(name)(sys.modules[name])
        go_first(self)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Wrapper:
        """pytest has put its own import hook first."""
        go_first(self)
        return (yield)

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self._waiting else None
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_seed(module: ModuleType) -> None:
                execute(module)
                self._waiting[name](module)

            loader.exec_module = execute_and_seed
        return spec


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
