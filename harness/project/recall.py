"""The records of earlier audits that still hold."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from enum import IntEnum, auto
from typing import NamedTuple

from harness.mutants.mutant import Mutant
from harness.project.coverage import TestCoverage
from harness.project.fingerprints import Fingerprints
from harness.results.cache import Cache
from harness.results.digests import digest
from harness.results.record import Record
from harness.results.verdict import DETECTED, Verdict

_LINE, _ANCHOR = re.compile(r"\((\S+\.py):(\d+)\)"), re.compile(r"\(\0(\w+)\+(\d+)\)")


class Stage(IntEnum):
    """How far a mutant had come."""

    CLAIMED = auto()
    """A selection of tests caught it, which is still to be confirmed."""
    PASSED = auto()
    """It awaits the plain run of the whole suite."""
    CONFIRMED_BEFORE = auto()
    """It has passed that run, but the suite has changed since."""
    FINAL = auto()


class Recalled(NamedTuple):
    """`is_selected` says that only the tests that reach it had a say."""

    record: Record
    stage: Stage
    is_selected: bool


class _Kept(NamedTuple):
    record: Record
    stage: Stage
    is_selected: bool
    suite: str


def _with_texts(record: Record, change: Callable[[str], str]) -> Record:
    failures = {test: replace(each, evidence=change(each.evidence)) for test, each in record.failures.items()}
    return replace(record, failures=failures, detail=record.detail and change(record.detail))


class Recall:
    def __init__(self, cache: Cache, prints: Fingerprints, coverage: TestCoverage, *, first_kill: bool) -> None:
        self._cache, self._prints, self._coverage, self._first_kill = cache, prints, coverage, first_kill
        self.last_killers: dict[str, str] = {}

    def _key(self, mutant: Mutant) -> str:
        return digest(["result", mutant.id, self._first_kill])

    def _judges(self, mutant: Mutant, record: Record, is_selected: bool) -> str | None:
        """A digest of the tests on which the record rests, if it can still rest on any."""
        prints, coverage = self._prints, self._coverage
        killer = next(iter(record.failures), None) if self._first_kill else None
        if not is_selected:
            return prints.of_tests((killer,)) if killer and record.needs == ((killer,),) else prints.suite
        if coverage.needs_import(mutant):
            return None
        reaching = () if coverage.is_out_of_reach(mutant) else coverage.selection(mutant).job.tests or ()
        if killer in prints.positions:
            reaching = tuple(test for test in reaching if prints.positions[test] <= prints.positions[killer])
        met = tuple(prints.positions) if record.ran is None else record.ran
        needed = tuple(test for group in record.needed_groups for test in group)
        return digest([prints.of_tests(tests) for tests in (reaching, met, needed)])

    def _version(self, mutant: Mutant, record: Record, is_selected: bool) -> str | None:
        judges = self._judges(mutant, record, is_selected)
        return judges and digest([self._prints.of_mutant(mutant), judges])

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

    def _recalled(self, kept: _Kept) -> Recalled | None:
        try:
            record = _with_texts(kept.record, self._numbered)
        except KeyError:
            return None
        if kept.suite == self._prints.suite:
            return Recalled(record, kept.stage, kept.is_selected)
        if record.verdict is Verdict.SURVIVED:
            return Recalled(record, min(kept.stage, Stage.CONFIRMED_BEFORE), kept.is_selected)
        ran = record.ran and tuple(test for test in record.ran if test in self._prints.positions)
        return Recalled(replace(record, ran=ran), kept.stage, kept.is_selected)

    def of(self, mutants: Iterable[Mutant]) -> dict[str, Recalled]:
        """By id. For the other mutants, `last_killers` then has what killed them before."""
        keys = {mutant: self._key(mutant) for mutant in mutants}
        found, recalled, used = self._cache.get(keys.values(), _Kept), {}, []
        for mutant, key in keys.items():
            # What has come furthest comes first.
            for version, kept in sorted(found[key], key=lambda pair: pair[1].stage is not Stage.FINAL):
                if kept.record.failures:
                    self.last_killers.setdefault(mutant.id, next(iter(kept.record.failures)))
                if version == self._version(mutant, kept.record, kept.is_selected) and (still := self._recalled(kept)):
                    recalled[mutant.id] = still
                    used.append((key, version))
                    break
        self._cache.mark_used(used)
        return recalled

    def keep(self, mutant: Mutant, record: Record, stage: Stage, *, is_selected: bool) -> None:
        """A refusal depends on the machine, and a failure that did not come again on chance."""
        is_firm = record.verdict in (*DETECTED, Verdict.SURVIVED) and not record.is_doubted
        if is_firm and (version := self._version(mutant, record, is_selected)):
            kept = _Kept(_with_texts(record, self._anchored), stage, is_selected, self._prints.suite)
            self._cache.put(self._key(mutant), version, kept)

    def save(self) -> None:
        self._cache.save()
