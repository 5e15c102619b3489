"""A GitHub workflow that installs the project as its contributors do, and audits it."""

import json
import os
import shlex
import sys
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path
from string import Template
from urllib.parse import unquote, urlsplit

from harness.runtime.installation import DISTRIBUTION
from harness.setup.guessing import oldest_python_of

FILE = Path(".github/workflows/mutation-audit.yml")
BASELINE = "mutation-baseline.txt"
UNKNOWN_ORIGIN = "PATH-OR-GIT-URL"
_LINES_TO_A_SHARD, _MOST_SHARDS = 2000, 64
_TEMPLATE = Path(__file__).with_name("workflow.yml")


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
    # The harness needs at least that version, to read their syntax.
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


def own_python_version() -> str:
    return "{}.{}".format(*sys.version_info)
