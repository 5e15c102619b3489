"""What a baseline knows a mutant by, whatever becomes of its id. Users store these digests: never change them."""

import ast
import hashlib
import warnings
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

from harness.mutants.change import shared_start
from harness.mutants.code_digest import fields_of
from harness.mutants.mutant import Mutant, Source
from harness.mutants.syntax import Function, Span, Syntax

NAMELESS = "-"
# The edit's context is the largest part of its statement that has at most so many tokens. So a long table can grow.
_MOST_TOKENS = 60
_NAME_FIELDS = {"id", "arg", "name", "names", "rest"}


class Identity(NamedTuple):
    """`part` names its outermost function or, outside any, its statement.

    `edit` is a digest of the edit in its statement. `whole` is of the edit in all of that part, with numbers in place
    of its own name and its local ones.
    """

    part: str
    edit: str
    whole: str


class _Token(NamedTuple):
    """The tokens of a node follow it, up to `end`. A `name` is that of a variable."""

    text: str
    name: str
    parent: int
    end: int
    has_block: bool


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]


def _name_of(node: ast.stmt) -> str:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return name
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name
    return NAMELESS


def _parts_in(node: ast.AST, owner: str, syntax: Syntax) -> Iterator[tuple[Span, str]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield syntax.span(child), owner + _name_of(child)
        if not isinstance(child, Function | ast.expr):
            yield from _parts_in(child, f"{owner}{child.name}." if isinstance(child, ast.ClassDef) else owner, syntax)


@cache
def parts_of(source: Source) -> list[tuple[Span, str]]:
    """Return each function that lies in no other, and each statement outside functions, with its name."""
    syntax = Syntax.of(source)
    return list(_parts_in(syntax.tree, "", syntax))


def _part_around(mutant: Mutant) -> tuple[Span, str]:
    """Return its whole lines, and its name."""
    source, parts = mutant.source, parts_of(mutant.source)
    line, offsets = mutant.span[0].line, source.line_offsets
    for span, name in reversed(parts[: bisect_right(parts, offsets[line] - 1, key=lambda part: part[0].start)]):
        lines = Span(offsets[source.position(span.start).line - 1], offsets[source.position(span.end).line])
        if lines.start <= mutant.start and mutant.end <= lines.end:
            return lines, name
    return Span(0, len(source.text)), NAMELESS


def part_of(mutant: Mutant) -> str:
    return _part_around(mutant)[1]


def _add_tokens(value: object, field: str, parent: int, tokens: list[_Token]) -> None:
    index = len(tokens)
    if not isinstance(value, ast.AST):
        is_name = field in _NAME_FIELDS and not tokens[parent].text.endswith(("keyword", "alias"))
        tokens.append(
            _Token(field if is_name else f"{field} {value!a}", str(value) * is_name, parent, index + 1, False)
        )
        return
    tokens.append(_Token(f"{field} {type(value).__name__}", "", parent, 0, False))
    for name, inner in fields_of(value):
        _add_tokens(inner, name, index, tokens)
    has_block = isinstance(getattr(value, "body", None), list) or isinstance(value, ast.Match)
    tokens[index] = tokens[index]._replace(end=len(tokens), has_block=has_block)


def _local_names(function: Function) -> list[str]:
    shared = {name for node in ast.walk(function) if isinstance(node, ast.Global) for name in node.names}
    found = []
    for node in ast.walk(function):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                found.append((node.lineno, node.col_offset, name))
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                found.append((node.lineno, node.col_offset, name))
    return [name for _, _, name in sorted(found) if name not in shared]


@lru_cache(2)
def _parsed(text: str) -> tuple[list[_Token], dict[str, str]]:
    """Return the tokens of these lines and, if they are a function, a number for its name and for each local one."""
    is_indented = text[:1].isspace() and text[:1] != "\n"
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(f"if 1:\n{text}" if is_indented else text)
    body, tokens = vars(tree.body[0])["body"] if is_indented else tree.body, list[_Token]()
    _add_tokens(ast.Module(body, []), "", 0, tokens)
    names = _local_names(body[0]) if len(body) == 1 and isinstance(body[0], Function) else []
    return tokens, {name: str(number) for number, name in enumerate(dict.fromkeys(names))}


def _context(tokens: Sequence[_Token], index: int) -> range:
    def is_small(at: int) -> bool:
        return not tokens[at].has_block and tokens[at].end - at <= _MOST_TOKENS

    while is_small(tokens[index].parent):
        index = tokens[index].parent
    return range(index, tokens[index].end if is_small(index) else index + 1)


def _texts(tokens: Sequence[_Token], numbers: Mapping[str, str]) -> list[str]:
    return [each.text + " " + numbers.get(each.name, each.name) for each in tokens]


def _edit_digest(before: Sequence[_Token], after: Sequence[_Token]) -> str:
    old, new = _texts(before, {}), _texts(after, {})
    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])
    places = _context(before, min(start, len(old) - 1))
    context = old[places.start : places.stop]
    # The same line may stand twice in a function.
    earlier = sum(old[at] == context[0] and old[at : at + len(context)] == context for at in range(places.start))
    return _digest([context, earlier, start - places.start, old[start : len(old) - end], new[start : len(new) - end]])


def _identity(mutant: Mutant, lines: Span, part: str) -> Identity:
    text = mutant.source.text
    before, numbers = _parsed(text[lines.start : lines.end])
    after, _ = _parsed(text[lines.start : mutant.start] + mutant.replacement + text[mutant.end : lines.end])
    return Identity(part, _edit_digest(before, after), _digest([_texts(each, numbers) for each in (before, after)]))


def identity_of(mutant: Mutant) -> Identity:
    lines, part = _part_around(mutant)
    # Some lines cannot be read without those before them, as with `elif`.
    with suppress(SyntaxError):
        return _identity(mutant, lines, part)
    return _identity(mutant, Span(0, len(mutant.source.text)), part)
