"""Checks of the Python version or the platform, and the code that they keep from running here."""

import ast
import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import NamedTuple

from harness.mutants.syntax import Placed, Syntax, bound_names, dotted_name

_FACTS = re.compile(
    r"sys\.(version_info|hexversion|platform|implementation\.name)|os\.name"
    r"|platform\.(system|machine|python_implementation)"
)
_METHODS = ("", ".major", ".minor", ".micro", ".startswith", ".endswith", ".lower", ".lower.startswith")
_PLAIN = ast.Constant | ast.Tuple | ast.List | ast.Set | ast.Slice | ast.Compare | ast.BoolOp | ast.UnaryOp


class _Version(NamedTuple):
    major: int
    minor: int
    micro: int


def _modules(python_version: str) -> dict[str, object]:
    """The tests' Python may be another version than ours, but it runs on the same machine."""
    version = _Version(*map(int, re.findall(r"\d+", python_version)[:3]))
    hexversion = version.major << 24 | version.minor << 16 | version.micro << 8 | 0xF0
    known = {"platform": sys.platform, "implementation": sys.implementation}
    return {
        "sys": SimpleNamespace(version_info=version, hexversion=hexversion, **known),
        "os": os,
        "platform": platform,
    }


class _Checks:
    """`_values` holds the modules that tell the facts, and the module's own names for checks, such as `IS_WINDOWS`."""

    def __init__(self, syntax: Syntax, python_version: str) -> None:
        self._values = _modules(python_version)
        self._names: set[str] = set()
        assigned = bound_names(syntax.tree)
        self._hidden = set(self._values).intersection(assigned)
        for statement in syntax.tree.body:
            match statement:
                case ast.Assign([ast.Name(name)], value) if assigned.count(name) == 1 and self.is_check(value):
                    with suppress(Exception):
                        self._values[name] = self._value(value)
                        self._names.add(name)

    def _is_fact(self, node: ast.AST) -> bool:
        name = dotted_name(node)
        fact = None if name.partition(".")[0] in self._hidden else _FACTS.match(name)
        return name in self._names or bool(fact and name[fact.end() :] in _METHODS)

    def _is_known(self, node: ast.AST) -> bool:
        """Return whether it is made of facts and literals alone, and so is safe to evaluate."""
        match node:
            case ast.Subscript(owner, index):
                return self._is_known(owner) and self._is_known(index)
            case ast.Call(called, arguments, []):
                return self._is_known(called) and all(map(self._is_known, arguments))
            case ast.Attribute(ast.Call() | ast.Subscript() as owner):
                return self._is_fact(node) and self._is_known(owner)
            case ast.Name() | ast.Attribute():
                return self._is_fact(node)
        parts = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
        return isinstance(node, _PLAIN) and all(map(self._is_known, parts))

    def is_check(self, node: ast.AST) -> bool:
        return self._is_known(node) and any(map(self._is_fact, ast.walk(node)))

    def _value(self, node: ast.expr) -> object:
        return eval(compile(ast.Expression(node), "<check>", "eval"), {"__builtins__": {}, **self._values})

    def truth(self, node: ast.expr) -> bool | None:
        """Return what a condition comes to here, or None if checks alone do not decide it."""
        if self.is_check(node):
            with suppress(Exception):
                return bool(self._value(node))
        if isinstance(node, ast.BoolOp):
            deciding = isinstance(node.op, ast.Or)
            if deciding in map(self.truth, node.values):
                return deciding
        return None


def _after(statement: ast.If, syntax: Syntax) -> list[ast.stmt]:
    """Return the statements that follow it in its block."""
    parent = syntax.parents[statement]
    blocks = (getattr(parent, name, []) for name in ("body", "orelse", "finalbody"))
    return next(block[block.index(statement) + 1 :] for block in blocks if statement in block)


def platform_code_in(syntax: Syntax, python_version: str) -> Iterator[Placed]:
    checks = _Checks(syntax, python_version)
    for node in syntax.parents:
        if isinstance(node, ast.Compare | ast.Call) and checks.is_check(node):
            yield node
        elif isinstance(node, ast.Assign) and checks.is_check(node.value):
            yield node.value
        elif isinstance(node, ast.If | ast.IfExp) and (holds := checks.truth(node.test)) is not None:
            yield node.test
            if isinstance(node, ast.IfExp):
                yield node.orelse if holds else node.body
                continue
            live, dead = (node.body, node.orelse) if holds else (node.orelse, node.body)
            yield from dead
            if live and isinstance(live[-1], ast.Return | ast.Raise):
                yield from _after(node, syntax)
