"""pytest-xdist's worker ids, by which a suite keeps its workers apart on a server."""

import os
from traceback import walk_stack
from typing import Any

import pytest

from ...runtime.confinement.journal import Access, Journal
from .messages import WorkerId
from .python_internals import frame_above

_VARIABLE = "PYTEST_XDIST_WORKER"


class WorkerIds:
    """A pytest plugin that gives the project's code the `worker`'s id if there is one, and notes if it asks for it.

    Other plugins still see a session without xdist's workers, since they leave some of their work to its controller.
    """

    def __init__(self, worker: WorkerId | None, copy: str, journal: Journal) -> None:
        self._worker, self._copy, self._journal = worker, copy + os.sep, journal
        self._has_begun = False

    def install(self) -> None:
        if worker := self._worker:
            os.environ[_VARIABLE] = worker.name
            os.environ.update(PYTEST_XDIST_WORKER_COUNT=str(worker.workers), PYTEST_XDIST_TESTRUNUID=worker.run)
        environment: Any = type(os.environ)
        get = environment.__getitem__

        def get_one(own: object, name: object) -> Any:
            if name == _VARIABLE and self._is_named_by_project():
                self._journal.add(Access.WORKER_ID, _VARIABLE)
            return get(own, name)

        environment.__getitem__ = get_one
        config: Any = pytest.Config
        config.workerinput = self

    def _is_named_by_project(self) -> bool:
        """A plugin may read the variable for itself, and so does whoever copies the whole environment."""
        codes = (frame.f_code for frame, _ in walk_stack(frame_above()))
        return any(code.co_filename.startswith(self._copy) and _VARIABLE in code.co_consts for code in codes)

    def pytest_collection(self) -> None:
        """Until now the project's hooks have done the controller's part."""
        self._has_begun = True

    def __get__(self, config: object, kind: object = None) -> dict[str, object]:
        """This is `config.workerinput`, which xdist's `worker_id` fixture reads too."""
        caller = frame_above(1)
        is_projects = caller.f_code.co_filename.startswith(self._copy)
        if self._has_begun and (is_projects or caller.f_globals.get("__name__") == "xdist.plugin"):
            if is_projects or caller.f_code.co_name != "testrun_uid":
                self._journal.add(Access.WORKER_ID, "workerinput")
            if worker := self._worker:
                return {"workerid": worker.name, "workercount": worker.workers, "testrunuid": worker.run}
        raise AttributeError("workerinput")
