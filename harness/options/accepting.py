"""An acceptance written into pyproject.toml, with the rest of the file left as it is."""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from harness.errors import UsageError
from harness.results.acceptance import Acceptance
from harness.runtime.output import write_texts

_MARK = "\ufeff"


def write_acceptance(path: Path, mutant_id: str, acceptance: Acceptance) -> None:
    """The file, if there is one, has been read as settings already."""
    text = path.read_bytes().decode() if path.exists() else ""
    table: Any = (document := tomlkit.parse(text.removeprefix(_MARK)))
    for name in ("tool", "harness", "accepted"):
        if name not in table:
            is_inline = isinstance(table, tomlkit.items.InlineTable)
            table[name] = tomlkit.inline_table() if is_inline else tomlkit.table(is_super_table=name != "accepted")
        table = table[name]
    entry = tomlkit.inline_table()
    entry.update(reason=acceptance.reason, code=acceptance.code_digest)
    table[mutant_id] = entry
    edited = (_MARK if text.startswith(_MARK) else "") + tomlkit.dumps(document)
    if "\r\n" in text:
        edited = edited.replace("\r\n", "\n").replace("\n", "\r\n")
    _require_only_that_changed(text, edited, mutant_id)
    write_texts({path: edited})


def _require_only_that_changed(before: str, after: str, mutant_id: str) -> None:
    """TOML has many ways to spell a table, and adding to some of them would move other keys."""

    def without_it(text: str) -> object:
        settings = tomllib.loads(text.removeprefix(_MARK))
        settings.setdefault("tool", {}).setdefault("harness", {}).setdefault("accepted", {}).pop(mutant_id, None)
        return settings

    with suppress(tomllib.TOMLDecodeError):
        if without_it(before) == without_it(after):
            return
    raise UsageError("cannot add to pyproject.toml as it is laid out; give it a [tool.harness.accepted] heading")
