"""What each option may be. A reader returns the value, or raises ValueError with what was wanted."""

import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from harness.errors import UsageError, require_known
from harness.mutants.mutant import Edit, Origin
from harness.results.acceptance import Acceptance
from harness.runtime.confinement import addresses

MAX_SHARDS = 1_000


def texts(value: object) -> tuple[str, ...]:
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list) or not all(isinstance(text, str) for text in listed):
        raise ValueError("a string or a list of strings")
    return tuple(dict.fromkeys(listed))


def names(value: object) -> tuple[str, ...]:
    found = [name.strip() for text in texts(value) for name in text.split(",") if name.strip()]
    if not found:
        raise ValueError("one name or more")
    return tuple(dict.fromkeys(found))


def operators(value: object) -> tuple[str, ...]:
    # Only now, since `--help` has no use for the operators.
    from harness.mutants.choice import WORDS

    for name in names(value):
        require_known(name, WORDS, "operator")
    return names(value)


def patterns(value: object) -> tuple[str, ...]:
    try:
        return tuple(re.compile(text).pattern for text in texts(value))
    except re.error as error:
        raise ValueError(f"a regular expression ({error})") from None


def whole(least: int, most: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        if type(value) is not int or not least <= value <= most:
            raise ValueError(f"a whole number from {least:,} to {most:,}")
        return value

    return read


def percentage(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 100:
        raise ValueError("a number from 0 to 100")
    return value


def path(value: object) -> Path:
    if not isinstance(value, str | Path) or not str(value):
        raise ValueError("a file name")
    return Path(value)


def _text(wanted: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if not isinstance(value, str) or not value.strip():
            raise ValueError(wanted)
        return value

    return read


program = _text("the path of a Python or of a virtual environment")
command = _text("a shell command, as one string")
strategy = _text("one strategy, as FILE.py:NAME")
git_reference = _text("a git reference, such as origin/main")


def module(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[\w-]+(\.[\w-]+)*", value) or value.endswith(".py"):
        raise ValueError("a module's dotted name, such as mysite.settings")
    return value


def file_pattern(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[^\s/'\"]+", value):
        raise ValueError("one pattern of file names, such as test*.py")
    return value


def _acceptance(mutant_id: str, entry: object) -> Acceptance:
    parts = entry if isinstance(entry, dict) else {"reason": entry}
    for key in parts:
        require_known(key, ("reason", "code"), "key of an accepted entry")
    reason, code = parts.get("reason"), parts.get("code")
    if not isinstance(reason, str) or not reason.strip():
        raise UsageError(f"{mutant_id!r} under [tool.harness.accepted] needs a written reason why it is harmless")
    if not isinstance(code, str | None):
        raise UsageError(f"the `code` of {mutant_id!r} under [tool.harness.accepted] must be a string")
    return Acceptance(reason, code)


def acceptances(value: object) -> dict[str, Acceptance]:
    if not isinstance(value, dict):
        raise ValueError("a table of mutant ids and reasons")
    return {mutant_id: _acceptance(mutant_id, entry) for mutant_id, entry in value.items()}


def arguments(value: object) -> tuple[str, ...]:
    """A string is split as a shell would."""
    with suppress(ValueError):
        words = shlex.split(value) if isinstance(value, str) else value
        if isinstance(words, list) and all(isinstance(word, str) for word in words):
            return tuple(words)
    raise ValueError("a list of strings, or one string as a shell would take it")


def paths(value: object) -> tuple[str, ...]:
    if not (listed := texts(value)) or not all(listed):
        raise ValueError("a path or a list of paths")
    return listed


def paths_or_none(value: object) -> tuple[str, ...]:
    return () if value == [] else paths(value)


def servers(value: object) -> tuple[str, ...]:
    for server in texts(value):
        addresses.checked(server)
    return texts(value)


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def shard(value: object) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", str(value))
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= MAX_SHARDS:
        raise ValueError(f"K/N with K from 1 to N, and N at most {MAX_SHARDS:,}")
    return int(found[1]), int(found[2])


def edits(value: object) -> tuple[tuple[str, Edit], ...]:
    """Each deliberate mutant, with the file that it edits."""
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        raise ValueError("a list of tables, each headed [[tool.harness.mutants]]")
    by_id: dict[str, tuple[str, Edit]] = {}
    for number, entry in enumerate(value, 1):
        for key in entry:
            require_known(key, ("id", "file", "old", "new", "description"), "[[tool.harness.mutants]] key")
        for key in dict.fromkeys(("id", "file", "old", "new", *entry)):
            if not isinstance(entry.get(key), str):
                raise UsageError(f"entry {number} of [[tool.harness.mutants]] needs `{key}`, as a string")
        name = entry["id"]
        if name in by_id or name in tuple(Origin) or not name or name != name.strip() or "," in name:
            raise UsageError(f"the mutant id {name!r} is taken, blank or holds a comma; choose another")
        description = entry.get("description", "a deliberate edit")
        by_id[name] = entry["file"], Edit(name, description, entry["old"], entry["new"])
    return tuple(by_id.values())
