"""Mutants' results, kept with what they depend on, and found again."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache as memoized
from logging import getLogger
from typing import NamedTuple

from harness.mutants.mutant import Mutant
from harness.project.cache.fingerprints import Fingerprints, SuitePrint
from harness.project.cache.reuse import Cause, Changes, Earlier, Reuse, at_stage, reuse_of
from harness.project.clean_run.coverage import Candidate
from harness.project.running.records import Rules
from harness.project.running.schedule import Passed
from harness.project.running.trial import Basis
from harness.results.cache import Cache
from harness.results.digests import digest
from harness.results.record import Record
from harness.results.verdict import DETECTED, Verdict
from harness.wording import counted

_log = getLogger(__name__)


class _Kept(NamedTuple):
    """It is stored under the `Fingerprints.version` for which it holds. `uses` has the digest of each of its own."""

    earlier: Earlier
    environment: str
    uses: dict[str, str | None]
    may_share: bool


def _texts(record: Record) -> Iterator[str]:
    yield from (each.evidence for each in record.failures.values())
    yield record.detail or ""


def _with_texts(record: Record, change: Callable[[str], str]) -> Record:
    failures = {test: replace(each, evidence=change(each.evidence)) for test, each in record.failures.items()}
    return replace(record, failures=failures, detail=record.detail and change(record.detail))


class ResultCache:
    def __init__(self, cache: Cache, prints: Fingerprints, *, first_kill: bool) -> None:
        self._cache, self._prints, self._first_kill = cache, prints, first_kill
        self._changes_since = memoized(self._find_changes)
        # What a mutant was seen to use so far, for the next time that it is kept.
        self._bases: dict[str, _Kept] = {}
        cache.put(prints.version, "", prints.suite)

    def _find_changes(self, version: str) -> Changes | None:
        now = self._prints.suite
        found = (then for _, then in self._cache.get_version([version], "", SuitePrint))
        then = now if version == self._prints.version else next(found, None)
        return then and Changes.between(then, now)

    def _key(self, mutant: Mutant) -> str:
        text = mutant.source.text[mutant.start : mutant.end]
        return digest(["result", mutant.id, mutant.source.path, text, mutant.replacement, self._first_kill])

    def _uses_hold(self, kept: _Kept) -> bool:
        is_numbered = all(map(self._prints.anchors.holds, _texts(kept.earlier.record)))
        return is_numbered and all(self._prints.of_use(use) == then for use, then in kept.uses.items())

    def _numbered(self, kept: _Kept) -> Earlier:
        record = _with_texts(kept.earlier.record, self._prints.anchors.numbered)
        return kept.earlier._replace(record=replace(record, reused=True))

    def unchanged(self, mutants: Sequence[Mutant]) -> Iterator[Record]:
        """Yield the records that were kept for just this suite. They need no further run of the unmutated code."""
        found, used = self._cache.get_version(map(self._key, mutants), self._prints.version, _Kept), []
        for key, kept in found:
            if kept.earlier.is_final and self._uses_hold(kept):
                used.append((key, self._prints.version))
                yield self._numbered(kept).record
        self._cache.mark_used(used)

    def _options(
        self, candidate: Candidate, found: Iterable[tuple[str, _Kept]], rules: Rules
    ) -> Iterator[tuple[Reuse, _Kept]]:
        """Yield what can be made of the results of each branch, until one of them holds."""
        for version, kept in found:
            if kept.environment == self._prints.environment and (changes := self._changes_since(version)):
                reuse = reuse_of(self._numbered(kept), candidate, changes, rules, own_uses_hold=self._uses_hold(kept))
            else:
                reuse = Reuse(cause=Cause.ENVIRONMENT)
            yield reuse, kept
            if reuse.record:
                return

    def after_changes(self, candidates: Sequence[Candidate], rules: Rules) -> Iterator[Record | Passed | Candidate]:
        """Yield for each its result if that still holds, and otherwise the candidate, perhaps with a `recheck`."""
        causes, rechecks, keys = Counter[Cause](), Counter[Cause](), [self._key(each.mutant) for each in candidates]
        found = self._cache.get(keys, _Kept)
        for candidate, key in zip(candidates, keys, strict=True):
            options = self._options(candidate, found.pop(key), rules)
            (record, cause, recheck), kept = min(options, key=lambda pair: _cost(pair[0]), default=(Reuse(), None))
            if kept and (record or recheck):
                self._bases[candidate.mutant.id] = kept
            if kept and record:
                yield record if kept.earlier.is_final else Passed(record, kept.may_share)
                continue
            causes[cause or Cause.NEW] += 1
            rechecks[cause or Cause.NEW] += bool(recheck)
            yield at_stage(candidate, kept.earlier.stage)._replace(recheck=recheck) if kept and recheck else candidate
        for cause, count in causes.most_common():
            briefly = f" ({rechecks[cause]:,} of them need only some of their tests)" if rechecks[cause] else ""
            _log.info("Running %s, for %s%s", counted(count, "mutant"), cause, briefly)

    def keep(self, candidate: Candidate, outcome: Record | Passed, basis: Basis | None) -> None:
        """`basis` is of its runs since it was last kept, if there were any."""
        record = outcome.record if isinstance(outcome, Passed) else outcome
        before = self._bases.pop(record.mutant_id, None)
        # A refusal depends on the machine, and a failure that did not come again on chance.
        if record.verdict not in (*DETECTED, Verdict.SURVIVED) or record.is_flaky:
            return
        uses = {*(before.uses if before else ()), *filter(None, map(self._prints.named, basis.uses if basis else ()))}
        leaking = {*(before.earlier.leaking if before else ()), *(basis.leaking if basis else ())}
        stage = min(candidate.stage, (basis or (before and before.earlier) or candidate).stage)
        earlier = Earlier(_with_texts(record, self._prints.anchors.anchored), stage, tuple(leaking), record is outcome)
        digests = {use: self._prints.of_use(use) for use in uses}
        kept = _Kept(earlier, self._prints.environment, digests, isinstance(outcome, Passed) and outcome.may_share)
        self._cache.put(self._key(candidate.mutant), self._prints.version, kept)
        if isinstance(outcome, Passed):
            self._bases[record.mutant_id] = kept

    def save(self) -> None:
        self._cache.save()


def _cost(reuse: Reuse) -> float:
    return 0 if reuse.record else len(reuse.recheck.tests) if reuse.recheck else float("inf")
