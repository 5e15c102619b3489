"""One audit split into shards, and the marks by which shards are known to belong together."""

from collections.abc import Iterable, Mapping, Sequence

from harness.audit.settings import Settings
from harness.mutants.mutant import Mutant, Source
from harness.results.digests import digest, digest_of_mutants
from harness.results.scope import Scope, Shard


def shard_of(
    settings: Settings, scope: Scope, sources: Iterable[Source], mutants: Sequence[Mutant], reasons: Mapping[str, str]
) -> Shard:
    assert settings.shard
    marks = {
        "source code": digest([(source.path, source.text) for source in sources]),
        f"{scope.check_noun}s": digest([sorted(scope.checks), scope.checks_digest]),
        "options": digest([settings.seed, settings.examples, settings.first_kill, sorted(reasons.items())]),
        "mutants": digest_of_mutants(mutants),
    }
    return Shard(*settings.shard, len(mutants), marks)
