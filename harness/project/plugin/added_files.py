"""A pytest plugin that collects more files of tests, along with the suite or in its place."""

from collections.abc import Sequence
from pathlib import Path

import pytest

from .pytest_internals import Wrapper


class AddedFiles:
    def __init__(self, files: Sequence[str], *, are_alone: bool) -> None:
        self._files, self._are_alone = files, are_alone

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        # As arguments, they would replace the folders that pytest looks in by default.
        session.config.args = [*([] if self._are_alone else session.config.args), *self._files]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        files = set(map(Path, self._files))
        own = [item for item in items if item.path in files]
        result = yield
        # The user's own choice of tests, as by `-k`, must not leave these out.
        items += [item for item in own if item not in items]
        return result
