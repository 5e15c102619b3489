"""Hypothesis's examples, kept from a run of the original, with the lines that each one reaches."""

import gc
import hashlib
import io
import os
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from time import thread_time
from types import BuiltinFunctionType, FunctionType
from typing import Any, NamedTuple

from . import hypothesis_internals
from .line_tracer import LineTracer
from .probes import Line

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
