"""The one place that touches mutmut, whose generator is undocumented: hence a pin and a contract test."""

from contextlib import chdir
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import libcst as cst
from libcst._nodes.internal import CodegenState
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.configuration import config, reset_config
from mutmut.mutation.file_mutation import NEVER_MUTATE_FUNCTION_CALLS, NEVER_MUTATE_FUNCTION_NAMES, MutationVisitor
from mutmut.mutation.mutators import mutation_operators
from mutmut.mutation.pragma_handling import IgnoredCode, PragmaParseError, get_ignored_lines

from harness.mutants.mutant import EditError, Source
from harness.mutants.syntax import Change

Found = list[tuple[str, Change]]
"""Changes, each with its operator's name."""


@cache
def _configure() -> None:
    # mutmut reads its settings from the current folder, and raises where it finds none.
    with TemporaryDirectory(prefix="harness-") as folder, chdir(folder):
        Path("pyproject.toml").write_text('[tool.mutmut]\nsource_paths = ["source"]\n', "utf-8")
        reset_config()
        config()


class _Collector(MutationVisitor):
    """Applies mutmut's operators everywhere, and notes where its own rules would let them be."""

    def __init__(self, ignored: IgnoredCode) -> None:
        super().__init__(mutation_operators, ignored)
        self.found: list[tuple[cst.CSTNode, cst.CSTNode, str, bool]] = []
        self._skipped: cst.CSTNode | None = None

    def _skip_node_and_children(self, node: cst.CSTNode) -> bool:
        # mutmut skips decorated functions only because its trampolines cannot wrap them. We have none.
        if isinstance(node, cst.FunctionDef) and node.decorators:
            line = self.get_metadata(PositionProvider, node).start.line
            return line in self._ignored_node_lines or node.name.value in NEVER_MUTATE_FUNCTION_NAMES
        return super()._skip_node_and_children(node)

    def on_visit(self, node: cst.CSTNode) -> bool:
        self._record_protocol_import(node)
        if not self._skipped and self._skip_node_and_children(node):
            self._skipped = node
        # A decorator's arguments only tune it, and `len` raises at any change to the call itself.
        if isinstance(node, cst.Decorator):
            return False
        if (
            isinstance(node, cst.Call)
            and isinstance(node.func, cst.Name)
            and node.func.value in NEVER_MUTATE_FUNCTION_CALLS
        ):
            return True
        for kind, name, operator in mutation_operators:
            for mutated in operator(node) if isinstance(node, kind) else ():
                is_allowed = self._should_mutate_node(node) and not self._removes_ignored_code(node, mutated)
                self.found.append((node, mutated, name, is_allowed and not self._skipped))
        return True

    def on_leave(self, original_node: cst.CSTNode) -> None:
        if original_node is self._skipped:
            self._skipped = None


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


def mutmut_changes(source: Source) -> tuple[Found, Found]:
    """What mutmut would change, module level and decorated functions included, and what it passes over."""
    _configure()
    try:
        module = cst.parse_module(source.text)
        wrapper = MetadataWrapper(module, unsafe_skip_copy=True)
        collector = _Collector(get_ignored_lines(source.path, source.text, wrapper))
    except (cst.ParserSyntaxError, PragmaParseError) as error:
        raise EditError(f"cannot mutate {source.path}: {error}") from None
    wrapper.visit(collector)
    positions = wrapper.resolve(PositionProvider)
    lines = source.text.split("\n")
    allowed: Found = []
    passed_over: Found = []
    for node, mutated, operator, is_allowed in collector.found:
        placed = None
        if node in positions:
            begin = positions[node].start
            offset = source.line_offsets[begin.line - 1] + begin.column
            line = lines[begin.line - 1]
            placed = _in_place(source, offset, line[: len(line) - len(line.lstrip())], module, node, mutated)
        if not placed:
            # Printing the whole module is always right, but too slow to do for every mutant.
            whole = cst.ensure_type(module.deep_replace(node, mutated), cst.Module)
            placed = _difference(module.code, whole.code)
        (allowed if is_allowed else passed_over).append((operator, Change(*placed)))
    return allowed, passed_over


def _in_place(
    source: Source, offset: int, indent: str, module: cst.Module, node: cst.CSTNode, mutated: cst.CSTNode
) -> tuple[int, int, str] | None:
    """The edit, if printing the node alone gives back the text that stands at its position."""
    before, after = _printed(node, module, indent), _printed(mutated, module, indent)
    # A node's position leaves out its own parentheses, but its text includes them.
    start = offset - sum(len(_printed(paren, module, indent)) for paren in getattr(node, "lpar", ()))
    if not source.text.startswith(before, start):
        return None
    return start, start + len(before), after
