"""The settings for a project whose tests run under Django's runner, a script of its own, or unittest."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from harness.project.clean_run.runs import Variant
from harness.project.plugin import own_runner
from harness.project.preparation import Preparation
from harness.project.settings import ProjectSettings
from harness.project.workspace.layout import Layout
from harness.project.workspace.python import Python
from harness.project.workspace.suite_run import SuiteRun
from harness.runtime.scratch import scratch_folder
from harness.setup.guessing import PYTEST_FILES, python_files, text_of
from harness.wording import counted

KEYS = ("django-settings", "unittest-pattern", "test-command")
_PATTERN = "test*.py"
_SCRIPTS = ("manage.py", "runtests.py", "run_tests.py", "tests/runtests.py", "tests/run_tests.py")
_WITH_COMMANDS = ("tox.ini", "[Mm]akefile", "justfile", ".github/workflows/*.y*ml", "CONTRIBUTING*", "README*")
_OF_PYTEST = re.compile(r"^(import pytest|from pytest|(async )?def test_|\[(tool[.:])?pytest)", re.MULTILINE)
_MODULE_CLEANUP = re.compile(r"\b(addModuleCleanup|enterModuleContext)\(")
_SETTINGS_OPTION = re.compile(r"\btest\b.*--settings[= ]['\"]?(\w[\w.]*)")
_SETTINGS_VARIABLE = re.compile(r"DJANGO_SETTINGS_MODULE\W+(\w[\w.]*)['\"]")


class Runner(NamedTuple):
    """`words` follow `python`. Django's `settings` are those that the project's files seem to name."""

    words: tuple[str, ...]
    settings: str | None = None
    is_django: bool = False

    def __str__(self) -> str:
        return shlex.join(["python", *self.words])


@dataclass(frozen=True)
class _Found:
    """What a runner has found: so many tests, under these top-level `paths`."""

    count: int
    paths: tuple[str, ...]
    is_django: bool = False
    settings: str | None = None
    pattern: str = _PATTERN
    custom_runner: str | None = None


class Advice(NamedTuple):
    """`values` are for `[tool.harness]`."""

    values: dict[str, object]
    findings: list[str]


def _first_match(pattern: re.Pattern[str], files: Iterator[Path] | Sequence[Path]) -> str | None:
    return next((found[1] for file in files if (found := pattern.search(text_of(file)))), None)


def _settings_by_name(folder: Path) -> str | None:
    patterns = ("tests/settings.py", "*/settings/test*.py", "*/settings.py")
    file = next((each for pattern in patterns for each in sorted(folder.glob(pattern))), None)
    return ".".join(file.relative_to(folder).with_suffix("").parts) if file else None


def _with_script(script: Path, folder: Path, named: str | None) -> Runner:
    text, path = text_of(script), script.relative_to(folder)
    own = _first_match(_SETTINGS_VARIABLE, [script])
    if script.name != "manage.py":
        return Runner((str(path),), named or own, is_django="django" in text)
    named = named or (None if own else os.environ.get("DJANGO_SETTINGS_MODULE") or _settings_by_name(folder))
    label = [str(path.parent)] if path.parent.name else []
    return Runner(
        (str(path), "test", *label, *([f"--settings={named}"] if named else [])), named or own, is_django=True
    )


def runner_of(folder: Path, named_settings: str | None, *, has_pytest: bool) -> Runner | None:
    """Return None for tests that are written for pytest, or that it finds anyway where it is installed."""
    files = list(python_files(folder))
    tests = [file for file in files if file.match(_PATTERN) or file.parent.name in ("test", "tests")]
    texts = [text_of(file) for file in (*tests, *(folder / name for name in PYTEST_FILES))]
    is_for_pytest = any(file.name == "conftest.py" for file in files) or any(map(_OF_PYTEST.search, texts))
    if is_for_pytest or not any("TestCase" in text for text in texts):
        return None
    with_commands = (file for pattern in _WITH_COMMANDS for file in sorted(folder.glob(pattern)))
    named = named_settings or _first_match(_SETTINGS_OPTION, with_commands)
    if script := next(filter(Path.is_file, (folder / name for name in _SCRIPTS)), None):
        return _with_script(script, folder, named)
    if named:
        return Runner(("-m", "django", "test", f"--settings={named}"), named, is_django=True)
    if script := next((file for file in files if file.name == "manage.py"), None):
        return _with_script(script, folder, None)
    if has_pytest and all(file.match("test_*.py") for file in tests if "TestCase" in text_of(file)):
        return None
    # unittest looks only in packages.
    start = [
        each for each in ("tests", "test") if (folder / each).is_dir() and not (folder / each / "__init__.py").exists()
    ]
    return Runner(("-m", "unittest", *(["discover", "-s", start[0]] if start else [])))


def _run(settings: ProjectSettings, python: Python, variant: Variant) -> tuple[SuiteRun, str]:
    """The project's code runs as it would in an audit, confined to a copy. Return the run, and why it failed."""
    layout = Layout.of(settings)
    with (
        scratch_folder() as scratch,
        Preparation(settings, layout, python, scratch, watched=layout.sources, traced=()) as preparation,
    ):
        run = preparation.run_once(variant)
    text = run.errors if settings.test_command else next(iter(run.problems.values()), "")
    return run, preparation.secrets.removed_from(text).strip().rpartition("\n")[2][:200]


