"""Where a project keeps its source and its tests, going by its settings and then by its layout."""

import os
import re
from collections.abc import Iterator, Sequence
from configparser import ConfigParser
from configparser import Error as ConfigError
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from harness.options.loading import PYPROJECT, read_toml
from harness.project.workspace.layout import ROOT_MARKERS, is_environment, is_test_by_name
from harness.runtime.installation import DISTRIBUTION

_TEST_FOLDERS = ("tests", "test", "testing")
_NOT_THE_PRODUCT = re.compile(
    r"\..*|docs?|examples?|samples?|demos?|bench(marks?)?|scripts?|tools|bin|ci|build|dist|migrations|alembic"
    r"|_?vendor(ed)?|third_party|.*\.egg-info|(setup|noxfile|tasks|fabfile|manage|bench|conftest|tests?|run_?tests)\.py"
)
# The keys under `tool` in pyproject.toml that name packages, modules or their folders. The most exact come first.
_NAMING_KEYS = (
    "coverage.run.source",
    "coverage.run.source_pkgs",
    "setuptools.packages",
    "setuptools.py-modules",
    "setuptools.packages.find.include",
    "hatch.build.targets.wheel.packages",
    "hatch.build.packages",
    "poetry.packages.include",
    "pdm.build.includes",
    "flit.module.name",
    "uv.build-backend.module-name",
)
_PARENTS = ("src", ".", "lib", "python")
PYTEST_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


class Guess(NamedTuple):
    """`reason` completes "source: PATHS, ...". One that `is_unclear` holds candidates for the user to choose from."""

    paths: tuple[Path, ...]
    reason: str
    is_unclear: bool = False


def pyproject_of(folder: Path) -> dict[str, Any]:
    return read_toml(folder / PYPROJECT)


def text_of(file: Path) -> str:
    """Return it for searching, or "" if there is no such file."""
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""


def setup_cfg_of(folder: Path) -> dict[str, dict[str, str]]:
    with suppress(ConfigError):
        (settings := ConfigParser(interpolation=None)).read_string(text_of(folder / "setup.cfg"))
        return {name: dict(section) for name, section in settings.items()}
    return {}


def values_at(value: Any, dotted: str) -> Iterator[Any]:
    """Yield what stands under these keys, through any lists on the way."""
    key, _, rest = dotted.partition(".")
    if isinstance(value, list):
        yield from (found for each in value for found in values_at(each, dotted))
    elif not dotted:
        yield value
    elif isinstance(value, dict) and key in value:
        yield from values_at(value[key], rest)


def texts_at(settings: Any, dotted: str) -> Iterator[str]:
    return (each for each in values_at(settings, dotted) if isinstance(each, str))


def oldest_python_of(folder: Path) -> str | None:
    """Return the least version that the project allows, such as "3.12"."""
    settings = pyproject_of(folder) | {"cfg": setup_cfg_of(folder)}
    keys = ("project.requires-python", "tool.poetry.dependencies.python", "cfg.options.python_requires")
    bounds = (re.search(r"(?:>=|~=|==|\^|~)\s*(3\.\d+)", text) for key in keys for text in texts_at(settings, key))
    return next((bound[1] for bound in bounds if bound), None)


def members_of(folder: Path) -> list[Path]:
    """Return the other projects of a uv workspace."""
    settings = pyproject_of(folder)
    included, excluded = (
        {path for pattern in texts_at(settings, f"tool.uv.workspace.{key}") for path in _matches(folder, pattern)}
        for key in ("members", "exclude")
    )
    return sorted(path for path in included - excluded - {folder} if (path / "pyproject.toml").exists())


def _matches(folder: Path, pattern: str) -> list[Path]:
    """A pattern may name the folder itself or one outside it, neither of which is wanted."""
    is_inside = os.path.normpath(pattern) != "." and not os.path.normpath(pattern).startswith(("/", ".."))
    return list(folder.glob(pattern)) if is_inside else []


def python_files(path: Path) -> Iterator[Path]:
    """Yield those that belong to the product or to its tests."""
    if path.is_file():
        yield from [path] if path.suffix == ".py" else []
    for folder, folders, files in os.walk(path):
        kept = (name for name in folders if not _NOT_THE_PRODUCT.fullmatch(name))
        folders[:] = sorted(name for name in kept if not is_environment(Path(folder, name)))
        yield from (Path(folder, name) for name in sorted(files) if name.endswith(".py"))


def lines_in(source: Path) -> int:
    """Return roughly how many lines an audit of it would mutate."""
    files = (file for file in python_files(source) if not is_test_by_name(file) and file.is_file())
    return sum(file.read_bytes().count(b"\n") for file in files)


def _is_source(path: Path) -> bool:
    is_tests = path.stem in ("test", "tests") or (path.name == "testing" and not (path / "__init__.py").exists())
    if is_tests or is_environment(path):
        return False
    return any(not is_test_by_name(file) and file.stat().st_size for file in python_files(path) if file.exists())


