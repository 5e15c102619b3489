"""The audit of a user's source by the user's tests, each test a check of its own."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from logging import getLogger
from pathlib import Path

from platformdirs import user_cache_path

from harness.errors import UsageError
from harness.mutants.mutant import Mutant, Origin, Source
from harness.progress import Progress, unwatched
from harness.project.cache.fingerprints import Fingerprints
from harness.project.cache.inputs import Inputs
from harness.project.cache.last_audit import LastAudit, unchanged
from harness.project.cache.results import ResultCache
from harness.project.changes import changed_lines, changes_other_code
from harness.project.explain.request import Requests
from harness.project.preparation import Preparation
from harness.project.running.dispatch import Dispatcher, Ready
from harness.project.running.witness import first_failure, witness_of
from harness.project.settings import ProjectSettings
from harness.project.workspace.layout import Layout
from harness.project.workspace.python import find_python
from harness.results.cache import Cache
from harness.results.digests import digest
from harness.results.explanation import Explanation
from harness.results.record import Record
from harness.results.scope import Scope
from harness.results.verdict import Verdict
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
    """The unmutated tests are run only once something is asked that the last audit cannot answer."""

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
        since = settings.since
        # A baseline promises to show what a changed test no longer kills, which may be on any line.
        if since and settings.baseline and changes_other_code(layout.root, since, watched):
            since = None
        self._changed = changed_lines(layout.root, since, watched) if since else None
        self.sources: Sequence[Source] = [
            source for source in layout.sources if self._changed is None or source.path in self._changed
        ]
        self.narrowing = None if self._changed is None else self._narrowing(sum(map(len, self._changed.values())))
        self.accepted: Mapping[str, str] = {}
        self.cache = _cache_of(settings)
        self._preparation = self.enter_context(Preparation(settings, layout, python, watched, scratch))
        self._prepared: Ready | None = None
        self._results: ResultCache | None = None
        self._prints: Fingerprints | None = None
        self._last: LastAudit | None = None
        self.callback(self._close_cache)

    def _narrowing(self, lines: int) -> Scope:
        told = f"Only the {counted(lines, 'source line')} changed since {self._settings.since}"
        hint = () if self._settings.baseline else ("A weakened test shows only with --baseline",)
        return Scope(self._settings.subject, (), "test", "test", (told, *hint))

    def covers(self, mutant: Mutant) -> bool:
        if self._changed is None:
            return True
        last = mutant.span[1].line if mutant.origin is Origin.REGISTRY else mutant.line
        return not self._changed.get(mutant.source.path, set()).isdisjoint(range(mutant.line, last + 1))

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

    @property
    def _key(self) -> str:
        layout, edits = self._layout, [(file, vars(edit)) for file, edit in self._settings.mutants]
        subject = [[source.path for source in layout.sources], layout.tests, edits, self._settings.first_kill]
        return digest(["audit", subject, self._run_options])

    def _inputs(self, folder: Path) -> Inputs:
        named = (os.path.relpath(os.path.realpath(path), self._layout.root) for path in self._settings.source)
        return Inputs(self._layout, self._python, folder, [*named, *self._layout.tests])

    def _run_unmutated(self, progress: Progress) -> Scope:
        scope, self._prepared, clean, traces = self._preparation.run(progress)
        if self.cache.is_on:
            template, first_kill = self._preparation.template, self._settings.first_kill
            inputs = self._inputs(template.copy)
            self._prints = prints = Fingerprints(clean, traces, self._layout, template, inputs, self._run_options)
            self._results = ResultCache(self.cache, prints, self._prepared.coverage, first_kill=first_kill)
            if not self._last or self._last.version != prints.project:
                self._last = LastAudit(prints.project, prints.reading, scope)
        return scope

    def _ready(self, progress: Progress) -> Ready:
        if not self._prepared:
            self._run_unmutated(progress)
        assert self._prepared
        return self._prepared

    def prepare(self, progress: Progress) -> Scope:
        self._last = unchanged(self.cache, self._key, self._inputs(self._layout.root))
        if not self._last:
            return self._run_unmutated(progress)
        _log.info("Nothing has changed since an earlier audit")
        return replace(self._last.scope, subject=self._settings.subject, passed_over=self._layout.passed_over)

    def _records(self, mutants: Sequence[Mutant], on_done: Callable[[Record], None], progress: Progress) -> None:
        known = self._last.records if self._last else {}
        for mutant in mutants:
            if self._last and mutant.id in known:
                on_done(self._last.record(mutant.id))
        if not (rest := [mutant for mutant in mutants if mutant.id not in known]):
            return
        ready, records = self._ready(progress), []

        def finish(record: Record) -> None:
            records.append(record)
            on_done(record)

        Dispatcher(ready, self._results, finish, progress).work_through(rest)
        if self._last:
            self._last.add(records)

    def _explanations(self, survivors: Sequence[Mutant], progress: Progress) -> dict[str, Explanation]:
        if self._last and all(each.id in self._last.explanations for each in survivors):
            return self._last.explanations
        # It needs Hypothesis, which takes long to import.
        from harness.project.explain.run import explanations

        ready = self._ready(progress)
        requests = Requests(self._watched, self._layout.root, ready)
        found = dict(explanations(list(map(requests.of, survivors)), ready, self.cache, self._prints, progress))
        if self._last:
            self._last.explanations.update(pair for pair in found.items() if pair[1].is_firm)
        return found

    def judge(self, mutants: Sequence[Mutant], on_done: Callable[[Record], None], progress: Progress) -> None:
        if not self._settings.explain:
            self._records(mutants, on_done, progress)
            return
        records: dict[str, Record] = {}
        self._records(mutants, lambda record: records.update({record.mutant_id: record}), progress)
        survivors = [mutant for mutant in mutants if records[mutant.id].verdict is Verdict.SURVIVED]
        explained = self._explanations(survivors, progress) if survivors else {}
        for mutant in mutants:
            record = records[mutant.id]
            if record.verdict is Verdict.SURVIVED:
                record = record.explained_by(explained[mutant.id])
            elif self._with_witness:
                _log.info("Running %s once more, for its tests' messages and output", mutant.id)
                ready = self._ready(progress)
                record = replace(record, witness=ready.pool.map(partial(witness_of, ready.plan, mutant), [record])[0])
            on_done(record)

    def first_failure(self, checks: Sequence[str]) -> str | None:
        if self._last and digest(checks) in self._last.advice:
            return self._last.advice[digest(checks)]
        _log.info("Trying the advice: the unmutated code against only %s", counted(len(checks), "test"))
        ready = self._ready(unwatched)
        [failure] = ready.pool.map(partial(first_failure, ready.plan), [tuple(checks)])
        if self._last:
            self._last.advice[digest(checks)] = failure
        return failure

    def _close_cache(self) -> None:
        if self._last and self._prepared:
            self.cache.put(self._key, self._last.version, self._last)
            self.cache.save()
            self.cache.prune()
        if self.cache.problem:
            _log.warning("%s", self.cache.problem)