def _as_command(runner: Runner, reason: str) -> Advice:
    return Advice({"test-command": str(runner)}, [f"tests: `{runner}`, run once for each mutant, since {reason}"])


def _for_pytest(settings: ProjectSettings) -> dict[str, object]:
    values = {
        "tests": list(settings.tests),
        "django-settings": settings.django_settings,
        "unittest-pattern": settings.unittest_pattern,
    }
    return {key: value for key, value in values.items() if value}


def unchecked(runner: Runner, reason: str) -> Advice:
    """Go by the project's files alone."""
    if runner.is_django and not runner.settings:
        return _as_command(runner, "no module with its Django settings was found")
    guessed = ProjectSettings(source=(), django_settings=runner.settings, unittest_pattern=_PATTERN)
    return Advice(_for_pytest(guessed), [f"tests: those of `{runner}`, which were not counted, since {reason}"])


def _counted_by_pytest(settings: ProjectSettings, python: Python) -> tuple[int, str]:
    """Return 0 and the cause if it cannot collect them all."""
    run, cause = _run(settings, python, Variant.COLLECTED_ONLY)
    return len(run.collected.tests) if run.collected and not run.collected.errors else 0, cause


def _compared(runner: Runner, found: _Found, count: int, settings: ProjectSettings) -> Iterator[str]:
    told = f"tests: {counted(count, 'test')} in {', '.join(settings.tests) or 'this folder'}, to be run by pytest"
    instead = f'To use your own runner, set test-command = "{runner}"'
    if count == found.count:
        yield f"{told}; `{runner}` finds as many"
    else:
        yield from (told, f"That differs from `{runner}`, which finds {found.count:,}. {instead}")
    if found.custom_runner:
        yield f"Your TEST_RUNNER, {found.custom_runner}, is not used. {instead}"
    if found.settings and found.settings == os.environ.get("DJANGO_SETTINGS_MODULE"):
        yield f"django-settings: {found.settings}, from your environment; change it if others lack that module"
    elif found.settings:
        yield f"django-settings: {found.settings}"


def checked(runner: Runner, settings: ProjectSettings, python: Python) -> Advice:
    """Ask the runner for its tests, and see whether pytest finds as many."""
    probe = shlex.join([python.executable, own_runner.__file__, *runner.words])
    asked, cause = _run(replace(settings, test_command=probe), python, Variant.PLAIN)
    _, has_answered, answer = asked.errors.rpartition(own_runner.MARK)
    if not has_answered and asked.problems:
        return unchecked(runner, f"it fails: {cause}")
    if not has_answered:
        return _as_command(runner, "it does not use unittest's runner")
    found = msgspec.json.decode(answer, type=_Found)
    if any(_MODULE_CLEANUP.search(text_of(file)) for path in found.paths for file in python_files(Path(path))):
        return _as_command(runner, "pytest would not run the clean-ups of its modules")
    if found.is_django and not found.settings:
        return _as_command(runner, "it has no module with its Django settings")
    settings = replace(settings, django_settings=found.settings, unittest_pattern=found.pattern)
    count, cause = _counted_by_pytest(settings, python)
    # Folders are named only where that is needed, since tests that are later added elsewhere would not be run.
    if count != found.count and not settings.tests:
        count, cause = _counted_by_pytest(settings := replace(settings, tests=found.paths), python)
    if not count:
        return _as_command(runner, f"pytest cannot collect them: {cause or 'it finds none'}")
    findings = list(_compared(runner, found, count, settings))
    return Advice(_for_pytest(settings), findings)
