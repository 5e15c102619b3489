"""The settings that every audit has. Each subject adds its own, and `harness/options/` fills them in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from harness.mutants.mutant import Edit
from harness.results.acceptance import Acceptance
from harness.runtime.cores import available_cores


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`examples` is how many Hypothesis draws, and `reports` gives each report's file by its format.

    `mutants` are the user's deliberate ones, each with the file that it edits.
    With a `baseline`, its own survivors are explained only if it `explains_old`.
    """

    mutants: tuple[tuple[str, Edit], ...] = ()
    only: tuple[str, ...] = ()
    operators: tuple[str, ...] = ()
    skip_calls: tuple[str, ...] = ()
    skip_lines: tuple[str, ...] = ()
    sample: int | None = None
    shard: tuple[int, int] | None = None
    first_kill: bool = False
    explain: bool = False
    explains_old: bool = False
    examples: int | None = None
    seed: int = 0
    jobs: int = field(default_factory=available_cores)
    min_kill_rate: float = 100
    accepted: Mapping[str, Acceptance] = field(default_factory=dict)
    baseline: Path | None = None
    save_baseline: Path | None = None
    cache: Path | None = None
    no_cache: bool = False
    reports: Mapping[str, Path] = field(default_factory=dict)

    @property
    def full_matrix(self) -> bool:
        return not self.first_kill

    @property
    def inputs(self) -> list[Path]:
        """The user's code that these settings name, which no report may overwrite."""
        return []
