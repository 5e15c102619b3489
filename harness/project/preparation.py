"""A project made ready for mutants: copied, its unmutated tests run, and what they showed turned into a plan."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from logging import getLogger
from pathlib import Path
from typing import NamedTuple

from harness.errors import BaselineError
from harness.mutants.mutant import Source
from harness.progress import Progress, unwatched
from harness.project.clean_run.coverage import TestCoverage
from harness.project.clean_run.footprint import Footprint
from harness.project.clean_run.imported import require_imported
from harness.project.clean_run.notes import notes, slowdowns, warning_of
from harness.project.clean_run.plan import Budgets, Plan
from harness.project.clean_run.refusals import require_no_servers
from harness.project.clean_run.runs import (
    CleanRun,
    CleanRuns,
    Variant,
    may_compile,
    may_have_spoiled,
    pass_side_by_side,
    run_first,
    run_unmutated,
)
from harness.project.plugin.secrets import Secrets
from harness.project.redaction import known_secrets
from harness.project.running.dispatch import Ready
from harness.project.running.forecast import holding_up
from harness.project.settings import ProjectSettings
from harness.project.workspace.files import snapshot_of
from harness.project.workspace.layout import Layout
from harness.project.workspace.python import Python
from harness.project.workspace.sandbox import Sandbox, SandboxConfig
from harness.project.workspace.servers import drop_databases, new_mark, run_reset
from harness.project.workspace.sessions import tests_argument
from harness.project.workspace.suite_run import COLLECTION, SuiteRun
from harness.project.workspace.template import Template, link_installed_extensions, remove_hiding_extensions
from harness.results.scope import PytestCommand, Scope
from harness.runtime.confinement import addresses
from harness.runtime.confinement.journal import Access
from harness.runtime.confinement.launch import Protection
from harness.runtime.imports import import_root
from harness.runtime.pool import Pool
from harness.runtime.scratch import with_short_path
from harness.wording import some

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


def _meddled_with(run: SuiteRun) -> set[str]:
    """Return the steps that failed after a program of theirs was given our `PYTHONPATH`."""
    return {
        "" if step.name == COLLECTION else step.name for step in run.steps if step.measured.has_meddled and step.failure
    }


def _may_need_usual_database(run: SuiteRun) -> bool:
    return bool(run.problems) and any(event.access is Access.USUAL_DATABASE for _, event in run.events())


def _plan(clean: CleanRuns, coverage: TestCoverage, unseen: frozenset[str], footprint: Footprint, workers: int) -> Plan:
    first, traced = clean.first, clean.runs[Variant.TRACED]
    assert first.collected
    return Plan(
        known=first.planned,
        files=dict(zip(first.collected.tests, first.collected.files, strict=True)),
        passing=clean.tests,
        left_out=clean.textual,
        skipped=frozenset(step.name for step in first.tests if step.skipped),
        unseen=unseen,
        shrinking=frozenset(step.name for step in first.tests if step.measured.trace.hypothesis_failed),
        budgets=Budgets.of(clean),
        footprint=footprint,
        traced=tuple(source.path for source in clean.sources),
        imported_files=coverage.imported_files,
        modules={name: file for name, file in first.modules.items() if file in coverage.files},
        may_compile=may_compile(first),
        seconds=clean.least_seconds,
        recordings=traced.recordings,
        constants=first.constants,
        workers=workers,
        migrated=traced.migrated,
        is_command=first.is_command,
    )


class FirstRuns(NamedTuple):
    """The traced run and, if it could be made at the same time, the one backwards."""

    pool: Pool[Sandbox]
    traced: SuiteRun
    backwards: SuiteRun | None


class Preparation(ExitStack):
    """`watched` are all the sources, and `traced` those whose lines matter. The pool lasts until this is closed.

    `secrets` are those of the environment and of .env files, and those that the tests have put in the environment.
    """

    def __init__(
        self,
        settings: ProjectSettings,
        layout: Layout,
        python: Python,
        scratch: Path,
        *,
        watched: Sequence[Source],
        traced: Sequence[Source],
    ) -> None:
        super().__init__()
        self._settings, self._layout, self._python, self._watched = settings, layout, python, watched
        self._allowed = tuple(Path(os.path.realpath(os.path.expanduser(path))) for path in settings.allow_write)
        self.template = Template(layout, scratch, self.enter_context(with_short_path(scratch)), self._allowed)
        self._traced = traced
        self._copied_sources = [self.template.copy / source.path for source in watched]
        self._hidden: Sequence[str] = ()
        self._finished = 0
        self._keeping_environment = frozenset[str]()
        self.secrets = self._known_secrets = Secrets(())
        self._database_mark = new_mark() if settings.allow_connect else ""
        if self._database_mark:
            self.callback(drop_databases, scratch, self._database_mark, python)

    def sandbox_config(self) -> SandboxConfig:
        settings, folder = self._settings, self.template.folder
        paths = tuple(source.path for source in self._watched)
        return SandboxConfig(
            self._layout,
            self._python,
            paths,
            folder,
            snapshot_of(folder),
            self.template.short_scratch,
            self._allowed,
            tuple(map(addresses.checked, settings.allow_connect)),
            settings.seed,
            settings.examples,
            settings.pytest_options,
            self._keeping_environment,
            secrets=self._known_secrets.values,
            database_mark=self._database_mark,
            reset=settings.reset,
            as_djangos_runner=settings.is_for_djangos_runner,
            test_command=settings.test_command or "",
            lent=self._python.lent(is_django=bool(settings.django_settings)),
        )

    def run_first(
        self, progress: Progress, variant: Variant = Variant.TRACED, traced: Sequence[Source] = ()
    ) -> FirstRuns:
        """Where the tests go through a link into the real HOME, they get their own of that and start again.

        They also start again if one has failed that we may have upset, by changing a program's environment or the
        name of a test database. They do so once if their server has just been reset, and once if they use a compiler.
        """
        settings, wanted = self._settings, CleanRun(variant, traced or self._traced)
        may_reset = bool(settings.reset)
        runs_both = self._traced and settings.jobs > 1 and not (settings.allow_connect or settings.allow_write)
        seconds_file = self.template.folder.with_name("first-run") if runs_both else None

        def watch(slow_steps: Sequence[str]) -> None:
            total = max(self._finished + 1, 2)
            progress("unmutated tests, run", self._finished, total, remarks=holding_up(slow_steps))

        for runs_left in reversed(range(_MOST_FIRST_RUNS)):
            _log.info("Running the unmutated tests")
            pool = self.enter_context(Pool(partial(Sandbox, self.sandbox_config()), settings.jobs))
            pool.watch = watch
            run, backwards = run_first(pool, wanted, seconds_file)
            self.secrets = Secrets(self.secrets.values | run.inputs.secrets)
            require_no_servers([run])
            if runs_left and self.template.unfold(needed := _needed_in_private(run)):
                _log.info("They use %s, so they get a private copy of it", some(needed, 3))
            elif runs_left and (upset := _meddled_with(run) - self._keeping_environment):
                _log.info("The programs of %s keep the environment that they are given", some(sorted(upset), 3))
                self._keeping_environment |= upset
            elif runs_left and run.problems and self._link_extensions(self._copied_sources):
                _log.info("They fail, so they get the compiled modules of the installed project")
            elif runs_left and may_reset and may_have_spoiled(run):
                may_reset = False
            elif runs_left and self._database_mark and _may_need_usual_database(run):
                _log.info("They fail, so their databases get their usual names")
                self._database_mark = ""
            elif runs_left and may_compile(run) and not wanted.may_compile:
                wanted = wanted._replace(may_compile=True)
            else:
                break
            pool.close()
        self._finished += 1 + bool(backwards)
        return FirstRuns(pool, run, backwards)

    def _count(self, run: SuiteRun) -> None:
        self._finished += 1

    def run_once(self, variant: Variant) -> SuiteRun:
        """Copy the project, and run its unmutated tests there in this way."""
        self.copy_project(unwatched)
        return self.run_first(unwatched, variant).traced

    def _link_extensions(self, sources: Iterable[Path]) -> bool:
        return link_installed_extensions(self.template.copy, sources, self._python.path)

    def copy_project(self, progress: Progress) -> None:
        if not self._settings.test_command:
            self._python.require_recent_pytest()
        progress("copying the project", 0, 1)
        _log.info("Copying %s", self._layout.root)
        copy = self.template.copy
        self.template.build(self._watched)
        self._hidden = remove_hiding_extensions(copy, self._copied_sources)
        # In a flat layout the tests may import the folder itself, and do without an extension.
        self._link_extensions(each for each in self._copied_sources if import_root(each, copy) != copy)
        self.secrets = self._known_secrets = known_secrets(self._layout, copy)

    def _on_extensions(self) -> Iterator[str]:
        if self._hidden:
            yield f"The tests ran without {some(self._hidden, 3)}, which would have hidden the source from them"

    def _hints(self) -> Iterator[str]:
        """Yield what differs from how the user may be running the tests."""
        settings = self._settings
        yield f"The tests ran on {self._python}; --python names another."
        yield from (f"{told}; to keep a compiled module, --exclude its source." for told in self._on_extensions())
        if settings.test_command:
            return
        if settings.unittest_pattern or settings.django_settings:
            yield "They ran under pytest. If they pass under your own runner, name that with --test-command COMMAND."
        elif not self._python.pytest or (self._layout.start / "manage.py").exists():
            yield "If you run them with unittest or manage.py, `harness init` finds the settings that they need."

    def finish(self, first_runs: FirstRuns) -> tuple[Scope, Ready]:
        settings, (pool, traced, backwards) = self._settings, first_runs
        [protection] = pool.map(_protection, [None])
        if warning := warning_of(protection):
            _log.warning("%s", warning)
        run_all = partial(pool.map, run_unmutated, on_done=self._count)
        kept = self._layout.repository or self._layout.root, Path(self._python.prefix).resolve()
        try:
            clean = CleanRuns.after(traced, backwards, self._traced, run_all, kept)
        except BaselineError as error:
            raise BaselineError("\n".join([str(error).rstrip(), *self._hints()])) from None
        require_no_servers(clean.distinct_runs)
        first, footprint, workers = clean.first, Footprint.of(clean.distinct_runs), 0
        if not (protection.monitor or footprint.servers):
            # A driver in C may have connected unseen.
            footprint = replace(footprint, servers=settings.allow_connect)
        if footprint.servers and footprint.asks_for_worker_id and pool.jobs > 1:
            _log.info("Running them in each worker at once, with pytest-xdist's ids")
            if pass_side_by_side(first, pool):
                sharing = Footprint.of(clean.distinct_runs, has_worker_ids=True).sharing
                footprint, workers = replace(footprint, sharing=sharing), pool.jobs
            elif settings.reset:
                run_reset(settings.reset)
        traces, suite = clean.traces, [test for test in dict.fromkeys(first.planned) if test not in clean.textual]
        coverage = TestCoverage(suite, traces, clean.latest_stage)
        require_imported(self._watched, self._layout.root, settings.source, clean, coverage, pool)
        plan = _plan(clean, coverage, traces.unseen, footprint, workers)
        for line in slowdowns(plan):
            _log.info("%s", line)
        return self._scope(clean, plan, protection), Ready(pool, plan, coverage, sum(step.wall for step in first.steps))

    def _scope(self, clean: CleanRuns, plan: Plan, protection: Protection) -> Scope:
        settings, collected = self._settings, clean.first.collected
        assert collected
        seed = (f"--hypothesis-seed={settings.seed}",) if collected.takes_seed else ()
        return Scope(
            subject=settings.subject,
            checks=clean.tests,
            check_noun="test",
            step_noun="test",
            notes=(*notes(clean, plan, protection, len(self._layout.sources), settings.jobs), *self._on_extensions()),
            checks_digest=self.digest_of_tests(clean.first),
            passed_over=self._layout.passed_over,
            dependent=tuple(test for test in clean.tests if test in clean.dependent),
            pytest=PytestCommand(
                tests=tests_argument(self._layout),
                options=(*seed, *settings.pytest_options),
                root=collected.root,
                command=settings.test_command,
                checked_settings=settings.django_settings if settings.is_for_djangos_runner else None,
            ),
        )

    def digest_of_tests(self, first: SuiteRun) -> str:
        assert first.collected
        copy = self.template.copy
        files = {*first.collected.files, *(file for file in first.modules.values() if not os.path.isabs(file))}
        kept = sorted(file for file in files - {source.path for source in self._watched} if (copy / file).is_file())
        return hashlib.sha256(b"\0".join((copy / file).read_bytes() for file in kept)).hexdigest()
