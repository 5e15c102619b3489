"""The `init` command."""

from typing import Annotated

from typer import Option


def init(
    *,
    github: Annotated[bool, Option("--github", help="Also write a workflow for GitHub Actions.")] = False,
    source: Annotated[list[str] | None, Option(metavar="PATH", help="The code to mutate. Repeatable.")] = None,
    tests: Annotated[list[str] | None, Option(metavar="PATH", help="The tests. Repeatable.")] = None,
    python: Annotated[str | None, Option(metavar="PATH", help="The Python or the environment of the tests.")] = None,
    django_settings: Annotated[str | None, Option(metavar="MODULE", help="The settings of Django's tests.")] = None,
    test_command: Annotated[str | None, Option(metavar="COMMAND", help="A command to run in place of pytest.")] = None,
) -> None:
    """Set up the Python project in this folder for audits.

    It finds the source and the tests, and adds [tool.harness] to pyproject.toml or, if there is none, to harness.toml.
    It overwrites nothing.
    """
    from harness.reports.terminal.page import Page
    from harness.setup.run import Given, initialize

    given = Given(source or (), tests or (), python, django_settings, test_command)
    done, page = initialize(given, github=github), Page()
    for finding in done.findings:
        page.verbatim(finding, indent=0)
    for purpose, command in done.next_steps:
        page.heading(f"Next, {purpose}")
        page.line("  ", command)
