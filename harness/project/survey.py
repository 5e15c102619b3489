"""One run of the whole unmutated suite, in a worker: what passes, what it costs and, if traced, what it reaches."""

import os
import random
import resource
import sys
import threading
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from harness.audit.budget import MIB, Budget
from harness.audit.worker import Channel, WorkerLost, forked
from harness.errors import BaselineError, UsageError
from harness.project.failure import Failure
from harness.project.line_tracer import Lines, LineTracer
from harness.project.session import Plan, Session, in_session

# For the unmutated code there is nothing to scale by. This only keeps a broken suite from waiting for ever.
_BUDGET = Budget(cpu=600, wall=900, memory=max(psutil.virtual_memory().total // 2, 1024 * MIB))


class Manner(NamedTuple):
    traced: bool = False
    backwards: bool = False


class Cost(NamedTuple):
    cpu: float
    wall: float

    @classmethod
    def so_far(cls) -> "Cost":
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return cls(time.process_time() + children.ru_utime + children.ru_stime, time.monotonic())

    def until_now(self) -> "Cost":
        now = Cost.so_far()
        return Cost(now.cpu - self.cpu, now.wall - self.wall)


class Stretch(NamedTuple):
    """The collection of the tests, or the run of one. `unseen` says that `lines` may not be all that ran."""

    cost: Cost
    lines: Lines
    unseen: bool
    failure: Failure | None = None
    skipped: bool = False


@dataclass
class Survey:
    """`names` is in the order of collection. `libraries` were imported by then, and may be imported earlier.

    `is_forkable` is false if collection left a thread, which a fork loses, or an open file, which forks share.
    `modules` gives the file of each module that was loaded by the end, relative if it is the project's.
    """

    names: list[str]
    test_files: list[str]
    collection: Stretch
    is_forkable: bool
    libraries: list[str]
    tests: dict[str, Stretch] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)
    memory: int = 0

    @property
    def failures(self) -> dict[str, Failure]:
        return {name: ran.failure for name, ran in self.tests.items() if ran.failure}


def _loaded_files(root: Path) -> dict[str, str]:
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    real = {name: os.path.realpath(file) for name, file in files.items() if isinstance(file, str)}
    return {name: file.removeprefix(f"{root}{os.sep}") for name, file in real.items()}


def _open_files() -> set[str]:
    return {file.path for file in psutil.Process().open_files()}


def _survey(plan: Plan, root: Path, paths: list[str], manner: Manner, channel: Channel) -> None:
    tracer = LineTracer({str(root / path): path for path in paths}) if manner.traced else None
    began, environment = Cost.so_far(), set(os.environ.items())

    files_before = _open_files()
    if manner.traced:
        # As for the mutants. The plain runs are left to chance, so that a test which depends on it shows.
        random.seed(plan.seed)

    def stretch() -> Stretch:
        return Stretch(began.until_now(), *(tracer.take() if tracer else ({}, False)))

    def run_all(session: Session) -> None:
        nonlocal began
        if session.errors:
            channel.send(session.errors)
            return
        session.warm_up()
        if tracer:
            tracer.include_suspended()
        files = sorted({os.path.relpath(item.path, root) for item in session.items.values()})
        collection, is_forkable = stretch(), threading.active_count() == 1 and _open_files() <= files_before
        # A library may read at import what a conftest has just set, or be what made the session unfit to fork.
        is_plain = is_forkable and all(name.startswith("PYTEST_") for name, _ in environment ^ os.environ.items())
        libraries = [name for name, file in _loaded_files(root).items() if is_plain and os.path.isabs(file)]
        channel.send(Survey(list(session.items), files, collection, is_forkable, libraries))
        items = list(session.items.values())[:: -1 if manner.backwards else 1]
        for item, following in zip(items, [*items[1:], None], strict=False):
            began = Cost.so_far()
            ran = session.run(item, following)
            channel.send(stretch()._replace(**ran._asdict()))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        channel.send((_loaded_files(root), peak))

    if failure := in_session(plan, root, run_all):
        channel.send(failure)


def survey(plan: Plan, root: Path, paths: list[str], manner: Manner) -> Survey:
    doing = "while the tests were being collected"
    with forked(partial(_survey, plan, root, paths, manner)) as worker:
        try:
            found: Survey | Failure | dict[str, Failure] = worker.receive(_BUDGET)
            if isinstance(found, Failure) and found.message.startswith("ERROR"):
                raise UsageError(f"pytest refused to start:\n{found.message}")
            if not isinstance(found, Survey):
                errors = found if isinstance(found, dict) else {"": found}
                listing = "\n".join(f"{name}\n{failure.message}".strip() for name, failure in list(errors.items())[:5])
                raise BaselineError(f"the unmutated tests cannot be collected, so no mutant was judged:\n{listing}")
            for name in found.names[:: -1 if manner.backwards else 1]:
                doing = f"in {name}"
                found.tests[name] = worker.receive(_BUDGET)
            found.modules, found.memory = worker.receive(_BUDGET)
        except WorkerLost as lost:
            raise BaselineError(f"the unmutated code {lost.trouble.detail} {doing}, so no mutant was judged") from None
    return found
