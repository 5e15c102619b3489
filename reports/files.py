"""Which report goes to which file."""

from collections.abc import Callable
from pathlib import Path

from harness.audit.outcome import Audit
from harness.audit.settings import Settings
from harness.output import write_texts
from harness.reports import json_report, junit, markdown, stryker


def requested_files(settings: Settings) -> list[tuple[Path, Callable[[Audit], str]]]:
    formats = (
        (settings.json, json_report.render),
        (settings.junit, junit.render),
        (settings.markdown, markdown.render),
        (settings.stryker, stryker.render),
    )
    return [(path, render) for path, render in formats if path]


def write_report(path: Path, render: Callable[[Audit], str], audit: Audit) -> None:
    write_texts({path: render(audit)})
