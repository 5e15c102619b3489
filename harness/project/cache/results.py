"""The records of earlier audits that still hold."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from harness.mutants.mutant import Mutant
from harness.project.cache.fingerprints import Fingerprints
from harness.project.clean_run.coverage import TestCoverage
from harness.project.running.schedule import Passed
from harness.results.cache import Cache
from harness.results.digests import digest
from harness.results.record import Record
from harness.results.verdict import DETECTED, Verdict

_LINE, _ANCHOR = re.compile(r"\((\S+\.py):(\d+)\)"), re.compile(r"\(\0(\w+)\+(\d+)\)")


class _Kept(NamedTuple):
    """A record that `is_final` has met the whole `suite`, if it survived. `may_share` is as in `Passed`."""

    record: Record
    is_final: bool
    may_share: bool
    suite: str


def _with_texts(record: Record, change: Callable[[str], str]) -> Record:
    failures = {test: replace(each, evidence=change(each.evidence)) for test, each in record.failures.items()}
    return replace(record, failures=failures, detail=record.detail and change(record.detail))


class ResultCache:
    def __init__(self, cache: Cache, prints: Fingerprints, coverage: TestCoverage, *, first_kill: bool) -> None:
        self._cache, self._prints, self._coverage, self._first_kill = cache, prints, coverage, first_kill
        self._may_share: set[str] = set()

    def _key(self, mutant: Mutant) -> str:
        return digest(["result", mutant.id, self._first_kill])

    def _judges(self, mutant: Mutant, record: Record) -> str:
        """Return a digest of the tests on which the record rests."""
        prints, reaching = self._prints, self._coverage.candidate(mutant).tests
        killer = next(iter(record.failures), None) if self._first_kill else None
        met = tuple(prints.positions) if record.ran is None else record.ran
        # It has met tests that do not reach it, so any test may matter.
        if reaching is None or not set(met) <= set(reaching):
            return prints.of_tests((killer,)) if killer and record.needs == ((killer,),) else prints.suite
        if killer in prints.positions:
            reaching = tuple(test for test in reaching if prints.positions[test] <= prints.positions[killer])
        needed = tuple(test for group in record.needed_groups for test in group)
        return digest([prints.of_tests(tests) for tests in (reaching, met, needed)])

    def _version(self, mutant: Mutant, record: Record) -> str:
        return digest([self._prints.of_mutant(mutant), self._judges(mutant, record)])

    def _anchored(self, text: str) -> str:
        """A line's number may change while all that matters stays, so it is kept by its place in a definition."""

        def anchor(found: re.Match[str]) -> str:
            definition = self._prints.graph.at(found[1], int(found[2]))
            return f"(\0{definition.digest}+{int(found[2]) - definition.line})" if definition else found[0]

        return _LINE.sub(anchor, text)

    def _numbered(self, text: str) -> str:
        """Raises KeyError if the definition is gone."""

        def line(found: re.Match[str]) -> str:
            definition = self._prints.graph.by_digest[found[1]]
            return f"({definition.path}:{definition.line + int(found[2])})"

        return _ANCHOR.sub(line, text)

    def _outcome(self, mutant: Mutant, kept: _Kept) -> Record | Passed | None:
        try:
            record = replace(_with_texts(kept.record, self._numbered), reused=True)
        except KeyError:
            return None
        if kept.may_share:
            self._may_share.add(mutant.id)
        if kept.is_final and kept.suite == self._prints.suite:
            return record
        if record.verdict is Verdict.SURVIVED:
            return Passed(record, kept.may_share)
        return replace(record, ran=record.ran and tuple(test for test in record.ran if test in self._prints.positions))

    def of(self, mutants: Iterable[Mutant]) -> dict[str, Record | Passed]:
        """Return what still holds, by id. A survivor must meet the whole suite again if that has changed."""
        keys = {mutant: self._key(mutant) for mutant in mutants}
        found, outcomes, used = self._cache.get(keys.values(), _Kept), {}, []
        for mutant, key in keys.items():
            for version, kept in sorted(found[key], key=lambda pair: not pair[1].is_final):
                if version == self._version(mutant, kept.record) and (outcome := self._outcome(mutant, kept)):
                    outcomes[mutant.id] = outcome
                    used.append((key, version))
                    break
        self._cache.mark_used(used)
        return outcomes

    def keep(self, mutant: Mutant, outcome: Record | Passed) -> None:
        """A refusal depends on the machine, and a failure that did not come again on chance."""
        record = outcome.record if isinstance(outcome, Passed) else outcome
        if isinstance(outcome, Passed) and outcome.may_share:
            self._may_share.add(mutant.id)
        if record.verdict in (*DETECTED, Verdict.SURVIVED) and not record.is_flaky:
            anchored, may_share = _with_texts(record, self._anchored), mutant.id in self._may_share
            kept = _Kept(anchored, record is outcome, may_share, self._prints.suite)
            self._cache.put(self._key(mutant), self._version(mutant, record), kept)

    def save(self) -> None:
        self._cache.save()
