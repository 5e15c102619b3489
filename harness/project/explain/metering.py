"""The original, with a meter where a mutant has its edit.

The meter tells whether a call reaches the edit. Where it can do so without side effects, it also works out the
mutant's value beside the original's. A call on which the two are always the same cannot show a difference.
"""

import ast
import warnings
from copy import deepcopy
from dataclasses import replace

from harness.mutants.mutant import Mutant
from harness.mutants.syntax import Function, Syntax, last_name
from harness.project.clean_run.outline import syntax_of
from harness.project.explain.defaults import ChangedDefault, changed_default
from harness.project.plugin.calls.messages import METER

_Pair = tuple[ast.AST, ast.AST]
_EVALUATION = "_topple_evaluation"
_PURE_FUNCTIONS = {"len", "abs", "min", "max", "round", "int", "float", "bool", "str", "isinstance"}
_PURE_METHODS = {"startswith", "endswith", "lower", "upper", "strip", "lstrip", "rstrip"}
_OPERATIONS = ast.BoolOp | ast.BinOp | ast.UnaryOp | ast.Compare | ast.IfExp | ast.Subscript | ast.Attribute
# These mean something else inside a lambda, or call things that the meter cannot keep track of.
_UNFIT = ast.Await | ast.Yield | ast.YieldFrom | ast.NamedExpr | ast.Lambda | ast.comprehension | ast.JoinedStr
_UNFIT_NAMES = {"super", "locals", "vars", "eval"}


def _differing_parts(one: ast.AST, other: ast.AST) -> _Pair | None:
    """Return the two's only children that differ, if all else about them is the same."""
    if type(one) is not type(other) or isinstance(one, ast.JoinedStr):
        return None
    differing = []
    for (_, mine), (_, theirs) in zip(ast.iter_fields(one), ast.iter_fields(other), strict=True):
        mine, theirs = (each if isinstance(each, list) else [each] for each in (mine, theirs))
        if len(mine) != len(theirs):
            return None
        differing += [pair for pair in zip(mine, theirs, strict=True) if _dump(pair[0]) != _dump(pair[1])]
    match differing:
        case [(ast.AST() as mine, ast.AST() as theirs)]:
            return mine, theirs
    return None


def _dump(value: object) -> str:
    return ast.dump(value) if isinstance(value, ast.AST) else repr(value)


def _path_to_edit(mutant: Mutant) -> list[_Pair]:
    """Return the original's and the mutant's nodes, from the modules down to the smallest that hold the edit."""
    with warnings.catch_warnings(action="ignore"):
        path: list[_Pair] = [(syntax_of(mutant.source).tree, ast.parse(mutant.text))]
    while inner := _differing_parts(*path[-1]):
        path.append(inner)
    return path


