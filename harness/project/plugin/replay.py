"""A property run on the examples that the original met, and of those only the ones that reach the mutant."""

import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from operator import or_
from typing import Any

from . import hypothesis_internals
from .examples import Example, Recording, recording_file
from .messages import Replayed


def _goes_as_recorded(state: Any, example: Example, *, is_rebuilt: bool) -> bool:
    """Raises what the test raises, unless Hypothesis might make something else of that."""
    values = None if is_rebuilt else example.values
    choices, bounds = ((), []) if values else pickle.loads(example.choices)
    return hypothesis_internals.run_again(state, choices, bounds, values and pickle.loads(values)) == example.is_valid


class Replay:
    """`failed_on` says which of its examples a property first failed on, and how many it may have."""

    def __init__(self) -> None:
        self._recordings: list[Recording] = []
        self._wanted = Replayed("")
        self._seconds = 0.0
        self._passed = 0
        self.is_installed = False
        self.failed_on: tuple[int, int] | None = None

    def install(self) -> None:
        self.is_installed = hypothesis_internals.can_replay()
        if self.is_installed:
            hypothesis_internals.wrap_runs(self._run)
            hypothesis_internals.wrap_examples(self._execute)

    def expect(self, test: str, wanted: Replayed | None, seconds: float) -> None:
        """Get ready for the test that runs next. `seconds` is the CPU budget of one example, or 0 if there is none."""
        self._recordings, self._seconds, self.failed_on = [], seconds, None
        if wanted and seconds and test not in wanted.excepted:
            with suppress(OSError), open(recording_file(wanted.folder, test), "rb") as file:
                self._recordings, self._wanted = pickle.load(file), wanted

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
            is_valid, has_failed = hypothesis_internals.status_of(data)
            if has_failed:
                self._note_failure(state)
            self._passed += is_valid

    def _note_failure(self, state: Any) -> None:
        self.failed_on = self.failed_on or (self._passed + 1, hypothesis_internals.max_examples(state))

    def _chosen(self, recording: Recording) -> Iterator[tuple[Example, bool]]:
        """Each with whether the mutant may have a part in building it. Those in between count as passed."""
        lines = self._wanted.lines
        built, ran = (reduce(or_, (masks[line] for line in lines), 0) for masks in (recording.built, recording.ran))
        for index, example in enumerate(recording.examples):
            if self._wanted.rebuilds or built >> index & 1:
                yield example, True
            elif example.is_built and (self._wanted.every_example or ran >> index & 1):
                yield example, False
            self._passed += example.is_valid

    def _replays(self, state: Any, recording: Recording) -> bool:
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
