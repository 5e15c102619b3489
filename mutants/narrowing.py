"""The functions that a change has left alone. Making their mutants would take longer than trying the others."""

import ast
from collections.abc import Sequence, Set

from harness.mutants.mutant import Source
from harness.mutants.syntax import Function, Syntax, lines_of, named_functions


def untouched_functions(syntax: Syntax, lines: Set[int]) -> list[Function]:
    """Return those that lie in no other. Functions of one name go together, since their mutants' ids depend on all."""
    named = list(named_functions(syntax))
    touched = {name for name, function in named if not lines.isdisjoint(lines_of(function))}
    return [
        function
        for name, function in named
        if not any(each == name or each.startswith(f"{name}.") for each in touched)
        and all(isinstance(each, ast.Module | ast.ClassDef) for each in syntax.ancestors(function))
    ]


def emptied(syntax: Syntax, functions: Sequence[Function]) -> Source:
    """Return the source with a blank for each one's body, so that all else keeps its offset."""
    text = list(syntax.source.text)
    for function in functions:
        start, end = syntax.span(function.body[0], function.body[-1])
        # These two can change how mutmut treats the code that follows.
        if not any(word in syntax.source.text[start:end] for word in ("no mutate", "import")):
            text[start:end] = "0".ljust(end - start)
    return Source(syntax.source.path, "".join(text))
