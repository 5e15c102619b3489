"""A session that waits between two tests, to be forked for mutants that are swapped in."""

import gc
import os
import random
from contextlib import suppress

from .forkability import Forkability
from .messages import Setup
from .running import Suite
from .swapping import LiveFunctions


class Hosting:
    def __init__(self, setup: Setup, forkability: Forkability, suite: Suite) -> None:
        suite.lean.prepare([item for _, item in suite.tests])
        self.functions = LiveFunctions(setup)
        self._forkability = forkability
        self._chance, self._folder = random.getstate(), setup.start

    def pause(self) -> None:
        self.functions.find_new()
        self._chance = random.getstate()
        with suppress(OSError):
            self._folder = os.getcwd()
        # Collecting what a fork inherits would copy every page of it.
        gc.freeze()

    def resume(self) -> None:
        """In a fork, or in the host itself."""
        # Python seeds it anew in every fork, and the folder may have been removed and put back.
        random.setstate(self._chance)
        with suppress(OSError):
            os.chdir(self._folder)
        self._forkability.empty_captures()
