"""The environment variables of the tests, which lead into their workspace."""

import os
from pathlib import Path

from harness.project.workspace.files import LASTING, Workspace
from harness.project.workspace.template import HOME
from harness.runtime.scratch import MARK

_HOME_VARIABLES = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
_OF_OUTER_PYTEST = ("PYTEST_CURRENT_TEST", "PYTEST_XDIST_WORKER", "PYTEST_XDIST_TESTRUNUID")


def environment_of(workspace: Workspace, seed: int, database_suffix: str) -> dict[str, str]:
    folder, home, temporary = workspace.folder, Path.home(), str(workspace.temporary)
    moved = {
        name: str(folder / HOME / Path(os.environ[name]).relative_to(home))
        for name in _HOME_VARIABLES
        if Path(os.environ.get(name, "")).is_relative_to(home)
    }
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(_OF_OUTER_PYTEST)},
        # This is pytest-django's public way to tell one run's databases from another's.
        **({"TOX_PARALLEL_ENV": os.environ.get("TOX_PARALLEL_ENV", "") + database_suffix} if database_suffix else {}),
        **moved,
        **{name: temporary for name in ("TEMP", "TMP", "PYTEST_DEBUG_TEMPROOT") if name in os.environ},
        "HOME": str(folder / HOME),
        "TMPDIR": temporary,
        "NUMBA_CACHE_DIR": f"{temporary}/numba",
        "HYPOTHESIS_STORAGE_DIRECTORY": str(folder / LASTING / "hypothesis"),
        "PYTHONHASHSEED": str(seed % 2**32),
        "PYTHONDONTWRITEBYTECODE": "1",
        # `uv run` would install the copy into the user's environment.
        "UV_NO_SYNC": "1",
        MARK: str(folder.parent),
    }