def _located(folder: Path, names: Iterator[str]) -> tuple[Path, ...]:
    """Return the paths that these names of packages, modules or folders stand for."""
    found = []
    for name in (each.rstrip("*.") for each in names):
        spellings = (name, name.replace(".", "/"), name.replace("-", "_"), re.sub(r"[-.]", "_", name).lower())
        paths = (folder / parent / (each + end) for parent in _PARENTS for each in spellings for end in ("", ".py"))
        if name and not name.startswith(("/", "..")):
            found += [next((path for path in paths if os.path.exists(path) and _is_source(path)), None)]
    kept = dict.fromkeys(filter(None, found))
    return tuple(path for path in kept if kept.keys().isdisjoint(path.parents))


def _project_names(folder: Path) -> Iterator[str]:
    names = [name for key in ("project.name", "tool.poetry.name") for name in texts_at(pyproject_of(folder), key)]
    for name in [*names, *texts_at(setup_cfg_of(folder), "metadata.name")]:
        yield from (name, re.sub(r"^(django|flask|python)-", "", name, flags=re.IGNORECASE))


def _from_layout(folder: Path) -> Guess:
    if _is_source(folder / "src"):
        return Guess((folder / "src",), "since the project has a src layout")
    entries = [each for each in sorted(folder.iterdir()) if not _NOT_THE_PRODUCT.fullmatch(each.name)]
    candidates = tuple(filter(_is_source, entries))
    packages = tuple(each for each in candidates if (each / "__init__.py").exists())
    if packages and (folder / "manage.py").exists():
        return Guess(packages, "the packages beside manage.py")
    if len(candidates) == 1:
        return Guess(candidates, "the only code beside the tests")
    if len(packages) == 1 and all(each in packages or each.is_file() for each in candidates):
        return Guess(packages, "the only package")
    if namesake := _located(folder, iter([folder.resolve().name])):
        return Guess(namesake, "which has the name of this folder")
    return Guess(candidates, "", is_unclear=True)


def _of_one_project(folder: Path) -> Guess:
    settings = pyproject_of(folder)
    for key in _NAMING_KEYS:
        if paths := _located(folder, texts_at(settings, f"tool.{key}")):
            return Guess(paths, f"from tool.{key}")
    # A Django project is named after the package of its settings, and its code lies in the others.
    has_more = (folder / "manage.py").exists() or _is_source(folder / "src")
    if not has_more and (paths := _located(folder, _project_names(folder))):
        return Guess(paths, "which has the project's name")
    return _from_layout(folder)


def guess_source(folder: Path) -> Guess:
    own = _of_one_project(folder)
    if not (members := members_of(folder)):
        return own
    guesses = [*([] if own.is_unclear else [own]), *map(_of_one_project, members)]
    paths = dict.fromkeys(path for guess in guesses for path in guess.paths)
    # The root may have no code of its own, and have taken the members' folder for its source.
    kept = tuple(path for path in paths if not any(path in member.parents for member in members))
    return Guess(kept, "from the members of the workspace", any(guess.is_unclear and guess.paths for guess in guesses))


def left_out(folder: Path, source: Sequence[Path]) -> list[Path]:
    """Return the packages and modules beside the source, or beside a folder above it, that are no part of it."""
    chosen = {Path(os.path.normpath(path)) for path in source}
    above = {parent for path in chosen if not path.is_absolute() for parent in path.parents if ".." not in parent.parts}
    beside = sorted(
        path for parent in above if chosen.isdisjoint([parent, *parent.parents]) for path in (folder / parent).glob("*")
    )
    return [
        path
        for path in beside
        if path.relative_to(folder) not in chosen | above and _is_source(path)
        if (path / "__init__.py").exists() or not _NOT_THE_PRODUCT.fullmatch(path.name)
    ]


def guess_tests(folder: Path) -> Guess:
    """With no paths, the choice is left to pytest. Naming them keeps out tests that are not the project's."""
    lines = [line for name in PYTEST_FILES for line in text_of(folder / name).splitlines()]
    if any(re.match(r"\s*testpaths\s*[=:]", line) for line in lines):
        return Guess((), "those under pytest's own `testpaths`")
    homes = [each / name for each in (folder, *members_of(folder)) for name in _TEST_FOLDERS if (each / name).is_dir()]
    tests = [file for file in python_files(folder) if is_test_by_name(file) and file.name != "conftest.py"]
    homes = [home for home in homes if any(home in test.parents for test in tests)]
    has_others = any(set(homes).isdisjoint(test.parents) for test in tests)
    if not homes or has_others or any(re.search("--doctest|python_files", line) for line in lines):
        return Guess((), "those that pytest finds")
    return Guess(tuple(homes), "where all the files named like tests are")


def holds_a_project(folder: Path) -> bool:
    """Return whether it looks like someone's Python project. Our own checkout does not count."""
    is_marked = any((folder / name).is_file() for name in (*ROOT_MARKERS, "requirements.txt", "manage.py"))
    has_tests = any(next(folder.glob(pattern), None) for pattern in ("test_*.py", "tests/test_*.py"))
    return (is_marked or has_tests) and DISTRIBUTION not in texts_at(pyproject_of(folder), "project.name")
