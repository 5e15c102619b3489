"""The one place that touches mutmut, whose generator is undocumented: hence a pin and a contract test."""

from collections.abc import Iterator
from contextlib import chdir
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import libcst as cst
from libcst._nodes.internal import CodegenState
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.configuration import config, reset_config
from mutmut.mutation.file_mutation import NEVER_MUTATE_FUNCTION_NAMES, MutationVisitor
from mutmut.mutation.mutators import mutation_operators
from mutmut.mutation.pragma_handling import IgnoredCode, PragmaParseError, get_ignored_lines

from harness.mutants.mutant import EditError, Source


class Change(NamedTuple):
    """One mutation as a replacement of text, and the operator that made it."""

    start: int
    end: int
    replacement: str
    operator: str


@cache
def _configure() -> None:
    # mutmut reads its settings from the current folder, and raises where it finds none.
    with TemporaryDirectory(prefix="harness-") as folder, chdir(folder):
        Path("pyproject.toml").write_text('[tool.mutmut]\nsource_paths = ["source"]\n', "utf-8")
        reset_config()
        config()


class _Collector(MutationVisitor):
    def __init__(self, ignored: IgnoredCode) -> None:
        super().__init__(mutation_operators, ignored)
        self.found: list[tuple[cst.CSTNode, cst.CSTNode, str]] = []

    def _skip_node_and_children(self, node: cst.CSTNode) -> bool:
        # mutmut skips decorated functions only because its trampolines cannot wrap them. We have none.
        if isinstance(node, cst.FunctionDef) and node.decorators:
            line = self.get_metadata(PositionProvider, node).start.line
            return line in self._ignored_node_lines or node.name.value in NEVER_MUTATE_FUNCTION_NAMES
        return super()._skip_node_and_children(node)

    def _create_mutations(self, node: cst.CSTNode) -> None:
        # One operator at a time, because a Mutation does not say which made it.
        for entry in mutation_operators:
            if isinstance(node, entry[0]):
                self._operators = [entry]
                super()._create_mutations(node)
                self.found += [(node, mutation.mutated_node, entry[1]) for mutation in self.mutations]
                self.mutations.clear()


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


def changes(source: Source) -> Iterator[Change]:
    """Everything that mutmut would change in `source`, module level and decorated functions included."""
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
    for node, mutated, operator in collector.found:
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
        yield Change(*placed, operator)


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
