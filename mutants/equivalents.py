"""Edits that can be seen to change nothing that a test could check. A mutant that compiles like one is left out."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from copy import copy

from harness.mutants.syntax import Change, Function, Syntax, bound_names, dotted_name, last_name

_OTHER_STRICTNESS: dict[type, type[ast.cmpop]] = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
_READ_ALL_NAMES = ("locals", "globals", "vars", "__dict__", "asdict")
_CODEC = "(encoding='utf-8', errors='strict')"
# The signatures of Python's own functions that are most often given their defaults.
_BUILT_IN = {
    ".encode": _CODEC,
    ".decode": _CODEC,
    ".get": "(key, default=None)",
    ".setdefault": "(key, default=None)",
    ".split": "(sep=None, maxsplit=-1)",
    ".rsplit": "(sep=None, maxsplit=-1)",
    ".sort": "(*, key=None, reverse=False)",
    "sorted": "(iterable, *, key=None, reverse=False)",
    "enumerate": "(iterable, start=0)",
    "sum": "(iterable, start=0)",
    "int": "(x, base=10)",
    "open": "(file, mode='r')",
    "zip": "(*iterables, strict=False)",
}


def _defaults(signature: ast.arguments, *, is_bound: bool) -> dict[int | str, tuple[str, ast.expr | None]]:
    """Return each parameter's name and default, by its name and by its position."""
    positional = [each.arg for each in (*signature.posonlyargs, *signature.args)]
    defaults = [None] * (len(positional) - len(signature.defaults)) + signature.defaults
    pairs = list(zip(positional, defaults, strict=True))[is_bound:]
    named = [*pairs, *zip((each.arg for each in signature.kwonlyargs), signature.kw_defaults, strict=True)]
    return {**dict(enumerate(pairs)), **{pair[0]: pair for pair in named}}


def _is_same(one: ast.AST | None, other: ast.AST | None) -> bool:
    return one is not None and other is not None and ast.unparse(one) == ast.unparse(other)


