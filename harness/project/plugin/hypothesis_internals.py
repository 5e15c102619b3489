"""All our uses of Hypothesis's private names. Where they are not as expected, nothing is patched."""

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from random import Random
from typing import Any, NamedTuple

_CHANGED = (ImportError, AttributeError, TypeError, ValueError, KeyError)
_BOUNDS = ("min_value", "max_value", "min_size", "max_size", "p")


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` gets the method that it replaces as its first argument."""
    method = getattr(owner, name)
    setattr(owner, name, lambda *arguments, **options: wrapper(method, *arguments, **options))


def _run_class() -> Any:
    """An instance of it is one run of one `@given` function."""
    return import_module("hypothesis.core").StateForActualGivenExecution


def takes_seed(test: Any) -> bool:
    """Return whether `--hypothesis-seed` applies to this `@given` function."""
    is_derandomized = getattr(getattr(test, "_hypothesis_internal_use_settings", None), "derandomize", False)
    return getattr(test, "_hypothesis_internal_use_seed", None) is None and not is_derandomized


def adjust_each_run(adjusted: Callable[[Any, bool], Any], seed: int) -> bool:
    """Give each run `adjusted(settings, is_find)` and, unless its test has its own, this seed. Return if that works."""

    def start(construct: Callable[..., None], run: Any, *arguments: Any, **options: Any) -> None:
        construct(run, *arguments, **options)
        if takes_seed(run.wrapped_test):
            run.random = Random(seed)
        run.settings = adjusted(run.settings, getattr(run.test, "__qualname__", "").startswith("find."))

    with suppress(*_CHANGED):
        if {"settings", "random", "test", "wrapped_test"} <= set(_run_class().__init__.__code__.co_names):
            _wrap(_run_class(), "__init__", start)
            return True
    return False


def allow_another_instance(method: Any) -> None:
    """pytest makes a new instance for each run of a method, and Hypothesis would fail all runs after the first."""
    with suppress(*_CHANGED):
        hypothesis, function = sys.modules["hypothesis"], method.__func__
        given = function._hypothesis_internal_use_settings
        if (check := hypothesis.HealthCheck.differing_executors) not in given.suppress_health_check:
            suppressed = [*given.suppress_health_check, check]
            function._hypothesis_internal_use_settings = hypothesis.settings(given, suppress_health_check=suppressed)


def write_no_patches() -> None:
    """Without this module, its pytest plugin does not load libcst to write a patch for every failure."""
    sys.modules["hypothesis.extra._patching"] = None  # type: ignore[assignment]


def _providers() -> Any:
    return import_module("hypothesis.internal.conjecture.providers")


def take_no_constants_from(folder: str) -> None:
    """Hypothesis sometimes draws a constant of a module that is loaded, unless that lies in site-packages."""
    with suppress(*_CHANGED):
        _wrap(
            _providers(), "is_local_module_file", lambda is_local, path: not path.startswith(folder) and is_local(path)
        )


def read_constants() -> int:
    """Have it forget those constants, and read them from the files as they are now. Return how many there are."""
    with suppress(*_CHANGED):
        providers = _providers()
        for kept in (
            providers._seen_modules,
            providers.CONSTANTS_CACHE.cache,
            *vars(providers._local_constants).values(),
        ):
            kept.clear()
        providers._sys_modules_len = None
        providers.constants_from_module.cache_clear()
        return len(providers._get_local_constants())
    return 0


class Case(NamedTuple):
    """One example, once it has run. One that `is_repeated` was cut short, since Hypothesis had tried it before."""

    choices: tuple[object, ...]
    bounds: list[tuple[object, ...]]
    is_valid: bool
    has_failed: bool
    has_target: bool
    is_repeated: bool


def _bounds_of(data: Any) -> list[tuple[object, ...]]:
    """Within other bounds, Hypothesis would not have made the same choices."""
    return [tuple(map(node.constraints.get, _BOUNDS)) for node in data.nodes]


def status_of(data: Any) -> tuple[bool, bool]:
    """Return whether an example was valid, and whether it failed."""
    return data.status.name == "VALID", data.status.name == "INTERESTING"


def case_of(data: Any) -> Case:
    is_repeated = getattr(data, "stopped_as_known", False)
    return Case(data.choices, _bounds_of(data), *status_of(data), bool(data.target_observations), is_repeated)


def _data_for(choices: tuple[object, ...]) -> Any:
    return import_module("hypothesis.internal.conjecture.data").ConjectureData.for_choices(choices)


def can_replay() -> bool:
    """Return whether all that follows here will work."""
    with suppress(*_CHANGED):
        run, data = _run_class(), _data_for((1,))
        data.draw_integer(0, 1)
        data.freeze()
        parts = run.run_engine, run._execute_once_for_engine, import_module("hypothesis._settings").local_settings
        draws = import_module("hypothesis.control").BuildContext.prep_args_kwargs_from_strategies
        takes_values = "example_kwargs" in inspect.signature(run.execute_once).parameters
        return all([*parts, draws, takes_values, case_of(data).choices == (1,)])
    return False


def wrap_examples(execute: Callable[..., None]) -> None:
    """`execute(method, run, data)` is called for each example that Hypothesis draws."""
    _wrap(_run_class(), "_execute_once_for_engine", execute)


def wrap_drawing(draw: Callable[..., Any]) -> None:
    """`draw(method, context, strategies)` returns a test's arguments first."""
    _wrap(import_module("hypothesis.control").BuildContext, "prep_args_kwargs_from_strategies", draw)


def wrap_runs(generate: Callable[..., None]) -> None:
    """`generate(method, run)` is called where Hypothesis would begin to draw a test's examples."""
    _wrap(_run_class(), "run_engine", generate)


def drawing_so_far(context: Any) -> tuple[int, bool]:
    """Return how many choices the strategies have made, and whether they have asked for a clean-up."""
    return len(context.data.nodes), bool(context.tasks)


def max_examples(run: Any) -> int:
    return int(run.settings.max_examples)


def run_again(run: Any, choices: tuple[object, ...], bounds: list[tuple[object, ...]], values: Any) -> bool | None:
    """Run the test on these `values` or, with None, on what the choices build. Return whether it was valid.

    Returns None if Hypothesis might have gone another way. Otherwise it raises what the test raises.
    """
    errors, data = import_module("hypothesis.errors"), _data_for(choices)
    run.ever_executed = True
    try:
        with import_module("hypothesis._settings").local_settings(run.settings):
            is_valid = run.execute_once(data, example_kwargs=values) is None
    except (errors.StopTest, errors.UnsatisfiedAssumption):
        is_valid = False
    except errors.HypothesisException:
        return None
    except BaseException:
        if (met := _bounds_of(data)) == bounds[: len(met)]:
            raise
        return None
    finally:
        data.freeze()
    return is_valid if _bounds_of(data) == bounds else None
