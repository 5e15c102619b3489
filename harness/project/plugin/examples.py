"""Hypothesis's examples, kept from a run of the original, so that a mutant gets only those that reach it."""

import gc
import hashlib
import io
import os
import pickle
import signal
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import reduce
from operator import or_
from time import thread_time
from types import BuiltinFunctionType, FunctionType
from typing import Any, NamedTuple

from . import hypothesis_internals
from .line_tracer import Line, LineTracer
from .messages import Replayed

_LOADED_BY_NAME = (type, FunctionType, BuiltinFunctionType, Enum)
_MOST_BYTES = 1 << 16


class Example(NamedTuple):
    """`values` are its arguments, if a pickle of them is as good as they are. Else its `choices` build them anew."""

    choices: bytes
    values: bytes | None
    is_built: bool
    is_valid: bool


@dataclass
class Recording:
    """Of one property. For each line, `built` and `ran` have a bit for each example whose strategy or test ran it."""

    examples: list[Example] = field(default_factory=list)
    built: defaultdict[Line, int] = field(default_factory=lambda: defaultdict(int))
    ran: defaultdict[Line, int] = field(default_factory=lambda: defaultdict(int))
    is_replayable: bool = True


def recording_file(folder: str, test: str) -> str:
    return os.path.join(folder, hashlib.sha256(ascii(test).encode()).hexdigest())


class _Copier(pickle.Pickler):
    """Refuses what a copy cannot stand in for: an object from before the test, or a set that would change order."""

    def __init__(self, file: io.BytesIO, older: dict[int, object]) -> None:
        super().__init__(file)
        self._older = older

    def persistent_id(self, thing: Any) -> None:
        is_older = id(thing) in self._older and type(thing) is not tuple and not isinstance(thing, _LOADED_BY_NAME)
        is_reordered = isinstance(thing, set | frozenset) and list({each for each in thing}) != list(thing)  # noqa: C416
        if is_older or is_reordered or type(thing) is object:
            raise pickle.PicklingError


class ExampleRecorder:
    def __init__(self, tracer: LineTracer, folder: str) -> None:
        self._tracer, self._folder = tracer, folder
        self._older: dict[int, object] = {}
        self._recordings: dict[object, Recording] = {}
        self._slowest = 0.0
        # Of the example that is running: what its strategies ran, how many choices they made, and what they built.
        self._drawn: list[tuple[Iterable[Line], int, bytes | None] | None] = []

    def install(self) -> None:
        self._older = {id(thing): thing for thing in gc.get_objects()}
        hypothesis_internals.wrap_examples(self._execute)
        hypothesis_internals.wrap_drawing(self._draw)

    def _copied(self, values: object) -> bytes | None:
        try:
            _Copier(file := io.BytesIO(), self._older).dump(values)
            pickle.loads(file.getvalue())
        except Exception:
            file.truncate(0)
        # A mutant must not get to change an example by changing how it is loaded.
        is_by_source = bool(self._tracer.probes.take())
        return file.getvalue() if 0 < len(file.getvalue()) <= _MOST_BYTES and not is_by_source else None

    def _draw(self, draw: Callable[..., Any], context: Any, strategies: object) -> Any:
        # `builds` draws its arguments in this way too.
        if self._drawn != [None]:
            return draw(context, strategies)
        self._drawn.append(None)
        try:
            drawn = draw(context, strategies)
        finally:
            self._drawn.pop()
        choices, cleans_up = hypothesis_internals.drawing_so_far(context)
        self._drawn[0] = self._tracer.take_part(), choices, None if cleans_up else self._copied(drawn[0])
        return drawn

    def _execute(self, execute: Callable[..., None], state: Any, data: Any) -> None:
        recording = self._recordings.setdefault(state, Recording())
        if self._drawn:
            for each in self._recordings.values():
                each.is_replayable = False
            return execute(state, data)
        self._tracer.take_part()
        self._drawn, began = [None], thread_time()
        try:
            return execute(state, data)
        finally:
            self._slowest = max(self._slowest, thread_time() - began)
            try:
                self._add(recording, hypothesis_internals.case_of(data))
            except Exception:
                recording.is_replayable = False
            self._drawn = []

    def _add(self, recording: Recording, case: hypothesis_internals.Case) -> None:
        bit, last_part, drawn = 1 << len(recording.examples), self._tracer.take_part(), self._drawn[0]
        built, choices, values = drawn or (last_part, None, None)
        # After a failure, or with a `target`, later examples depend on what the code did.
        recording.is_replayable &= not (case.has_failed or case.has_target)
        if case.is_repeated:
            return
        for masks, lines in ((recording.built, built), (recording.ran, last_part if drawn else ())):
            for line in lines:
                masks[line] |= bit
        kept = values if choices == len(case.choices) else None
        made = pickle.dumps((case.choices, case.bounds))
        recording.examples.append(Example(made, kept, is_built=bool(drawn), is_valid=case.is_valid))

    def save(self, test: str) -> tuple[float, str]:
        """What that test has just run. Gives the CPU time of its slowest example, and a digest of them all."""
        recordings, slowest = list(self._recordings.values()), self._slowest
        self._recordings, self._slowest = {}, 0.0
        if recordings and all(each.is_replayable for each in recordings):
            # A test may have left a fake of the file system in place.
            with suppress(OSError):
                os.makedirs(self._folder, exist_ok=True)
                with open(recording_file(self._folder, test), "wb") as file:
                    pickle.dump(recordings, file)
        choices = ascii([pickle.loads(example.choices)[0] for each in recordings for example in each.examples])
        return slowest, hashlib.sha256(choices.encode()).hexdigest() if recordings else ""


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
