"""The mutants that exist, and those that an audit is to try."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from random import Random
from typing import NoReturn

from harness.audit.generated import generated
from harness.audit.only import is_named, lines_named, unknown
from harness.audit.settings import Settings
from harness.audit.subject import Subject
from harness.errors import UsageError
from harness.mutants.choice import Choice
from harness.mutants.generator import Generated
from harness.mutants.mutant import Mutant, Origin
from harness.results.acceptance import standing_reasons

_Generate = Callable[[], Sequence[Generated]]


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


def sample_of(mutants: Sequence[Mutant], size: int, seed: int) -> list[Mutant]:
    """Cut the source into `size` stretches with equal numbers of mutants, and draw one from each."""
    ordered, random = sorted(mutants, key=lambda each: (each.source.path, each.start)), Random(seed)
    bounds = (index * len(ordered) // size for index in range(size + 1))
    return [ordered[random.randrange(start, end)] for start, end in pairwise(bounds)]


def _refuse(word: str, files: Sequence[Generated], subject: Subject, generate_all: _Generate) -> NoReturn:
    """Say why a word names no mutant."""
    for mutant, reason in (each for file in files for each in file.left_out):
        if mutant.id == word:
            raise UsageError(f"mutant {word} is left out ({reason}); see --operators")
    raise unknown(word, [*subject.deliberate, *(mutant for file in generate_all() for mutant in file.mutants)])


def catalogue(subject: Subject, settings: Settings) -> Catalogue:
    only, choice = settings.only, Choice(settings.operators, settings.skip_calls, settings.skip_lines)
    generate = partial(generated, choice=choice, jobs=settings.jobs, subject=subject)
    generate_all = partial(generate, dict.fromkeys(subject.sources))
    deliberate = {mutant.id for mutant in subject.deliberate}
    words = [Origin.REGISTRY if word in deliberate else word for word in only]
    lines = None if subject.is_narrowed else lines_named(subject.sources, words)
    files = generate_all() if lines is None else generate(lines)
    mutants = [*subject.deliberate, *(mutant for file in files for mutant in file.mutants)]
    for word in only:
        if word not in tuple(Origin) and not any(is_named(mutant, word) for mutant in mutants):
            _refuse(word, files, subject, generate_all)

    def is_wanted(mutant: Mutant) -> bool:
        return not only or any(is_named(mutant, word) for word in only)

    left_out = (each for file in files for each in file.left_out)
    # An acceptance expires with any line of its function, not only with its own.
    expired = settings.accepted.keys() - standing_reasons(settings.accepted, mutants).keys()
    wanted = [each for each in mutants if (subject.covers(each) or each.id in expired) and is_wanted(each)]
    size = min(settings.sample or len(wanted), len(wanted))
    ids = frozenset(mutant.id for mutant in mutants).union(*(file.unchosen for file in files))
    return Catalogue(
        sample_of(wanted, size, settings.seed) if size < len(wanted) else wanted,
        ids if lines is None and not subject.is_narrowed else None,
        {mutant.id: str(reason) for mutant, reason in left_out if subject.covers(mutant) and is_wanted(mutant)},
        tuple(name for file in files for name in file.unmutated) if lines is None else (),
        len(wanted) if size < len(wanted) else None,
    )
