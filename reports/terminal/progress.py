"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar
from rich.table import Column

from harness.progress import Progress
from harness.reports.wording import printable
from harness.wording import about

_REDRAW_SECONDS = 0.1
_FIRST_LOG_SECONDS, _LOG_SECONDS = 3, 15


class _Timed(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{record.relativeCreated / 1000:7.1f} s  {printable(record.getMessage())}"


def _show_log() -> None:
    handler, logger = logging.StreamHandler(), logging.getLogger("harness")
    handler.setFormatter(_Timed())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)


@contextmanager
def shown_progress(*, verbose: bool = False, is_long: bool = False, warns: bool = False) -> Iterator[Progress]:
    """If `verbose`, the log takes the bar's place. Work that `is_long` gets its first lines in a log sooner.

    If it `warns`, it says once that the work will take over a minute.
    """
    if verbose:
        _show_log()
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    live = console.is_interactive and console.file.isatty() and not verbose
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(12),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn(
            "{task.fields[details]}", markup=False, table_column=Column(no_wrap=True, overflow="ellipsis", ratio=1)
        ),
    )
    # No refresh thread: workers are forked while the bar is up.
    bar = Bar(
        *columns,
        console=console,
        auto_refresh=False,
        transient=True,
        expand=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    began = time.monotonic()
    task = bar.add_task("starting", total=None, details="")
    shown_at, shown_stage, log_seconds = time.monotonic(), "", _FIRST_LOG_SECONDS if is_long else _LOG_SECONDS

    def show(
        stage: str,
        done: int,
        total: int,
        /,
        *,
        remarks: Sequence[str] = (),
        seconds_left: float | None = None,
        found: str = "",
    ) -> None:
        nonlocal shown_at, shown_stage, log_seconds, warns
        if found:
            console.print(printable(found), soft_wrap=True)
        if warns and seconds_left and (whole := time.monotonic() - began + seconds_left) > 60:
            console.print(f"Judging by the progress so far, this will take {about(whole)}.", soft_wrap=True)
            warns = False
        waited = time.monotonic() - shown_at
        if not (waited > _REDRAW_SECONDS or stage != shown_stage if live else waited > log_seconds):
            return
        details = [*([] if seconds_left is None else [f"{about(seconds_left)} left"]), *map(printable, remarks)]
        if live:
            # Reaching the total would stop the clock for the stages that follow.
            completed = min(done, total - 1)
            bar.update(
                task, description=stage, completed=completed, total=total, details=", ".join(details), refresh=True
            )
        else:
            console.print(", ".join([f"{stage}: {done:,} of {total:,}", *details]), soft_wrap=True)
        shown_at, shown_stage, log_seconds = time.monotonic(), stage, min(2 * log_seconds, _LOG_SECONDS)

    with bar if live else nullcontext():
        yield show
