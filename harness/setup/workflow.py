"""A GitHub workflow that installs the project as its contributors do, and audits it."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from importlib.metadata import distribution
from pathlib import Path
from string import Template
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from harness.options.loading import read_toml
from harness.project.git import ignored_by_git
from harness.runtime.installation import DISTRIBUTION
from harness.setup.guessing import members_of, oldest_python_of, pyproject_of, setup_cfg_of, texts_at, values_at

FILE = Path(".github/workflows/mutation-audit.yml")
BASELINE = "mutation-baseline.txt"
UNKNOWN_ORIGIN = "PATH-OR-GIT-URL"
_LINES_TO_A_SHARD, _MOST_SHARDS = 2000, 64
_TEMPLATE = Path(__file__).with_name("workflow.yml")
_FOR_TESTS = re.compile(r"dev|tests?|testing")
_REQUIREMENTS = re.compile(
    r"requirements([-_./](base|common|dev|development|local|tests?|testing))?\.txt|(dev|test)[-_.]requirements\.txt"
    r"|tests?/requirements\.txt"
)


class Installing(NamedTuple):
    """The `commands` make the environment `.venv`. What they may lack completes "fill in ..."."""

    commands: list[str]
    lacking: str = ""


def _tables(settings: Any, *keys: str) -> Iterator[dict[str, Any]]:
    return (each for key in keys for each in values_at(settings, key) if isinstance(each, dict))


def _for_tests(settings: Any, *keys: str) -> list[str]:
    """Return the names in these tables of what the tests may need."""
    names = (name for table in _tables(settings, *keys) for name in table)
    return list(dict.fromkeys(filter(_FOR_TESTS.fullmatch, names)))


def _options(flag: str, names: list[str]) -> list[str]:
    return [word for name in names for word in (flag, name)]


def _extras(folder: Path) -> list[str]:
    names = _for_tests(pyproject_of(folder), "project.optional-dependencies", "tool.poetry.extras")
    return names or [*filter(_FOR_TESTS.fullmatch, setup_cfg_of(folder).get("options.extras_require", ()))]


def _groups(folder: Path) -> list[str]:
    return _for_tests(pyproject_of(folder), "dependency-groups")


def _with_uv(folder: Path, repository: Path) -> list[str] | None:
    above = (each for each in folder.parents if each.is_relative_to(repository))
    root = next((each for each in above if folder in members_of(each)), folder)
    lock, members = root / "uv.lock", members_of(root)
    if not (lock.exists() or members or any(_tables(pyproject_of(folder), "tool.uv.sources"))):
        return None
    # A lock that git ignores is not in the runner's clone.
    words = ["--locked"] if lock.exists() and not ignored_by_git([lock], root) else []
    words += ["--all-packages"] if members else []
    groups = list(dict.fromkeys([*_groups(folder), *_groups(root)]))
    return [shlex.join(["uv", "sync", *words, *_options("--extra", _extras(folder)), *_options("--group", groups)])]


def _with_its_tool(folder: Path) -> list[str] | None:
    """Each of them takes a `.venv` that is there already."""
    settings, extras = pyproject_of(folder), _extras(folder)
    if (folder / "poetry.lock").exists() or any(_tables(settings, "tool.poetry")):
        groups = _for_tests(settings, "tool.poetry.group")
        return ["poetry", "install", *_options("--with", groups), *_options("--extras", extras)]
    if (folder / "pdm.lock").exists() or any(_tables(settings, "tool.pdm.dev-dependencies")):
        # pdm 2.29 allows a version of its HTTP cache with which it fails.
        return ["--with", "hishel<2", "pdm", "install", *_options("--group", extras)]
    if (folder / "Pipfile").exists():
        return ["pipenv", "install", "--dev"]
    return None


def _from_hatch(folder: Path) -> tuple[list[str], list[str]]:
    """Return the commands, and the words for pip, that give what hatch's environment for tests holds."""
    tables = [*_tables(pyproject_of(folder), "tool.hatch.envs"), *_tables(read_toml(folder / "hatch.toml"), "envs")]
    names = ("hatch-test", "test", "tests", "default")
    name, table = next(((name, each) for name in names for each in _tables(tables, name)), ("", {}))
    # hatch can be asked only about one environment, and a matrix has many.
    if name == "hatch-test" or "matrix" in table:
        listed = [*texts_at(table, "dependencies"), *texts_at(table, "extra-dependencies")]
        groups = _options("--group", [*texts_at(table, "dependency-groups")])
        return [], [each for each in listed if "{" not in each] + groups
    command = f"uvx hatch --env {name} dep show requirements --all > .venv/hatch.txt"
    return ([command], ["-r", ".venv/hatch.txt"]) if name else ([], [])


