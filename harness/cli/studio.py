"""The `studio` command."""

from typing import Annotated

from typer import Option, echo

from harness.sandpile.extras import require_full


def studio(
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8413,
    browser: Annotated[bool, Option(help="Open the page in a browser, if there is a desktop.")] = True,
) -> None:
    """Make an edition, learn the rule and watch a pile grow, in a browser."""
    require_full("studio")
    from harness.sandpile.studio.server import serve

    serve(port, lambda address: echo(f"The studio is at {address} (Ctrl-C stops it)"), open_browser=browser)
