"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from harness.progress import Progress

_REDRAW_SECONDS = 0.1
_LOG_SECONDS = 15


@contextmanager
def shown_progress() -> Iterator[Progress]:
    console = Console(stderr=True, markup=False, highlight=False)
    live = console.is_interactive and console.file.isatty()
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
