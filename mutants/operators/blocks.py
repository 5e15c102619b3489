"""A lock, a cache or a handler that is missing, or reaches too far."""

import ast
from collections.abc import Iterator

from harness.mutants.operators.operator import operator
from harness.mutants.syntax import Change, Function, Syntax, dotted_name, last_name

# These say how a function is called, so without them every call raises.
_BINDING = {"property", "getter", "setter", "deleter", "staticmethod", "classmethod"}


@operator("block.with", ast.With | ast.AsyncWith, "with lock: go()", "if True: go()")
def with_removed(node: ast.With | ast.AsyncWith, syntax: Syntax) -> Iterator[Change]:
    named = [(item.optional_vars, item.context_expr) for item in node.items if item.optional_vars]
    if all(isinstance(name, ast.Name) for name, _ in named):
        # What it names is still made, but neither entered nor left.
        bindings = ", ".join(f"{syntax.text(name)} := {syntax.operand(value)}" for name, value in named)
        last = node.items[-1].optional_vars or node.items[-1].context_expr
        colon = syntax.source.text.index(":", syntax.span(last).end)
        yield Change(syntax.span(node).start, colon, f"if [{bindings}]" if bindings else "if True")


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
