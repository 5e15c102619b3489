"""The audit joined to the subject that the settings name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from harness.audit.outcome import Audit
from harness.audit.run import audit
from harness.audit.settings import Settings
from harness.audit.subject import Subject
from harness.errors import UsageError
from harness.mutants.mutant import EditError, Origin
from harness.progress import Progress, unwatched
from harness.runtime.scratch import scratch_folder


@contextmanager
def _subject(settings: Settings, explain: bool) -> Iterator[Subject]:
    # Each is imported only when it is the subject, since the other's libraries take long to load.
    with scratch_folder() as scratch:
        if settings.source:
            from harness.project.subject import ProjectSubject

            with ProjectSubject(settings, scratch, explain=explain) as subject:
                yield subject
        else:
            from harness.properties.drawing import scratch_storage
            from harness.reference.subject import ReferenceSubject

            with scratch_storage():
                yield ReferenceSubject(settings, explain=explain)


def run_audit(settings: Settings, progress: Progress = unwatched, *, explain: bool = False) -> Audit:
    try:
        with _subject(settings, explain) as subject:
            return audit(subject, settings, progress)
    except EditError as error:
        raise UsageError(str(error)) from None


def explain_mutant(mutant_id: str, settings: Settings, progress: Progress = unwatched) -> Audit:
    if mutant_id in tuple(Origin):
        raise UsageError(f"explain takes one mutant's id; `audit --only {mutant_id}` lists them")
    return run_audit(
        replace(settings, only=(mutant_id,), since=None, shard=None, first_kill=False), progress, explain=True
    )
