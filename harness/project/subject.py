"""The audit of a user's source by the user's tests, each test a check of its own."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from logging import getLogger
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from harness.errors import HarnessError, UsageError
from harness.mutants.mutant import Mutant, Source
from harness.progress import Progress, unwatched
from harness.project.advice import Adviser
from harness.project.cache import Hint, ProjectCache, Reach
from harness.project.cache_key import cache_key, content_digest
from harness.project.changes import Change
from harness.project.clean_run.refusals import RefusedError
from harness.project.clean_run.runs import has_passed
from harness.project.preparation import FirstRuns, Preparation
from harness.project.redaction import redacted_record
from harness.project.running.dispatch import Dispatcher, Ready
from harness.project.running.tasks import witness_of
from harness.project.settings import ProjectSettings
from harness.project.workspace.layout import Layout
from harness.project.workspace.python import find_python
from harness.project.workspace.suite_run import SuiteRun
from harness.results.acceptance import Outcome
from harness.results.baseline import Baseline, Extent, compare, resemblance_to
from harness.results.cache import Cache
from harness.results.digests import digest_of_mutants
from harness.results.explanation import Explanation
from harness.results.matrix import Advice
from harness.results.record import DETECTED, Record, Verdict
from harness.results.scope import Scope
from harness.wording import counted

_log = getLogger(__name__)


def _cache_of(settings: ProjectSettings) -> Cache:
    if settings.no_cache:
        return Cache(None)
    folder = settings.cache.expanduser().absolute() if settings.cache else user_cache_path("topple-by-proof")
    if settings.cache and folder.is_file():
        raise UsageError(f"--cache {settings.cache} is a file; name a folder")
    return Cache(folder)


class ProjectSubject(ExitStack):
    """The unmutated tests always run once. All else waits until something is asked that the cache lacks."""

    _first_runs: FirstRuns

    def __init__(
        self, settings: ProjectSettings, scratch: Path, baseline: Baseline | None, *, with_witness: bool
    ) -> None:
        super().__init__()
        self._settings, self._baseline, self._with_witness = settings, baseline, with_witness
        self._layout = layout = Layout.of(settings)
        self._python = python = find_python(settings.python, layout.root, layout.top)
        self.interpreter, self.interpreter_version = python.executable, python.version
        python.require_readable(layout.sources)
        self.deliberate: Sequence[Mutant] = [
            edit.apply(layout.edited_source(file, edit.id), python.executable) for file, edit in settings.mutants
        ]
        self._watched = watched = list(dict.fromkeys([*layout.sources, *(mutant.source for mutant in self.deliberate)]))
        self.extent = Extent(watched, layout.root)
        self._notes: tuple[str, ...] = ()
        change = Change(layout.root, settings.since) if settings.since else None
        # A baseline promises to show what a changed test no longer kills, which may be on any line.
        if change and settings.baseline and (file := change.may_weaken_tests(watched)):
            change, self._notes = None, (f"Every line was mutated, since the change to {file} may weaken tests",)
        self._changed = change.hunks_in(watched) if change else None
        self.sources: Sequence[Source] = [
            source for source in layout.sources if self._changed is None or source.path in self._changed
        ]
        self.is_narrowed = self._changed is not None
        self.accepted: Mapping[str, str] = {}
        self.cache = _cache_of(settings)
        # An explanation may lie in any file's calls.
        mutated = {*self.sources, *(mutant.source for mutant in self.deliberate)}
        self._traced = [source for source in watched if source in mutated or settings.explain]
        preparation = Preparation(settings, layout, python, scratch, watched=watched, traced=self._traced)
        self._preparation = self.enter_context(preparation)
        self._reach = Reach(self.cache, layout, preparation.template.copy, [layout.tests, settings.pytest_options])
        self._prepared: Ready | None = None
        self._is_stopped = False
        self._kept = ProjectCache(Cache(None), None, {})
        self.callback(self._close_cache)

    def lines_of(self, source: Source) -> set[int] | None:
        if self._changed is None:
            return None
        hunks = self._changed[source.path]
        return {line for first, count in hunks for line in range(first, first + (count or 2))}

    def covers(self, mutant: Mutant) -> bool:
        if self._changed is None:
            return True
        first, last = mutant.span[0].line, mutant.source.position(max(mutant.end - 1, mutant.start)).line
        return any(hunk.touches(first, last) for hunk in self._changed.get(mutant.source.path, ()))

    def _notes_on_lines(self) -> tuple[str, ...]:
        if self._changed is None:
            return self._notes
        lines = sum(hunk.lines for hunks in self._changed.values() for hunk in hunks)
        told = f"Only the {counted(lines, 'source line')} changed since {self._settings.since}"
        return (told,) if self._settings.baseline else (told, "To catch a weakened test as well, add --baseline")

    @property
    def _run_options(self) -> object:
        """Those that change how a test runs."""
        settings, start = self._settings, os.path.relpath(self._layout.start, self._layout.root)
        return [
            [source.path for source in self._watched],
            [source.path for source in self._traced],
            self._layout.tests,
            settings.leave_out,
            settings.seed,
            settings.examples,
            settings.pytest_options,
            settings.test_command,
            settings.allow_write,
            start,
        ]

    def _open_cache(self, traced: SuiteRun) -> None:
        if not self.cache.folder or not traced.collected:
            return
        template, options = self._preparation.template, self._run_options
        key = None
        if self._settings.allow_connect or traced.inputs.started_program:
            _log.info("No result is reused: the tests use a server or another program, whose inputs we cannot see")
        elif not has_passed(traced):
            _log.info("No result is reused: a test failed while we watched it, so we have not seen all that it reads")
        elif not (key := cache_key(traced, template, self._layout, self._python, options, self.cache.folder)):
            _log.info("No result is reused: the repository has too many files to compare, or git cannot read it")
        test_files = {file: content_digest(template.copy / file) for file in set(traced.collected.files)}
        self._kept = ProjectCache(self.cache, key, test_files)

    def _ready(self) -> Ready:
        if not self._prepared:
            self._prepared = self._preparation.finish(self._first_runs)
            self._kept.put("scope", self._prepared.scope)
        return self._prepared

    @contextmanager
    def _redacting_errors(self) -> Iterator[None]:
        try:
            yield
        except HarnessError as error:
            self._is_stopped = True
            if not isinstance(error, RefusedError):
                error.args = (self._preparation.secrets.removed_from(str(error)),)
            raise

    def prepare(self, progress: Progress) -> Scope:
        self._preparation.copy_project(progress)
        with self._redacting_errors():
            self._first_runs = self._preparation.run_first(progress)
            self._open_cache(self._first_runs.traced)
            if scope := self._kept.get("scope", Scope):
                _log.info("Nothing has changed since an earlier audit")
            else:
                scope = self._ready().scope
        runner = "the test command, once for each mutant" if self._settings.test_command else self._python.which_pytest
        notes = (f"{self._python}, with {runner}", *scope.notes, *self._notes_on_lines())
        return replace(
            scope,
            subject=self._settings.subject,
            notes=notes,
            passed_over=self._layout.passed_over,
            is_narrowed=self.is_narrowed,
        )

    def _hints(self, mutants: Sequence[Mutant]) -> dict[str, Hint]:
        """Only a survivor that the baseline has too may do with the changed files, since it cannot fail the gate."""
        hints = self._kept.hints(mutants)
        survivors = [
            Outcome(mutant, Record(mutant_id=mutant.id, verdict=Verdict.SURVIVED, tried=0))
            for mutant in mutants
            if hints.get(mutant.id, Hint()).changed_files is not None
        ]
        # A row of the matrix needs all the files.
        baseline = None if self._settings.full_matrix else self._baseline
        old = compare(baseline, survivors, self.extent, is_whole=False).old if baseline else ()
        return {id: hint if id in old else hint._replace(changed_files=None) for id, hint in hints.items()}

    def _keep_reach(self, mutant: Mutant) -> None:
        collected, tests = self._first_runs.traced.collected, self._ready().coverage.candidate(mutant).tests
        if collected and tests is not None:
            self._reach.keep(mutant, tests, collected.root)

    def _judge(self, mutants: Sequence[Mutant], on_done: Callable[[Record], None], progress: Progress) -> None:
        """Take what records the cache has, and dispatch the other mutants."""
        rest, full_matrix = {mutant.id: mutant for mutant in mutants}, self._settings.full_matrix
        for record in self._kept.results(mutants, full_matrix=full_matrix):
            del rest[record.mutant_id]
            on_done(record)
        if not (wanted := list(rest.values())):
            return
        may_be_old = resemblance_to(self._baseline or Baseline())

        def keep(mutant: Mutant, record: Record) -> None:
            record = redacted_record(record, self._preparation.secrets)
            self._kept.keep(mutant, record, full_matrix=full_matrix)
            if self.cache.is_on and record.verdict not in DETECTED:
                self._keep_reach(mutant)
            on_done(record)

        def is_news(survivor: Mutant) -> bool:
            return not (self._with_witness or survivor.id in self._settings.accepted or may_be_old(survivor))

        def save_and_show(stage: str, done: int, total: int, /, **details: Any) -> None:
            self.cache.save_soon()
            progress(stage, done, total, **details)

        Dispatcher(
            self._ready(),
            self._hints(wanted),
            save_and_show,
            on_done=keep,
            on_passed=self._kept.keep_passed,
            is_news=is_news,
            full_matrix=full_matrix,
        ).work_through(wanted)

    def _with_messages(self, mutant: Mutant, record: Record) -> Record:
        if record.verdict is Verdict.SURVIVED:
            return record
        _log.info("Running %s once more, for its tests' messages and output", mutant.id)
        ready = self._ready()
        ready.close_runners()
        [witness] = ready.pool.map(partial(witness_of, ready.plan, ready.coverage.candidate(mutant)), [record])
        return redacted_record(replace(record, witness=witness), self._preparation.secrets)

    def judge(self, mutants: Sequence[Mutant], on_done: Callable[[Record], None], progress: Progress) -> None:
        records: dict[str, Record] = {}
        with self._redacting_errors():
            if not self._with_witness:
                self._judge(mutants, on_done, progress)
                return
            self._judge(mutants, lambda record: records.update({record.mutant_id: record}), progress)
            for mutant in mutants:
                on_done(self._with_messages(mutant, records[mutant.id]))

    def explain(self, survivors: Sequence[Mutant], progress: Progress) -> dict[str, Explanation]:
        if self._settings.test_command:
            return {}
        from harness.project.explain.explainer import explained
        from harness.project.explain.request import Requests

        name = ["explanations", sorted(each.id for each in survivors)]
        if not (found := self._kept.get(name, dict[str, Explanation])):
            with self._redacting_errors():
                requests = list(map(Requests(self._watched, self._layout.root, ready := self._ready()).of, survivors))
                found = explained(requests, ready, self._kept, self._preparation.secrets, progress)
            if all(each.is_cacheable for each in found.values()):
                self._kept.put(name, found)
        return found

    def run(self, mutant: Mutant, arguments: Sequence[str], tell: Callable[[str], None]) -> int:
        """Run the tests on it, on the terminal, and return their exit code."""
        from harness.project.attached import run_attached

        self._preparation.copy_project(unwatched)
        reach = None if self._settings.test_command else self._reach
        with self._redacting_errors():
            return run_attached(mutant, arguments, self._layout, self._preparation, reach, tell)

    def advice(self, outcomes: Sequence[Outcome], progress: Progress) -> Advice:
        if self._settings.test_command:
            return Advice()
        full_matrix = self._settings.full_matrix
        name = ["advice", full_matrix, digest_of_mutants(each.mutant for each in outcomes)]
        if not (advice := self._kept.get(name, Advice)):
            with self._redacting_errors():
                advice = Adviser(self._ready(), outcomes, progress).advice(full_matrix=full_matrix)
            self._kept.put(name, advice)
        return advice

    def __exit__(self, *exception: Any) -> None:
        try:
            # After a fault the workers may be busy, and they are ended with the pool.
            if self._prepared and not exception[0] and not self._is_stopped:
                self._prepared.close_runners()
        finally:
            super().__exit__(*exception)

    def _close_cache(self) -> None:
        self.cache.save()
        if self._prepared:
            self.cache.prune()
        if self.cache.problem:
            _log.warning("%s", self.cache.problem)
