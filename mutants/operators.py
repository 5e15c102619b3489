"""Our own operators. mutmut's come through `mutmut_adapter`."""

import ast
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from types import UnionType
from typing import Any

from harness.mutants.syntax import Change, Function, Syntax, dotted_name, is_placeholder, last_name, statements_of

Make = Callable[[Any, Syntax], Iterable[Change]]


@dataclass(frozen=True)
class Operator:
    """It makes `after` of `before`, and perhaps more. That example is its test, and its row in the docs."""

    name: str
    nodes: type[ast.AST] | UnionType
    before: str
    after: str
    make: Make


OPERATORS: list[Operator] = []
"""In the order of this file. Of two that make the same change, the first gives it its name."""


def operator(name: str, nodes: type[ast.AST] | UnionType, before: str, after: str) -> Callable[[Make], None]:
    return lambda make: OPERATORS.append(Operator(name, nodes, before, after, make))


def own_changes(syntax: Syntax) -> Iterator[tuple[str, Change]]:
    """Each with its operator's name."""
    for each in OPERATORS:
        for node in syntax.parents:
            if isinstance(node, each.nodes):
                yield from ((each.name, change) for change in each.make(node, syntax))


# mutmut turns each of these into its opposite.
_NEGATED_ALREADY = ast.Eq | ast.NotEq | ast.Is | ast.IsNot | ast.In | ast.NotIn


@operator("condition.negated", ast.If | ast.While | ast.IfExp, "if allowed: go()", "if not allowed: go()")
def negated(node: ast.If | ast.While | ast.IfExp, syntax: Syntax) -> Iterator[Change]:
    match node.test:
        case ast.UnaryOp(ast.Not()) | ast.Constant():
            pass
        case ast.Compare(ops=[comparison]) if isinstance(comparison, _NEGATED_ALREADY):
            pass
        case test:
            yield syntax.replace(test, f"not {syntax.operand(test)}")


@operator("condition.forced", ast.If | ast.While, "if allowed: go()", "if True: go()")
def forced(node: ast.If | ast.While, syntax: Syntax) -> Iterator[Change]:
    # A loop that cannot end would only cost a budget.
    for value in ("True", "False") if isinstance(node, ast.If) else ("False",):
        if not isinstance(node.test, ast.Constant):
            yield syntax.replace(node.test, value)


@operator("condition.operand", ast.BoolOp, "ok = paid and stocked", "ok = paid")
def operand_dropped(node: ast.BoolOp, syntax: Syntax) -> Iterator[Change]:
    joint = " and " if isinstance(node.op, ast.And) else " or "
    for dropped in node.values:
        yield syntax.replace(node, joint.join(_kept(value, syntax) for value in node.values if value is not dropped))


def _kept(value: ast.expr, syntax: Syntax) -> str:
    binds_tighter = isinstance(value, ast.Compare | ast.UnaryOp | ast.BinOp) and "\n" not in syntax.text(value)
    return syntax.text(value) if binds_tighter else syntax.operand(value)


@operator("condition.filter", ast.comprehension, "[x for x in xs if x.due]", "[x for x in xs if True]")
def filter_dropped(node: ast.comprehension, syntax: Syntax) -> Iterator[Change]:
    for condition in node.ifs:
        yield syntax.replace(condition, "True")


@operator("statement.call", ast.Expr, "file.flush()", "pass")
def call_deleted(node: ast.Expr, syntax: Syntax) -> Iterator[Change]:
    if isinstance(node.value, ast.Call):
        yield syntax.replace(node, "pass")


@operator("statement.await", ast.Expr, "async def f(): await drain()", "async def f(): pass")
def await_deleted(node: ast.Expr, syntax: Syntax) -> Iterator[Change]:
    if isinstance(node.value, ast.Await):
        yield syntax.replace(node, "pass")


@operator("statement.raise", ast.Raise, "if late: raise Expired", "if late: pass")
def raise_deleted(node: ast.Raise, syntax: Syntax) -> Iterator[Change]:
    yield syntax.replace(node, "pass")


@operator("statement.del", ast.Delete, "del cache[key]", "pass")
def del_deleted(node: ast.Delete, syntax: Syntax) -> Iterator[Change]:
    # Deleting a bare name only tidies up.
    if not all(isinstance(target, ast.Name) for target in node.targets):
        yield syntax.replace(node, "pass")


