"""The audit joined to the subject that the settings name."""

from dataclasses import replace

from harness.audit.outcome import Audit
from harness.audit.run import audit
from harness.audit.settings import Settings
from harness.errors import UsageError
from harness.mutants.mutant import EditError, Origin
from harness.progress import Progress, unwatched
from harness.properties.drawing import scratch_storage
from harness.reference.subject import ReferenceSubject


def run_audit(settings: Settings, progress: Progress = unwatched, *, explain: bool = False) -> Audit:
    try:
        with scratch_storage():
            return audit(ReferenceSubject(settings), settings, progress, explain=explain)
    except EditError as error:
        raise UsageError(str(error)) from None


def explain_mutant(mutant_id: str, settings: Settings, progress: Progress = unwatched) -> Audit:
    if mutant_id in tuple(Origin):
        raise UsageError(f"explain takes one mutant's id; `audit --only {mutant_id}` lists them")
    return run_audit(replace(settings, only=(mutant_id,)), progress, explain=True)
