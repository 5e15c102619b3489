"""A digest of the code around a mutant, by which an acceptance expires. Users store it, so it must never change."""

import ast
import hashlib
from collections.abc import Iterator
from functools import lru_cache

from harness.mutants.mutant import Mutant
from harness.mutants.syntax import Function, Syntax

_SPELLING = ("ctx", "kind", "type_comment", "type_ignores")
_syntax_of = lru_cache(1)(Syntax.of)


def _says_nothing(node: object, parent: ast.AST) -> bool:
    """A docstring, or the empty text that some Pythons put into an f-string."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
    return isinstance(parent, ast.JoinedStr) and isinstance(node, ast.Constant) and not node.value


def fields_of(node: ast.AST) -> Iterator[tuple[str, object]]:
    """Yield what it holds, without docstrings and spelling. Empty fields go too, since each Python adds some."""
    for name, value in ast.iter_fields(node):
        if isinstance(value, list):
            yield from ((name, each) for each in value if not _says_nothing(each, node))
        elif value is not None and name not in _SPELLING:
            yield name, value


def shape(node: object) -> object:
    """Code without its comments, docstrings and layout."""
    if not isinstance(node, ast.AST):
        return ascii(node)
    return [type(node).__name__, *((name, shape(value)) for name, value in fields_of(node))]


def code_digest(mutant: Mutant) -> str:
    """Of its outermost function or, outside any, of its statement."""
    syntax = _syntax_of(mutant.source)
    statements = (node for node in syntax.parents if isinstance(node, ast.stmt))
    around = [node for node in statements if (span := syntax.span(node)).start <= mutant.start < span.end]
    code = next((node for node in around if isinstance(node, Function)), around[-1] if around else None)
    return hashlib.sha256(ascii(shape(code)).encode()).hexdigest()[:12]
