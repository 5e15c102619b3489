"""Each file's mutants, from the cache where the file is as it was."""

import sys
from collections.abc import Sequence, Set
from functools import partial
from typing import NamedTuple

from harness.audit.subject import Subject
from harness.mutants.choice import Choice
from harness.mutants.generator import Generated, LeftOut, generate
from harness.mutants.mutant import Mutant, Origin, Source
from harness.results.digests import digest, own_digest
from harness.runtime.pool import in_parallel

_Edit = tuple[str, str, int, int, str]


class _Kept(NamedTuple):
    mutants: list[_Edit]
    left_out: list[tuple[_Edit, str]]
    unchosen: frozenset[str]
    unmutated: tuple[str, ...]


def _edit(mutant: Mutant) -> _Edit:
    return mutant.id, mutant.description, mutant.start, mutant.end, mutant.replacement


def _generate(source: Source, choice: Choice, subject: Subject) -> _Kept:
    made = generate(source, choice, subject.interpreter, subject.interpreter_version, subject.lines_of(source))
    left_out = [(_edit(mutant), str(reason)) for mutant, reason in made.left_out]
    return _Kept(list(map(_edit, made.mutants)), left_out, made.unchosen, made.unmutated)


def _restored(kept: _Kept, source: Source) -> Generated:
    def mutant(edit: _Edit) -> Mutant:
        return Mutant(edit[0], Origin.GENERATED, edit[1], source, *edit[2:])

    left_out = tuple(LeftOut(mutant(edit), reason) for edit, reason in kept.left_out)
    return Generated(tuple(map(mutant, kept.mutants)), left_out, kept.unchosen, kept.unmutated)


def _sorted(lines: Set[int] | None) -> list[int] | None:
    return None if lines is None else sorted(lines)


def generated(sources: Sequence[Source], choice: Choice, jobs: int, subject: Subject) -> list[Generated]:
    cache = subject.cache
    make = partial(_generate, choice=choice, subject=subject)
    made_by = [own_digest(), sys.version, subject.interpreter_version, repr(choice)] if cache.is_on else []
    keys = {
        source: digest(["mutants", source.path, source.text, _sorted(subject.lines_of(source)), made_by])
        for source in sources
    }
    found = cache.get(keys.values(), _Kept)
    kept = {source: each for source, key in keys.items() for _, each in found[key]}
    cache.mark_used((keys[source], "") for source in kept)
    # The longest go first, so that no core is left waiting for one.
    missing = sorted((source for source in sources if source not in kept), key=lambda source: -len(source.text))
    for source, made in zip(missing, in_parallel(make, missing, jobs), strict=True):
        kept[source] = made
        cache.put(keys[source], "", made)
    cache.save()
    return [_restored(kept[source], source) for source in sources]
