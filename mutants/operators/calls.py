"""The wrong function, the wrong order, or a call that was left out."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from harness.mutants.operators.operator import operator
from harness.mutants.syntax import Change, Syntax, last_name

_OPPOSITES = (
    ("min", "max"),
    ("any", "all"),
    ("startswith", "endswith"),
    ("floor", "ceil"),
    ("union", "intersection"),
    ("issubset", "issuperset"),
    ("bisect_left", "bisect_right"),
    ("minimum", "maximum"),
    ("argmin", "argmax"),
    ("sin", "cos"),
)
_MISTAKEN_FOR = {
    **dict(_OPPOSITES),
    **{second: first for first, second in _OPPOSITES},
    **{"popleft": "pop", "appendleft": "append", "fullmatch": "match", "strip": "lstrip"},
}
_BUILT_IN = ("min", "max", "any", "all")
_COPIERS = ("copy", "deepcopy", "list", "dict", "set")
_TIDIERS = ("abs", "sorted", "reversed", "strip", "lstrip", "rstrip", "lower", "upper", "casefold")
# Here the order makes no difference, or any other raises at once.
_NEVER_SWAPPED = {"min", "max", "isinstance", "issubclass", "getattr", "hasattr", "setattr", "super", "map", "filter"}


@operator("call.similar", ast.Call, "low = min(a)", "low = max(a)")
def similar_function(node: ast.Call, syntax: Syntax) -> Iterator[Change]:
    name = last_name(node.func)
    # Any other bare name would have to be imported.
    if name in _MISTAKEN_FOR and (isinstance(node.func, ast.Attribute) or syntax.text(node.func) in _BUILT_IN):
        end = syntax.span(node.func).end
        yield Change(end - len(name), end, _MISTAKEN_FOR[name])


@operator("call.swapped", ast.Call, "move(source, target)", "move(target, source)")
def arguments_swapped(node: ast.Call, syntax: Syntax) -> Iterator[Change]:
    for first, second in pairwise(node.args) if last_name(node.func) not in _NEVER_SWAPPED else ():
        # People confuse arguments that look alike.
        if type(first) is type(second) and isinstance(first, ast.Name | ast.Attribute | ast.Subscript | ast.Call):
            between = syntax.source.text[syntax.span(first).end : syntax.span(second).start]
            yield Change(*syntax.span(first, second), syntax.text(second) + between + syntax.text(first))


def _subject(call: ast.Call, names: tuple[str, ...]) -> ast.expr | None:
    """What `name(x)` or `x.name()` is applied to."""
    if last_name(call.func) not in names or call.keywords:
        return None
    match call.func, call.args:
        case ast.Attribute(owner), []:
            return owner
        case (ast.Name() | ast.Attribute(ast.Name("copy")), [argument]) if not isinstance(argument, ast.Starred):
            return argument
    return None


@operator("call.copy", ast.Call | ast.Subscript, "own = items.copy()", "own = items")
def copy_dropped(node: ast.Call | ast.Subscript, syntax: Syntax) -> Iterator[Change]:
    match node:
        case ast.Subscript(copied, ast.Slice(None, None, None), ast.Load()):
            yield syntax.replace(node, syntax.operand(copied))
        # What another call returns is most likely being converted, not copied.
        case ast.Call() if isinstance(given := _subject(node, _COPIERS), ast.Name | ast.Attribute | ast.Subscript):
            yield syntax.replace(node, syntax.operand(given))


@operator("call.tidying", ast.Call, "name = text.strip()", "name = text")
def tidying_dropped(node: ast.Call, syntax: Syntax) -> Iterator[Change]:
    if given := _subject(node, _TIDIERS):
        yield syntax.replace(node, syntax.operand(given))
