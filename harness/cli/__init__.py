"""The command line. A command parses, calls one function and renders."""

import os
import sys
import traceback

from harness.errors import ExitCode


def _is_closed_pipe(error: BaseException) -> bool:
    """rich and typer each turn one into an exit with code 1."""
    return isinstance(error.__context__ if isinstance(error, SystemExit) else error, BrokenPipeError)


def main() -> None:
    """Exit 1 means a missed gate, so nothing else may end in it."""
    if sys.platform == "win32":
        print("error: Topple by Proof needs Linux or macOS; on Windows, run it in WSL", file=sys.stderr)
        sys.exit(ExitCode.USAGE)
    try:
        from harness.cli.commands import run

        run()
    except (Exception, SystemExit) as error:
        if _is_closed_pipe(error):
            _leave_quietly(ExitCode.CLOSED_PIPE)
        if isinstance(error, SystemExit):
            raise
        try:
            traceback.print_exc()
            print("incomplete: Topple by Proof itself failed, so nothing is claimed", file=sys.stderr, flush=True)
        finally:
            _leave_quietly(ExitCode.INCOMPLETE)


def _leave_quietly(code: ExitCode) -> None:
    # Python would try once more to flush what cannot be written, and exit 120.
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    sys.exit(code)