@operator("statement.assignment", ast.Assign | ast.AnnAssign | ast.AugAssign, "self.dirty = flag", "pass")
def assignment_deleted(node: ast.Assign | ast.AnnAssign | ast.AugAssign, syntax: Syntax) -> Iterator[Change]:
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    changes_an_object = all(isinstance(target, ast.Attribute | ast.Subscript) for target in targets)
    if node.value and (changes_an_object or isinstance(node, ast.AugAssign)):
        yield syntax.replace(node, "pass")


# A None would mostly raise at once, which even a test that checks nothing notices.
_BLANK = {"int": "0", "float": "0.0", "str": '""', "bytes": 'b""', "list": "[]", "dict": "{}", "set": "set()"}


def _blank_result(function: Function | None) -> str:
    return _BLANK.get(last_name(function.returns).lower(), "None") if function and function.returns else "None"


def _is_truth_value(value: ast.expr) -> bool:
    match value:
        case ast.Compare() | ast.UnaryOp(ast.Not()):
            return True
        case ast.BoolOp(_, values):
            return all(map(_is_truth_value, values))
        case ast.Call(called):
            return last_name(called) in ("isinstance", "bool", "any", "all", "startswith", "endswith")
    return False


@operator("return.value", ast.Return, "def f(x): return x > 0", "def f(x): return True")
def value_replaced(node: ast.Return, syntax: Syntax) -> Iterator[Change]:
    # A constant has mutants of its own.
    if node.value and not isinstance(node.value, ast.Constant):
        function = syntax.function_of(node)
        is_truth = _is_truth_value(node.value) or (
            function and function.returns and last_name(function.returns) == "bool"
        )
        for value in ("True", "False") if is_truth else (_blank_result(function),):
            yield syntax.replace(node.value, value)


@operator("return.body", Function, "def f(x): save(x); return x", "def f(x): return None")
def body_emptied(node: Function, syntax: Syntax) -> Iterator[Change]:
    if not is_placeholder(node):
        body = statements_of(node)
        yields = (each for each in ast.walk(node) if isinstance(each, ast.Yield | ast.YieldFrom))
        is_generator = any(syntax.function_of(each) is node for each in yields)
        yield Change(
            *syntax.span(body[0], body[-1]), "return; yield" if is_generator else f"return {_blank_result(node)}"
        )


@operator("block.with", ast.With | ast.AsyncWith, "with lock: go()", "if True: go()")
def with_removed(node: ast.With | ast.AsyncWith, syntax: Syntax) -> Iterator[Change]:
    named = [(item.optional_vars, item.context_expr) for item in node.items if item.optional_vars]
    if all(isinstance(name, ast.Name) for name, _ in named):
        # What it names is still made, but neither entered nor left.
        bindings = ", ".join(f"{syntax.text(name)} := {syntax.operand(value)}" for name, value in named)
        last = node.items[-1].optional_vars or node.items[-1].context_expr
        colon = syntax.source.text.index(":", syntax.span(last).end)
        yield Change(syntax.span(node).start, colon, f"if [{bindings}]" if bindings else "if True")


# These say how a function is called, so without them every call raises.
_BINDING = {"property", "getter", "setter", "deleter", "staticmethod", "classmethod"}


@operator("block.decorator", Function | ast.ClassDef, "@cache\ndef f(): go()", "def f(): go()")
def decorator_removed(node: Function | ast.ClassDef, syntax: Syntax) -> Iterator[Change]:
    text, offsets = syntax.source.text, syntax.source.line_offsets
    for decorator in node.decorator_list:
        if last_name(decorator) not in _BINDING:
            start, end = syntax.span(decorator)
            first, last = syntax.source.position(text.rindex("@", 0, start)), syntax.source.position(end)
            yield Change(offsets[first.line - 1], offsets[last.line], "")


@operator("except.narrowed", ast.ExceptHandler, "try: go()\nexcept (A, B): pass", "try: go()\nexcept (A,): pass")
def except_narrowed(node: ast.ExceptHandler, syntax: Syntax) -> Iterator[Change]:
    if node.type:
        caught = node.type.elts if isinstance(node.type, ast.Tuple) else [node.type]
        for dropped in caught:
            kept = " ".join(f"{syntax.text(each)}," for each in caught if each is not dropped)
            yield syntax.replace(node.type, f"({kept})")


