"""Print one Python of each version from 3.10 on that is on PATH or under pyenv, the oldest first."""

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
pythons = {minor_version(python): python for folder in folders for python in folder.glob("python3.[1-9][0-9]")}
pythons[sys.version_info.minor] = Path(sys.executable).resolve()
for version in sorted(pythons):
    if version >= 10:
        print(pythons[version])
