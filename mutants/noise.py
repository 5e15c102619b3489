"""Code whose mutants no sensible test would kill."""

import ast
import re
from collections.abc import Iterator
from enum import StrEnum

from harness.mutants.syntax import (
    Function,
    Placed,
    Span,
    Syntax,
    dotted_name,
    is_placeholder,
    is_text,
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
    MAIN_GUARD = "main-guard"
    NO_COVER = "no-cover"
    SAME_STRING = "same-string"
    SAME_CODE = "same-code"


_TYPE_MAKERS = {"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypeAliasType", "TypedDict"}
_TYPING_DECORATORS = {"abstractmethod", "final", "no_type_check", "override", "dataclass_transform", "deprecated"}
_TYPES = {"dict", "list", "tuple", "set", "frozenset", "type", "str", "bytes", "int", "float", "bool"}
_TYPING_MODULES = {"typing", "typing_extensions", "collections.abc", "numpy.typing"}
_LEVELS = "debug|info|warning|warn|error|exception|critical|fatal|log|trace|success"
_LOGGING = re.compile(
    rf"(.*[._])?(?i:log|logs|logger|logging|get_?logger)\.({_LEVELS})|(.*\.)?get_?[Ll]ogger|(warnings\.)?warn(_explicit)?"
)
_DUNDER = re.compile(r"__\w+__")
_BEHAVING_IN_A_MODULE = {"__getattr__", "__dir__", "__path__"}
_METADATA_ANYWHERE = {"__doc__", "__module__", "__qualname__", "__slots__"}
_EXCEPTION = re.compile(r".*(Error|Exception|Warning)")


def _targets(statement: ast.AST) -> list[ast.expr]:
    match statement:
        case ast.Assign(targets):
            return targets
        case ast.AnnAssign(target) | ast.AugAssign(target):
            return [target]
        case ast.Expr(ast.Call(ast.Attribute(target))):
            return [target]
    return []


def _is_wording(node: ast.AST) -> bool:
    match node:
        case ast.BinOp(left, ast.Add() | ast.Mod(), right):
            return _is_wording(left) or _is_wording(right)
        case ast.IfExp(_, one, other):
            return _is_wording(one) and _is_wording(other)
        case ast.Call(ast.Attribute(owner, "format" | "join")):
            return _is_wording(owner)
        case ast.Call(ast.Name("_" | "gettext" | "ngettext" | "gettext_lazy" | "dedent")):
            return True
    return is_text(node)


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
        names, is_global = {last_name(each) for each in _targets(node)}, self._syntax.parents[node] is self._syntax.tree
        match node:
            case ast.Expr(ast.Constant()):
                return Noise.DOCSTRINGS
            case ast.Expr(ast.Call(called)) | ast.Assign(value=ast.Call(called)) if _LOGGING.fullmatch(
                dotted_name(called)
            ):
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

    def _is_shown_to_people(self, node: ast.AST) -> bool:
        """Whether it is an argument of an exception or of a logging call, or an assert's message."""
        parent = self._syntax.parents[node]
        call = self._syntax.parents[parent] if isinstance(parent, ast.keyword) else parent
        if isinstance(call, ast.Assert):
            return node is call.msg
        if not isinstance(call, ast.Call) or node is call.func:
            return False
        owner = next((each for each in self._syntax.ancestors(call) if isinstance(each, ast.ClassDef)), None)
        builds_exception = owner and last_name(call) == "__init__" and _EXCEPTION.fullmatch(owner.name)
        is_raised = isinstance(self._syntax.parents[call], ast.Raise) or _EXCEPTION.fullmatch(last_name(call))
        return bool(builds_exception or is_raised or _LOGGING.fullmatch(dotted_name(call)))

    def _messages_by_name(self, function: Function) -> Iterator[Placed]:
        """As in `text = "..."` and `raise Error(text)`, if that is all that `text` is for."""
        inside = [node for node in ast.walk(function) if isinstance(node, Placed) and node in self._syntax.parents]
        names = [node for node in inside if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
        for statement in inside:
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AugAssign(ast.Name(name), _, value) if _is_wording(
                    value
                ):
                    uses = [each for each in names if each.id == name]
                    if uses and all(map(self._is_shown_to_people, uses)):
                        yield statement
                        yield from uses

    def _parts(self, node: ast.AST) -> Iterator[tuple[Noise, Placed | None]]:
        if isinstance(node, ast.stmt) and (reason := self._of_statement(node)):
            yield reason, node
        if isinstance(node, ast.expr) and _is_wording(node) and self._is_shown_to_people(node):
            yield Noise.MESSAGES, node
        yield Noise.TYPING, getattr(node, "annotation", None) or getattr(node, "returns", None)
        match node:
            case ast.If(test, body) if last_name(test) == "TYPE_CHECKING":
                yield Noise.TYPING, test
                yield from ((Noise.TYPING, each) for each in body)
            case ast.Call(called, [kind, _]) if last_name(called) == "cast":
                yield Noise.TYPING, kind
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield from ((Noise.MESSAGES, each) for each in self._messages_by_name(node))

    def spans(self) -> Iterator[tuple[Noise, Span]]:
        syntax = self._syntax
        for node in syntax.parents:
            yield from ((reason, syntax.span(part)) for reason, part in self._parts(node) if part)
            for decorator in getattr(node, "decorator_list", ()):
                if last_name(decorator) in _TYPING_DECORATORS:
                    yield Noise.TYPING, syntax.span(decorator)
            if isinstance(node, Function) and (body := statements_of(node)) and all(map(self._of_statement, body)):
                yield self._of_statement(body[0]) or Noise.LOGGING, syntax.span(body[0], body[-1])


def noise_in(syntax: Syntax) -> Iterator[tuple[Noise, Span]]:
    return _Finder(syntax).spans()
