"""Mutants that only change a parameter's default value. They matter where the function is called without it."""

import ast
from typing import NamedTuple

from harness.mutants.mutant import Mutant
from harness.mutants.syntax import Function, first_line
from harness.project.clean_run.outline import site_of, syntax_of


class ChangedDefault(NamedTuple):
    function: Function
    parameter: str
    original: ast.expr


def changed_default(mutant: Mutant) -> ChangedDefault | None:
    """Return None too for a function that is defined in another."""
    syntax, site = syntax_of(mutant.source), site_of(mutant)
    for function in () if site.functions else syntax.parents:
        if not isinstance(function, Function) or first_line(function) != site.lines.start:
            continue
        signature = function.args
        positional = zip(
            reversed([*signature.posonlyargs, *signature.args]), reversed(signature.defaults), strict=False
        )
        for parameter, value in (*positional, *zip(signature.kwonlyargs, signature.kw_defaults, strict=True)):
            if value and syntax.span(value).start <= mutant.start and mutant.end <= syntax.span(value).end:
                return ChangedDefault(function, parameter.arg, value)
    return None
