"""Settings written into their TOML file, with the rest of the file left as it is."""

import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from harness.errors import UsageError
from harness.results.acceptance import Acceptance
from harness.runtime.output import write_texts

_MARK = "\ufeff"


def with_values(path: Path, names: Sequence[str], values: Mapping[str, object]) -> str:
    """Return the file's text with these values in the table of that dotted name. It has been read as TOML already."""
    text = path.read_bytes().decode() if path.exists() else ""
    table: Any = (document := tomlkit.parse(text.removeprefix(_MARK)))
    for name in names:
        if name not in table:
            is_inline = isinstance(table, tomlkit.items.InlineTable)
            table[name] = tomlkit.inline_table() if is_inline else tomlkit.table(is_super_table=name != names[-1])
        table = table[name]
    for key, value in values.items():
        table[key] = value
    edited = (_MARK if text.startswith(_MARK) else "") + tomlkit.dumps(document)
    if "\r\n" in text:
        edited = edited.replace("\r\n", "\n").replace("\n", "\r\n")
    _require_only_that_changed(path, text, edited, names, values)
    return edited


def _require_only_that_changed(
    path: Path, before: str, after: str, names: Sequence[str], values: Mapping[str, object]
) -> None:
    """TOML has many ways to spell a table, and adding to some of them would move other keys."""
    table = expected = tomllib.loads(before.removeprefix(_MARK))
    for name in names:
        table = table.setdefault(name, {})
    table.update(values)
    with suppress(tomllib.TOMLDecodeError):
        if expected == tomllib.loads(after.removeprefix(_MARK)):
            return
    raise UsageError(f"cannot add to {path} as it is laid out; give it a [{'.'.join(names)}] heading")


def write_acceptances(path: Path, acceptances: Mapping[str, Acceptance]) -> None:
    entries = {id: tomlkit.inline_table() for id in acceptances}
    for id, acceptance in acceptances.items():
        entries[id].update(reason=acceptance.reason, code=acceptance.code_digest)
    write_texts({path: with_values(path, ("tool", "harness", "accepted"), entries)})
