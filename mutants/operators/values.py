"""A number that is off by one, and text that is not quite right."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from harness.mutants.operators.operator import operator
from harness.mutants.syntax import Change, Syntax, dotted_name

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
