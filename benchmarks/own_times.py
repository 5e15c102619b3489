"""A pytest plugin that writes how long each test takes by itself, with its fixtures but without pytest's reports."""

import json
import os
from collections import defaultdict
from collections.abc import Generator
from pathlib import Path
from time import CLOCK_MONOTONIC, clock_gettime

import pytest

_seconds: defaultdict[str, float] = defaultdict(float)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    # freezegun leaves this clock alone.
    began = clock_gettime(CLOCK_MONOTONIC)
    try:
        return (yield)
    finally:
        _seconds[item.nodeid] += clock_gettime(CLOCK_MONOTONIC) - began


pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call


def pytest_sessionfinish() -> None:
    Path(os.environ["OWN_TIMES"]).write_text(json.dumps(_seconds))
