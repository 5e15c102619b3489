"""pytest, started in this process as the project expects it to be."""

import sys

import pytest

from . import pytest_internals
from .django.runner import AsDjangosRunner
from .messages import Collect, Setup


def start_pytest(setup: Setup, order: Collect, plugins: list[object]) -> int:
    pytest_internals.allow_early_imports()
    if not order.rewrites_plugins:
        pytest_internals.rewrite_asserts_only_in(setup.roots[0])
    lent = ("-p", "pytest_django.plugin") if "pytest_django" in setup.lent else ()
    # Many settings leave the real services alone only if they see Django's own command.
    sys.argv[:] = ["manage.py", "test"] if order.as_djangos_runner else ["pytest", *order.arguments]
    runners = [AsDjangosRunner()] if order.as_djangos_runner else []
    return int(pytest.main([*lent, *order.arguments], [*plugins, *runners]))