@operator("except.widened", ast.ExceptHandler, "try: go()\nexcept A: pass", "try: go()\nexcept Exception: pass")
def except_widened(node: ast.ExceptHandler, syntax: Syntax) -> Iterator[Change]:
    # Around a bare lookup there is no other error to swallow, so the mutant could only survive.
    tried = (each for statement in getattr(syntax.parents[node], "body", ()) for each in ast.walk(statement))
    may_raise_more = any(isinstance(each, ast.Call | ast.Await | ast.Yield) for each in tried)
    if may_raise_more and node.type and dotted_name(node.type) not in ("Exception", "BaseException"):
        yield syntax.replace(node.type, "Exception")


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


_OPENING = re.compile(r"""[A-Za-z]*('''|\"\"\"|'|")""")
_REGEX_FUNCTIONS = re.compile(r"re(gex)?\.(compile|match|fullmatch|search|sub|subn|split|findall|finditer)")
# An escape, a class of characters or a group's opening is passed over whole.
_REGEX_PART = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?|[*+?][?+]?|.", re.DOTALL)
_LOOSENED = {"^": "", "$": "", r"\b": "", r"\A": "", r"\Z": "", "+": "*", "*": "+", "?": "", "+?": "+", "*?": "*"}


def _is_width(index: ast.Constant, syntax: Syntax) -> bool:
    """In `len(rows[0])` the last row would do as well."""
    match list(islice(syntax.ancestors(index), 2)):
        case [ast.Subscript(), ast.Call(ast.Name("len"))]:
            return index.value == 0
    return False


@operator("number.lowered", ast.Constant, "retries = 3", "retries = 2")
def number_lowered(node: ast.Constant, syntax: Syntax) -> Iterator[Change]:
    if isinstance(node.value, int | float) and not isinstance(node.value, bool) and not _is_width(node, syntax):
        lower = node.value - 1
        is_operand = isinstance(syntax.parents[node], ast.BinOp | ast.UnaryOp | ast.Attribute)
        if lower != node.value:
            yield syntax.replace(node, f"({lower})" if lower < 0 and is_operand else str(lower))


@operator("number.slice", ast.Slice, "rest = items[n:]", "rest = items[n - 1:]")
def bound_moved(node: ast.Slice, syntax: Syntax) -> Iterator[Change]:
    for bound in filter(None, (node.lower, node.upper)):
        # A bound with a number in it is moved through that.
        if not any(isinstance(each, ast.Constant) for each in ast.walk(bound)):
            for step in ("+ 1", "- 1"):
                yield syntax.replace(bound, f"{syntax.operand(bound)} {step}")


@operator("string.formatted", ast.JoinedStr, 'name = f"v{n}"', 'name = f"XXv{n}"')
def f_string_changed(node: ast.JoinedStr, syntax: Syntax) -> Iterator[Change]:
    text = syntax.text(node)
    if opening := _OPENING.match(text):
        yield syntax.replace(node, f"{opening[0]}XX{text[opening.end() :]}")


def _pieces(text: str) -> list[str | None]:
    """Return an f-string's pieces of text, with None for each placeholder."""
    with suppress(SyntaxError), warnings.catch_warnings(action="ignore"):
        parts = ast.iter_child_nodes(ast.parse(f"({text})", mode="eval").body)
        return [str(each.value) if isinstance(each, ast.Constant) else None for each in parts]
    return []


@operator("string.piece", ast.JoinedStr, 'size = f"{n} kB"', 'size = f"{n}XX kB"')
def later_text_changed(node: ast.JoinedStr, syntax: Syntax) -> Iterator[Change]:
    text, start = syntax.text(node), syntax.span(node).start
    pieces = _pieces(text)
    wanted = [[*pieces[:at], f"XX{piece}", *pieces[at + 1 :]] for at, piece in enumerate(pieces) if at and piece]
    # Python 3.11 does not say where the pieces are, so each closing brace is tried.
    for end in (brace.end() for brace in re.finditer("}", text)):
        if _pieces(f"{text[:end]}XX{text[end:]}") in wanted:
            yield Change(start + end, start + end, "XX")


@operator("string.regex", ast.Call, r're.match(r"\d+$", s)', r're.match(r"\d+", s)')
def regex_loosened(node: ast.Call, syntax: Syntax) -> Iterator[Change]:
    if _REGEX_FUNCTIONS.fullmatch(dotted_name(node.func)) and node.args and isinstance(node.args[0], ast.Constant):
        text, start = syntax.text(node.args[0]), syntax.span(node.args[0]).start
        for part in _REGEX_PART.finditer(text):
            if part[0] in _LOOSENED:
                yield Change(start + part.start(), start + part.end(), _LOOSENED[part[0]])
