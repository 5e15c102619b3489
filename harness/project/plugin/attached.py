"""A session that takes no orders: plain pytest, on the user's terminal."""

import os
import sys
from argparse import Namespace

import pytest

from ...runtime.confinement.journal import Journal
from .children import Children
from .django.databases import DjangoDatabases
from .messages import Collect, Setup
from .overrides import override
from .pytest_internals import Wrapper
from .starting import start_pytest
from .steps import loaded_files

_FOR_A_PERSON = ("usepdb", "trace", "stepwise")


class _AsInTheAudit:
    """A pytest plugin. There is one process and no coverage, and Hypothesis gets the audit's seed."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def _override(self, options: Namespace) -> None:
        given = vars(options)
        kept = {name: given[name] for name in _FOR_A_PERSON if name in given}
        if "hypothesis_seed" in given:
            kept["hypothesis_seed"] = given["hypothesis_seed"] or str(self._seed)
        override(options, self._seed)
        given.update(kept)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Wrapper:
        self._override(early_config.known_args_namespace)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Wrapper:
        self._override(config.option)
        return (yield)


def run_attached(setup: Setup, order: Collect, journal: Journal) -> int:
    os.chdir(setup.start)
    Children(setup.roots[0]).install()
    status = start_pytest(setup, order, [_AsInTheAudit(order.seed), DjangoDatabases(setup, order, journal)])
    originals = {os.path.realpath(os.path.join(setup.project, source)) for source in setup.sources}
    for file in sorted(originals.intersection(loaded_files(setup.copy).values()))[:1]:
        told = f"the tests import your own {file}, and not the copy that has the mutant, so this run shows nothing"
        print(f"error: {told}. Have them find it by a relative path.", file=sys.stderr)
        return pytest.ExitCode.USAGE_ERROR
    return status
