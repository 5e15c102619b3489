"""Settings from their defaults, then `[tool.harness]`, then the command line; and back to words."""

import shlex
import tomllib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from harness.audit.settings import Settings
from harness.errors import UsageError, require_known
from harness.options.table import BY_NAME, Role, flags
from harness.project.settings import ProjectSettings
from harness.runtime.installation import own_command
from harness.sandpile.reference.settings import ReferenceSettings

PYPROJECT, OWN_FILE = Path("pyproject.toml"), Path("harness.toml")
_NEED_PYTEST = ("pytest_args", "examples", "explain")


def read_options(values: Mapping[str, object], naming: str) -> dict[str, Any]:
    read = {}
    for spelling, value in values.items():
        name = spelling.replace("_", "-")
        require_known(name, BY_NAME, "[tool.harness] key")
        option = BY_NAME[name]
        if option.field in read:
            raise UsageError(f"{naming.format(name)} is given twice, in two spellings; keep one")
        try:
            read[option.field] = option.read(value)
        except UsageError:
            raise
        except ValueError as error:
            raise UsageError(f"{naming.format(name)} must be {error}, not {value!r:.80}") from None
    if "full_matrix" in read:
        first_kill = not read.pop("full_matrix")
        if read.setdefault("first_kill", first_kill) != first_kill:
            raise UsageError(f"give first-kill or {naming.format('full-matrix')}, not both")
    return read


def read_toml(path: Path) -> dict[str, Any]:
    """A file that is not there counts as empty."""
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read {path} as UTF-8 TOML: {error}") from None


def configured(path: Path) -> Mapping[str, object]:
    tools = read_toml(path).get("tool", {})
    table = tools.get("harness", {}) if isinstance(tools, dict) else None
    if not isinstance(table, dict):
        raise UsageError(f"[tool.harness] in {path} must be a table")
    return table


def settings_file() -> Path:
    """We never make a pyproject.toml, since that would change how uv, pip and pytest treat the folder."""
    if OWN_FILE.exists() and configured(PYPROJECT):
        raise UsageError(f"both {OWN_FILE} and {PYPROJECT} hold [tool.harness] settings; keep them in one")
    if read_toml(OWN_FILE) and not configured(OWN_FILE):
        raise UsageError(f"the settings in {OWN_FILE} must stand under the heading [tool.harness]")
    return PYPROJECT if PYPROJECT.exists() and not OWN_FILE.exists() else OWN_FILE


def _settings(values: dict[str, Any]) -> Settings:
    if "tests" in values and "source" not in values:
        raise UsageError("--tests needs --source PATH too, or `source` under [tool.harness]")
    if "test_command" in values and (idle := [name for name in _NEED_PYTEST if values.get(name)]):
        name = idle[0].replace("_", "-")
        raise UsageError(f"`{name}` needs tests that the audit runs with pytest, so it cannot go with `test-command`")
    kind = ProjectSettings if "source" in values else ReferenceSettings
    own = {field.name for field in fields(kind)}
    if foreign := [name.replace("_", "-") for name, value in values.items() if value and name not in own]:
        if kind is ProjectSettings:
            raise UsageError(f"--{foreign[0]} is for the reference stabilizer; choose among your tests with --tests")
        raise UsageError(f"`{foreign[0]}` is for your own code; name it with --source")
    return kind(**{name: value for name, value in values.items() if name in own})


def load_settings(**given: object) -> Settings:
    """`given` are the options of the command line."""
    if "cache" in given:
        if given.get("no_cache"):
            raise UsageError("give --cache or --no-cache, not both")
        given["no_cache"] = False
    values = read_options(configured(settings_file()), "{} under [tool.harness]")
    if "sample" in values:
        raise UsageError("with `sample` under [tool.harness], a required check could pass by chance; give --sample")
    values |= read_options(given, "--{}")
    reports = {option.name: values.pop(option.field) for option in flags(Role.REPORT) if option.field in values}
    return _settings(values | {"reports": reports})


def options_of(settings: Settings, *roles: Role, are_given: bool = False) -> list[str]:
    """Those with these roles, spelt out. If they `are_given`, just those that the settings file does not have."""
    words = []
    defaults = {"seed": Settings.seed, "examples": type(settings).examples}
    implied = defaults | read_options(configured(settings_file()), "{}") if are_given else {}
    for option in flags(*roles):
        value = getattr(settings, option.field, None)
        if value == implied.get(option.field):
            continue
        # Each kind of audit has one of these two by default.
        if option.field in ("first_kill", "full_matrix") and settings.first_kill == type(settings).first_kill:
            continue
        if value is not False and value != ():
            words += option.spell(f"--{option.name}", value)
    return words


def command_for(settings: Settings, *roles: Role, rest: tuple[str, ...] = ()) -> str:
    return f"{own_command()} audit {shlex.join([*options_of(settings, *roles), *rest])}"
