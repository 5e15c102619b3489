"""The mutants that exist, and those that an audit is to try."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.audit.settings import Settings
from harness.audit.subject import Subject
from harness.errors import UsageError, require_known
from harness.mutants.generator import Generated, generate
from harness.mutants.mutant import EditError, Mutant, Origin, Source
from harness.runtime.pool import in_parallel


@dataclass(frozen=True)
class Catalogue:
    """`existing` is None where some source files were not mutated, so that not every id is known."""

    chosen: Sequence[Mutant]
    existing: frozenset[str] | None
    unmutated: tuple[str, ...]


def _generate(source: Source) -> Generated:
    try:
        return generate(source)
    except EditError as error:
        raise UsageError(str(error)) from None


def catalogue(subject: Subject, settings: Settings) -> Catalogue:
    mutants, only = list(subject.deliberate), settings.only
    deliberate_only = only and set(only) <= {Origin.REGISTRY, *(mutant.id for mutant in mutants)}
    sources = () if deliberate_only else subject.sources
    generated = in_parallel(_generate, sources, settings.jobs)
    mutants += [mutant for file in generated for mutant in file.mutants]
    ids = [mutant.id for mutant in mutants]
    for name in only:
        require_known(name, [*map(str, Origin), *ids], "mutant")
    return Catalogue(
        [each for each in mutants if subject.covers(each) and (not only or each.id in only or each.origin in only)],
        None if deliberate_only or subject.is_narrowed else frozenset(ids),
        tuple(name for file in generated for name in file.unmutated),
    )
