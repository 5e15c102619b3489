"""The test databases that Django has made for an audit's workers, which are dropped however the audit ends."""

import os
import secrets
import subprocess
from logging import getLogger
from pathlib import Path

from harness.project.plugin.django import dropping
from harness.project.plugin.django.databases import FOLDER
from harness.project.workspace.files import LASTING
from harness.project.workspace.python import Python
from harness.runtime.signals import uninterrupted
from harness.wording import some

_MOST_SECONDS = 60
_log = getLogger(__name__)


def new_mark() -> str:
    """Return what the names of one audit's databases have in common, and no others."""
    return f"harness{secrets.token_hex(4)}"


def drop_databases(scratch: Path, mark: str, python: Python) -> None:
    """Call this once no test is running. The notes come from the tests' processes, so each must have the `mark`."""
    notes = {note.name: note for note in scratch.glob(f"*/{LASTING}/{FOLDER}/*{mark}*")}
    if not notes:
        return
    command = [python.executable, "-B", dropping.__file__, *map(str, notes.values())]
    try:
        with uninterrupted():
            subprocess.run(
                command, env=python.activated(dict(os.environ)), capture_output=True, check=True, timeout=_MOST_SECONDS
            )
    except (OSError, subprocess.SubprocessError) as error:
        _log.warning("These test databases may be left on the server: %s", some(sorted(notes), 8))
        _log.info("%s", os.fsdecode(getattr(error, "stderr", None) or b"") or error)
