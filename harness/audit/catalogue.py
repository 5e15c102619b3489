"""The mutants that exist, and those that an audit is to try."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random

from harness.audit.generated import generated
from harness.audit.settings import Settings
from harness.audit.subject import Subject
from harness.errors import UsageError, require_known
from harness.mutants.choice import Choice
from harness.mutants.mutant import Mutant, Origin
from harness.results.acceptance import standing_reasons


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


def catalogue(subject: Subject, settings: Settings) -> Catalogue:
    mutants, only = list(subject.deliberate), settings.only
    deliberate_only = only and set(only) <= {Origin.REGISTRY, *(mutant.id for mutant in mutants)}
    choice = Choice(settings.operators, settings.skip_calls, settings.skip_lines)
    files = generated(() if deliberate_only else subject.sources, choice, settings.jobs, subject)
    mutants += [mutant for file in files for mutant in file.mutants]
    left_out = {mutant.id: str(reason) for file in files for mutant, reason in file.left_out if subject.covers(mutant)}
    ids = [mutant.id for mutant in mutants]
    for name in only:
        if name in left_out:
            raise UsageError(f"mutant {name} is left out ({left_out[name]}); see --operators")
        require_known(name, [*map(str, Origin), *ids], "mutant")
    # An acceptance expires with any line of its function, not only with its own.
    expired = settings.accepted.keys() - standing_reasons(settings.accepted, mutants).keys()
    covered = [each for each in mutants if subject.covers(each) or each.id in expired]
    wanted = [each for each in covered if not only or each.id in only or each.origin in only]
    size = min(settings.sample or len(wanted), len(wanted))
    return Catalogue(
        sample_of(wanted, size, settings.seed) if size < len(wanted) else wanted,
        None if deliberate_only or subject.is_narrowed else frozenset(ids).union(*(file.unchosen for file in files)),
        left_out,
        tuple(name for file in files for name in file.unmutated),
        len(wanted) if size < len(wanted) else None,
    )
