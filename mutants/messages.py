"""Code that only words a message for people: an exception's, an assert's or a log's."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from harness.mutants.syntax import Function, Placed, Syntax, dotted_name, is_text, last_name, statements_of

_LEVELS = "debug|info|warning|warn|error|exception|critical|fatal|log|trace|success"
_LOGGER = r"(.*[._])?(?i:log|logs|logger|logging|get_?logger)"
_LOGGING = re.compile(rf"{_LOGGER}\.({_LEVELS})|(.*\.)?get_?[Ll]ogger|(.*\.)?_?warn(_\w+)?")
_EXCEPTION = re.compile(r".*(Error|Exception|Warning)")
_PRIVATE = re.compile(r"_[^_].*")


def is_logging(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and bool(_LOGGING.fullmatch(dotted_name(node)))


def is_wording(node: ast.AST) -> bool:
    match node:
        case ast.BinOp(left, ast.Add() | ast.Mod(), right):
            return is_wording(left) or is_wording(right)
        case ast.IfExp(_, one, other):
            return is_wording(one) and is_wording(other)
        case ast.Call(ast.Attribute(owner, "format" | "join")):
            return is_wording(owner)
        case ast.Call(ast.Name("_" | "gettext" | "ngettext" | "gettext_lazy" | "dedent")):
            return True
    return is_text(node)


def _is_shown(node: ast.AST, syntax: Syntax) -> bool:
    """Whether it is an argument of an exception, or an assert's message."""
    parent = syntax.parents.get(node)
    call = syntax.parents[parent] if isinstance(parent, ast.keyword) else parent
    if isinstance(call, ast.Assert):
        return node is call.msg
    if not isinstance(call, ast.Call) or node is call.func:
        return False
    name = last_name(call)
    if name == "__init__":
        name = next((each.name for each in syntax.ancestors(call) if isinstance(each, ast.ClassDef)), name)
    return isinstance(syntax.parents[call], ast.Raise) or bool(_EXCEPTION.fullmatch(name))


class _Messages:
    """Starts from the messages themselves, and works back to the variables and helpers that serve only them."""

    def __init__(self, syntax: Syntax) -> None:
        self._syntax = syntax
        self.found: list[Placed] = []
        self._inside: set[ast.AST] = set()
        self._references: defaultdict[str, list[ast.AST]] = defaultdict(list)
        for node in ast.walk(syntax.tree):
            if is_logging(node):
                self._inside.update(ast.walk(node))
            elif isinstance(node, ast.expr) and is_wording(node) and _is_shown(node, syntax):
                self._add(node)
            elif isinstance(node, ast.Name | ast.Attribute):
                self._references[last_name(node)].append(node)

    def _add(self, node: Placed) -> None:
        self.found.append(node)
        self._inside.update(ast.walk(node))

    def _does_nothing_else(self, statement: ast.stmt, value: ast.expr) -> bool:
        """A call may have effects of its own, unless it is on the way to a `raise`."""
        if is_wording(value) or not any(isinstance(each, ast.Call | ast.Await) for each in ast.walk(value)):
            return True
        block = getattr(self._syntax.parents[statement], "body", [])
        return statement in block and isinstance(block[-1], ast.Raise)

    def _variables(self, function: Function) -> Iterator[Placed]:
        assignments, uses = defaultdict(list), defaultdict(list)
        for node in ast.walk(function):
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AugAssign(ast.Name(name), _, value):
                    assignments[name].append((node, value))
                case ast.Name(name, ast.Load()):
                    uses[name].append(node)
                case ast.Global() | ast.Nonlocal():
                    return
        for name, made in assignments.items():
            own = {node for statement, _ in made for node in ast.walk(statement)}
            elsewhere = [use for use in uses[name] if use not in own]
            rest = [use for use in elsewhere if use not in self._inside]
            # Handed to an exception as it is, it may be data, unless it is text.
            is_text_too = any(is_wording(value) for _, value in made)
            is_for_messages = elsewhere and all(is_text_too and _is_shown(use, self._syntax) for use in rest)
            if is_for_messages and all(self._does_nothing_else(*each) for each in made):
                yield from (statement for statement, _ in made)
                yield from rest

    def _is_helper(self, function: Function) -> bool:
        references = self._references[function.name]
        only_returns = all(isinstance(each, ast.Return) for each in statements_of(function))
        is_private = bool(_PRIVATE.fullmatch(function.name))
        return is_private and only_returns and bool(references) and self._inside.issuperset(references)

    def grow(self) -> bool:
        before = len(self.found)
        for function in self._syntax.parents:
            if isinstance(function, Function):
                serving = [*self._variables(function), *(function.body if self._is_helper(function) else ())]
                for node in serving:
                    if node not in self._inside:
                        self._add(node)
        return len(self.found) > before


def messages_in(syntax: Syntax) -> list[Placed]:
    messages = _Messages(syntax)
    while messages.grow():
        pass
    return messages.found
