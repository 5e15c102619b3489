"""The mutants that exist, and those that an audit is to try."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import pairwise
from random import Random
from typing import NamedTuple

from harness.audit.settings import Settings
from harness.audit.subject import Subject
from harness.errors import UsageError
from harness.mutants.choice import Choice
from harness.mutants.generator import Generated, generate
from harness.mutants.ids import name_in_id, name_of
from harness.mutants.mutant import Mutant, Origin, Source
from harness.mutants.sieve import LeftOut
from harness.mutants.syntax import Syntax, lines_of, named_functions
from harness.results.acceptance import standing_reasons
from harness.results.digests import digest, own_digest
from harness.runtime.pool import in_parallel

_Edit = tuple[str, str, int, int, str]
_WILDCARD = re.compile(r"[*?[]")
_MOST_NEAREST, _EDIT_WIDTH = 3, 60


class _Kept(NamedTuple):
    mutants: list[_Edit]
    left_out: list[tuple[_Edit, str]]
    unchosen: frozenset[str]
    unmutated: tuple[str, ...]


def _edit(mutant: Mutant) -> _Edit:
    return mutant.id, mutant.description, mutant.start, mutant.end, mutant.replacement


def _restored(kept: _Kept, source: Source) -> Generated:
    def mutant(edit: _Edit) -> Mutant:
        return Mutant(edit[0], Origin.GENERATED, edit[1], source, *edit[2:])

    left_out = tuple(LeftOut(mutant(edit), reason) for edit, reason in kept.left_out)
    return Generated(tuple(map(mutant, kept.mutants)), left_out, kept.unchosen, kept.unmutated)


def _generated(lines: Mapping[Source, Set[int] | None], choice: Choice, jobs: int, subject: Subject) -> list[Generated]:
    """Return the mutants of at least these lines of each source. None stands for all that are being audited."""
    cache = subject.cache
    made_by = [own_digest(), sys.version, subject.interpreter_version, repr(choice)] if cache.is_on else []
    wanted = {source: subject.lines_of(source) if own is None else own for source, own in lines.items()}

    def key(source: Source, some: Set[int] | None) -> str:
        return digest(["mutants", source.path, source.text, None if some is None else sorted(some), made_by])

    def make(source: Source) -> _Kept:
        made = generate(source, choice, subject.interpreter, subject.interpreter_version, wanted[source])
        left_out = [(_edit(mutant), str(reason)) for mutant, reason in made.left_out]
        return _Kept(list(map(_edit, made.mutants)), left_out, made.unchosen, made.unmutated)

    keys = {source: key(source, some) for source, some in wanted.items()}
    # Those of all the audited lines will do for a few.
    wider = {key(source, subject.lines_of(source)): source for source, own in lines.items() if own is not None}
    sources = {name: source for source, name in keys.items()} | wider
    found = dict(cache.get_version(sources, "", _Kept))
    kept = {sources[name]: each for name, each in found.items()}
    cache.mark_used((name, "") for name in found)
    # The longest go first, so that no core is left waiting for one.
    missing = sorted((source for source in wanted if source not in kept), key=lambda source: -len(source.text))
    for source, made in zip(missing, in_parallel(make, missing, jobs), strict=True):
        kept[source] = made
        cache.put(keys[source], "", made)
    cache.save()
    return [_restored(kept[source], source) for source in wanted]


def is_glob(word: str) -> bool:
    return bool(_WILDCARD.search(word))


def _is_named(mutant: Mutant, word: str) -> bool:
    return word in (mutant.id, mutant.origin) or fnmatchcase(mutant.id, word)


def _lines_named(sources: Iterable[Source], words: Sequence[str]) -> dict[Source, set[int]] | None:
    """Return the lines of the functions that these words may name, or None for all. An id starts with such a name.

    Making every mutant of a large project takes far longer than finding these.
    """
    starts = [_WILDCARD.split(word)[0] for word in words if word != Origin.REGISTRY]
    if not words or Origin.GENERATED in words or "" in starts:
        return None

    def may_match(name: str) -> bool:
        return any(start.startswith(f"{name}-") or f"{name}-".startswith(start) for start in starts)

    found = {}
    for source in sources:
        is_of_module = may_match(name_in_id("", source))
        if is_of_module or any(start.partition("-")[0] in source.text for start in starts):
            functions = named_functions(Syntax.of(source))
            lines = {line for name, node in functions if may_match(name_in_id(name, source)) for line in lines_of(node)}
            found.update({source: lines} if lines or is_of_module else {})
    return found


def _unknown(word: str, mutants: Sequence[Mutant]) -> UsageError:
    """Return the error for a word that names none of these."""
    functions = {name_of(each.id) for each in mutants if each.origin is Origin.GENERATED}
    if is_glob(word) or word.strip("_") in functions:
        nearest = get_close_matches(word.strip("_*-"), functions, n=1, cutoff=0)
        return UsageError(
            f"no mutant's id matches {word!r}" + "".join(f"; did you mean --only '{name}-*'?" for name in nearest)
        )
    by_id = {each.id: each for each in mutants}
    nearest = get_close_matches(word, [*by_id, *map(str, Origin)], n=_MOST_NEAREST, cutoff=0)
    rows = [f"  {id}  {by_id[id].place}  {by_id[id].on_one_line(_EDIT_WIDTH)}" for id in nearest if id in by_id]
    listing = [" An id changes when its line does. These are the nearest:", *rows] if rows else []
    return UsageError(f"unknown mutant {word!r}; did you mean {nearest[0]!r}?" + "\n".join(listing))


@dataclass(frozen=True)
class Catalogue:
    """`existing` is None where some source files were not mutated, so that not every id is known.

    `left_out` gives the reason for each id that was. If the `chosen` are a sample, it is `sampled_from` so many.
    """

    chosen: Sequence[Mutant]
    existing: frozenset[str] | None
    left_out: Mapping[str, str]
    unmutated: tuple[str, ...]
    sampled_from: int | None

    @property
    def left_out_counts(self) -> dict[str, int]:
        counts = Counter(self.left_out.values())
        return {reason: counts[reason] for reason in sorted(counts, key=lambda reason: (-counts[reason], reason))}


def _sample_of(mutants: Sequence[Mutant], size: int, seed: int) -> list[Mutant]:
    """Cut the source into `size` stretches with equal numbers of mutants, and draw one from each."""
    ordered, random = sorted(mutants, key=lambda each: (each.source.path, each.start)), Random(seed)
    bounds = (index * len(ordered) // size for index in range(size + 1))
    return [ordered[random.randrange(start, end)] for start, end in pairwise(bounds)]


def _mutants_in(files: Sequence[Generated], subject: Subject) -> list[Mutant]:
    return [*subject.deliberate, *(mutant for file in files for mutant in file.mutants)]


def catalogue(subject: Subject, settings: Settings) -> Catalogue:
    """Generate the mutants, and choose among them by `--only`, `--since` and `--sample`."""
    only, choice = settings.only, Choice(settings.operators, settings.skip_calls, settings.skip_lines)
    deliberate = {mutant.id for mutant in subject.deliberate}
    words = [Origin.REGISTRY if word in deliberate else word for word in only]
    lines = None if subject.is_narrowed else _lines_named(subject.sources, words)
    all_lines = dict.fromkeys(subject.sources)
    files = _generated(all_lines if lines is None else lines, choice, settings.jobs, subject)
    mutants = _mutants_in(files, subject)
    left_out = [each for file in files for each in file.left_out]
    for word in only:
        if word not in tuple(Origin) and not any(_is_named(mutant, word) for mutant in mutants):
            if reason := next((reason for mutant, reason in left_out if mutant.id == word), None):
                raise UsageError(f"mutant {word} is left out ({reason}); see --operators")
            raise _unknown(word, _mutants_in(_generated(all_lines, choice, settings.jobs, subject), subject))

    def is_wanted(mutant: Mutant) -> bool:
        return not only or any(_is_named(mutant, word) for word in only)

    # An acceptance expires with any line of its function, not only with its own.
    expired = settings.accepted.keys() - standing_reasons(settings.accepted, mutants).keys()
    wanted = [each for each in mutants if (subject.covers(each) or each.id in expired) and is_wanted(each)]
    size = min(settings.sample or len(wanted), len(wanted))
    ids = frozenset(mutant.id for mutant in mutants).union(*(file.unchosen for file in files))
    return Catalogue(
        chosen=_sample_of(wanted, size, settings.seed) if size < len(wanted) else wanted,
        existing=ids if lines is None and not subject.is_narrowed else None,
        left_out={each.id: str(reason) for each, reason in left_out if subject.covers(each) and is_wanted(each)},
        unmutated=tuple(name for file in files for name in file.unmutated) if lines is None else (),
        sampled_from=len(wanted) if size < len(wanted) else None,
    )
