"""Each file's mutants, from the cache where the file is as it was."""

import sys
from collections.abc import Mapping, Set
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


def _restored(kept: _Kept, source: Source) -> Generated:
    def mutant(edit: _Edit) -> Mutant:
        return Mutant(edit[0], Origin.GENERATED, edit[1], source, *edit[2:])

    left_out = tuple(LeftOut(mutant(edit), reason) for edit, reason in kept.left_out)
    return Generated(tuple(map(mutant, kept.mutants)), left_out, kept.unchosen, kept.unmutated)


def generated(lines: Mapping[Source, Set[int] | None], choice: Choice, jobs: int, subject: Subject) -> list[Generated]:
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
