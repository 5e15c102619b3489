"""A source's generated mutants: mutmut's and ours, each with its id, without the noise."""

import ast
import sys
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from harness.mutants.choice import Choice
from harness.mutants.compiler import compiler_of
from harness.mutants.ids import ids_of
from harness.mutants.mutant import Mutant, Origin, Source
from harness.mutants.operators import own_changes
from harness.mutants.sieve import LeftOut, Sieve
from harness.mutants.syntax import Function, Syntax, is_placeholder, lines_of, named_functions, statements_of


@dataclass(frozen=True)
class Generated:
    """`unmutated` names the functions that got no mutant, of which an audit therefore says nothing.

    `unchosen` holds the ids of the mutants that other operators would make.
    """

    mutants: tuple[Mutant, ...]
    left_out: tuple[LeftOut, ...]
    unchosen: frozenset[str]
    unmutated: tuple[str, ...]


def _untouched_functions(syntax: Syntax, lines: Set[int]) -> list[Function]:
    """Return those that lie in no other, and have none of these lines. Making their mutants would be wasted time.

    Functions of one name go together, since their mutants' ids depend on all.
    """
    named = list(named_functions(syntax))
    touched = {name for name, function in named if not lines.isdisjoint(lines_of(function))}
    return [
        function
        for name, function in named
        if not any(each == name or each.startswith(f"{name}.") for each in touched)
        and all(isinstance(each, ast.Module | ast.ClassDef) for each in syntax.ancestors(function))
    ]


def _emptied(syntax: Syntax, functions: Sequence[Function]) -> Source:
    """Return the source with a blank for each one's body, so that all else keeps its offset."""
    text = list(syntax.source.text)
    for function in functions:
        start, end = syntax.span(function.body[0], function.body[-1])
        # These two can change how mutmut treats the code that follows.
        if not any(word in syntax.source.text[start:end] for word in ("no mutate", "import")):
            text[start:end] = "0".ljust(end - start)
    return Source(syntax.source.path, "".join(text))


def _candidates(syntax: Syntax, untouched: Sequence[Function]) -> Iterator[tuple[Mutant, bool]]:
    """Yield each, and whether mutmut's own rules would make it.

    mutmut's come first and are named apart, so that no other operator can rename or replace one.
    """
    # mutmut and libcst take longer to import than the rest of the audit does.
    from harness.mutants.mutmut_adapter import mutmut_changes

    source = syntax.source
    owners = {
        line: name for name, node in named_functions(syntax) for line in range(node.lineno, (node.end_lineno or 0) + 1)
    }
    mutmuts, beyond = mutmut_changes(_emptied(syntax, untouched))
    further = {change: operator for operator, change in reversed([*beyond, *own_changes(syntax)])}
    ours = [(further[change], change) for change in reversed(further)]
    for found, salt in ((mutmuts, ()), (ours, ("ours",))):
        names = ids_of([change for _, change in found], source, owners, salt)
        for name, (operator, change) in zip(names, found, strict=True):
            yield Mutant(name, Origin.GENERATED, operator, source, *change), not salt


def generate(
    source: Source,
    choice: Choice = Choice(),  # noqa: B008
    python: str = sys.executable,
    python_version: str = sys.version,
    lines: Set[int] | None = None,
) -> Generated:
    """`python` is the one that will run the mutants, and so decides which of them compile, and which alike.

    Given `lines`, it passes over the functions that have none of them.
    """
    syntax = Syntax.of(source)
    untouched = [] if lines is None else _untouched_functions(syntax, lines)
    passed_over = {line for function in untouched for line in lines_of(function)}
    unchosen = set()
    with compiler_of(python) as compiler:
        sieve = Sieve(syntax, choice, compiler, python_version)
        for mutant, is_mutmuts in _candidates(syntax, untouched):
            if mutant.span[0].line not in passed_over:
                sieve.add(mutant, is_mutmuts=is_mutmuts)
                if not choice.has_operator(mutant.description):
                    unchosen.add(mutant.id)
    mutated = {mutant.line for mutant in sieve.kept.values()} | passed_over
    unmutated = (
        f"{source.path}:{name}"
        for name, node in named_functions(syntax)
        if mutated.isdisjoint(range(node.lineno, (node.end_lineno or 0) + 1))
        and not is_placeholder(node)
        and not sieve.noise(syntax.span(statements_of(node)[0], node.body[-1]))
    )
    return Generated(
        tuple(sorted(sieve.kept.values(), key=lambda mutant: mutant.line)),
        tuple(sieve.left_out),
        frozenset(unchosen),
        tuple(dict.fromkeys(unmutated)),
    )
