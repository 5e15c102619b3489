"""A baseline of survivors that do not count against the gate: how it is stored, and compared with an audit."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from harness.errors import UsageError
from harness.mutants.identity import Identity, identity_of, part_of, parts_of
from harness.mutants.mutant import Mutant, Source
from harness.results.acceptance import Outcome
from harness.results.record import DETECTED, UNDETECTED

_TITLE = "# Surviving mutants, format 1."
_HEADING = f"""{_TITLE} `harness audit --save-baseline` writes this file, and `--baseline` reads it.
# A blank line follows each function, also one without survivors, so that branches merge without a conflict.
"""
_LINE = re.compile(r"(.+?\.py): (\S+): (.*?) +# (\w{8}) (\w{8})")
_EDIT_WIDTH = 140


class Entry(NamedTuple):
    """A survivor. `edit` is only for the reader. Its `id` is known if it comes from a JSON report."""

    path: str
    edit: str
    identity: Identity
    id: str = ""

    @classmethod
    def of(cls, mutant: Mutant) -> "Entry":
        return cls(mutant.source.path, mutant.on_one_line(_EDIT_WIDTH), identity_of(mutant), mutant.id)

    @property
    def place(self) -> tuple[str, str]:
        return self.path, self.identity.part

    @property
    def label(self) -> str:
        return f"{self.path}: {self.identity.part}: {self.edit}"

    @property
    def line(self) -> str:
        return f"{self.label}  # {' '.join(self.identity[1:])}"


@dataclass(frozen=True)
class Listed:
    """A mutant as the JSON report has it. A survivor's `baseline` is its line, which early reports lack."""

    id: str
    verdict: str
    file: str
    description: str
    diff: str
    baseline: str | None = None


class Baseline(NamedTuple):
    """It has `entries`, or else the `listed` mutants of an early report."""

    entries: Sequence[Entry] = ()
    listed: Sequence[Listed] = ()


def _entry(line: str, id: str = "") -> Entry:
    if not (found := _LINE.fullmatch(line)):
        raise ValueError(f"{line[:60]!r} names no survivor")
    return Entry(found[1], found[3], Identity(found[2], *found.groups()[3:]), id)


def _from_lines(text: str) -> Baseline:
    entries = []
    for number, line in enumerate(map(str.strip, re.split("\r\n?|\n", text)), 1):
        try:
            entries += [_entry(line)] if line and not line.startswith("#") else []
        except ValueError as error:
            raise ValueError(f"on line {number}, {error}") from None
    return Baseline(entries)


def _from_report(text: str) -> Baseline:
    report = json.loads(text)
    if report["format"] != 1:
        raise ValueError(f"its format is {report['format']!r}")
    listed = msgspec.convert(report["mutants"], list[Listed])
    survivors = [each for each in listed if each.verdict in UNDETECTED]
    if all(each.baseline for each in survivors):
        return Baseline([_entry(each.baseline or "", each.id) for each in survivors])
    return Baseline(listed=listed)


def read_baseline(path: Path, *, may_be_report: bool = True) -> Baseline:
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))
        if text.lstrip().startswith(_TITLE):
            return _from_lines(text)
        if may_be_report and text.lstrip().startswith(("{", "[")):
            return _from_report(text)
        raise ValueError(f"it does not begin with {_TITLE!r}")
    except OSError as error:
        raise UsageError(
            f"cannot read the baseline {path}: {error.strerror}; make one with --save-baseline {path}"
        ) from None
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else error
        forms = "a baseline or the JSON report of an audit" if may_be_report else "a baseline, and is not overwritten"
        raise UsageError(f"{path} is not {forms}: {problem}") from None


def baseline_text(entries: Iterable[Entry], places: Iterable[tuple[str, str]]) -> str:
    """Each of the `places` gets its blank line. git merges two changes only if an unchanged line lies between them."""
    lines: defaultdict[str, list[str]] = defaultdict(list, {"{}: {}: ".format(*place): [] for place in places})
    for entry in entries:
        lines["{}: {}: ".format(*entry.place)].append(f"{entry.line}\n")
    return f"{_HEADING}\n" + "".join("".join(sorted(lines[place])) + "\n" for place in sorted(lines)) + "# End\n"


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
