"""The table of commands, and errors turned into exit codes."""

import gc
import io
import sys
from typing import Annotated, NoReturn

import typer

from harness.cli import audit, mutant, sandpile
from harness.errors import HarnessError, IncompleteError, UsageError
from harness.model.errors import ModelError
from harness.runtime.installation import DISTRIBUTION
from harness.runtime.signals import unwind_on_stop_signals

_HELP = """Topple by Proof is mutation testing for pytest: it shows which bugs your tests would miss.

\b
In your project's folder, start with:
  harness init
  harness audit

The commands from `check` on are for Abelian sandpiles."""
app = typer.Typer(
    help=_HELP,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    audit.init,
    audit.audit,
    mutant.explain,
    mutant.patch,
    mutant.run,
    mutant.accept,
    sandpile.check,
    sandpile.stabilize,
    sandpile.certify,
    sandpile.edition,
    sandpile.verify,
    sandpile.studio,
):
    app.command()(command)


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print(f"harness {version(DISTRIBUTION)}")
        raise typer.Exit


@app.callback()
def _own_options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def _fail(error: HarnessError) -> NoReturn:
    from harness.reports.terminal.page import Page, state

    Page(stderr=True).line(state(error.label), f": {error}")
    sys.exit(error.exit_code)


def run() -> None:
    unwind_on_stop_signals()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(audit.with_pytest_args_named(sys.argv[1:]), prog_name="harness")
    except HarnessError as error:
        _fail(error)
    except ModelError as error:
        _fail(UsageError(error))
    except MemoryError:
        _fail(IncompleteError("this machine ran out of memory"))
    finally:
        # Spares the interpreter a last collection over every library that was loaded.
        gc.freeze()
