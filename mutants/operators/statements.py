"""A step that was forgotten, and a result that nobody looks at."""

import ast
from collections.abc import Iterator

from harness.mutants.operators.operator import operator
from harness.mutants.syntax import Change, Function, Syntax, is_placeholder, last_name, statements_of

# A None would mostly raise at once, which even a test that checks nothing notices.
_BLANK = {"int": "0", "float": "0.0", "str": '""', "bytes": 'b""', "list": "[]", "dict": "{}", "set": "set()"}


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
