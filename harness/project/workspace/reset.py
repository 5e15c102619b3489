"""The user's `--reset` command, which puts a server back as the tests expect it."""

import subprocess
from logging import getLogger
from tempfile import TemporaryFile

from harness.errors import StoppedError

_MOST_SECONDS, _MOST_CHARACTERS = 600, 2000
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
                timeout=_MOST_SECONDS,
                check=True,
            )
        except subprocess.TimeoutExpired:
            raise StoppedError(f"the --reset command did not end within {_MOST_SECONDS} s") from None
        except subprocess.CalledProcessError as error:
            output.seek(0)
            told = f"the --reset command failed with exit status {error.returncode}"
            raise StoppedError(f"{told}\n{output.read()[-_MOST_CHARACTERS:]}".strip()) from None
