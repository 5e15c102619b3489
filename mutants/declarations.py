"""An application's declarations: which of them decide what it does, which only describe, and which were generated."""

import ast
import re
from collections.abc import Iterator

from harness.mutants.messages import is_wording
from harness.mutants.syntax import Function, Placed, Syntax, assigned_names, dotted_name, last_name, statements_of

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


def decides_access(decorator: str) -> bool:
    """Return whether a decorator of that name sets up a route or a permission. Others' arguments only tune them."""
    return bool(_ROUTE.fullmatch(decorator) or _GUARD.fullmatch(decorator))


def parts_of_type(annotation: ast.expr) -> list[ast.expr]:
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


def descriptions_in(syntax: Syntax) -> Iterator[Placed]:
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


def migrations_in(syntax: Syntax) -> Iterator[Placed]:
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
