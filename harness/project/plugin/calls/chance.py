"""The same random numbers for the original and a mutant."""

import os
import random
import sys
from contextlib import ExitStack


def _states() -> object:
    generator = sys.modules.get("numpy.random")
    return random.getstate(), generator and (state := generator.get_state())[1].tobytes() + bytes([state[2] % 256])


class Chance:
    """`has_used_system` says that someone has asked the system for random bytes, as `uuid` and `secrets` do."""

    def __init__(self) -> None:
        self._system = random.Random()
        self.seed(0)

    def seed(self, seed: int) -> None:
        random.seed(seed)
        self._system.seed(seed)
        if generator := sys.modules.get("numpy.random"):
            generator.seed(seed % 2**32)
        self._seeded, self.has_used_system = _states(), False

    @property
    def was_used(self) -> bool:
        return self.has_used_system or _states() != self._seeded

    def _urandom(self, size: int) -> bytes:
        self.has_used_system = True
        return self._system.randbytes(size)

    def installed(self) -> ExitStack:
        undoing = ExitStack()
        for module, name in ((os, "urandom"), (random, "_urandom")):
            undoing.callback(setattr, module, name, getattr(module, name))
            setattr(module, name, self._urandom)
        return undoing
