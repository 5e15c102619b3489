"""A project set up for audits, in the current folder. Nothing that is there already is overwritten."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.errors import UsageError
from harness.options.loading import PYPROJECT, configured
from harness.options.writing import with_values
from harness.project.git import repository_of
from harness.project.workspace.python import Python, find_python
from harness.runtime.output import write_texts
from harness.setup import workflow
from harness.setup.guessing import Guess, guess_source, guess_tests, lines_in, texts_at

_LARGE_PROJECT_LINES = 2000


class Initialized(NamedTuple):
    """`findings` say what was guessed and written. Each of the `next_steps` is what it does, and its command."""

    findings: list[str]
    next_steps: list[tuple[str, str]]


def _named(paths: Sequence[str], option: str) -> Guess | None:
    for path in paths:
        if not os.path.exists(path):
            raise UsageError(f"{option} {path}: there is no such file or folder")
    return Guess(tuple(map(Path, paths)), f"from {option}") if paths else None


def _clear(guess: Guess) -> Guess:
    if not guess.paths:
        raise UsageError("no source was found here. Run this where you run pytest, or name the source with --source")
    if guess.is_unclear:
        options = " ".join(f"--source {shlex.quote(str(path))}" for path in guess.paths)
        raise UsageError(
            f"it is unclear what the source is, so nothing was written. These are the candidates; "
            f"drop those that should not be mutated:\n  harness init {options}"
        )
    return guess


def _new_settings(source: Sequence[str], tests: Sequence[str], present: Mapping[str, object]) -> dict[str, Guess]:
    here = Path()
    if "source" in present:
        if source or tests:
            raise UsageError("[tool.harness] in pyproject.toml names a source already; edit it there")
        return {}
    guesses = {"source": _named(source, "--source") or _clear(guess_source(here))}
    return guesses if "tests" in present else guesses | {"tests": _named(tests, "--tests") or guess_tests(here)}


def _source_paths(guesses: Mapping[str, Guess], present: Mapping[str, object]) -> Sequence[Path]:
    return guesses["source"].paths if "source" in guesses else list(map(Path, texts_at(present, "source")))


def _described(guesses: dict[str, Guess]) -> Iterator[str]:
    for key, guess in guesses.items():
        yield f"{key}: {', '.join([*map(str, guess.paths), guess.reason])}"


def _python(given: str | None, here: Path, top: Path) -> tuple[Python | None, str]:
    """Return it, if there is one, and what to tell of it. The environment may well be made afterwards."""
    python = None
    try:
        python = find_python(given, here, top)
        python.require_pytest()
    except UsageError as error:
        if given and not python:
            raise
        return python, f"python: not ready for an audit, since {error}"
    return python, f"python: {python}, with pytest {python.pytest}"


def initialize(source: Sequence[str], tests: Sequence[str], python: str | None, *, github: bool) -> Initialized:
    here = Path.cwd().resolve()
    if Path.home().resolve().is_relative_to(here):
        raise UsageError("run this in your project's folder, where you run pytest")
    repository, present = repository_of(here) or here, configured(PYPROJECT)
    guesses = _new_settings(source, tests, present)
    found, told = _python(python or str(present.get("python", "")), here, repository)
    findings, files = [*_described(guesses), told], {}
    values: dict[str, object] = {key: list(map(str, guess.paths)) for key, guess in guesses.items() if guess.paths}
    if python and "python" not in present:
        values["python"] = python
    if values:
        files[PYPROJECT] = with_values(PYPROJECT, ("tool", "harness"), values)
        findings.append(f"Wrote [tool.harness] in {'' if PYPROJECT.exists() else 'a new '}pyproject.toml")
    else:
        findings.append("pyproject.toml has its [tool.harness] already, and was left as it is")
    lines = sum(map(lines_in, _source_paths(guesses, present)))
    steps = [("see how many mutants there are", "harness audit --list"), ("audit", "harness audit")]
    if lines > _LARGE_PROJECT_LINES:
        steps[1] = f"get a first answer in minutes, since the source has {lines:,} lines", "harness audit --sample 100"
    file = Path(os.path.relpath(repository / workflow.FILE))
    if github and os.path.lexists(file):
        findings.append(f"{file} is there already, and was left as it is")
    elif github:
        origin, version = workflow.own_origin(here, repository), found and found.short_version
        files[file] = workflow.workflow_text(
            here, repository, python=version or workflow.own_python_version(), origin=origin, lines=lines
        )
        findings.append(f"Wrote {file}, which installs with: {' && '.join(workflow.installing_commands(here))}")
        if origin == workflow.UNKNOWN_ORIGIN:
            findings.append(f"In it, replace {origin} with an address of the harness that GitHub can reach")
    write_texts(files)
    return Initialized(findings, steps)
