"""A pytest plugin that collects one more file of tests along with the suite."""

from pathlib import Path

import pytest

from .pytest_internals import Wrapper


class AddedFile:
    def __init__(self, file: str) -> None:
        self._file = Path(file)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        # As an argument, it would replace the folders that pytest looks in by default.
        session.config.args = [*session.config.args, str(self._file)]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        own = [item for item in items if item.path == self._file]
        result = yield
        # The user's own choice of tests, as by `-k`, must not leave these out.
        items += [item for item in own if item not in items]
        return result
