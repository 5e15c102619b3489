"""A project set up for audits, in the current folder. Nothing that is there already is overwritten."""

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError, UsageError
from harness.options.loading import configured, load_settings, read_options, settings_file
from harness.options.writing import with_values
from harness.project.git import repository_of
from harness.project.settings import ProjectSettings
from harness.project.workspace.python import Python, find_python
from harness.runtime.output import write_texts
from harness.setup import runners, workflow
from harness.setup.guessing import Guess, guess_source, guess_tests, left_out, lines_in, texts_at
from harness.setup.runners import Advice, Runner

_LARGE_PROJECT_LINES = 2000


class Given(NamedTuple):
    """What the user has named."""

    source: Sequence[str] = ()
    tests: Sequence[str] = ()
    python: str | None = None
    django_settings: str | None = None
    test_command: str | None = None


class Initialized(NamedTuple):
    """`findings` say what was guessed and written. Each of the `next_steps` is what it does, and its command."""

    findings: list[str]
    next_steps: list[tuple[str, str]]


def _named(paths: Sequence[str], option: str) -> Guess | None:
    for path in paths:
        if not os.path.exists(path):
            raise UsageError(f"{option} {path}: there is no such file or folder")
    return Guess(tuple(Path(os.path.relpath(path)) for path in paths), f"from {option}") if paths else None


def _guessed_source(given: Given, present: Mapping[str, object]) -> Guess | None:
    if "source" in present:
        if given.source or given.tests:
            raise UsageError(f"[tool.harness] in {settings_file()} names a source already; edit it there")
        return None
    guess = _named(given.source, "--source") or guess_source(Path())
    if not guess.paths:
        raise UsageError(
            "no source was found here. Run this where you run your tests, or name the source with --source"
        )
    if guess.is_unclear:
        options = " ".join(f"--source {shlex.quote(str(path))}" for path in guess.paths)
        raise UsageError(
            f"it is unclear what the source is, so nothing was written. These are the candidates; "
            f"drop those that should not be mutated:\n  harness init {options}"
        )
    return guess


def _described(key: str, guess: Guess) -> Advice:
    paths = list(map(str, guess.paths))
    return Advice({key: paths} if paths else {}, [f"{key}: {', '.join([*paths, guess.reason])}"])


def _python(given: str | None, here: Path, top: Path) -> tuple[Python | None, str]:
    """Return it, if there is one, and what to tell of it. The environment may well be made afterwards."""
    python = None
    try:
        python = find_python(given, here, top)
        python.require_recent_pytest()
    except UsageError as error:
        if given and not python:
            raise
        return python, f"python: not ready for an audit, since {error}"
    return python, f"python: {python}, with {python.which_pytest}"


def _for_own_runner(runner: Runner, source: Sequence[Path], tests: Guess | None, python: Python | None) -> Advice:
    if not python:
        return runners.unchecked(runner, "there is no Python to run them yet")
    chosen = _described("tests", tests).values if tests else {}
    settings = load_settings(source=list(map(str, source)), jobs=1, **chosen)
    assert isinstance(settings, ProjectSettings)
    try:
        return runners.checked(runner, settings, python)
    except HarnessError as error:
        return runners.unchecked(runner, str(error))


def _tests(given: Given, present: Mapping[str, object], source: Sequence[Path], python: Python | None) -> Advice:
    if not set(runners.KEYS).isdisjoint(each.replace("_", "-") for each in present):
        if given.django_settings or given.test_command:
            raise UsageError(f"[tool.harness] in {settings_file()} says how to run the tests already; edit it there")
        return Advice({}, [])
    if given.test_command:
        return Advice({"test-command": given.test_command}, [f"tests: `{given.test_command}`, from --test-command"])
    named = _named(given.tests, "--tests")
    if runner := runners.runner_of(Path(), given.django_settings, has_pytest=bool(python and python.pytest)):
        advice = _for_own_runner(runner, source, named, python)
    elif "source" in present or "tests" in present:
        advice = Advice({}, [])
    else:
        advice = _described("tests", named or guess_tests(Path()))
    if named:
        advice.values.update(_described("tests", named).values)
    if given.django_settings:
        advice.values["django-settings"] = given.django_settings
    return advice


def _workflow(here: Path, repository: Path, python: Python | None, lines: int) -> tuple[dict[Path, str], list[str]]:
    file = Path(os.path.relpath(repository / workflow.FILE))
    if os.path.lexists(file):
        return {}, [f"{file} is there already, and was left as it is"]
    origin, (commands, lacking) = workflow.own_origin(here, repository), workflow.installing(here, repository)
    version = python.short_version if python else "{}.{}".format(*sys.version_info)
    text = workflow.workflow_text(here, repository, commands=commands, python=version, origin=origin, lines=lines)
    findings = [f"Wrote {file}, which installs with: {' && '.join(commands)}"]
    if lacking:
        findings.append(f"In its lines {' and '.join(map(str, workflow.installing_lines(text)))}, fill in {lacking}")
    if origin == workflow.UNKNOWN_ORIGIN:
        findings.append(f"In it, replace {origin} with an address of Topple by Proof that GitHub can reach")
    return {file: text}, findings


def _next_steps(lines: int, options: Sequence[str]) -> list[tuple[str, str]]:
    steps = {"see how many mutants there are": ["--list"]}
    if lines > _LARGE_PROJECT_LINES:
        steps[f"get a first answer in minutes, since the source has {lines:,} lines"] = ["--sample", "100"]
    else:
        steps["audit"] = []
    return [(purpose, shlex.join(["harness", "audit", *words, *options])) for purpose, words in steps.items()]


def initialize(given: Given, *, github: bool) -> Initialized:
    here = Path.cwd().resolve()
    if Path.home().resolve().is_relative_to(here):
        raise UsageError("run this in your project's folder, where you run your tests")
    to_check = {"django-settings": given.django_settings, "test-command": given.test_command}
    read_options({name: value for name, value in to_check.items() if value is not None}, "--{}")
    repository, present = repository_of(here) or here, configured(file := settings_file())
    guess = _guessed_source(given, present)
    source = guess.paths if guess else list(map(Path, texts_at(present, "source")))
    values, findings = _described("source", guess) if guess else Advice({}, [])
    if others := left_out(Path(), source):
        findings.append(f"Not mutated, unless you add them to `source`: {', '.join(map(str, others))}")
    python, told = _python(given.python or str(present.get("python", "")), here, repository)
    tests = _tests(given, present, source, python)
    values |= {key: value for key, value in tests.values.items() if key not in present}
    findings += [*tests.findings, told]
    options = []
    if given.python and python:
        usual, _ = _python(None, here, repository)
        if not usual or usual.prefix != python.prefix:
            findings.append("Its path holds only on this machine, so it was not saved. Activate it, or give --python")
            options = ["--python", given.python]
    files = {file: with_values(file, ("tool", "harness"), values)} if values else {}
    if values:
        findings.append(f"Wrote {', '.join(values)} under [tool.harness] in {'' if file.exists() else 'a new '}{file}")
    else:
        findings.append(f"{file} has its [tool.harness] already, and was left as it is")
    lines = sum(map(lines_in, source))
    if github:
        written, more = _workflow(here, repository, python, lines)
        files, findings = files | written, findings + more
    write_texts(files)
    return Initialized(findings, _next_steps(lines, options))
