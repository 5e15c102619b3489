"""What an operator is."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import UnionType
from typing import Any

from harness.mutants.syntax import Change, Syntax

Make = Callable[[Any, Syntax], Iterable[Change]]


@dataclass(frozen=True)
class Operator:
    """It makes `after` of `before`, and perhaps more. That example is its test, and its row in the docs."""

    name: str
    nodes: type[ast.AST] | UnionType
    before: str
    after: str
    make: Make


def operator(name: str, nodes: type[ast.AST] | UnionType, before: str, after: str) -> Callable[[Make], Operator]:
    return lambda make: Operator(name, nodes, before, after, make)
