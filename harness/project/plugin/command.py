"""A session with no pytest in it. Its one test is the user's command, which runs source that we cannot trace."""

import os
import subprocess
import sys
from tempfile import TemporaryFile
from typing import Any

from ...runtime.confinement.journal import Journal
from .failure import scrubbed
from .messages import Collected, Ended, Finished, Inputs, Raised, RunTests, Setup, Step, Trace
from .resources import cpu_so_far, peak_memory
from .server import Server

TEST = "the test command"
_MOST_BYTES = 2_000


def run_command(setup: Setup, **streams: Any) -> int:
    path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    return subprocess.call(setup.command, shell=True, cwd=setup.start, env=os.environ | {"PATH": path}, **streams)


class CommandSession:
    def __init__(self, server: Server, setup: Setup, journal: Journal) -> None:
        self._server, self._setup, self._journal = server, setup, journal
        self._cpu = cpu_so_far()

    def _step(self, *, unseen: bool = False) -> Step:
        before, self._cpu = self._cpu, cpu_so_far()
        return Step(self._cpu - before, self._journal.size(), has_meddled=False, trace=Trace({}, unseen=unseen))

    def _failure(self) -> Raised | None:
        """Run the command. The end of its output goes to standard error, where the audit looks if it must stop."""
        with TemporaryFile() as output:
            status = run_command(self._setup, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
            if output.seek(max(os.fstat(output.fileno()).st_size - _MOST_BYTES, 0)):
                output.readline()
            text = scrubbed(output.read().decode(errors="replace"), self._setup)
        os.write(2, text.encode())
        return Raised(f"exit code {status}", text) if status else None

    def run(self) -> int:
        answer = self._server.answer
        answer(Collected(self._step(), tests=(TEST,), files=("",)))
        while True:
            order: RunTests = self._server.next_order()
            answer(tests := (TEST,) if order.tests is None else order.tests)
            if tests:
                failure = self._failure()
                answer(Finished(self._step(unseen=True), failure, skipped=False))
            if order.is_last:
                answer(Ended(self._step(), 0, None, {}, peak_memory(), None, Inputs(started_program=True)))
                return 0
