"""A Python function as the stabilizer under check."""

import inspect
import os
import pickle
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from harness.errors import UsageError
from harness.model.result import Rows
from harness.sandpile import importing
from harness.sandpile.check import pasting
from harness.sandpile.check.caller import Call
from harness.sandpile.check.contract import Answer, Contract, Unreadable
from harness.sandpile.check.reading import may_be_frames, read


@dataclass(frozen=True)
class Function:
    """`place` is a file or a module. `given` is the function itself, where a test handed it over.

    A `pickled` one is loaded only in the worker, so that whatever threads it starts are started there.
    """

    place: str
    attribute: str
    given: Callable[..., object] | None = None
    pickled: bytes = b""

    @classmethod
    def named(cls, target: str) -> "Function":
        place, _, attribute = target.rpartition(":")
        if not place or not all(part.isidentifier() for part in attribute.split(".")):
            raise UsageError(
                f"{target!r} names no function; write FILE.py:FUNCTION or package.module:function, "
                "or use --command for a program"
            )
        if importing.is_file(place) and not Path(place).is_file():
            raise UsageError(f"there is no file {place}")
        return cls(place, attribute)

    @classmethod
    def of(cls, function: Callable[..., object]) -> "Function":
        attribute = getattr(function, "__qualname__", "stabilize")
        return cls(getattr(function, "__module__", None) or "", attribute, function)

    @property
    def name(self) -> str:
        return f"{self.place}:{self.attribute}"

    @property
    def arguments(self) -> list[str] | None:
        return None if self.given or self.pickled else [self.name]

    @property
    def callee(self) -> str:
        return "stabilize" if "<" in self.attribute else self.attribute

    def load(self) -> Call:
        # Without a window to show, `plt.show()` returns at once.
        os.environ["MPLBACKEND"] = "agg"
        function = (
            pickle.loads(self.pickled) if self.pickled else self.given or importing.find(self.place, self.attribute)
        )
        if matplotlib := sys.modules.get("matplotlib"):
            matplotlib.use("agg")
        if not callable(function):
            raise UsageError(f"{self.name} is not a function, but of type {type(function).__name__}")
        self._require_one_argument(function)
        # Our own frames must not count against it, or a counterexample would pass when tried from a script.
        sys.setrecursionlimit(sys.getrecursionlimit() + len(traceback.extract_stack()))
        return partial(self._call, function)

    def _require_one_argument(self, function: Callable[..., object]) -> None:
        try:
            signature = inspect.signature(function, follow_wrapped=False)
        except (ValueError, TypeError):
            # Some compiled functions have no signature to read.
            return
        if next(iter(signature.parameters), "") == "self":
            raise UsageError(f"{self.callee} is a method. {pasting.FILL_IN}{pasting.method_wrapper(self.callee)}")
        try:
            signature.bind(None)
        except TypeError:
            advice = pasting.FILL_IN + pasting.result_wrapper(self.callee, "lattice, ...")
            if sum(each.default is each.empty for each in signature.parameters.values()) == 3:
                advice += f"\n\nOr, if it drops one grain on a cell, use this. {pasting.ADD_UP}\n\n"
                advice += pasting.grain_wrapper(self.callee)
            raise UsageError(
                f"{self.name} takes {signature}, and so cannot be called with a lattice alone.\n{advice}"
            ) from None

    def _call(self, function: Callable[..., Any], start: Rows, contract: Contract) -> Answer:
        lattice = list(map(list, start)) if contract.lists else np.array(start, dtype=np.int64)
        returned = function(lattice)
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")
        answer = read(None if contract.ignores_result else returned, lattice, (len(start), len(start[0])), contract)
        if not isinstance(answer, Unreadable):
            return answer
        if may_be_frames(returned):
            advice = "If it gives frames and the last is the result, add this to your file and check that instead:\n\n"
            return replace(answer, fix=advice + pasting.frames_wrapper(self.callee))
        return replace(answer, fix=pasting.FILL_IN + pasting.result_wrapper(self.callee))

    def test(self, start: Rows, right: Mapping[str, object], access: Mapping[str, str], contract: Contract) -> str:
        return pasting.function_test(self._import(), self.callee, start, right, access, contract)

    def _import(self) -> str:
        if not self.arguments:
            return ""
        outer = self.attribute.partition(".")[0]
        module = importing.module_of(Path(self.place).resolve())[1] if importing.is_file(self.place) else self.place
        if all(part.isidentifier() for part in module.split(".")):
            return f"from {module} import {outer}"
        return f"import runpy\n{outer} = runpy.run_path({self.place!r})[{outer!r}]"
