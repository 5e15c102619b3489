"""A property run on the examples that the original met, and of those only the ones that reach the mutant."""

import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from operator import or_
from typing import Any

from .examples import Example, Recording, bounds_of, recording_file
from .messages import Shortcuts


def _goes_as_recorded(state: Any, example: Example, *, is_rebuilt: bool) -> bool:
    """Raises what the test raises, unless Hypothesis might make something else of that."""
    from hypothesis.errors import HypothesisException, StopTest, UnsatisfiedAssumption
    from hypothesis.internal.conjecture.data import ConjectureData

    values = None if is_rebuilt else example.values
    choices, bounds = ((), []) if values else pickle.loads(example.choices)
    data = ConjectureData.for_choices(choices)
    try:
        is_valid = state.execute_once(data, example_kwargs=pickle.loads(values) if values else None) is None
    except (StopTest, UnsatisfiedAssumption):
        is_valid = False
    except HypothesisException:
        return False
    except BaseException:
        if (met := bounds_of(data)) == bounds[: len(met)]:
            raise
        return False
    finally:
        data.freeze()
    return is_valid == example.is_valid and bounds_of(data) == bounds


class Replay:
    """`failed_on` says which of its examples a property first failed on, and how many it may have."""

    def __init__(self) -> None:
        self._recordings: list[Recording] = []
        self._shortcuts = Shortcuts()
        self._seconds = 0.0
        self._passed = 0
        self.failed_on: tuple[int, int] | None = None

    def install(self) -> None:
        from hypothesis import core

        with suppress(AttributeError):
            state = core.StateForActualGivenExecution
            generate, execute = state.run_engine, state._execute_once_for_engine
            state.run_engine = lambda own: self._run(generate, own)  # type: ignore[method-assign]
            state._execute_once_for_engine = lambda *both: self._execute(execute, *both)  # type: ignore[method-assign]

    def expect(self, test: str, shortcuts: Shortcuts | None, seconds: float) -> None:
        """The test that runs next. `seconds` is the CPU budget of one example, or 0 if there is none."""
        self._recordings, self._seconds = [], seconds
        if shortcuts and seconds:
            with suppress(OSError), open(recording_file(shortcuts.examples, test), "rb") as file:
                self._recordings, self._shortcuts = pickle.load(file), shortcuts

    @contextmanager
    def _limited(self) -> Iterator[None]:
        """The timer's signal ends the process."""
        signal.setitimer(signal.ITIMER_VIRTUAL, self._seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def _execute(self, execute: Callable[..., None], state: Any, data: Any) -> None:
        try:
            with self._limited():
                execute(state, data)
        finally:
            if data.status.name == "INTERESTING":
                self._note_failure(state)
            self._passed += data.status.name == "VALID"

    def _note_failure(self, state: Any) -> None:
        self.failed_on = self.failed_on or (self._passed + 1, state.settings.max_examples)

    def _chosen(self, recording: Recording) -> Iterator[tuple[Example, bool]]:
        """Each with whether the mutant may have a part in building it. Those in between count as passed."""
        lines = self._shortcuts.lines
        built, ran = (reduce(or_, (masks[line] for line in lines), 0) for masks in (recording.built, recording.ran))
        for index, example in enumerate(recording.examples):
            if self._shortcuts.rebuilds or built >> index & 1:
                yield example, True
            elif example.is_built and (self._shortcuts.every_example or ran >> index & 1):
                yield example, False
            self._passed += example.is_valid

    def _replays(self, state: Any, recording: Recording) -> bool:
        from hypothesis._settings import local_settings

        state.ever_executed = True
        with local_settings(state.settings):
            for example, is_rebuilt in self._chosen(recording):
                with self._limited():
                    if not _goes_as_recorded(state, example, is_rebuilt=is_rebuilt):
                        return False
        return True

    def _run(self, generate: Callable[[Any], None], state: Any) -> None:
        self._passed = 0
        try:
            if self._recordings and self._replays(state, self._recordings.pop(0)):
                return
        except BaseException:
            self._note_failure(state)
            raise
        # Once an example has gone otherwise, Hypothesis would draw other ones.
        self._passed = 0
        generate(state)
