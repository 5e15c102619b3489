"""Code whose mutants no sensible test would kill."""

import ast
import re
from collections.abc import Iterator
from enum import StrEnum

from harness.mutants.messages import is_logging, is_wording, messages_in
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

_DESCRIBING = {
    *("verbose_name", "verbose_name_plural", "help_text", "label", "db_comment", "comment", "doc"),
    *("title", "summary", "description", "response_description", "example", "examples", "tags"),
    # These only tell the database how to be fast.
    *("db_index", "index"),
}
_DECLARING = re.compile(
    r"\w*Field|ForeignKey|Column|mapped_column|FastAPI|APIRouter|include_router|Query|Path|Body|Header|Cookie|Form|File"
)
_ROUTE = re.compile(r".+\.(get|post|put|patch|delete|head|options|route|api_route|websocket)|action|api_view")
_GUARD = re.compile(r"(.+\.)?(\w+_required|requires?_\w+|\w+_classes|user_passes_test)")
# The first argument of any other field of a Django model is its verbose name.
_RELATIONS = {"ManyToManyField", "OneToOneField"}
_BY_HAND = re.compile("RunPython|RunSQL|SeparateDatabaseAndState")
_ALEMBIC_NAMES = {"revision", "down_revision", "branch_labels", "depends_on"}
_CHANGING_DATA = {"execute", "bulk_insert", "get_bind"}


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
            yield from ((Noise.TYPING, each) for each in _parts_of_type(annotation))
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


def decides_access(decorator: str) -> bool:
    """Return whether a decorator of that name sets up a route or a permission. Others' arguments only tune them."""
    return bool(_ROUTE.fullmatch(decorator) or _GUARD.fullmatch(decorator))


def _parts_of_type(annotation: ast.expr) -> list[ast.expr]:
    """In `Annotated[int, Query(ge=1)]`, the call is no part of the type."""
    match annotation:
        case ast.Subscript(generic, ast.Tuple(parts)) if last_name(generic) == "Annotated":
            return [
                each for each in parts if not (isinstance(each, ast.Call) and _DECLARING.fullmatch(last_name(each)))
            ]
    return [annotation]


def _is_description(node: ast.expr) -> bool:
    return is_wording(node) or isinstance(node, ast.List | ast.Dict | ast.Constant)


def _declares(call: ast.Call, syntax: Syntax) -> bool:
    """In a function's body, the same names may be data."""
    if call in getattr(syntax.parents[call], "decorator_list", ()):
        return bool(_ROUTE.fullmatch(dotted_name(call)))
    statement = next(each for each in syntax.ancestors(call) if isinstance(each, ast.stmt))
    return bool(_DECLARING.fullmatch(last_name(call))) and not syntax.function_of(statement)


def _descriptions_in(syntax: Syntax) -> Iterator[Placed]:
    """Yield the parts of an application's declarations that only describe, and do not decide what it does."""
    for node in syntax.parents:
        if isinstance(node, ast.Call) and _declares(node, syntax):
            yield from (each for each in node.keywords if each.arg in _DESCRIBING and _is_description(each.value))
            if re.fullmatch(r"models\.\w+Field", dotted_name(node)) and last_name(node) not in _RELATIONS:
                yield from filter(is_wording, node.args[:1])
        elif isinstance(node, ast.ClassDef) and node.name.endswith(("Meta", "Config")):
            yield from (each for each in node.body if assigned_names(each) & {"verbose_name", "verbose_name_plural"})


def _changes_schema(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call() as call):
            return dotted_name(call).startswith(("op.", "batch_op.")) and last_name(call) not in _CHANGING_DATA
        case ast.With([ast.withitem(call)], body):
            return dotted_name(call) == "op.batch_alter_table" and all(map(_changes_schema, body))
    return False


def _generated_parts(statement: ast.stmt) -> list[Placed]:
    """Return those of a statement in Django's class `Migration`."""
    calls = [each for each in ast.walk(statement) if isinstance(each, ast.Call)]
    if not any(_BY_HAND.match(last_name(each)) for each in calls):
        return [] if isinstance(statement, Function) else [statement]
    return [
        each for each in calls if dotted_name(each).startswith("migrations.") and not _BY_HAND.match(last_name(each))
    ]


def _migrations_in(syntax: Syntax) -> Iterator[Placed]:
    """Code that moves data is written by hand, and so is not among these."""
    body = syntax.tree.body
    for statement in body:
        if isinstance(statement, ast.ClassDef) and "migrations.Migration" in map(dotted_name, statement.bases):
            yield from (part for each in statement.body for part in _generated_parts(each))
    if any("down_revision" in assigned_names(each) for each in body):
        yield from (each for each in body if assigned_names(each) & _ALEMBIC_NAMES)
        for function in (each for each in body if isinstance(each, Function)):
            generated = list(filter(_changes_schema, statements_of(function)))
            yield from [function] if generated == statements_of(function) else generated


def noise_in(syntax: Syntax, python_version: str) -> Iterator[tuple[Noise, Span]]:
    yield from _Finder(syntax).spans()
    yield from ((Noise.MESSAGES, syntax.span(node)) for node in messages_in(syntax))
    yield from ((Noise.DESCRIPTIONS, syntax.span(node)) for node in _descriptions_in(syntax))
    yield from ((Noise.MIGRATIONS, syntax.span(node)) for node in _migrations_in(syntax))
    yield from ((Noise.PLATFORM, syntax.span(node)) for node in platform_code_in(syntax, python_version))
