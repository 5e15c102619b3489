"""Options that several commands share."""

from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from harness.options.table import Option

Json = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the results as JSON.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Print what each phase is doing, on standard error.")]
Command = Callable[..., None]


def given(**options: object) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _parameter(option: Option) -> Parameter:
    flag = typer.Option(f"--{option.name}", metavar=option.metavar or None, help=option.help, show_default=False)
    return Parameter(option.field, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[option.kind | None, flag])


def with_options(rows: Sequence[Option]) -> Callable[[Command], Command]:
    """Give a command these rows of the table as flags. It gets those that were given as its `options`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_flags(**arguments: Any) -> None:
            options = given(**{row.field: arguments.pop(row.field) for row in rows})
            command(**arguments, options=options)

        own = [each for each in signature(command).parameters.values() if each.name != "options"]
        parameters = sorted([*map(_parameter, rows), *own], key=lambda each: each.kind)
        vars(with_flags)["__signature__"] = Signature(parameters)
        with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_flags

    return decorate
