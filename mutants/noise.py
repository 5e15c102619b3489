"""Code whose mutants no sensible test would kill."""

import ast
import re
from collections.abc import Iterator
from enum import StrEnum

from harness.mutants.declarations import descriptions_in, migrations_in, parts_of_type
from harness.mutants.messages import is_logging, messages_in
from harness.mutants.platforms import platform_code_in
from harness.mutants.syntax import (
    Function,
    Placed,
    Span,
    Syntax,
    assigned_names,
    dotted_name,
    is_placeholder,
    last_name,
    statements_of,
)


class Noise(StrEnum):
    """Why a mutant is left out. `--operators` brings it back by the same word."""

    DOCSTRINGS = "docstrings"
    METADATA = "metadata"
    TYPING = "typing"
    LOGGING = "logging"
    MESSAGES = "messages"
    DESCRIPTIONS = "descriptions"
    MIGRATIONS = "migrations"
    PLATFORM = "platform"
    EQUIVALENT = "equivalent"
    MAIN_GUARD = "main-guard"
    NO_COVER = "no-cover"
    SAME_STRING = "same-string"
    SAME_CODE = "same-code"


_TYPE_MAKERS = {"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypeAliasType", "TypedDict"}
_TYPING_DECORATORS = {"abstractmethod", "final", "no_type_check", "override", "dataclass_transform", "deprecated"}
_TYPES = {"dict", "list", "tuple", "set", "frozenset", "type", "str", "bytes", "int", "float", "bool"}
_TYPING_MODULES = {"typing", "typing_extensions", "collections.abc", "numpy.typing"}
_DUNDER = re.compile(r"__\w+__")
_BEHAVING_IN_A_MODULE = {"__getattr__", "__dir__", "__path__"}
_METADATA_ANYWHERE = {"__doc__", "__module__", "__qualname__", "__slots__"}


def _changed_names(statement: ast.AST) -> set[str]:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(target))):
            return {last_name(target)}
    return {name.rpartition(".")[2] for name in assigned_names(statement)}


class _Finder:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        imports = [node for node in syntax.parents if isinstance(node, ast.Import | ast.ImportFrom)]
        self._types = _TYPES | {
            alias.asname or alias.name
            for node in imports
            for alias in node.names
            if getattr(node, "module", alias.name) in _TYPING_MODULES
        }

    def _is_type(self, node: ast.AST | None) -> bool:
        match node:
            case ast.Subscript(generic):
                return dotted_name(generic).partition(".")[0] in self._types and not isinstance(generic, ast.Call)
            case ast.BinOp(left, ast.BitOr(), right):
                return any(self._is_type(each) or dotted_name(each) in self._types for each in (left, right))
        return isinstance(node, ast.Call) and last_name(node) in _TYPE_MAKERS

    def _of_statement(self, node: ast.stmt) -> Noise | None:
        names, is_global = _changed_names(node), self._syntax.parents[node] is self._syntax.tree
        match node:
            case ast.Expr(ast.Constant()):
                return Noise.DOCSTRINGS
            case ast.Expr(value) | ast.Assign(value=value) if is_logging(value):
                return Noise.LOGGING
            case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]), _, []):
                return Noise.MAIN_GUARD
            case ast.AnnAssign(annotation=annotation) if last_name(annotation) == "TypeAlias":
                return Noise.TYPING
            case ast.Assign(value=value) if self._is_type(value):
                return Noise.TYPING
            case ast.FunctionDef() | ast.AsyncFunctionDef() if self._is_stub(node):
                return Noise.TYPING
        is_module_dunder = not self._syntax.function_of(node) and any(
            map(_DUNDER.fullmatch, names - _BEHAVING_IN_A_MODULE)
        )
        is_in_class = not is_global and any(isinstance(each, ast.ClassDef) for each in self._syntax.ancestors(node))
        if names == {"TYPE_CHECKING"}:
            return Noise.TYPING
        if names & _METADATA_ANYWHERE or (is_module_dunder and not is_in_class):
            return Noise.METADATA
        return Noise.TYPING if type(node).__name__ == "TypeAlias" else None

    def _is_stub(self, function: Function) -> bool:
        """An overload, or a method that only says what subclasses must have."""
        marks = {last_name(each) for each in function.decorator_list}
        marks |= {last_name(each) for each in getattr(self._syntax.parents[function], "bases", ())}
        return "overload" in marks or (
            is_placeholder(function) and not marks.isdisjoint(("abstractmethod", "Protocol"))
        )

    def _parts(self, node: ast.AST) -> Iterator[tuple[Noise, Placed | None]]:
        if isinstance(node, ast.stmt) and (reason := self._of_statement(node)):
            yield reason, node
        if annotation := getattr(node, "annotation", None) or getattr(node, "returns", None):
            yield from ((Noise.TYPING, each) for each in parts_of_type(annotation))
        match node:
            case ast.If(test, body) if last_name(test) == "TYPE_CHECKING":
                yield Noise.TYPING, test
                yield from ((Noise.TYPING, each) for each in body)
            case ast.Call(called, [kind, _]) if last_name(called) == "cast":
                yield Noise.TYPING, kind

    def spans(self) -> Iterator[tuple[Noise, Span]]:
        syntax = self._syntax
        for node in syntax.parents:
            yield from ((reason, syntax.span(part)) for reason, part in self._parts(node) if part)
            for decorator in getattr(node, "decorator_list", ()):
                if last_name(decorator) in _TYPING_DECORATORS:
                    yield Noise.TYPING, syntax.span(decorator)
            if isinstance(node, Function) and (body := statements_of(node)) and all(map(self._of_statement, body)):
                yield self._of_statement(body[0]) or Noise.LOGGING, syntax.span(body[0], body[-1])


def noise_in(syntax: Syntax, python_version: str) -> Iterator[tuple[Noise, Span]]:
    yield from _Finder(syntax).spans()
    yield from ((Noise.MESSAGES, syntax.span(node)) for node in messages_in(syntax))
    yield from ((Noise.DESCRIPTIONS, syntax.span(node)) for node in descriptions_in(syntax))
    yield from ((Noise.MIGRATIONS, syntax.span(node)) for node in migrations_in(syntax))
    yield from ((Noise.PLATFORM, syntax.span(node)) for node in platform_code_in(syntax, python_version))
