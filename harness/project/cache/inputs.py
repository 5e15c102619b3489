"""All that the tests' results may depend on beside the project's code, in digests that hold on any checkout path."""

import hashlib
import json
import os
import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import filterfalse
from pathlib import Path

from harness.project.cache.definitions import WORD
from harness.project.changes import head_commit
from harness.project.workspace.copying import project_files
from harness.project.workspace.layout import Layout, is_tool_state
from harness.project.workspace.python import Python
from harness.results.digests import digest, own_digest

_PYTEST_SETTINGS = (
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
_ALWAYS_READ = re.compile(r"PYTHON.*|HYPOTHESIS_.*|LANG|LC_.*|TZ|LD_.*|DYLD_.*")
# We set these ourselves.
_OVERRIDDEN = re.compile(r"HOME|PWD|TE?MP|TMPDIR|XDG_\w+_HOME|PYTHONHASHSEED|PYTEST_CURRENT_TEST|HARNESS_SCRATCH")
# These differ in each shell or CI job. They count only where the project names them.
_PASSING = re.compile(
    r"_|SHLVL|OLDPWD|HOSTNAME|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|WINDOWID|COLUMNS|LINES|Image(OS|Version)"
    r"|(GITHUB|RUNNER|ACTIONS|CI|GITLAB|BUILDKITE|CIRCLE|BUILD|SSH|TERM|TMUX|VSCODE|XDG_SESSION|PYTEST_XDIST)_\w+"
)
BY_PRODUCT = re.compile(
    r"^/(proc|sys|dev(?!/shm))/|\.pyc$|(^|/)__editable__|(\.(egg|dist)-info|\.pytest_cache|\.hypothesis)(/|$)"
)
"""Paths that the system, an install or a test run writes anew."""
_OUR_REPORT = re.compile(rb'\{\s*"format": 1,\s*"subject"|## Audit of |[^\0]*(name="Audit of |"Topple by Proof")')
_EMPTY = digest(repr([{}, {}]))


@dataclass(frozen=True)
class Reading:
    """What a suite was seen to read, and what its code names.

    `paths` start from the project, `~`, `{prefix}` or `/`. `variables` is None if it may read any. `code` has the
    files whose definitions are followed one by one, and `words` those that their strings and imports hold. If it
    `starts_programs`, any file of the project may be read.
    """

    paths: tuple[str, ...]
    variables: tuple[str, ...] | None
    code: frozenset[str]
    words: frozenset[str]
    starts_programs: bool
    test_suffixes: tuple[str, ...]


@cache
def _content(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        if path.is_dir():
            return digest(
                sorted(each.name for each in path.iterdir() if not (is_tool_state(each) or _is_our_report(each)))
            )
        if path.name == "pyproject.toml":
            # Our own table counts as settings. Neither an acceptance nor a release changes a result.
            tables = tomllib.loads(path.read_text("utf-8-sig"))
            tables.get("project", {}).pop("version", None)
            tools = {name: table for name, table in tables.pop("tool", {}).items() if name != "harness"}
            return digest(repr([tables, tools]))
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _is_our_report(file: Path) -> bool:
    # Opening a pipe would wait for ever.
    if not os.path.isfile(file):
        return False
    with suppress(OSError), file.open("rb") as opened:
        return bool(_OUR_REPORT.match(opened.read(400)))
    return False


def _is_installed_from(record: Path, root: Path) -> bool:
    with suppress(OSError, ValueError, KeyError):
        return bool(json.loads((record / "direct_url.json").read_bytes())["url"].startswith(root.as_uri()))
    return False


def _packages(root: Path, python: Python) -> list[str]:
    """Without the project itself, whose version may change with each commit."""
    folders = [Path(entry) for entry in python.path if entry.endswith("-packages")]
    records = [record for folder in folders for record in folder.glob("*-info")]
    return sorted(record.name for record in records if not _is_installed_from(record, root))


def portable(path: Path, layout: Layout, python: Python) -> str:
    if path.is_relative_to(prefix := Path(python.prefix).resolve()):
        return f"{{prefix}}/{path.relative_to(prefix)}"
    if path.is_relative_to(layout.top):
        return os.path.relpath(path, layout.root)
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home := Path.home().resolve()) else str(path)


class Inputs:
    """`folder` is the project, or a copy that nobody can edit meanwhile."""

    def __init__(self, layout: Layout, python: Python, folder: Path, data_folders: Iterable[str]) -> None:
        self._layout, self.python, self._folder = layout, python, folder
        self._data_folders = tuple(f"{each}/" for each in data_folders if each != ".")
        _content.cache_clear()

    @cached_property
    def _files(self) -> list[str]:
        """What is left out is not in the copy, so the tests cannot depend on it."""
        found = project_files(self._folder, self._layout.left_out if self._folder == self._layout.root else None)
        return sorted({*filterfalse(BY_PRODUCT.search, found), *(source.path for source in self._layout.sources)})

    def _located(self, path: str) -> Path:
        start, _, rest = path.partition("/")
        if start in ("~", "{prefix}"):
            return (Path.home() if start == "~" else Path(self.python.prefix)) / rest
        is_copied = path in self._file_set
        return (self._folder if is_copied else self._layout.root) / path

    @cached_property
    def _file_set(self) -> set[str]:
        return set(self._files)

    def _contents(self, paths: Iterable[str]) -> list[tuple[str, str | None]]:
        return [(path, _content(self._located(path))) for path in sorted(paths)]

    def _is_data(self, path: str, reading: Reading) -> bool:
        """C code and mutants read files that no trace shows, so a file counts if the code could name it."""
        *folders, name = path.split("/")
        parts = [*folders, *filter(None, name.rsplit(".", 1))]
        is_named = any(reading.words.issuperset(WORD.findall(part)) for part in parts)
        # pytest takes such a file for a doctest.
        is_test = name.startswith("test") and name.endswith(".txt")
        return path not in reading.code and (path.startswith(self._data_folders) or is_named or is_test)

    def _variables(self, reading: Reading) -> list[tuple[str, str]]:
        def is_read(name: str) -> bool:
            is_seen = not _PASSING.fullmatch(name) if reading.variables is None else name in reading.variables
            return is_seen or (name in reading.words and name != "_") or bool(_ALWAYS_READ.fullmatch(name))

        return [
            (name, value.replace(self.python.prefix, "{prefix}").replace(str(self._layout.top), "{top}"))
            for name, value in sorted(self.python.activated(dict(os.environ)).items())
            if is_read(name) and not _OVERRIDDEN.fullmatch(name)
        ]

    def _without_reports(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if path.endswith(".py") or not _is_our_report(self._folder / path)]

    def beside_code(self, reading: Reading) -> str:
        layout, names = self._layout, (*_PYTEST_SETTINGS, "conftest.py")
        above = [folder / name for folder in layout.root.parents if folder.is_relative_to(layout.top) for name in names]
        settings = [os.path.relpath(file, layout.root) for file in above]
        settings += [path for path in self._files if path.rpartition("/")[2] in _PYTEST_SETTINGS]
        data = self._without_reports(path for path in self._files if self._is_data(path, reading))
        # A file that is not there counts by being left out, so that adding `[tool.harness]` alone changes nothing.
        contents = [
            pair for pair in self._contents({*reading.paths, *settings, *data}) if pair[1] not in (None, _EMPTY)
        ]
        python = [self.python.build, own_digest(), _packages(layout.root, self.python)]
        return digest([python, self._variables(reading), contents])

    def of_project(self, reading: Reading) -> str:
        """With all the code."""
        suffixes = (".py", *reading.test_suffixes)
        files = [path for path in self._files if reading.starts_programs or path.endswith(suffixes)]
        commit = self._layout.repository and "git" in reading.words and head_commit(self._layout.root)
        return digest([self.beside_code(reading), self._contents(self._without_reports(files)), commit])
