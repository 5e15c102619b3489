"""Print the newest Python on PATH or under pyenv, if it is newer than this one."""

import os
import subprocess
import sys
from pathlib import Path


def minor_version(python: Path) -> int:
    script = "import sys; print(sys.version_info.minor if sys.version_info.releaselevel == 'final' else 0)"
    done = subprocess.run([python, "-c", script], capture_output=True, text=True)
    return int(done.stdout) if done.returncode == 0 else 0


pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
folders = [*map(Path, os.get_exec_path()), *pyenv.glob("versions/*/bin")]
versions = {python: minor_version(python) for folder in folders for python in folder.glob("python3.[1-9][0-9]")}
newest = max(versions, key=versions.__getitem__, default=None)
if newest and versions[newest] > sys.version_info.minor:
    print(newest)
