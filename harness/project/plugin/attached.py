"""A session that takes no orders: plain pytest, on the user's terminal."""

import os
from argparse import Namespace

import pytest

from ...runtime.confinement.journal import Journal
from .children import Children
from .django.databases import DjangoDatabases
from .messages import Collect, Setup
from .pytest_internals import Wrapper
from .starting import start_pytest


class _AsInTheAudit:
    """A pytest plugin. Hypothesis gets the audit's seed, and a few tests do not fail for covering too little."""

    def __init__(self, order: Collect) -> None:
        self._order = order

    def _override(self, options: Namespace) -> None:
        if getattr(options, "hypothesis_seed", "") is None:
            options.hypothesis_seed = str(self._order.seed)
        if hasattr(options, "cov_source") and not any(word.startswith("--cov") for word in self._order.arguments):
            options.cov_source = []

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
    return start_pytest(setup, order, [_AsInTheAudit(order), DjangoDatabases(setup, order, journal)])
