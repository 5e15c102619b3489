"""The audit's options: defaults, then `[tool.harness]` in pyproject.toml, then the command line."""

import shlex
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.audit.setting_values import READERS
from harness.errors import UsageError, require_known
from harness.mutants.mutant import Edit
from harness.runtime.pool import available_cores

DEFAULT_EXAMPLES = 200


@dataclass(frozen=True)
class Settings:
    """With `source` and `tests` the subject is the user's project, and otherwise the reference stabilizer."""

    source: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    leave_out: tuple[str, ...] = ()
    allow_write: tuple[str, ...] = ()
    since: str | None = None
    mutants: tuple[tuple[str, Edit], ...] = ()
    first_kill: bool = False
    shard: tuple[int, int] | None = None
    invariants: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    examples: int | None = None
    seed: int = 0
    min_kill_rate: float = 100
    jobs: int = field(default_factory=available_cores)
    json: Path | None = None
    junit: Path | None = None
    markdown: Path | None = None
    stryker: Path | None = None
    accepted: Mapping[str, str] = field(default_factory=dict)

    def command(self) -> str:
        """The command that repeats this audit. It spells out the options that decide the verdicts."""
        words = []
        for name in ("source", "tests", "exclude", "leave_out", "allow_write"):
            words += [word for text in getattr(self, name) for word in ("--" + name.replace("_", "-"), text)]
        words += ["--since", self.since] if self.since else []
        words += ["--seed", str(self.seed)]
        if self.examples or not self.source:
            words += ["--examples", str(self.examples or DEFAULT_EXAMPLES)]
        if self.invariants:
            words += ["--invariants", ",".join(self.invariants)]
        for name in self.only:
            words += ["--only", name]
        words += ["--first-kill"] if self.first_kill else []
        words += ["--shard", "{}/{}".format(*self.shard)] if self.shard else []
        return f"python -m harness audit {shlex.join(words + self.gate_words())}"

    def gate_words(self) -> list[str]:
        return [] if self.min_kill_rate == 100 else ["--min-kill-rate", str(self.min_kill_rate).removesuffix(".0")]

    def check(self) -> None:
        """Refuse options that do not go together."""
        if bool(self.source) != bool(self.tests):
            given, lacking = ("source", "tests") if self.source else ("tests", "source")
            raise UsageError(f"--{given} needs --{lacking} PATH too, or `{lacking}` under [tool.harness]")
        if self.source and self.invariants:
            raise UsageError("--invariants is for the reference stabilizer; choose among your tests with --tests")
        for name in ("exclude", "leave_out", "allow_write", "since", "mutants"):
            if getattr(self, name) and not self.source:
                raise UsageError(f"`{name.replace('_', '-')}` is for your own code; name it with --source and --tests")


def _read(values: Mapping[str, object], naming: str) -> dict[str, Any]:
    read = {}
    for spelling, value in values.items():
        key = spelling.replace("_", "-")
        require_known(key, READERS, "[tool.harness] key")
        if key.replace("-", "_") in read:
            raise UsageError(f"{naming.format(key)} is given twice, in two spellings; keep one")
        try:
            read[key.replace("-", "_")] = READERS[key](value)
        except UsageError:
            raise
        except ValueError as error:
            raise UsageError(f"{naming.format(key)} must be {error}, not {value!r:.80}") from None
    return read


def _configured(path: Path) -> Mapping[str, object]:
    if not path.exists():
        return {}
    try:
        tools = tomllib.loads(path.read_text("utf-8-sig")).get("tool", {})
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read {path} as UTF-8 TOML: {error}") from None
    table = tools.get("harness", {}) if isinstance(tools, dict) else None
    if not isinstance(table, dict):
        raise UsageError(f"[tool.harness] in {path} must be a table")
    return table


def load_settings(**options: object) -> Settings:
    """`options` come from the command line, where None means that one was not given."""
    given = {key: value for key, value in options.items() if value is not None}
    configured = _read(_configured(Path("pyproject.toml")), "{} under [tool.harness]")
    settings = Settings(**configured | _read(given, "--{}"))
    settings.check()
    return settings
