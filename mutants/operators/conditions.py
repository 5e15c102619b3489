"""A decision that goes the wrong way, or leaves a case out."""

import ast
from collections.abc import Iterator

from harness.mutants.operators.operator import operator
from harness.mutants.syntax import Change, Syntax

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
