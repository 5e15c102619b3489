"""The audit of a user's source by the user's tests, each test a check of its own."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from logging import getLogger
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path

from harness.errors import UsageError
from harness.mutants.mutant import Mutant, Source
from harness.progress import Progress, unwatched
from harness.project.cache.fingerprints import Fingerprints
from harness.project.cache.inputs import Inputs
from harness.project.cache.results import ResultCache
from harness.project.changes import changed_lines, may_weaken_tests
from harness.project.explain.request import Requests
from harness.project.preparation import Preparation
from harness.project.running.dispatch import Dispatcher, Ready
from harness.project.running.witness import first_failure, witness_of
from harness.project.settings import ProjectSettings
from harness.project.workspace.layout import Layout
from harness.project.workspace.python import find_python
from harness.project.workspace.suite_run import SuiteRun
from harness.results.baseline import Extent
from harness.results.cache import Cache
from harness.results.digests import digest
from harness.results.explanation import Explanation
from harness.results.record import Record
from harness.results.scope import Scope
from harness.results.verdict import Verdict
from harness.wording import counted

T = TypeVar("T")
_log = getLogger(__name__)


def _cache_of(settings: ProjectSettings) -> Cache:
    if settings.no_cache:
        return Cache(None)
    folder = settings.cache.expanduser().absolute() if settings.cache else user_cache_path("topple-by-proof")
    if settings.cache and folder.is_file():
        raise UsageError(f"--cache {settings.cache} is a file; name a folder")
    return Cache(folder)


class ProjectSubject(ExitStack):
    """The unmutated tests always run once. They run twice more only when something is asked that the cache lacks."""

    def __init__(self, settings: ProjectSettings, scratch: Path, *, with_witness: bool) -> None:
        super().__init__()
        self._settings, self._with_witness = settings, with_witness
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
        since = settings.since
        # A baseline promises to show what a changed test no longer kills, which may be on any line.
        if since and settings.baseline and (file := may_weaken_tests(layout.root, since, watched)):
            since, self._notes = None, (f"Every line was mutated, since the change to {file} may weaken tests",)
        self._changed = changed_lines(layout.root, since, watched) if since else None
        self.sources: Sequence[Source] = [
            source for source in layout.sources if self._changed is None or source.path in self._changed
        ]
        self.is_narrowed = self._changed is not None
        self.accepted: Mapping[str, str] = {}
        self.cache = _cache_of(settings)
        self._preparation = self.enter_context(Preparation(settings, layout, python, watched, scratch))
        self._prepared: Ready | None = None
        self._prints: Fingerprints | None = None
        self._results: ResultCache | None = None
        self.callback(self._close_cache)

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
            settings.seed,
            settings.examples,
            settings.pytest_args,
            settings.allow_write,
            settings.allow_connect,
            start,
        ]

    def _key(self, purpose: object) -> str:
        """Return the key under which the cache has something about this project as a whole."""
        return digest([purpose, [source.path for source in self._watched], self._layout.tests, self._run_options])

    def _take_fingerprints(self, traced: SuiteRun) -> None:
        if self.cache.is_on and traced.collected:
            template, paths = self._preparation.template, [source.path for source in self._watched]
            inputs = Inputs(self._layout, self._python, template)
            self._prints = Fingerprints(traced, paths, template.copy, inputs, self._run_options)
            self._results = ResultCache(self.cache, self._prints, first_kill=self._settings.first_kill)

    def _kept(self, purpose: object, kind: type[T]) -> T | None:
        """Return what was kept for just this suite."""
        found = self.cache.get_version([self._key(purpose)], self._prints.version, kind) if self._prints else ()
        return next((value for _, value in found), None)

    def _keep(self, purpose: object, value: object) -> None:
        if self._prints:
            self.cache.put(self._key(purpose), self._prints.version, value)

    def _run_unmutated(self, progress: Progress) -> Scope:
        scope, self._prepared, traced = self._preparation.run(progress)
        if not self._prints:
            self._take_fingerprints(traced)
        self._keep("scope", scope)
        self.cache.put(self._key("may compile"), "", traced.may_compile)
        return scope

    def _ready(self, progress: Progress) -> Ready:
        if not self._prepared:
            self._run_unmutated(progress)
        assert self._prepared
        return self._prepared

    def _kept_scope(self, progress: Progress) -> Scope | None:
        """A project that the cache knows is traced first, for that shows whether anything has changed."""
        for _, compiles in self.cache.get_version([self._key("may compile")], "", bool):
            if traced := self._preparation.trace_first(progress, compiles=compiles):
                self._take_fingerprints(traced)
                if scope := self._kept("scope", Scope):
                    _log.info("Every test ran as it did in an earlier audit")
                    return replace(scope, checks_digest=self._preparation.digest_of_tests(traced))
        return None

    def prepare(self, progress: Progress) -> Scope:
        self._preparation.copy_project(progress)
        scope = self._kept_scope(progress) or self._run_unmutated(progress)
        notes = (f"{self._python}, with pytest {self._python.pytest}", *scope.notes, *self._notes_on_lines())
        return replace(
            scope,
            subject=self._settings.subject,
            notes=notes,
            passed_over=self._layout.passed_over,
            is_narrowed=self.is_narrowed,
        )

    def _records(self, mutants: Sequence[Mutant], on_done: Callable[[Record], None], progress: Progress) -> None:
        rest = {mutant.id: mutant for mutant in mutants}
        for record in self._results.unchanged(mutants) if self._results else ():
            del rest[record.mutant_id]
            on_done(record)
        if rest:
            ready = self._ready(progress)
            Dispatcher(ready, self._results, on_done, progress).work_through(list(rest.values()))

    def explain(self, survivors: Sequence[Mutant], progress: Progress) -> dict[str, Explanation]:
        # It needs Hypothesis, which takes long to import.
        from harness.project.explain.naming import with_distinct_names
        from harness.project.explain.run import explanations

        ready = self._ready(progress)
        requests = Requests(self._watched, self._layout.root, ready)
        found = explanations(
            list(map(requests.of, survivors)), self._layout.root, ready, self.cache, self._prints, progress
        )
        return with_distinct_names(dict(found))

    def judge(self, mutants: Sequence[Mutant], on_done: Callable[[Record], None], progress: Progress) -> None:
        if not self._with_witness:
            self._records(mutants, on_done, progress)
            return
        records: dict[str, Record] = {}
        self._records(mutants, lambda record: records.update({record.mutant_id: record}), progress)
        for mutant in mutants:
            if (record := records[mutant.id]).verdict is not Verdict.SURVIVED:
                _log.info("Running %s once more, for its tests' messages and output", mutant.id)
                ready = self._ready(progress)
                record = replace(record, witness=ready.pool.map(partial(witness_of, ready.plan, mutant), [record])[0])
            on_done(record)

    def first_failure(self, checks: Sequence[str]) -> str | None:
        if (failure := self._kept(["advice", checks], str)) is None:
            _log.info(
                "Checking the smallest set: running the unmutated code against only %s", counted(len(checks), "test")
            )
            ready = self._ready(unwatched)
            failure = ready.pool.map(partial(first_failure, ready.plan), [tuple(checks)])[0] or ""
        self._keep(["advice", checks], failure)
        return failure or None

    def _close_cache(self) -> None:
        self.cache.save()
        if self._prepared:
            self.cache.prune()
        if self.cache.problem:
            _log.warning("%s", self.cache.problem)
