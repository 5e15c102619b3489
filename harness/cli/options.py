"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

Json = Annotated[Path | None, Option(metavar="FILE", help="Write the results as JSON.")]


def given(**options: object) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
