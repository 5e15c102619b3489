"""Our own operators. mutmut's come through `mutmut_adapter`."""

from collections.abc import Iterator

from harness.mutants.operators import blocks, calls, conditions, statements, values
from harness.mutants.operators.operator import Operator
from harness.mutants.syntax import Change, Syntax

OPERATORS = tuple(
    thing
    for module in (conditions, statements, blocks, calls, values)
    for thing in vars(module).values()
    if isinstance(thing, Operator)
)


def own_changes(syntax: Syntax) -> Iterator[tuple[str, Change]]:
    """Each with its operator's name."""
    for operator in OPERATORS:
        for node in syntax.parents:
            if isinstance(node, operator.nodes):
                yield from ((operator.name, change) for change in operator.make(node, syntax))
