"""A whole audit kept for the case that nothing has changed, when not even the unmutated tests need run."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from harness.project.cache.inputs import Inputs, Reading
from harness.results.cache import Cache
from harness.results.explanation import Explanation
from harness.results.record import Record
from harness.results.scope import Scope


@dataclass
class LastAudit:
    """`advice` has, by a digest of some tests, the first that fails when only they run.

    Records share long lists of tests, so each has the index of its own in `test_lists` beside it.
    """

    version: str
    reading: Reading
    scope: Scope
    advice: dict[str, str | None] = field(default_factory=dict)
    records: dict[str, tuple[Record, int]] = field(default_factory=dict)
    explanations: dict[str, Explanation] = field(default_factory=dict)
    test_lists: list[tuple[str, ...] | None] = field(default_factory=list)

    def record(self, mutant_id: str) -> Record:
        record, tests = self.records[mutant_id]
        return replace(record, ran=self.test_lists[tests], reused=True)

    def add(self, records: Iterable[Record]) -> None:
        indexes = {tests: index for index, tests in enumerate(self.test_lists)}
        # Chance has had a part in such a survivor, and the next audit may do better.
        for record in (each for each in records if not each.is_flaky):
            self.records[record.mutant_id] = replace(record, ran=None), indexes.setdefault(record.ran, len(indexes))
        self.test_lists = list(indexes)


def unchanged(cache: Cache, key: str, inputs: Inputs) -> LastAudit | None:
    for version, last in cache.get([key], LastAudit)[key]:
        if version == inputs.of_project(last.reading):
            cache.mark_used([(key, version)])
            return last
    return None
