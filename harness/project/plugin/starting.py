"""pytest, started in this process as the project expects it to be."""

import os
import sys

import pytest

from ...runtime.confinement.journal import Journal
from . import pytest_internals
from .django.databases import DjangoDatabases
from .django.runner import AsDjangosRunner
from .import_path import Children
from .messages import Setup, Start
from .overrides import Overrides
from .steps import loaded_files


def start_pytest(setup: Setup, start: Start, plugins: list[object]) -> int:
    pytest_internals.allow_early_imports()
    if not start.rewrites_plugins:
        pytest_internals.rewrite_asserts_only_in(setup.roots[0])
    lent = ("-p", "pytest_django.plugin") if "pytest_django" in setup.lent else ()
    # Many settings leave the real services alone only if they see Django's own command.
    sys.argv[:] = ["manage.py", "test"] if start.as_djangos_runner else ["pytest", *start.arguments]
    runners = [AsDjangosRunner()] if start.as_djangos_runner else []
    return int(pytest.main([*lent, *start.arguments], [*plugins, *runners]))


def run_attached(setup: Setup, start: Start, journal: Journal) -> int:
    """Run a session that takes no orders: plain pytest, on the user's terminal."""
    os.chdir(setup.start)
    Children(setup.roots[0]).install()
    status = start_pytest(setup, start, [Overrides(start.seed, is_attached=True), DjangoDatabases(setup, journal)])
    originals = {os.path.realpath(os.path.join(setup.project, source)) for source in setup.sources}
    if imported := originals.intersection(loaded_files(setup.copy).values()):
        told = f"the tests import your own {min(imported)}, and not the copy that has the mutant"
        print(f"error: {told}, so this run shows nothing. Have them find it by a relative path.", file=sys.stderr)
        return pytest.ExitCode.USAGE_ERROR
    return status
