"""The one place that touches mutmut, whose generator is undocumented: hence a pin and a contract test."""

from collections.abc import Callable, Iterable
from contextlib import chdir
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import libcst as cst
from libcst._nodes.internal import CodegenState
from libcst.helpers import get_full_name_for_node
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.configuration import config, reset_config
from mutmut.mutation.file_mutation import NEVER_MUTATE_FUNCTION_CALLS, NEVER_MUTATE_FUNCTION_NAMES, MutationVisitor
from mutmut.mutation.mutators import mutation_operators
from mutmut.mutation.pragma_handling import IgnoredCode, PragmaParseError, get_ignored_lines

from harness.mutants.mutant import EditError, Source
from harness.mutants.noise import decides_access
from harness.mutants.syntax import Change

Found = list[tuple[str, Change]]
"""Changes, each with its operator's name."""
# Most nodes are of these kinds, and nothing in them is mutated.
_LAYOUT = {
    *(cst.SimpleWhitespace, cst.ParenthesizedWhitespace, cst.TrailingWhitespace, cst.EmptyLine),
    *(cst.Comma, cst.Dot, cst.AssignEqual, cst.LeftParen, cst.RightParen),
}


@cache
def _configure() -> None:
    # mutmut reads its settings from the current folder, and raises where it finds none.
    with TemporaryDirectory(prefix="harness-") as folder, chdir(folder):
        Path("pyproject.toml").write_text('[tool.mutmut]\nsource_paths = ["source"]\n', "utf-8")
        reset_config()
        config()


@cache
def _operators_for(kind: type[cst.CSTNode]) -> list[tuple[str, Callable[[Any], Iterable[cst.CSTNode]]]]:
    # mutmut offers every node to this operator, which is slow to turn one down.
    has_operator = "operator" in kind.__dataclass_fields__
    return [
        (name, operator)
        for wanted, name, operator in mutation_operators
        if issubclass(kind, wanted) and (has_operator or name != "operator")
    ]


def _printed(node: cst.CSTNode, module: cst.Module, indent: str) -> str:
    state = CodegenState(module.default_indent, module.default_newline, indent_tokens=[indent])
    node._codegen(state)
    return "".join(state.tokens)


