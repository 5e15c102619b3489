"""pytest-xdist's worker ids, by which a suite keeps its workers apart on a server."""

import os
from traceback import walk_stack
from typing import Any

import pytest

from ...runtime.confinement.journal import Access, Journal
from .inputs import watch_variables
from .messages import WorkerId
from .python_internals import frame_above

_VARIABLE = "PYTEST_XDIST_WORKER"


class WorkerIds:
    """A pytest plugin that gives the session the `worker`'s id if there is one, and notes if the project asks for it.

    Until collection begins, `config` is as in xdist's controller, whose part the project's hooks must do too.
    """

    def __init__(self, worker: WorkerId | None, copy: str, journal: Journal) -> None:
        self._worker, self._copy, self._journal = worker, copy + os.sep, journal
        self._config: Any = None

    def install(self) -> None:
        if worker := self._worker:
            os.environ[_VARIABLE] = worker.name
            os.environ.update(PYTEST_XDIST_WORKER_COUNT=str(worker.workers), PYTEST_XDIST_TESTRUNUID=worker.run)
        watch_variables(lambda name: self._note(name) if name == _VARIABLE else None)
        config_class: Any = pytest.Config
        config_class.workerinput = self

    def pytest_collection(self, session: pytest.Session) -> None:
        self._config = session.config
        if self._worker:
            self._config.workeroutput = {}

    def __get__(self, config: object, kind: object = None) -> dict[str, object]:
        """This is `config.workerinput`, which xdist's `worker_id` fixture reads too."""
        if self._config and config is self._config:
            self._note("workerinput")
            if worker := self._worker:
                return {"workerid": worker.name, "workercount": worker.workers, "testrunuid": worker.run}
        raise AttributeError("workerinput")

    def _note(self, name: str) -> None:
        """That a plugin reads the id for itself, or that the environment is copied, does not keep workers apart."""
        for code in (frame.f_code for frame, _ in walk_stack(frame_above(0))):
            is_named_by_project = code.co_filename.startswith(self._copy) and name in code.co_consts + code.co_names
            if is_named_by_project or code.co_name == "get_xdist_worker_id":
                self._journal.add(Access.WORKER_ID, name)
                return
