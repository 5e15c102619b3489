"""One digest of all that an audit's results can depend on. It is the same wherever the project is checked out."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harness.project.changes import is_our_output
from harness.project.git import GitError, head_commit
from harness.project.plugin.messages import unpacked
from harness.project.workspace.copying import MOST_FILES
from harness.project.workspace.layout import Layout, is_environment, is_tool_state
from harness.project.workspace.python import Python
from harness.project.workspace.suite_run import SuiteRun
from harness.project.workspace.template import Template, inside
from harness.results.digests import digest, own_digest

# The tests get values of ours for these.
_OVERRIDDEN = re.compile(r"HOME|PWD|TE?MP|TMPDIR|XDG_\w+_HOME|PYTHONHASHSEED|PYTEST_CURRENT_TEST|HARNESS_SCRATCH")
# These differ in each shell or CI job, so they count only if the tests ask for them.
_OF_THIS_SHELL = re.compile(
    r"_|SHLVL|OLDPWD|HOSTNAME|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|WINDOWID|COLUMNS|LINES|Image(OS|Version)"
    r"|(GITHUB|RUNNER|ACTIONS|CI|GITLAB|BUILDKITE|CIRCLE|SSH|TERM|TMUX|VSCODE|XDG_SESSION|PYTEST_XDIST)_\w+"
)
_OF_THE_KERNEL = re.compile(r"/(proc|sys|dev(?!/shm))/")
_MOST_READ_BYTES = 32 << 20


class _TooManyFiles(Exception):
    """We cannot tell in reasonable time whether any of them has changed."""


def content_digest(file: Path) -> str:
    """Return "" for what is not a file that we can read. A huge file goes by when it was last written."""
    with suppress(OSError, ValueError):
        status = file.stat()
        # The rest of a mode differs with the umask of each checkout.
        mode = stat.filemode(status.st_mode)[1:4]
        if stat.S_ISREG(status.st_mode) and status.st_size > _MOST_READ_BYTES:
            return f"{status.st_size} {status.st_mtime_ns} {mode}"
        if stat.S_ISREG(status.st_mode):
            with file.open("rb") as opened:
                return f"{hashlib.file_digest(opened, 'sha256').hexdigest()} {mode}"
    return ""


def _files_under(top: Path) -> Iterator[Path]:
    """Yield the files and the empty folders, through links too, but not what tools keep there."""
    met, home, count = set[Path](), Path.home().resolve(), 0
    for name, folders, files in os.walk(top, followlinks=True):
        folder, count = Path(name), count + len(files) + len(folders)
        real = folder.resolve()
        if count > MOST_FILES or home.is_relative_to(real):
            raise _TooManyFiles
        if real in met or is_environment(folder):
            folders.clear()
            continue
        met.add(real)
        yield from (folder / each for each in sorted(files) if not is_tool_state(folder / each))
        if not files and not folders:
            yield folder
        folders[:] = sorted(each for each in folders if not is_tool_state(folder / each))


def _of_folder(top: Path, ignored: Path | None = None) -> list[tuple[str, str]]:
    files = (file for file in _files_under(top) if file != ignored and not is_our_output(file))
    return [(str(file.relative_to(top)), content_digest(file)) for file in files]


def digests_in(top: Path) -> dict[str, str] | None:
    """Return one for each file by its path from there, or None if they are too many."""
    try:
        return dict(_of_folder(top))
    except _TooManyFiles:
        return None


def _of_packages(python: Python, layout: Layout) -> Iterator[object]:
    """An installed package lists a hash of each of its files. One that is installed as editable is read instead."""
    for entry in map(Path, filter(None, python.path)):
        if entry.name.endswith("-packages"):
            yield [(each.name, content_digest(each / "RECORD")) for each in _installed_in(entry)]
        elif not (entry.is_relative_to(python.standard_library) or entry.is_relative_to(layout.top)):
            yield _of_folder(entry)


def _installed_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*-info"))


def _names_in(folder: Path) -> str:
    """Return "" for what is not a folder that we can list."""
    with suppress(OSError, ValueError):
        return digest(sorted(each.name for each in folder.iterdir() if not is_tool_state(each)))
    return ""


def _of_files_read(
    traced: SuiteRun, template: Template, python: Python, tops: tuple[Path, ...]
) -> Iterator[tuple[str, str]]:
    """These may lie anywhere: the modules that the tests imported, the files they opened and the folders they listed.

    The folders in `tops` count already, but without our own reports.
    """
    modules = (file for file in traced.modules.values() if os.path.isabs(file))
    paths = filter(None, map(template.original_of, {*modules, *traced.inputs.files}))
    standard = Path(python.standard_library).resolve()
    wanted = (
        path
        for path in paths
        if not _OF_THE_KERNEL.match(str(path)) and ("site-packages" in path.parts or not path.is_relative_to(standard))
    )
    for path in set(wanted):
        if content := content_digest(path) or (not any(map(path.is_relative_to, tops)) and _names_in(path)):
            yield str(path), content


def _of_variables(traced: SuiteRun, python: Python) -> list[tuple[str, str]]:
    """We do not see which of them C code, a child process or a mutant reads, so nearly all count."""
    return [
        (name, value)
        for name, value in sorted(python.activated(dict(os.environ)).items())
        if not _OVERRIDDEN.fullmatch(name) and (name in traced.inputs.variables or not _OF_THIS_SHELL.fullmatch(name))
    ]


def _of_outcomes(traced: SuiteRun) -> Iterator[object]:
    for step in traced.steps:
        trace = step.measured.trace
        lines = {path: [line for line, _ in unpacked(counts)] for path, counts in sorted(trace.lines.items())}
        yield step.name, bool(step.problem), step.skipped, lines, trace.examples


def cache_key(
    traced: SuiteRun, template: Template, layout: Layout, python: Python, options: object, cache_folder: Path
) -> str | None:
    """`traced` is the run of the unmutated tests. Returns None if there are too many files, or git fails."""
    top = template.folder / inside(layout, layout.top)

    def anywhere(text: str) -> str:
        for path, name in ((top, "top"), (template.folder, "copy"), (python.prefix, "prefix"), (layout.top, "top")):
            text = text.replace(str(path), f"{{{name}}}")
        return text

    # The first audit makes it, perhaps in the project.
    own_file = top / os.path.relpath(cache_folder.resolve(), layout.top) / ".gitignore"
    try:
        files = _of_folder(top, own_file), list(_of_packages(python, layout))
        commit = head_commit(layout.root) if layout.repository else ""
    except (_TooManyFiles, GitError):
        return None
    read = _of_files_read(traced, template, python, (top, layout.top))
    return digest(
        [
            files,
            commit,
            sorted((anywhere(path), content) for path, content in read),
            python.build,
            [(name, anywhere(value)) for name, value in _of_variables(traced, python)],
            options,
            own_digest(),
            digest(list(map(digest, _of_outcomes(traced)))),
        ]
    )