def _difference(before: str, after: str) -> tuple[int, int, str]:
    """The whole lines that differ."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    shorter = min(len(old), len(new))
    head = next((n for n in range(shorter) if old[n] != new[n]), shorter)
    tail = next((n for n in range(shorter - head) if old[~n] != new[~n]), shorter - head)
    start = sum(map(len, old[:head]))
    return start, sum(map(len, old[: len(old) - tail])), "".join(new[head : len(new) - tail])


class _Splicer:
    """Turns a mutated node into an edit of the text, printing as little as it can."""

    def __init__(self, source: Source, wrapper: MetadataWrapper) -> None:
        self._source, self._module = source, wrapper.module
        self._positions = wrapper.resolve(PositionProvider)

    def _start_and_indent(self, node: cst.CSTNode) -> tuple[int, str]:
        begin = self._positions[node].start
        first, following = self._source.line_offsets[begin.line - 1 : begin.line + 1]
        line = self._source.text[first:following]
        return first + begin.column, line[: len(line) - len(line.lstrip())]

    def _in_place(self, node: cst.CSTNode, mutated: cst.CSTNode, indented_as: cst.CSTNode) -> Change | None:
        """If printing the node alone gives back the text that stands at its position."""
        if node not in self._positions:
            return None
        start, indent = self._start_and_indent(node)[0], self._start_and_indent(indented_as)[1]
        before, after = (_printed(each, self._module, indent) for each in (node, mutated))
        # A node's position leaves out its own parentheses, but its text includes them.
        start -= sum(len(_printed(paren, self._module, indent)) for paren in getattr(node, "lpar", ()))
        return Change(start, start + len(before), after) if self._source.text.startswith(before, start) else None

    def _in_statement(self, node: cst.CSTNode, mutated: cst.CSTNode, statement: cst.CSTNode) -> Change | None:
        inside, indent = self._start_and_indent(statement)
        changed = statement.deep_replace(node, mutated)
        before, after = (_printed(each, self._module, indent) for each in (statement, changed))
        # Its text begins with the comments above it.
        offset = self._source.text.find(before, max(inside - len(before) + 1, 0), inside + len(before))
        return None if offset < 0 else Change(offset, offset + len(before), after)

    def _as_lines(self, change: Change) -> Change:
        """The whole lines that it changes. Ids are made from this form, wherever the first try does not fit."""
        text, offsets = self._source.text, self._source.line_offsets
        first = offsets[self._source.position(change.start).line - 1]
        last = offsets[self._source.position(change.end - 1).line]
        after = text[first : change.start] + change.replacement + text[change.end : last]
        start, end, replacement = _difference(text[first:last], after)
        return Change(first + start, first + end, replacement)

    def change(self, node: cst.CSTNode, mutated: cst.CSTNode, statement: cst.CSTNode) -> Change:
        if change := self._in_place(node, mutated, node):
            return change
        if change := self._in_place(node, mutated, statement) or self._in_statement(node, mutated, statement):
            return self._as_lines(change)
        # Printing the whole module is always right, but too slow to do for every mutant.
        whole = cst.ensure_type(self._module.deep_replace(node, mutated), cst.Module)
        return Change(*_difference(self._module.code, whole.code))


class _Collector(MutationVisitor):
    """Applies mutmut's operators everywhere, and notes where its own rules would let them be."""

    @classmethod
    def get_inherited_dependencies(cls) -> list[type[PositionProvider]]:
        # mutmut also asks for each node's function, which costs another walk of the tree.
        return [PositionProvider]

    def __init__(self, ignored: IgnoredCode, splicer: _Splicer) -> None:
        super().__init__(mutation_operators, ignored)
        self.allowed: Found = []
        self.passed_over: Found = []
        self._splicer = splicer
        self._statements: list[cst.CSTNode] = []
        self._skipped: cst.CSTNode | None = None

    def _skip_node_and_children(self, node: cst.CSTNode) -> bool:
        # mutmut skips decorated functions only because its trampolines cannot wrap them. We have none.
        if isinstance(node, cst.FunctionDef) and node.decorators:
            line = self.get_metadata(PositionProvider, node).start.line
            return line in self._ignored_node_lines or node.name.value in NEVER_MUTATE_FUNCTION_NAMES
        return super()._skip_node_and_children(node)

    def on_visit(self, node: cst.CSTNode) -> bool:
        if type(node) in _LAYOUT:
            return False
        self._record_protocol_import(node)
        if isinstance(node, cst.BaseStatement):
            self._statements.append(node)
        if not self._skipped and self._skip_node_and_children(node):
            self._skipped = node
        if isinstance(node, cst.Decorator):
            self._skipped = self._skipped or node
            return decides_access(get_full_name_for_node(node.decorator) or "")
        # `len` raises at any change to the call itself.
        called = node.func if isinstance(node, cst.Call) else None
        if isinstance(called, cst.Name) and called.value in NEVER_MUTATE_FUNCTION_CALLS:
            return True
        for name, operator in _operators_for(type(node)):
            for mutated in operator(node):
                is_allowed = self._should_mutate_node(node) and not self._removes_ignored_code(node, mutated)
                found = self.allowed if is_allowed and not self._skipped else self.passed_over
                found.append((name, self._splicer.change(node, mutated, self._statements[-1])))
        return True

    def on_leave(self, original_node: cst.CSTNode) -> None:
        if self._statements and original_node is self._statements[-1]:
            self._statements.pop()
        if original_node is self._skipped:
            self._skipped = None


def mutmut_changes(source: Source) -> tuple[Found, Found]:
    """What mutmut would change, module level and decorated functions included, and what it passes over."""
    _configure()
    try:
        wrapper = MetadataWrapper(cst.parse_module(source.text), unsafe_skip_copy=True)
        ignored = IgnoredCode(set(), set(), set())
        if "no mutate" in source.text:
            ignored = get_ignored_lines(source.path, source.text, wrapper)
    except (cst.ParserSyntaxError, PragmaParseError) as error:
        raise EditError(f"cannot mutate {source.path}: {error}") from None
    wrapper.visit(collector := _Collector(ignored, _Splicer(source, wrapper)))
    return collector.allowed, collector.passed_over
