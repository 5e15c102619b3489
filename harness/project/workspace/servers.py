"""Clearing up on the tests' servers: the user's `--reset` command, and dropping the test databases of Django."""

import os
import secrets
import subprocess
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryFile

from harness.errors import StoppedError
from harness.project.plugin.django import dropping
from harness.project.plugin.django.databases import FOLDER
from harness.project.workspace.files import LASTING
from harness.project.workspace.python import Python
from harness.runtime.signals import uninterrupted
from harness.wording import some

_SECONDS_TO_RESET, _SECONDS_TO_DROP, _MOST_CHARACTERS = 600, 60, 2000
_log = getLogger(__name__)


def run_reset(command: str) -> None:
    """It runs unconfined, in a shell, where the audit was started. It may hold a password, so it is not shown."""
    _log.info("Running the --reset command")
    # A pipe would stay open for as long as a server that it starts.
    with TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
        try:
            subprocess.run(
                command,
                shell=True,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=_SECONDS_TO_RESET,
                check=True,
            )
        except subprocess.TimeoutExpired:
            raise StoppedError(f"the --reset command did not end within {_SECONDS_TO_RESET} s") from None
        except subprocess.CalledProcessError as error:
            output.seek(0)
            told = f"the --reset command failed with exit status {error.returncode}"
            raise StoppedError(f"{told}\n{output.read()[-_MOST_CHARACTERS:]}".strip()) from None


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
                command,
                env=python.activated(dict(os.environ)),
                capture_output=True,
                check=True,
                timeout=_SECONDS_TO_DROP,
            )
    except (OSError, subprocess.SubprocessError) as error:
        _log.warning("These test databases may be left on the server: %s", some(sorted(notes), 8))
        _log.info("%s", os.fsdecode(getattr(error, "stderr", None) or b"") or error)
