"""Hypothesis made to give one answer for one piece of code, whatever a test or a profile asks for."""

import sys
from contextlib import suppress
from functools import wraps
from typing import Any


def steady(seed: int, examples: int | None, *, shrink: bool) -> None:
    from hypothesis import HealthCheck, Phase, core, settings

    construct, never = settings.__init__, {Phase.reuse, Phase.shrink, Phase.explain}

    # A profile would not do: it loses to a test's own `@settings(deadline=...)`.
    @wraps(construct)
    def construct_steady(self: settings, parent: settings | None = None, **options: Any) -> None:
        wanted = object.__new__(settings)
        construct(wanted, parent, **options)
        phases = [phase for phase in wanted.phases if phase not in never]
        options.update(
            deadline=None,
            database=None,
            derandomize=False,
            report_multiple_bugs=False,
            print_blob=False,
            phases=[*phases, Phase.shrink] if shrink else phases,
            suppress_health_check=[*{*wanted.suppress_health_check, HealthCheck.too_slow}],
        )
        if examples:
            options["max_examples"] = examples
        construct(self, parent, **options)

    settings.__init__ = construct_steady  # type: ignore[method-assign]
    for name in ("default", "ci"):
        settings.register_profile(name, settings(settings.get_profile(name)))
    settings.register_profile("harness", settings())
    settings.load_profile("harness")
    # As `--hypothesis-seed` does.
    core.global_force_seed = seed  # type: ignore[assignment]
    # Without this module, its pytest plugin does not load libcst to write a patch for every failure.
    sys.modules["hypothesis.extra._patching"] = None  # type: ignore[assignment]


def is_property(item: Any) -> bool:
    # Not every item has a function, and getting a method makes an instance, which a mutant may break.
    with suppress(Exception):
        return bool(sys.modules["hypothesis"].is_hypothesis_test(item.obj))
    return False


def warm_up() -> None:
    """Have Hypothesis do its lazy imports, and read the constants of local modules, which steer what it draws."""
    from hypothesis import HealthCheck, Phase, given, settings
    from hypothesis import strategies as st

    @settings(max_examples=3, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.lists(st.integers()), st.integers())
    def draw(numbers: list[int], number: int) -> None:
        """Drawing is all that is wanted."""

    draw()
