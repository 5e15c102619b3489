"""What the audit's commands and `harness.__all__` call. Each subject is imported only when it is the one at hand."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.audit.catalogue import catalogue, is_glob
from harness.audit.run import audit
from harness.audit.settings import Settings
from harness.audit.subject import Subject
from harness.errors import UsageError
from harness.model.limits import MAX_GRAINS, MAX_SIDE
from harness.mutants.code_digest import code_digest
from harness.mutants.ids import looks_like_id
from harness.mutants.mutant import EditError, Mutant, Origin
from harness.options.loading import command_for, options_of, settings_file
from harness.options.table import Role
from harness.progress import Progress, unwatched
from harness.project.settings import ProjectSettings
from harness.results.acceptance import Acceptance
from harness.results.audit import Audit
from harness.results.baseline import Baseline, Entry, Extent, baseline_text, compare, read_baseline
from harness.results.record import Verdict
from harness.results.scope import Shard
from harness.runtime.output import write_texts
from harness.runtime.scratch import scratch_folder
from harness.sandpile.reference.settings import ReferenceSettings
from harness.wording import counted


@contextmanager
def _subject(settings: Settings, baseline: Baseline | None = None, *, with_witness: bool = False) -> Iterator[Subject]:
    try:
        with scratch_folder() as scratch:
            if isinstance(settings, ProjectSettings):
                from harness.project.subject import ProjectSubject

                with ProjectSubject(settings, scratch, baseline, with_witness=with_witness) as subject:
                    yield subject
            else:
                from harness.properties.drawing import scratch_storage
                from harness.sandpile.reference.subject import ReferenceSubject

                assert isinstance(settings, ReferenceSettings)
                with scratch_storage():
                    yield ReferenceSubject(settings, with_witness=with_witness)
    except EditError as error:
        raise UsageError(str(error)) from None


def _baseline(settings: Settings) -> Baseline | None:
    """Call this before the audit, so that a bad file is refused at once."""
    if saved := settings.save_baseline:
        has_content = saved.is_file() and saved.stat().st_size
        return read_baseline(saved, may_be_report=False) if has_content else Baseline()
    return read_baseline(settings.baseline) if settings.baseline else None


def _compared(result: Audit, baseline: Baseline | None, extent: Extent, settings: Settings) -> Audit:
    if baseline is None:
        return result
    comparison = compare(baseline, result.outcomes, extent, is_whole=not result.is_partial)
    if settings.save_baseline:
        survivors = [Entry.of(each.mutant) for each in result.survivors]
        write_texts({settings.save_baseline: baseline_text([*survivors, *comparison.untried], extent.places)})
        told = f"Saved {counted(len(survivors), 'survivor')} in {settings.save_baseline}"
        told += f", beside {len(comparison.untried):,} that this audit did not try" if comparison.untried else ""
        result = replace(result, scope=replace(result.scope, notes=(*result.scope.notes, told)))
        ids = frozenset(each.id for each in survivors)
        comparison = replace(comparison, old=ids, just_saved=ids - comparison.old)
    return replace(result, comparison=comparison)


def _explained(result: Audit, subject: Subject, settings: Settings, progress: Progress) -> Audit:
    skips_old = result.comparison and not (settings.explains_old or settings.save_baseline)
    survivors = [each for each in result.outcomes if each.record.verdict is Verdict.SURVIVED]
    wanted = [each.mutant for each in survivors if not skips_old or result.is_new(each)]
    if not (settings.explain and wanted) or result.stopped:
        return result
    found = subject.explain(wanted, progress)
    outcomes = (
        replace(each, record=each.record.explained_by(found[each.mutant.id])) if each.mutant.id in found else each
        for each in result.outcomes
    )
    return replace(result, outcomes=tuple(outcomes))


def run_audit(settings: Settings, progress: Progress = unwatched, *, with_witness: bool = False) -> Audit:
    """`with_witness` asks for the example or the messages behind every verdict."""
    command = command_for(settings, Role.SUBJECT, Role.SELECTION, Role.GATE)
    baseline = _baseline(settings)
    with _subject(settings, None if settings.save_baseline else baseline, with_witness=with_witness) as subject:
        result = _compared(audit(subject, settings, command, progress), baseline, subject.extent, settings)
        result = _explained(result, subject, settings, progress)
    return replace(result, subject_options=tuple(options_of(settings, Role.SUBJECT, are_given=True)))


def list_mutants(settings: Settings) -> Sequence[Mutant]:
    with _subject(settings) as subject:
        chosen = catalogue(subject, settings).chosen
    return Shard(*settings.shard, len(chosen), {}).share(chosen) if settings.shard else chosen


def _for_ids(ids: Sequence[str], settings: Settings) -> Settings:
    """Return the settings that choose just these mutants."""
    own = {edit.id for _, edit in settings.mutants}
    for word in (word for word in ids if word in tuple(Origin) or (is_glob(word) and word not in own)):
        raise UsageError(f"{word} is not one mutant's id; `audit --list --only {shlex.quote(word)}` lists them")
    settings = replace(settings, only=tuple(ids), sample=None)
    return replace(settings, since=None) if isinstance(settings, ProjectSettings) else settings


def explain_mutant(mutant_id: str, settings: Settings, progress: Progress = unwatched) -> Audit:
    settings = replace(_for_ids([mutant_id], settings), shard=None, first_kill=False, baseline=None, explain=True)
    return run_audit(settings, progress, with_witness=True)


def meaning_of(name: str, settings: Settings) -> str | None:
    """Return what the invariant of this name says, or None if it names no invariant."""
    if not isinstance(settings, ReferenceSettings) or name in (edit.id for _, edit in settings.mutants):
        return None
    from harness.sandpile.reference.judge import meaning

    return meaning(name)


def explain_invariant(name: str, settings: Settings, progress: Progress = unwatched) -> Audit:
    assert isinstance(settings, ReferenceSettings)
    invariants = tuple(dict.fromkeys((*(settings.invariants or ["all"]), name)))
    return run_audit(replace(settings, invariants=invariants, shard=None, first_kill=False, baseline=None), progress)


def patch_for(mutant_id: str, settings: Settings) -> bytes:
    from harness.project.patch import applied_patch, patch_in_project, patch_of

    with _subject(settings := _for_ids([mutant_id], settings)) as subject:
        if applied := applied_patch(mutant_id, subject.cache):
            return applied
        [mutant] = catalogue(subject, settings).chosen
        if isinstance(settings, ProjectSettings) and subject.extent.root:
            return patch_in_project(mutant, subject.extent.root, subject.cache)
    return patch_of(mutant, mutant.source.text.encode(), mutant.source.path)


def run_mutant(mutant_id: str, arguments: Sequence[str], settings: Settings, tell: Callable[[str], None]) -> int:
    """Run the tests on it, on the terminal, and return their exit code."""
    from harness.project.subject import ProjectSubject

    if not isinstance(settings, ProjectSettings):
        raise UsageError("run is for your own tests; set them up with `harness init`, or name your code with --source")
    if settings.test_command and arguments:
        raise UsageError("what follows -- is for pytest; with a test command, give the whole of it with --test-command")
    with _subject(settings := replace(_for_ids([mutant_id], settings), jobs=1)) as subject:
        assert isinstance(subject, ProjectSubject)
        [mutant] = catalogue(subject, settings).chosen
        return subject.run(mutant, arguments, tell)


def merge_shards(paths: Sequence[Path], settings: Settings) -> Audit:
    from harness.results.store import merge

    command = command_for(settings, Role.GATE, rest=("--merge", *map(str, paths)))
    baseline, result = _baseline(settings), merge(paths, settings.min_kill_rate, command)
    sources = dict.fromkeys(each.mutant.source for each in result.outcomes)
    return _compared(result, baseline, Extent(list(sources), Path() if result.is_partial else None), settings)


def accept_mutants(ids: Sequence[str], reason: str, settings: Settings) -> Sequence[Mutant]:
    from harness.options.writing import write_acceptances

    if not reason.strip() or looks_like_id(reason):
        raise UsageError("accept takes mutants' ids, and then a written reason why they are harmless")
    if isinstance(settings := _for_ids(ids, settings), ProjectSettings):
        from harness.project.workspace.layout import Layout

        # The nearest such file marks the project, from which ids are made.
        if not settings_file().exists() and (root := Layout.of(settings).root) in Path.cwd().resolve().parents:
            raise UsageError(
                f"there is no pyproject.toml here, and a new harness.toml would rename every mutant; run this in {root}"
            )
    with _subject(settings) as subject:
        mutants = catalogue(subject, settings).chosen
        if reason in (each.id for each in subject.deliberate):
            raise UsageError(f"{reason} is a mutant; end with a written reason why they are harmless")
    write_acceptances(settings_file(), {each.id: Acceptance(reason, code_digest(each)) for each in mutants})
    return mutants


def assert_stabilizer(
    function: Callable[[Any], object],
    *,
    lists: bool = False,
    count: str | None = None,
    square: bool = False,
    min_side: int = 1,
    max_side: int = MAX_SIDE,
    max_height: int = MAX_GRAINS,
    heights_from: int = 0,
    seed: int = 0,
    time: float | None = None,
) -> None:
    """Check `function` as `harness check` does, with the same options.

    Raises AssertionError, with the report, unless it passes. A pass prints what was covered.
    Raises ValueError for a bad option, or a return value that could mean two things.
    """
    from harness.reports.terminal.check import as_text
    from harness.sandpile.check.asserting import check_given
    from harness.sandpile.check.contract import Contract

    __tracebackhide__ = True
    if not callable(function):
        raise UsageError(f"assert_stabilizer takes the function itself, not {function!r:.60}")
    contract = Contract(
        lists=lists,
        count=count,
        square=square,
        min_side=min_side,
        max_side=max_side,
        max_height=max_height,
        heights_from=heights_from,
        seed=seed,
        time=time,
    )
    result = check_given(function, contract)
    if not result.passed:
        raise AssertionError(as_text(result))
    print(as_text(result))
