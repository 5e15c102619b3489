"""A project made ready for mutants: copied, its unmutated tests run, and what they showed turned into a plan."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from logging import getLogger
from pathlib import Path
from typing import NamedTuple

from harness.errors import UsageError
from harness.mutants.mutant import Source
from harness.progress import Progress
from harness.project.baseline import Baseline, Job, Variant, may_compile, require_no_servers, run_unmutated
from harness.project.budgets import Budgets
from harness.project.coverage import TestCoverage, Traces
from harness.project.footprint import Footprint
from harness.project.forecast import holding_up
from harness.project.judging import Judging
from harness.project.layout import Layout
from harness.project.notes import notes, slowdowns, warning_of
from harness.project.plan import Plan
from harness.project.plugin.messages import Preload
from harness.project.plugin.node_ids import file_of
from harness.project.sandbox import Sandbox, SandboxConfig
from harness.project.settings import ProjectSettings
from harness.project.suite_run import COLLECTION, SESSION_END, SuiteRun
from harness.project.template import Template
from harness.project.workspace import snapshot_of
from harness.results.scope import Scope
from harness.runtime.confinement import addresses
from harness.runtime.confinement.journal import Access
from harness.runtime.confinement.launch import Protection
from harness.runtime.imports import import_root, module_name
from harness.runtime.pool import Pool
from harness.runtime.scratch import with_short_path
from harness.wording import some

_SHADOW_MEND = "Have them import the source itself: `pip install -e .`, or `pythonpath` in your pytest settings."
_MOST_FIRST_RUNS = 10
_log = getLogger(__name__)


def _protection(sandbox: Sandbox, _: None) -> Protection:
    return sandbox.protection


def _needed_in_private(run: SuiteRun) -> list[str]:
    """Return the real paths that the tests tried to write to, or that a link may have misled them about."""
    return [
        event.target
        for step in run.steps
        for event in step.events
        if event.access is Access.REFUSED_WRITE
        or (event.access is Access.RESOLVED_LINK and (run.problems or step.skipped))
    ]


def _traces(baseline: Baseline, footprint: Footprint) -> Traces:
    forwards, backwards = baseline.runs[Variant.TRACED], baseline.runs[Variant.BACKWARDS]
    outside = [step.measured for step in forwards.steps if step.name in (COLLECTION, SESSION_END)]
    unseen = {step.name for run in (forwards, backwards) for step in run.tests if step.measured.unseen}
    return Traces(
        {step.name: step.measured.lines for step in forwards.tests},
        {step.name: step.measured.lines for step in backwards.tests},
        [step.lines for step in outside],
        frozenset(unseen | baseline.untraceable) - baseline.textual,
        any(step.unseen for step in outside),
        frozenset(step.name for step in forwards.tests if step.measured.is_forkable and footprint.keeps_to_itself),
        baseline.dependent,
        may_compile(baseline.first),
    )


class Prepared(NamedTuple):
    scope: Scope
    judging: Judging
    baseline: Baseline
    traces: Traces


class Preparation(ExitStack):
    """`watched` are the files that may be mutated. The pool lasts until this is closed."""

    def __init__(self, settings: ProjectSettings, layout: Layout, watched: Sequence[Source], scratch: Path) -> None:
        super().__init__()
        self._settings, self._layout, self._watched = settings, layout, watched
        self._allowed = tuple(Path(os.path.realpath(os.path.expanduser(path))) for path in settings.allow_write)
        self.template = Template(layout, scratch, self.enter_context(with_short_path(scratch)), self._allowed)

    def _new_pool(self) -> Pool[Sandbox]:
        settings, folder = self._settings, self.template.folder
        paths = tuple(source.path for source in self._watched)
        config = SandboxConfig(
            self._layout,
            paths,
            folder,
            snapshot_of(folder),
            self.template.short_scratch,
            self._allowed,
            tuple(map(addresses.checked, settings.allow_connect)),
            settings.seed,
            settings.examples,
            settings.pytest_args,
        )
        return self.enter_context(Pool(partial(Sandbox, config), settings.jobs))

    def _first_run(self, watch: Callable[[Sequence[str]], None]) -> tuple[Pool[Sandbox], SuiteRun]:
        """Where the tests go through a link into the real HOME, they get their own of that and start again."""
        for runs_left in reversed(range(_MOST_FIRST_RUNS)):
            _log.info("Running the unmutated tests")
            pool = self._new_pool()
            pool.watch = watch
            [run] = pool.map(run_unmutated, [Job(Variant.PLAIN)])
            require_no_servers([run])
            if not runs_left or not self.template.unfold(needed := _needed_in_private(run)):
                break
            _log.info("They use %s, and get their own of that", some(needed, 3))
            pool.close()
        return pool, run

    def run(self, progress: Progress) -> Prepared:
        settings, finished = self._settings, 0

        def watch(slow_steps: Sequence[str]) -> None:
            progress("unmutated tests, run", finished, max(finished + 1, 3), remarks=holding_up(slow_steps))

        def tick(run: SuiteRun) -> None:
            nonlocal finished
            finished += 1

        progress("copying the project", 0, 1)
        _log.info("Copying %s", self._layout.root)
        self.template.build(self._watched)
        pool, first = self._first_run(watch)
        tick(first)
        [protection] = pool.map(_protection, [None])
        if warning := warning_of(protection):
            _log.warning("%s", warning)
        _log.info("Running them traced, and traced backwards on a respelling of the source")
        baseline = Baseline.after(first, self._watched, pool, tick)
        require_no_servers(baseline.distinct_runs)
        footprint = Footprint.of(baseline.distinct_runs)
        traces = _traces(baseline, footprint)
        coverage = TestCoverage([test for test in dict.fromkeys(first.planned) if test not in baseline.textual], traces)
        self._require_imported(baseline, coverage, pool)
        plan = self._plan(baseline, coverage, footprint)
        assert first.collected
        is_forkable = first.collected.is_forkable
        for line in slowdowns(traces, plan.footprint, is_forkable=is_forkable):
            _log.info("%s", line)
        # With one worker, the user may count on one test at a time.
        pool.spares = 0 if settings.jobs == 1 or footprint.sharing else 2 * settings.jobs
        judging = Judging(
            pool, plan, coverage, is_forkable, settings.first_kill, sum(step.wall for step in first.steps)
        )
        return Prepared(self._scope(baseline, footprint, protection), judging, baseline, traces)

    def _scope(self, baseline: Baseline, footprint: Footprint, protection: Protection) -> Scope:
        return Scope(
            self._settings.subject,
            baseline.tests,
            "test",
            "test",
            tuple(notes(baseline, footprint, protection, len(self._layout.sources))),
            self._digest_of_tests(baseline.first),
            self._layout.passed_over,
            tuple(test for test in baseline.tests if test in baseline.dependent),
        )

    def _plan(self, baseline: Baseline, coverage: TestCoverage, footprint: Footprint) -> Plan:
        first = baseline.first
        assert first.collected
        own = frozenset(name.partition(".")[0] for name, file in first.modules.items() if not os.path.isabs(file))
        return Plan(
            first.planned,
            baseline.tests,
            baseline.textual,
            frozenset(step.name for step in first.tests if step.skipped),
            Budgets.of(baseline),
            footprint,
            Preload(first.collected.libraries, own),
            coverage.imported_files,
            frozenset(name.partition(".")[0] for name, file in first.modules.items() if file in coverage.files),
            coverage.fork_points,
            baseline.dependent,
            frozenset(file_of(step.name) for step in baseline.runs[Variant.TRACED].tests if step.measured.leaves_state),
            baseline.least_seconds,
            baseline.runs[Variant.TRACED].recordings,
        )

    def _require_imported(self, baseline: Baseline, coverage: TestCoverage, pool: Pool[Sandbox]) -> None:
        modules, root = baseline.first.modules, self._layout.root
        names = {
            source.path: module_name(root / source.path, import_root(root / source.path, root))
            for source in self._watched
        }
        by_file = {file: name for name, file in modules.items()}
        for path, usual_name in names.items():
            original = os.path.realpath(root / path)
            name = by_file.get(original, usual_name)
            file = modules.get(name, "")
            # A lone module may share its name with an unrelated one. A package's modules hardly do.
            is_packaged = (root / path).with_name("__init__.py").exists()
            is_copy = is_packaged and file not in ("", path) and path not in coverage.files
            if is_copy or file == original:
                raise UsageError(
                    f"the tests import {name} from {file}, not from the {path} that is mutated. {_SHADOW_MEND}"
                )
        if coverage.files:
            return
        elsewhere = next(
            (f" They import {name} from {modules[name]}." for name in names.values() if name in modules), ""
        )
        # If a program that the tests start runs the source, breaking it will show.
        broken = Job(Variant.BROKEN, self._watched, baseline.first)
        if elsewhere or coverage.sees_everything or not pool.map(run_unmutated, [broken])[0].problems:
            raise UsageError(f"the tests never import {', '.join(self._settings.source)}.{elsewhere} {_SHADOW_MEND}")

    def _digest_of_tests(self, first: SuiteRun) -> str:
        assert first.collected
        copy = self.template.copy
        files = {*first.collected.files, *(file for file in first.modules.values() if not os.path.isabs(file))}
        kept = sorted(file for file in files - {source.path for source in self._watched} if (copy / file).is_file())
        return hashlib.sha256(b"\0".join((copy / file).read_bytes() for file in kept)).hexdigest()
