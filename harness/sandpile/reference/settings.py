"""The settings of an audit of the reference stabilizer."""

from dataclasses import dataclass

from harness.audit.settings import Settings


@dataclass(frozen=True, kw_only=True)
class ReferenceSettings(Settings):
    examples: int = 200
    invariants: tuple[str, ...] = ()
