"""Small records and audits, made without running anything."""

from harness.mutants.mutant import Mutant, Origin, Source
from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.record import Failure, Record, Verdict
from harness.results.scope import Scope

SOURCE = Source("mine.py", "A = 1\n")


def scope(checks="abcd", **more):
    return Scope("subject", tuple(checks), "test", "test", ("a note",), **more)


def mutant(name, origin=Origin.GENERATED):
    return Mutant(name, origin, "an edit", SOURCE, 4, 5, "2")


def record(name, verdict="killed", killed="", hung="", **more):
    failures = {check: Failure(Verdict.KILLED, "it failed") for check in killed}
    failures |= {check: Failure(Verdict.HUNG, "it hung") for check in hung}
    return Record(mutant_id=name, verdict=Verdict(verdict), tried=4, failures=failures, **more)


def audit(*records, reasons=None, **more):
    outcomes = tuple(Outcome.of(mutant(each.mutant_id), each, reasons or {}) for each in records)
    plain = {"scope": scope(), "outcomes": outcomes, "min_kill_rate": 90, "command": "again", "stale": {}}
    plain |= {"unmutated": (), "left_out": {}, "first_kill": False, "is_selection": False, "shard": None}
    return Audit(**plain | more)
