"""A GitHub workflow that installs the project as its contributors do, and audits it."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from string import Template
from urllib.parse import unquote, urlsplit

from harness.runtime.installation import DISTRIBUTION
from harness.setup.guessing import members_of, pyproject_of, values_at

FILE = Path(".github/workflows/mutation-audit.yml")
BASELINE = "mutation-baseline.txt"
UNKNOWN_ORIGIN = "PATH-OR-GIT-URL"
_LINES_TO_A_SHARD, _MOST_SHARDS = 2000, 64
_TEMPLATE = Path(__file__).with_name("workflow.yml")
_FOR_TESTS = re.compile(r"dev|tests?|testing")
_REQUIREMENTS = re.compile(r"requirements([-_/](base|common|dev|tests?|testing))?\.txt|(dev|test)[-_]requirements\.txt")


class _Template(Template):
    # GitHub and the shell both use the dollar sign.
    delimiter = "%"


def own_origin(folder: Path, repository: Path) -> str:
    """Return where the harness was installed from, if a runner that starts in `folder` can get it there too."""
    record = json.loads(distribution(DISTRIBUTION).read_text("direct_url.json") or "{}")
    address = urlsplit(url := record.get("url", "file:///"))
    if address.scheme != "file":
        return f"git+{url}@{record['vcs_info']['commit_id']}" if "vcs_info" in record else url
    path = Path(unquote(address.path))
    return f"./{os.path.relpath(path, folder)}" if path.is_relative_to(repository) else UNKNOWN_ORIGIN


def _choices(folder: Path) -> Iterator[tuple[str, str]]:
    """Yield the kind and the name of each extra or group that the tests may need."""
    for kind, key in (("extra", "project.optional-dependencies"), ("group", "dependency-groups")):
        tables = (each for each in values_at(pyproject_of(folder), key) if isinstance(each, dict))
        yield from ((kind, name) for table in tables for name in table if _FOR_TESTS.fullmatch(name))


def installing_commands(folder: Path) -> list[str]:
    """They make the environment `.venv`."""
    options = [word for kind, name in _choices(folder) for word in (f"--{kind}", name)]
    if any((each / "uv.lock").exists() for each in (folder, *folder.parents[:2])):
        return [shlex.join(["uv", "sync", "--locked", *["--all-packages"] * bool(members_of(folder)), *options])]
    if (folder / "poetry.lock").exists():
        return ["uv venv", "uvx poetry install"]
    files = (str(file.relative_to(folder)) for pattern in ("*.txt", "*/*.txt") for file in sorted(folder.glob(pattern)))
    words = [word for file in files if _REQUIREMENTS.fullmatch(file) for word in ("-r", file)]
    # An application with pinned requirements mostly runs from its folder, and cannot be built.
    is_application = "requirements.txt" in words and not (folder / "src").is_dir()
    if not is_application and ("project" in pyproject_of(folder) or (folder / "setup.py").exists()):
        extras = ",".join(name for kind, name in _choices(folder) if kind == "extra")
        words += ["--editable", f".[{extras}]" if extras else "."]
    words += [word for kind, name in _choices(folder) if kind == "group" for word in ("--group", name)]
    return ["uv venv", shlex.join(["uv", "pip", "install", *words, "pytest"])]


def _quoted(text: str) -> str:
    """Return it as YAML. GitHub would run what follows `${{` even in quotes."""
    return json.dumps(text.replace("${{", "${{ '${{' }}"))


def workflow_text(folder: Path, repository: Path, *, python: str, origin: str, lines: int) -> str:
    """`python` is the version that the tests run on, and `lines` the size of the source."""
    # The harness needs at least that version, to read their syntax.
    own = max(python, "3.11", key=lambda version: tuple(map(int, version.split("."))))
    return _Template(_TEMPLATE.read_text("utf-8")).substitute(
        shards=list(range(1, min(lines // _LINES_TO_A_SHARD + 1, _MOST_SHARDS) + 1)),
        folder=_quoted(os.path.relpath(folder, repository)),
        python=python,
        project=_quoted(" && ".join(installing_commands(folder))),
        tool=_quoted(shlex.join(["uv", "tool", "install", "--python", own, origin])),
        baseline=BASELINE,
    )


def own_python_version() -> str:
    return "{}.{}".format(*sys.version_info)
