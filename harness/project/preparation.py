"""A project made ready for mutants: copied, its unmutated tests run, and what they showed turned into a plan."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from logging import getLogger
from pathlib import Path
from typing import NamedTuple

from harness.errors import BaselineError
from harness.mutants.mutant import Source
from harness.progress import Progress, unwatched
from harness.project.clean_run import runs
from harness.project.clean_run.footprint import Footprint
from harness.project.clean_run.imported import require_imported
from harness.project.clean_run.notes import notes, slowdowns, warning_of
from harness.project.clean_run.plan import Plan
from harness.project.clean_run.refusals import require_no_servers
from harness.project.clean_run.runs import CleanRun, CleanRuns, Variant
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


class FirstRuns(NamedTuple):
    """The traced run and, if it could be made at the same time, the one backwards."""

    pool: Pool[Sandbox]
    traced: SuiteRun
    backwards: SuiteRun | None


class Preparation(ExitStack):
    """Its steps are `copy_project`, `run_first` and `finish`. The pool lasts until this is closed.

    `watched` are all the sources, and `traced` those whose lines matter.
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
        self._may_reset, self._may_compile = bool(settings.reset), False
        self.secrets = self._known_secrets = Secrets(())
        self._database_mark = new_mark() if settings.allow_connect else ""
        if self._database_mark:
            self.callback(drop_databases, scratch, self._database_mark, python)

    def copy_project(self, progress: Progress) -> None:
        if not self._settings.test_command:
            self._python.require_recent_pytest()
        progress("copying the project", 0, 1)
        _log.info("Copying %s", self._layout.root)
        copy = self.template.copy
        self.template.build(self._watched)
        self._hidden = remove_hiding_extensions(copy, self._copied_sources)
        # In a flat layout the tests may import the folder itself, and do without an extension.
        not_flat = (each for each in self._copied_sources if import_root(each, copy) != copy)
        link_installed_extensions(copy, not_flat, self._python.path)
        self.secrets = self._known_secrets = known_secrets(self._layout, copy)

    def sandbox_config(self) -> SandboxConfig:
        return SandboxConfig(
            settings=self._settings,
            layout=self._layout,
            python=self._python,
            sources=tuple(source.path for source in self._watched),
            template=self.template.folder,
            pristine=snapshot_of(self.template.folder),
            short_scratch=self.template.short_scratch,
            allowed=self._allowed,
            servers=tuple(map(addresses.checked, self._settings.allow_connect)),
            seed=self._settings.seed,
            keeping_environment=self._keeping_environment,
            secrets=self._known_secrets.values,
            database_mark=self._database_mark,
        )

    def run_first(
        self, progress: Progress, variant: Variant = Variant.TRACED, traced: Sequence[Source] = ()
    ) -> FirstRuns:
        """Run the unmutated tests, and start again with a new pool for as long as that shows something to adapt."""
        settings = self._settings
        runs_both = self._traced and settings.jobs > 1 and not (settings.allow_connect or settings.allow_write)
        seconds_file = self.template.folder.with_name("first-run") if runs_both else None

        def watch(slow_steps: Sequence[str]) -> None:
            total = max(self._finished + 1, 2)
            progress("unmutated tests, run", self._finished, total, remarks=holding_up(slow_steps))

        for runs_left in reversed(range(_MOST_FIRST_RUNS)):
            _log.info("Running the unmutated tests")
            pool = self.enter_context(Pool(partial(Sandbox, self.sandbox_config()), settings.jobs))
            pool.watch = watch
            wanted = CleanRun(variant, traced or self._traced, may_compile=self._may_compile)
            run, backwards = runs.run_first(pool, wanted, seconds_file)
            self.secrets = Secrets(self.secrets.values | run.inputs.secrets)
            require_no_servers([run])
            if not (runs_left and self._adapt_to(run)):
                break
            pool.close()
        self._finished += 1 + bool(backwards)
        return FirstRuns(pool, run, backwards)

    def _adapt_to(self, run: SuiteRun) -> bool:
        """Change one thing by which we may have upset the tests, and return whether there was any."""
        if self.template.unfold(needed := _needed_in_private(run)):
            _log.info("They use %s, so they get a private copy of it", some(needed, 3))
        elif upset := _meddled_with(run) - self._keeping_environment:
            _log.info("The programs of %s keep the environment that they are given", some(sorted(upset), 3))
            self._keeping_environment |= upset
        elif run.problems and link_installed_extensions(self.template.copy, self._copied_sources, self._python.path):
            _log.info("They fail, so they get the compiled modules of the installed project")
        elif self._may_reset and runs.may_have_spoiled(run):
            # Their server has just been reset, which is worth one more try.
            self._may_reset = False
        elif self._database_mark and _may_need_usual_database(run):
            _log.info("They fail, so their databases get their usual names")
            self._database_mark = ""
        elif runs.may_compile(run) and not self._may_compile:
            self._may_compile = True
        else:
            return False
        return True

    def run_once(self, variant: Variant) -> SuiteRun:
        """Copy the project, and run its unmutated tests there in this way."""
        self.copy_project(unwatched)
        return self.run_first(unwatched, variant).traced

    def finish(self, first_runs: FirstRuns) -> Ready:
        """Make the remaining runs, and stop unless the tests can judge mutants."""
        pool = first_runs.pool
        [protection] = pool.map(_protection, [None])
        if warning := warning_of(protection):
            _log.warning("%s", warning)
        clean = self._clean_runs(first_runs)
        require_no_servers(clean.distinct_runs)
        footprint, workers = self._footprint_and_workers(clean, pool, protection)
        require_imported(self._watched, self._layout.root, self._settings.source, clean, pool)
        plan = Plan.of(clean, footprint, workers)
        for line in slowdowns(plan):
            _log.info("%s", line)
        return Ready(pool, self._scope(clean, plan, protection), plan, clean.coverage, clean.first.seconds)

    def _clean_runs(self, first_runs: FirstRuns) -> CleanRuns:
        def count(run: SuiteRun) -> None:
            self._finished += 1

        run_all = partial(first_runs.pool.map, runs.run_unmutated, on_done=count)
        kept = self._layout.repository or self._layout.root, Path(self._python.prefix).resolve()
        try:
            return runs.clean_runs(first_runs.traced, first_runs.backwards, self._traced, run_all, kept)
        except BaselineError as error:
            raise BaselineError("\n".join([str(error).rstrip(), *self._differences()])) from None

    def _on_extensions(self) -> Iterator[str]:
        if self._hidden:
            yield f"The tests ran without {some(self._hidden, 3)}, which would have hidden the source from them"

    def _differences(self) -> Iterator[str]:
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

    def _footprint_and_workers(
        self, clean: CleanRuns, pool: Pool[Sandbox], protection: Protection
    ) -> tuple[Footprint, int]:
        """The workers get pytest-xdist's ids only if, with those, the tests pass side by side on their server."""
        footprint = Footprint.of(clean.distinct_runs)
        if not (protection.monitor or footprint.servers):
            # A driver in C may have connected unseen.
            footprint = replace(footprint, servers=self._settings.allow_connect)
        if footprint.servers and footprint.asks_for_worker_id and pool.jobs > 1:
            _log.info("Running them in each worker at once, with pytest-xdist's ids")
            if runs.pass_side_by_side(clean.first, pool):
                sharing = Footprint.of(clean.distinct_runs, has_worker_ids=True).sharing
                return replace(footprint, sharing=sharing), pool.jobs
            if self._settings.reset:
                run_reset(self._settings.reset)
        return footprint, 0

    def _scope(self, clean: CleanRuns, plan: Plan, protection: Protection) -> Scope:
        settings = self._settings
        seed = (f"--hypothesis-seed={settings.seed}",) if clean.collected.takes_seed else ()
        return Scope(
            subject=settings.subject,
            checks=clean.tests,
            check_noun="test",
            step_noun="test",
            notes=(*notes(clean, plan, protection, len(self._layout.sources), settings.jobs), *self._on_extensions()),
            checks_digest=self._digest_of_tests(clean),
            passed_over=self._layout.passed_over,
            dependent=tuple(test for test in clean.tests if test in clean.dependent),
            pytest=PytestCommand(
                tests=tests_argument(self._layout),
                options=(*seed, *settings.pytest_options),
                root=clean.collected.root,
                command=settings.test_command,
                checked_settings=settings.django_settings if settings.is_for_djangos_runner else None,
            ),
        )

    def _digest_of_tests(self, clean: CleanRuns) -> str:
        """It covers the test files, and the project's other modules that are not source."""
        imported = (file for file in clean.first.modules.values() if not os.path.isabs(file))
        paths = {*clean.collected.files, *imported} - {source.path for source in self._watched}
        files = (self.template.copy / path for path in sorted(paths))
        return hashlib.sha256(b"\0".join(file.read_bytes() for file in files if file.is_file())).hexdigest()
