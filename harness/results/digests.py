"""The digests by which shards are known to belong together."""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from harness.mutants.mutant import Mutant


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


@cache
def own_digest() -> str:
    """Of our own code, which a version number does not tell between releases."""
    package = Path(__file__).parent.parent
    folders = ("audit", "mutants", "project", "results", "runtime")
    files = sorted(file for folder in folders for file in (package / folder).rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


def digest_of_mutants(mutants: Iterable[Mutant]) -> str:
    return digest([(mutant.id, mutant.source.path, mutant.start, mutant.end, mutant.replacement) for mutant in mutants])
