"""The digests by which shards are known to belong together."""

import hashlib
import json
from collections.abc import Iterable

from harness.mutants.mutant import Mutant


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def digest_of_mutants(mutants: Iterable[Mutant]) -> str:
    return digest([(mutant.id, mutant.source.path, mutant.start, mutant.end, mutant.replacement) for mutant in mutants])
