"""The `init` command."""

from typing import Annotated

from typer import Option


def init(
    *,
    github: Annotated[bool, Option("--github", help="Also write a workflow for GitHub Actions.")] = False,
    source: Annotated[list[str] | None, Option(metavar="PATH", help="The code to mutate. Repeatable.")] = None,
    tests: Annotated[list[str] | None, Option(metavar="PATH", help="The tests. Repeatable.")] = None,
    python: Annotated[str | None, Option(metavar="PATH", help="The Python or the environment of the tests.")] = None,
) -> None:
    """Set up the Python project in this folder for audits.

    It finds the source and the tests, and adds [tool.harness] to pyproject.toml. It overwrites nothing.
    """
    from harness.reports.terminal.page import Page
    from harness.setup.run import initialize

    done, page = initialize(source or (), tests or (), python, github=github), Page()
    for finding in done.findings:
        page.verbatim(finding, indent=0)
    for purpose, command in done.next_steps:
        page.heading(f"Next, {purpose}")
        page.line("  ", command)
