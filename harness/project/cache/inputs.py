"""Files and environment variables as the cache sees them, in digests that hold on any checkout path."""

import hashlib
import os
import re
import stat
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Set
from contextlib import suppress
from functools import cache, cached_property
from itertools import filterfalse
from pathlib import Path

from harness.project.changes import head_commit, is_our_output
from harness.project.workspace.copying import project_files
from harness.project.workspace.layout import Layout, is_tool_state
from harness.project.workspace.python import Python
from harness.project.workspace.template import Template
from harness.results.digests import digest

_ALWAYS_READ = re.compile(r"PYTHON.*|HYPOTHESIS_.*|LANG|LC_.*|TZ|LD_.*|DYLD_.*")
# We set these ourselves.
_OVERRIDDEN = re.compile(r"HOME|PWD|TE?MP|TMPDIR|XDG_\w+_HOME|PYTHONHASHSEED|PYTEST_CURRENT_TEST|HARNESS_SCRATCH")
# These differ in each shell or CI job. They count only where they are asked for by name.
_PASSING = re.compile(
    r"_|SHLVL|OLDPWD|HOSTNAME|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|WINDOWID|COLUMNS|LINES|Image(OS|Version)"
    r"|(GITHUB|RUNNER|ACTIONS|CI|GITLAB|BUILDKITE|CIRCLE|BUILD|SSH|TERM|TMUX|VSCODE|XDG_SESSION|PYTEST_XDIST)_\w+"
)
# The system, an install or a test run writes these anew.
_BY_PRODUCT = re.compile(
    r"^/(proc|sys|dev(?!/shm))/|\.pyc$|(^|/)__editable__|(\.(egg|dist)-info|\.pytest_cache|\.hypothesis)(/|$)"
)
_ABOUT_PACKAGING = {"project", "build-system", "dependency-groups", "harness", "poetry", "uv"}
_OURS = Path(__file__).parents[2]


def _content(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            return digest(
                sorted(each.name for each in path.iterdir() if not (is_tool_state(each) or is_our_output(each)))
            )
        if stat.S_ISREG(mode):
            # The rest of a mode differs with the umask of each checkout.
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() + stat.filemode(mode)[1:4]
    return None


class Inputs:
    """A file's name here starts from the project, `~`, `{prefix}` or `/`. The project is read in its `template`."""

    def __init__(self, layout: Layout, python: Python, template: Template) -> None:
        self._layout, self.python, self._template = layout, python, template
        self._prefix, self._home = Path(python.prefix).resolve(), Path.home().resolve()
        self._standard = Path(python.standard_library).resolve()
        self._variables = {
            name: value.replace(python.prefix, "{prefix}").replace(str(layout.top), "{top}")
            for name, value in python.activated(dict(os.environ)).items()
            if not _OVERRIDDEN.fullmatch(name)
        }
        self.name_of, self.of_file = cache(self._name_of), cache(self._of_file)

    def _name_of(self, noted: str) -> str | None:
        """`noted` is absolute, or relative to a workspace. Returns None for a file that does not count."""
        if "\0" in noted or not (path := self._template.real_path(os.path.realpath(self._template.folder / noted))):
            return None
        is_standard = path.is_relative_to(self._standard) and "site-packages" not in path.parts
        if is_standard or _BY_PRODUCT.search(str(path)) or (self._is_ours(path) and not self.is_copied(path)):
            return None
        if path.is_relative_to(self._prefix) and not self._layout.root.is_relative_to(self._prefix):
            return f"{{prefix}}/{path.relative_to(self._prefix)}"
        if path.is_relative_to(self._layout.top):
            return os.path.relpath(path, self._layout.root)
        return f"~/{path.relative_to(self._home)}" if path.is_relative_to(self._home) else str(path)

    @staticmethod
    def _is_ours(path: Path) -> bool:
        return path.is_relative_to(_OURS / "project") or path.is_relative_to(_OURS / "runtime")

    def is_copied(self, path: Path | str) -> bool:
        return os.path.relpath(self._layout.root / path, self._layout.root) in self._files

    @cached_property
    def _files(self) -> Set[str]:
        return set(filterfalse(_BY_PRODUCT.search, project_files(self._template.copy)))

    def _located(self, name: str) -> Path:
        start, _, rest = name.partition("/")
        if start in ("~", "{prefix}"):
            return (self._home if start == "~" else self._prefix) / rest
        return (self._template.copy if name in self._files else self._layout.root) / name

    def _of_file(self, name: str) -> str | None:
        """Returns None if it is not there."""
        return _content(self._located(name))

    def of_settings(self, name: str) -> str | None:
        """For a file that is read as pytest starts. Neither a release nor an acceptance changes a result."""
        if os.path.basename(name) == "pyproject.toml":
            with suppress(OSError, ValueError, AttributeError):
                tables = tomllib.loads(self._located(name).read_text("utf-8-sig"))
                kept = [
                    pair
                    for each in (tables.pop("tool", {}), tables)
                    for pair in each.items()
                    if pair[0] not in _ABOUT_PACKAGING
                ]
                return digest(repr(kept)) if kept else None
        return self.of_file(name)

    def of_variable(self, name: str) -> str | None:
        return digest(self._variables[name]) if name in self._variables else None

    def _of_variables(self, names: Iterable[str]) -> str:
        return digest([(name, self._variables[name]) for name in sorted(names)])

    @cached_property
    def of_every_variable(self) -> str:
        return self._of_variables(filterfalse(_PASSING.fullmatch, self._variables))

    @cached_property
    def of_interpreter(self) -> str:
        return digest([self.python.build, self._of_variables(filter(_ALWAYS_READ.fullmatch, self._variables))])

    def _of_files(self, names: Iterable[str]) -> str:
        kept = (name for name in sorted(names) if not is_our_output(self._located(name)))
        return digest([(name, self.of_settings(name)) for name in kept])

    @cached_property
    def _data_by_word(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self._files:
            for part in () if name.endswith(".py") else name.split("/"):
                found[part].append(name)
        return found

    def of_data(self, word: str) -> str:
        """C code reads files unseen, so a string stands for those with that name, or in a folder of that name."""
        return self._of_files(self._data_by_word[word]) if word in self._data_by_word else ""

    def of_file_names(self) -> str:
        """We do not see who asks whether a file is there."""
        return digest(sorted(name for name in self._files if not is_our_output(self._located(name))))

    def of_everything(self, *, uses_git: bool) -> str:
        """All that a program might read, of what we can list."""
        folders = (Path(entry) for entry in self.python.path if entry.endswith("-packages"))
        # A project's own record changes with its version, which may be new in each commit.
        records = (
            each for folder in folders for each in folder.glob("*-info") if not (each / "direct_url.json").exists()
        )
        commit = uses_git and self._layout.repository and head_commit(self._layout.root)
        return digest(
            [self._of_files(self._files), self.of_every_variable, sorted(each.name for each in records), commit]
        )
