"""A parsed source, and the text that each of its nodes stands for."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from harness.mutants.mutant import EditError, Source

Function = ast.FunctionDef | ast.AsyncFunctionDef
Placed = ast.stmt | ast.expr | ast.ExceptHandler | ast.keyword


class Span(NamedTuple):
    """Offsets into the text."""

    start: int
    end: int


class Change(NamedTuple):
    start: int
    end: int
    replacement: str


@dataclass(frozen=True)
class Syntax:
    source: Source
    tree: ast.Module

    @classmethod
    def of(cls, source: Source) -> "Syntax":
        try:
            with warnings.catch_warnings(action="ignore"):
                return cls(source, ast.parse(source.text))
        except SyntaxError as error:
            raise EditError(f"cannot mutate {source.path}: {error.msg} (line {error.lineno})") from None
        except ValueError as error:
            raise EditError(f"cannot mutate {source.path}: {error}") from None

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        """Every node but the module, each before those inside it. Python 3.11 misplaces what is in an f-string."""
        parents: dict[ast.AST, ast.AST] = {}
        waiting: list[ast.AST] = [self.tree]
        for node in waiting:
            children = [] if isinstance(node, ast.JoinedStr) else list(ast.iter_child_nodes(node))
            parents.update(dict.fromkeys(children, node))
            waiting += children
        return parents

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            yield (node := self.parents[node])

    def function_of(self, node: ast.AST) -> Function | None:
        return next((each for each in self.ancestors(node) if isinstance(each, Function)), None)

    def _offset(self, line: int, byte: int) -> int:
        start, end = self.source.line_offsets[line - 1 : line + 1]
        return start + len(self.source.text[start:end].encode()[:byte].decode())

    def span(self, first: Placed, last: Placed | None = None) -> Span:
        """From the start of one node to the end of another. A decorated one starts with its `@`."""
        last = last or first
        assert last.end_lineno is not None
        assert last.end_col_offset is not None
        if decorators := getattr(first, "decorator_list", None):
            start = self.source.text.rindex("@", 0, self.span(decorators[0]).start)
        else:
            start = self._offset(first.lineno, first.col_offset)
        return Span(start, self._offset(last.end_lineno, last.end_col_offset))

    def text(self, node: Placed) -> str:
        return self.source.text[slice(*self.span(node))]

    def operand(self, node: ast.expr) -> str:
        """Its text, fit to stand inside any expression."""
        text = self.text(node)
        is_atom = isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript | ast.Constant)
        return text if is_atom and "\n" not in text else f"({text})"

    def replace(self, node: Placed, replacement: str) -> Change:
        return Change(*self.span(node), replacement)


def first_line(node: ast.stmt) -> int:
    return min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])


def lines_of(node: ast.stmt) -> range:
    """With its decorators."""
    return range(first_line(node), (node.end_lineno or node.lineno) + 1)


def named_functions(syntax: Syntax) -> Iterator[tuple[str, Function]]:
    """With their dotted names. Outer functions come before those inside them."""
    for node in syntax.parents:
        if isinstance(node, Function):
            around = [each.name for each in syntax.ancestors(node) if isinstance(each, Function | ast.ClassDef)]
            yield ".".join([*reversed(around), node.name]), node


def dotted_name(node: ast.AST) -> str:
    """Such as `self.log.info`. Calls and subscripts on the way are passed over."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, name):
            return f"{dotted_name(owner)}.{name}"
        case ast.Call(inner) | ast.Subscript(inner):
            return dotted_name(inner)
    return ""


def last_name(node: ast.AST) -> str:
    return dotted_name(node).rpartition(".")[2]


def assigned_names(node: ast.AST) -> set[str]:
    """Return the dotted names that it assigns to, if it is an assignment."""
    match node:
        case ast.Assign(targets):
            return set(map(dotted_name, targets))
        case ast.AnnAssign(target) | ast.AugAssign(target):
            return {dotted_name(target)}
    return set()


def bound_names(tree: ast.AST) -> list[str]:
    """Return the name of each parameter in it, and of each variable whenever it is assigned."""
    variables = [each.id for each in ast.walk(tree) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)]
    return variables + [each.arg for each in ast.walk(tree) if isinstance(each, ast.arg)]


def is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def statements_of(function: Function) -> list[ast.stmt]:
    """Its body, after any docstring."""
    return function.body[1:] if ast.get_docstring(function) is not None else function.body


def is_placeholder(function: Function) -> bool:
    """Whether it only holds a place for another to fill."""
    match statements_of(function):
        case [] | [ast.Pass()] | [ast.Expr(ast.Constant())]:
            return True
        case [ast.Raise(exc=ast.expr() as error)]:
            return dotted_name(error) == "NotImplementedError"
    return False