def _is_false(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and not node.value


def _is_steady(node: ast.AST) -> bool:
    """Return whether it gives the same when it is evaluated again."""
    return all(dotted_name(each) in ("len", "abs") for each in ast.walk(node) if isinstance(each, ast.Call))


class _Finder:
    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self._functions: defaultdict[str, list[Function]] = defaultdict(list)
        self._reads: defaultdict[str, list[ast.AST]] = defaultdict(list)
        self._variables = set(bound_names(syntax.tree))
        # `parents` leaves out what is in an f-string.
        for node in ast.walk(syntax.tree):
            if isinstance(node, Function):
                self._functions[node.name].append(node)
            elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                self._reads[last_name(node)].append(node)
            elif isinstance(node, ast.AugAssign):
                self._reads[last_name(node.target)].append(node.target)

    def _is_tested(self, node: ast.AST) -> bool:
        """Return whether only its truth matters."""
        match parent := self._syntax.parents.get(node):
            case ast.BoolOp():
                return self._is_tested(parent)
            case ast.UnaryOp(ast.Not()):
                return True
            case ast.comprehension(ifs=conditions):
                return node in conditions
        return getattr(parent, "test", None) is node

    def _is_flag(self, name: str, scope: ast.AST | None) -> bool:
        within = {each for each in ast.walk(scope) if isinstance(each, ast.Name)} if scope else None
        reads = [each for each in self._reads[name] if within is None or each in within]
        is_exposed = any(self._reads[each] for each in _READ_ALL_NAMES)
        return bool(reads) and not is_exposed and all(map(self._is_tested, reads))

    def _flags(self, node: ast.Assign | ast.AnnAssign) -> Iterator[Change]:
        function = self._syntax.function_of(node)
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        is_shared = not function or any(isinstance(each, ast.Global | ast.Nonlocal) for each in ast.walk(function))
        scopes = ((each, None if is_shared or isinstance(each, ast.Attribute) else function) for each in targets)
        if node.value and all(self._is_flag(last_name(each), scope) for each, scope in scopes):
            yield from (self._syntax.replace(node.value, text) for text in ("None", '""'))

    def _callee(self, call: ast.Call) -> tuple[ast.arguments | None, Function | None, bool]:
        """Return its signature, its definition if that is in this file, and whether it is given `self`."""
        name, dotted = last_name(call.func), dotted_name(call.func)
        if dotted in self._variables:
            return None, None, False
        if own := self._functions.get(name):
            is_method = isinstance(self._syntax.parents.get(own[0]), ast.ClassDef)
            is_sure = len(own) == 1 and not own[0].decorator_list and dotted == (f"self.{name}" if is_method else name)
            return (own[0].args, own[0], is_method) if is_sure else (None, None, False)
        if signature := _BUILT_IN.get(name if dotted == name else f".{name}"):
            [function] = ast.parse(f"def f{signature}: pass").body
            assert isinstance(function, ast.FunctionDef)
            return function.args, None, False
        return None, None, False

    def _without(self, call: ast.Call, argument: ast.expr) -> Change:
        shorter = copy(call)
        shorter.args = [each for each in call.args if each is not argument]
        shorter.keywords = [each for each in call.keywords if each.value is not argument]
        return self._syntax.replace(call, ast.unparse(shorter))

    def _arguments(self, call: ast.Call) -> Iterator[Change]:
        match call:
            case ast.Call(ast.Name("range"), [ast.Constant(0) as start, _]):
                yield self._without(call, start)
            case ast.Call(ast.Attribute(_, "strip" | "lstrip" | "rstrip"), [ast.Constant(str() | bytes()) as given]):
                # These are sets of characters, so this would only ask for a test that X is not among them.
                marks = "XX" if isinstance(given.value, str) else b"XX"
                yield self._syntax.replace(given, f"{marks!r} {given.value!r} {marks!r}")
        signature, function, is_bound = self._callee(call)
        if not signature or any(isinstance(each, ast.Starred) for each in call.args):
            return
        parameters = _defaults(signature, is_bound=is_bound)
        arguments: dict[int | str, ast.expr] = dict(enumerate(call.args))
        for key, argument in (arguments | {each.arg: each.value for each in call.keywords if each.arg}).items():
            name, default = parameters.get(key, ("", None))
            if isinstance(default, ast.Constant | ast.UnaryOp) and _is_same(argument, default):
                yield from [self._without(call, argument)] if key in (name, len(call.args) - 1) else []
            if _is_false(argument) and (self._is_flag(name, function) if function else name in ("reverse", "strict")):
                yield self._syntax.replace(argument, "None")

    def _outcomes(self, choice: ast.AST) -> tuple[ast.expr | None, ast.expr | None]:
        """Return the value that it gives or assigns where its condition holds, and where it does not."""
        match choice:
            case ast.IfExp(_, one, other) | ast.If(_, [ast.Return(one)], [ast.Return(other)]):
                return one, other
            case ast.If(_, [ast.Assign([target], one)], [ast.Assign([again], other)]) if _is_same(target, again):
                return one, other
            case ast.If(_, [ast.Assign([target], one)], []):
                return one, target
            case ast.If(_, [ast.Return(one)], []):
                block = getattr(self._syntax.parents[choice], "body", [])
                following = block[block.index(choice) + 1 :] if choice in block else []
                if following and isinstance(following[0], ast.Return):
                    return one, following[0].value
        return None, None

    def _boundary(self, choice: ast.If | ast.IfExp) -> Iterator[Change]:
        """Where the two sides are equal it does not matter which is chosen, and 0 is its own negative."""
        match choice.test:
            case ast.Compare(left, [sign], [right]) if type(sign) in _OTHER_STRICTNESS and _is_steady(choice.test):
                outcomes = {ast.unparse(each) for each in self._outcomes(choice) if each}
                one, other = map(ast.unparse, (left, right))
                if outcomes == {one, other} or (other == "0" and outcomes == {one, f"-{one}"}):
                    changed = ast.Compare(left, [_OTHER_STRICTNESS[type(sign)]()], [right])
                    yield self._syntax.replace(choice.test, ast.unparse(changed))

    def changes(self) -> Iterator[Change]:
        for node in self._syntax.parents:
            if isinstance(node, ast.Assign | ast.AnnAssign) and _is_false(node.value):
                yield from self._flags(node)
            elif isinstance(node, ast.Call):
                yield from self._arguments(node)
            elif isinstance(node, ast.If | ast.IfExp):
                yield from self._boundary(node)


def equivalent_changes(syntax: Syntax) -> Iterator[Change]:
    return _Finder(syntax).changes()
