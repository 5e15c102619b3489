"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from harness.progress import Progress
from harness.reports.wording import printable

_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 15


class _Timed(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{record.relativeCreated / 1000:7.1f} s  {printable(record.getMessage())}"


def _show_log() -> None:
    handler, logger = logging.StreamHandler(), logging.getLogger("harness")
    handler.setFormatter(_Timed())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)


@contextmanager
def shown_progress(*, verbose: bool = False) -> Iterator[Progress]:
    """If `verbose`, the log takes the bar's place."""
    if verbose:
        _show_log()
    console = Console(stderr=True, markup=False, highlight=False)
    live = console.is_interactive and console.file.isatty() and not verbose
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    # No refresh thread: workers are forked while the bar is up.
    bar = Bar(
        *columns,
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task("starting", total=None)
    shown_at, shown_stage = time.monotonic(), ""

    def show(stage: str, done: int, total: int) -> None:
        nonlocal shown_at, shown_stage
        waited = time.monotonic() - shown_at
        if live and (waited > _REDRAW_SECONDS or stage != shown_stage):
            # Reaching the total would stop the clock for the stages that follow.
            bar.update(task, description=stage, completed=min(done, total - 1), total=total, refresh=True)
        elif not live and waited > _LOG_SECONDS:
            console.print(f"{stage}: {done:,} of {total:,}", soft_wrap=True)
        else:
            return
        shown_at, shown_stage = time.monotonic(), stage

    if live:
        bar.start()
    try:
        yield show
    finally:
        if live:
            bar.stop()
