"""For `explain`: what each step prints, in a file of its own, where it outlasts a hang or a crash."""

import io
import os
import sys
from itertools import count

import pytest

FOLDER = "printed"
"""In the workspace. Its files are numbered by step, from 0 for collection."""


class Printing:
    def __init__(self, workspace: str) -> None:
        self._folder, self._steps = os.path.join(workspace, FOLDER), count()
        self._stdout = sys.stdout
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(write_through=True, line_buffering=True)
        self._next_step()

    def _next_step(self) -> None:
        os.makedirs(self._folder, exist_ok=True)
        with open(os.path.join(self._folder, str(next(self._steps))), "ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self) -> None:
        # pytest's own report goes to whatever this is while it is being configured.
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        sys.stdout = self._stdout

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self) -> None:
        self._next_step()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._next_step()
