"""The reports that go to files, by the option that asks for each."""

from collections.abc import Callable
from pathlib import Path

from harness.reports import json_report, junit, markdown, stryker
from harness.results.audit import Audit
from harness.runtime.output import write_texts


def _html(audit: Audit) -> str:
    # Jinja and Pygments take longer to import than an audit with nothing to do takes to run.
    from harness.reports.html.page import render

    return render(audit)


FORMATS: dict[str, Callable[[Audit], str]] = {
    "json": json_report.render,
    "html": _html,
    "junit": junit.render,
    "markdown": markdown.render,
    "stryker": stryker.render,
}


def write_report(form: str, path: Path, audit: Audit) -> None:
    write_texts({path: FORMATS[form](audit)})