def _with_pip(folder: Path) -> Installing:
    files = (str(file.relative_to(folder)) for pattern in ("*.txt", "*/*.txt") for file in sorted(folder.glob(pattern)))
    requirements, extras, groups = list(filter(_REQUIREMENTS.fullmatch, files)), _extras(folder), _groups(folder)
    words = _options("-r", requirements) + _options("--group", groups)
    has_metadata = "project" in pyproject_of(folder)
    # An application with its requirements in a file mostly runs from its folder, and cannot be built.
    if "requirements.txt" in requirements and not (folder / "src").is_dir() and not (folder / "setup.py").exists():
        words += ["-r", "pyproject.toml", *_options("--extra", extras)] if has_metadata else []
    elif has_metadata or "build-system" in pyproject_of(folder) or (folder / "setup.py").exists():
        words += ["--editable", f".[{','.join(extras)}]" if extras else "."]
    commands, for_hatch = _from_hatch(folder)
    words += for_hatch
    if not words:
        return Installing(
            ["uv venv"], "how to install the project and what its tests need, since no file here lists that"
        )
    is_complete = requirements or extras or groups or for_hatch
    lacking = "" if is_complete else "any packages that only the tests need, since no file here lists them"
    return Installing(["uv venv", *commands, shlex.join(["uv", "pip", "install", *words])], lacking)


def installing(folder: Path, repository: Path) -> Installing:
    if commands := _with_uv(folder, repository):
        return Installing(commands)
    if words := _with_its_tool(folder):
        return Installing(["uv venv", shlex.join(["uvx", *words])])
    return _with_pip(folder)


class _Template(Template):
    # GitHub and the shell both use the dollar sign.
    delimiter = "%"


def own_origin(folder: Path, repository: Path) -> str:
    """Return where Topple by Proof was installed from, if a runner that starts in `folder` can get it there too."""
    record = json.loads(distribution(DISTRIBUTION).read_text("direct_url.json") or "{}")
    address = urlsplit(url := record.get("url", "file:///"))
    if address.scheme != "file":
        return f"git+{url}@{record['vcs_info']['commit_id']}" if "vcs_info" in record else url
    path = Path(unquote(address.path))
    return f"./{os.path.relpath(path, folder)}" if path.is_relative_to(repository) else UNKNOWN_ORIGIN


def _quoted(text: str) -> str:
    """Return it as YAML. GitHub would run what follows `${{` even in quotes."""
    return json.dumps(text.replace("${{", "${{ '${{' }}"))


def _later(*versions: str) -> str:
    return max(versions, key=lambda version: tuple(map(int, version.split("."))))


def workflow_text(
    folder: Path, repository: Path, *, commands: Sequence[str], python: str, origin: str, lines: int
) -> str:
    """The `commands` install the project. `python` is its version of Python, and `lines` the size of its source."""
    python = _later(python, oldest_python_of(folder) or python)
    # Topple by Proof needs at least that version, to read their syntax.
    own = _later(python, "3.11")
    return _Template(_TEMPLATE.read_text("utf-8")).substitute(
        shards=list(range(1, min(lines // _LINES_TO_A_SHARD + 1, _MOST_SHARDS) + 1)),
        folder=_quoted(os.path.relpath(folder, repository)),
        python=python,
        project=_quoted(" && ".join(commands)),
        tool=_quoted(shlex.join(["uv", "tool", "install", "--python", own, origin])),
        baseline=BASELINE,
    )


def installing_lines(text: str) -> list[int]:
    """Return the numbers of the lines that install the project."""
    return [number + 1 for number, line in enumerate(text.splitlines(), 1) if "name: Install the project" in line]
