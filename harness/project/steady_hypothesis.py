"""Hypothesis made to give one answer for one piece of code, whatever a test or a profile asks for."""

from functools import wraps
from typing import Any

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

_NEVER = {Phase.reuse, Phase.shrink, Phase.explain}


def steady(*, examples: int | None, shrink: bool, seeded: bool) -> None:
    """`seeded` says that Hypothesis's pytest plugin is there to pass the seed on."""
    construct = settings.__init__

    # A profile would not do: it loses to a test's own `@settings(deadline=...)`.
    @wraps(construct)
    def construct_steady(self: settings, parent: settings | None = None, **options: Any) -> None:
        wanted = object.__new__(settings)
        construct(wanted, parent, **options)
        options.update(
            deadline=None,
            database=None,
            derandomize=not seeded,
            report_multiple_bugs=False,
            print_blob=False,
            phases=[phase for phase in wanted.phases if phase not in _NEVER] + [Phase.shrink] * shrink,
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


def warm_up() -> None:
    """Have Hypothesis do its lazy imports, and read the constants of local modules, which steer what it draws."""

    @settings(max_examples=3, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.lists(st.integers()), st.integers())
    def draw(numbers: list[int], number: int) -> None:
        """Drawing is all that is wanted."""

    draw()
