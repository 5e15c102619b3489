"""An audit's survivors set against those of a baseline, which do not count against the gate."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.mutants.identity import part_of, parts_of
from harness.mutants.mutant import Mutant, Source
from harness.results.acceptance import Outcome
from harness.results.baseline_file import Baseline, Entry, Listed
from harness.results.verdict import DETECTED, UNDETECTED


@dataclass(frozen=True)
class Comparison:
    """`old` holds the ids of today's survivors that survived before. `fixed` names those now detected, or gone.

    Of the `untried` entries this audit can say nothing. Those that it has `just_saved` are old from now on.
    """

    old: frozenset[str]
    fixed: tuple[str, ...]
    untried: tuple[Entry, ...] = ()
    just_saved: frozenset[str] = frozenset()


class Extent(NamedTuple):
    """All of the project's `sources`, also those that were not mutated this time. Their paths start from `root`."""

    sources: Sequence[Source]
    root: Path | None = None

    @property
    def places(self) -> set[tuple[str, str]]:
        return {(source.path, name) for source in self.sources for _, name in parts_of(source)}

    def others(self, paths: set[str]) -> set[str]:
        """Return those of files that are there, but are not among the sources of this audit."""
        beside = paths.difference(source.path for source in self.sources)
        return {path for path in beside if self.root and (self.root / path).is_file()}


def _take_matches(entries: list[Entry], today: list[Entry], key: Callable[[Entry], Hashable]) -> dict[str, Entry]:
    """Pair those with equal keys, and remove them from both lists. Return the baseline's, by today's ids."""
    waiting, pairs = defaultdict(list), {}
    for index, entry in enumerate(entries):
        waiting[key(entry)].append(index)
    for each in today:
        if indexes := waiting[key(each)]:
            pairs[each.id] = indexes.pop()
    found, taken = {id: entries[index] for id, index in pairs.items()}, set(pairs.values())
    entries[:] = [entry for index, entry in enumerate(entries) if index not in taken]
    today[:] = [each for each in today if each.id not in pairs]
    return found


def _compare_entries(
    entries: Sequence[Entry], outcomes: Sequence[Outcome], extent: Extent, *, is_whole: bool
) -> Comparison:
    """A survivor is old if its function has one with the same edit, or if that very function is gone from elsewhere."""
    places, others = extent.places, extent.others({each.path for each in entries})
    staying = [each for each in entries if each.place in places or each.path in others]
    gone = [each for each in entries if each.place not in places and each.path not in others]

    def matches(tried: Sequence[Outcome]) -> dict[str, Entry]:
        today = [Entry.of(each.mutant) for each in tried]
        found = _take_matches(staying, today, lambda each: (each.place, each.identity.edit))
        found |= _take_matches(staying, today, lambda each: (each.place, each.identity.whole))
        return found | _take_matches(gone, today, lambda each: each.identity.whole)

    old = matches([each for each in outcomes if each.verdict in UNDETECTED])
    unsettled = {each.place for each in staying}
    rest = [each for each in outcomes if each.verdict not in UNDETECTED and unsettled]
    settled = matches([each for each in rest if (each.mutant.source.path, part_of(each.mutant)) in unsettled])
    left = [*staying, *gone]
    fixed = [settled[each.mutant.id] for each in rest if each.mutant.id in settled and each.verdict in DETECTED]
    fixed += (each for each in left if is_whole and each.path not in others)
    untried = tuple(each for each in left if not is_whole or each.path in others)
    return Comparison(frozenset(old), tuple(each.id or each.label for each in fixed), untried)


def _edit(description: str, diff: str) -> tuple[str, ...]:
    """The changed lines without their spacing and comments."""
    lines = (line.partition("  #")[0] for line in diff.split("\n") if line.startswith(("+", "-")))
    return description, *("".join(line.split()) for line in lines)


def _compare_listed(listed: Sequence[Listed], outcomes: Sequence[Outcome], *, is_whole: bool) -> Comparison:
    """An early report has only ids and diffs, so one whose id is gone goes by its edit instead."""
    now, verdicts = {outcome.mutant.id: outcome for outcome in outcomes}, {each.id: each.verdict for each in listed}
    earlier = [each for each in listed if each.verdict in UNDETECTED]
    gone: defaultdict[tuple[str, ...], list[Listed]] = defaultdict(list)
    for each in earlier:
        if is_whole and each.id not in now:
            gone[_edit(each.description, each.diff)].append(each)
    old = set()
    for id, outcome in now.items():
        if outcome.verdict in UNDETECTED:
            twins = [] if id in verdicts else gone[_edit(outcome.mutant.description, outcome.mutant.diff())]
            if verdicts.get(id) in UNDETECTED or (twins and twins.pop()):
                old.add(id)
    unmatched = {each for twins in gone.values() for each in twins}
    fixed = (each for each in earlier if each in unmatched or (each.id in now and now[each.id].verdict in DETECTED))
    return Comparison(frozenset(old), tuple(each.id for each in fixed))


def resemblance_to(baseline: Baseline) -> Callable[[Mutant], bool]:
    """Return a quick test of whether a survivor may be old. Only `compare`, which sees them all, can tell for sure."""
    edits = {(each.place, each.identity.edit) for each in baseline.entries}
    wholes = {each.identity.whole for each in baseline.entries}
    earlier = [each for each in baseline.listed if each.verdict in UNDETECTED]
    ids, diffs = {each.id for each in earlier}, {_edit(each.description, each.diff) for each in earlier}

    def may_be_old(mutant: Mutant) -> bool:
        if baseline.listed:
            return mutant.id in ids or _edit(mutant.description, mutant.diff()) in diffs
        entry = Entry.of(mutant)
        return (entry.place, entry.identity.edit) in edits or entry.identity.whole in wholes

    return may_be_old


def compare(baseline: Baseline, outcomes: Sequence[Outcome], extent: Extent, *, is_whole: bool) -> Comparison:
    """Only an audit that `is_whole` can tell that a mutant is gone."""
    if baseline.listed:
        return _compare_listed(baseline.listed, outcomes, is_whole=is_whole)
    return _compare_entries(baseline.entries, outcomes, extent, is_whole=is_whole)
