"""The audit's options: defaults, then `[tool.harness]` in pyproject.toml, then the command line."""

import shlex
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.audit.lanes import available_cores
from harness.errors import UsageError, require_known

MAX_EXAMPLES = 100_000
MAX_JOBS = 256


@dataclass(frozen=True)
class Settings:
    invariants: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    examples: int = 200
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
        words = ["--seed", str(self.seed), "--examples", str(self.examples)]
        if self.invariants:
            words += ["--invariants", ",".join(self.invariants)]
        for name in self.only:
            words += ["--only", name]
        if self.min_kill_rate != 100:
            words += ["--min-kill-rate", str(self.min_kill_rate).removesuffix(".0")]
        return f"python -m harness audit {shlex.join(words)}"


def _texts(value: object) -> tuple[str, ...]:
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise ValueError("a string or a list of strings")
    return tuple(dict.fromkeys(texts))


def _names(value: object) -> tuple[str, ...]:
    names = [name.strip() for text in _texts(value) for name in text.split(",") if name.strip()]
    if not names:
        raise ValueError("one name or more")
    return tuple(dict.fromkeys(names))


def _whole(least: int, most: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        if type(value) is not int or not least <= value <= most:
            raise ValueError(f"a whole number from {least:,} to {most:,}")
        return value

    return read


def _percentage(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 100:
        raise ValueError("a number from 0 to 100")
    return value


def _path(value: object) -> Path:
    if not isinstance(value, str | Path) or not str(value):
        raise ValueError("a file name")
    return Path(value)


def _reasons(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise ValueError("a table of mutant ids and reasons")
    for mutant_id, reason in value.items():
        if not isinstance(reason, str) or not reason.strip():
            raise UsageError(f"{mutant_id!r} under [tool.harness.accepted] needs a written reason why it is harmless")
    return value


_READERS: dict[str, Callable[[object], Any]] = {
    "invariants": _names,
    "only": _names,
    "examples": _whole(1, MAX_EXAMPLES),
    "seed": _whole(0, 2**63 - 1),
    "min-kill-rate": _percentage,
    "jobs": _whole(1, MAX_JOBS),
    "json": _path,
    "junit": _path,
    "markdown": _path,
    "stryker": _path,
    "accepted": _reasons,
}


def _read(values: Mapping[str, object], naming: str) -> dict[str, Any]:
    read = {}
    for spelling, value in values.items():
        key = spelling.replace("_", "-")
        require_known(key, _READERS, "[tool.harness] key")
        if key.replace("-", "_") in read:
            raise UsageError(f"{naming.format(key)} is given twice, in two spellings; keep one")
        try:
            read[key.replace("-", "_")] = _READERS[key](value)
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
    return Settings(**configured | _read(given, "--{}"))