def _is_pure(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return isinstance(node, _OPERATIONS | ast.Name | ast.Constant | ast.Tuple | ast.Slice)
    return last_name(node.func) in (_PURE_FUNCTIONS if isinstance(node.func, ast.Name) else _PURE_METHODS)


def _is_value(node: ast.AST) -> bool:
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    parts = getattr(node, "elts", [node])
    return (
        isinstance(node, ast.expr) and is_read and not any(isinstance(each, ast.Slice | ast.Starred) for each in parts)
    )


def _is_fit(node: ast.AST) -> bool:
    parts = list(ast.walk(node))
    has_unfit_name = any(isinstance(each, ast.Name) and each.id in _UNFIT_NAMES for each in parts)
    return _is_value(node) and not has_unfit_name and not any(isinstance(each, _UNFIT) for each in parts)


def _may_skip(node: ast.AST, part: ast.AST) -> bool:
    """Return whether it can be evaluated without that part, so that reaching it is not reaching the part."""
    match node:
        case ast.BoolOp(_, [_, *later]) | ast.Compare(_, _, [_, *later]):
            return part in later
        case ast.IfExp(test):
            return part is not test
    return False


def _largest_measurable(path: list[_Pair]) -> int | None:
    """Return the place in the path of the largest expression that holds the edit and can be evaluated twice."""
    found = None
    for index in reversed(range(len(path))):
        pair = path[index]
        # A call as a whole may be replaced by a value, or negated, and is then still made just once.
        is_whole = index == len(path) - 1 and type(pair[0]) is not type(pair[1])
        if isinstance(pair[0], ast.stmt | ast.ExceptHandler | ast.pattern):
            return None if isinstance(pair[0], ast.ExceptHandler | ast.pattern) else found
        if isinstance(pair[0], ast.expr) and not (is_whole or all(map(_is_pure, pair))):
            return found
        if index + 1 < len(path) and _may_skip(pair[0], path[index + 1][0]):
            return found
        found = index if all(map(_is_fit, pair)) else found
    return found


class _Measuring(ast.NodeTransformer):
    """Hands each call to the meter, which makes it only once, and the sides of the `compared` comparisons."""

    def __init__(self, compared: set[str] | None) -> None:
        self._compared = compared
        self._calls: list[str] = []

    def _through(self, method: str, *arguments: ast.expr) -> ast.expr:
        return ast.Call(ast.Attribute(ast.Name(_EVALUATION), method), list(arguments), [])

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if _is_pure(node):
            return self.generic_visit(node)
        self._calls.append(text := ast.unparse(node))
        made = ast.parse(f"lambda: {text}", mode="eval").body
        return self._through("call", ast.Constant(f"{text} {self._calls.count(text)}"), made)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        is_wanted = self._compared is not None and (not self._compared or ast.unparse(node) in self._compared)
        self.generic_visit(node)
        if is_wanted:
            node.left = self._through("side", node.left, ast.Constant(True))
            node.comparators = [self._through("side", each, ast.Constant(False)) for each in node.comparators]
        return node


def _comparing(path: list[_Pair], index: int) -> str:
    (original, mutated), parent = path[index], path[index - 1][0]
    is_condition = getattr(parent, "test", None) is original or original in getattr(parent, "ifs", ())
    compared = {ast.unparse(each) for each, _ in path[index:] if isinstance(each, ast.Compare)}
    one, other = (
        ast.unparse(_Measuring(sides).visit(deepcopy(node))) for node, sides in ((original, compared), (mutated, None))
    )
    return f"{METER}.compare(lambda {_EVALUATION}: ({one}), lambda {_EVALUATION}: ({other}), {is_condition})"


def _first_to_run(statement: ast.stmt) -> ast.stmt | ast.expr:
    """Return a simple statement or an expression that runs whenever this begins, or its body if it is a function."""
    match statement:
        case ast.If(heading) | ast.While(heading) | ast.For(_, heading) | ast.AsyncFor(_, heading) | ast.Match(heading):
            return heading
        case ast.With([item, *_]) | ast.AsyncWith([item, *_]):
            return item.context_expr
    return _first_to_run(statement.body[0]) if hasattr(statement, "body") else statement


def _marked(node: ast.stmt | ast.expr, syntax: Syntax, condition: str = "") -> tuple[ast.stmt | ast.expr, str]:
    node, mark = node if isinstance(node, ast.expr) else _first_to_run(node), f"{METER}.reach({condition})"
    return node, f"({mark} or ({syntax.text(node)}))" if isinstance(node, ast.expr) else f"{mark}; {syntax.text(node)}"


def _has_default(changed: ChangedDefault) -> str:
    """Return a condition that holds if the parameter has its default value, or nothing if that is no literal."""
    _, name, default = changed
    text = ast.unparse(default)
    return f"{name}.__class__ is ({text}).__class__ and {name} == {text}" if isinstance(default, ast.Constant) else ""


def _edit_for(mutant: Mutant, syntax: Syntax) -> tuple[ast.stmt | ast.expr, str] | None:
    if changed := changed_default(mutant):
        return _marked(changed.function, syntax, _has_default(changed))
    path = _path_to_edit(mutant)
    nodes = [node for node, _ in path]
    scopes = [node for node in nodes if isinstance(node, Function | ast.ClassDef)]
    # The edit may be in the heading of a function that is defined in another.
    is_in_body = scopes and isinstance(scopes[-1], Function) and mutant.start >= syntax.span(scopes[-1].body[0]).start
    if not is_in_body or any(isinstance(node, ast.pattern) for node in nodes):
        return None
    if (index := _largest_measurable(path)) is not None and isinstance(original := nodes[index], ast.expr):
        return original, f"({_comparing(path, index)}{chr(10) * syntax.text(original).count(chr(10))})"
    place = next(node for node in reversed(nodes) if isinstance(node, ast.stmt) or _is_value(node))
    assert isinstance(place, ast.stmt | ast.expr)
    return _marked(place, syntax)


def measures_value(mutant: Mutant) -> bool:
    """Return whether the meter can tell if the edit gives another value, and not just whether it is reached."""
    return not changed_default(mutant) and _largest_measurable(_path_to_edit(mutant)) is not None


def metered(mutant: Mutant) -> Mutant | None:
    """Return the edit that puts the meter in, or None if the mutant is not in a function."""
    syntax = syntax_of(mutant.source)
    if not (edit := _edit_for(mutant, syntax)):
        return None
    start, end = syntax.span(edit[0])
    return replace(mutant, start=start, end=end, replacement=edit[1])
