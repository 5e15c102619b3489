"""Where to look for a survivor's difference: in which functions, by way of which tests, and near which constants."""

import ast
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from harness.mutants.mutant import Mutant, Source
from harness.mutants.syntax import Function, dotted_name, first_line, lines_of
from harness.project.clean_run.coverage import Stage
from harness.project.clean_run.outline import body_lines, site_of, syntax_of
from harness.project.explain.literals import Constant, constants_in
from harness.project.plugin.calls.messages import Target
from harness.project.plugin.node_ids import function_of
from harness.project.running.dispatch import Ready
from harness.runtime.imports import import_root, module_name

_MOST_TARGETS, _MOST_TESTS, _MOST_SECONDS = 30, 300, 1
_Defined = Function | ast.ClassDef


class Focus(NamedTuple):
    """What the survivors of one function share.

    The calls of `targets` are compared, and `tests` give scenarios for them. `sampled` ones get made-up calls.
    With `is_at_import`, a call may show the mutant without running a target, but only one that runs a target counts.
    """

    targets: frozenset[Target]
    sampled: tuple[Target, ...]
    modules: tuple[tuple[str, str], ...]
    tests: tuple[str, ...]
    constants: tuple[Constant, ...]
    is_at_import: bool


class Request(NamedTuple):
    """`tests` reach the mutant, and `constants` stand in or by its edit.

    It matters only to a call that runs one of its `lines`. It has none if it may matter to any call.
    """

    mutant: Mutant
    focus: Focus
    tests: tuple[str, ...]
    constants: tuple[Constant, ...]
    is_swappable: bool
    lines: frozenset[tuple[str, int]]


class _Place(NamedTuple):
    source: Source
    node: _Defined

    @property
    def around(self) -> list[_Defined]:
        return [each for each in syntax_of(self.source).ancestors(self.node) if isinstance(each, _Defined)][::-1]

    @property
    def target(self) -> Target:
        arity = len([*self.node.args.posonlyargs, *self.node.args.args]) if isinstance(self.node, Function) else 0
        outer = (f"{each.name}.<locals>" if isinstance(each, Function) else each.name for each in self.around)
        return self.source.path, ".".join([*outer, self.node.name]), arity

    @property
    def callable(self) -> "_Place":
        """Itself, or the function that it lies in."""
        return self._replace(node=next((each for each in self.around if isinstance(each, Function)), self.node))


def _words(node: ast.AST) -> set[str]:
    named = (each for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute))
    return {each.id if isinstance(each, ast.Name) else each.attr for each in named}


def _bound(statement: ast.stmt) -> set[str]:
    return {each.id for each in ast.walk(statement) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}


class _Index:
    """The sources' functions, and the assignments and calls that run at import."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self.functions: defaultdict[str, list[_Place]] = defaultdict(list)
        self.users: defaultdict[str, list[_Place]] = defaultdict(list)
        self.assignments: defaultdict[str, list[ast.stmt]] = defaultdict(list)
        self.calls: defaultdict[str, list[ast.stmt]] = defaultdict(list)
        self._derived: defaultdict[str, set[str]] = defaultdict(set)
        for source in sources:
            syntax = syntax_of(source)
            for node in syntax.parents:
                if isinstance(node, Function):
                    self.functions[node.name].append(place := _Place(source, node))
                    for word in _words(node):
                        self.users[word].append(place)
                elif isinstance(node, ast.Assign | ast.AnnAssign) and not syntax.function_of(node):
                    for name in _bound(node):
                        self.assignments[name].append(node)
                    for word in _words(node):
                        self._derived[word] |= _bound(node)
                elif isinstance(node, ast.Expr) and not syntax.function_of(node):
                    self.calls[dotted_name(node.value)].append(node)

    def with_derived(self, names: Iterable[str]) -> list[str]:
        """And those whose values are made from them at import."""
        found = sorted(names)
        for name in found:
            found += sorted(self._derived.get(name, set()).difference(found))
        return found

    def constants_named_in(self, nodes: Iterable[ast.AST]) -> Iterator[Constant]:
        for word in sorted({word for node in nodes for word in _words(node)}):
            for assignment in self.assignments.get(word, ()):
                yield from constants_in(assignment)


def _on_lines(tree: ast.AST, lines: range) -> Iterator[ast.AST]:
    """The largest expressions that lie wholly on these lines."""
    for node in ast.iter_child_nodes(tree):
        first, last = getattr(node, "lineno", lines.start), getattr(node, "end_lineno", None) or lines.start
        if isinstance(node, ast.expr) and first in lines and last in lines:
            yield node
        elif first < lines.stop and last >= lines.start:
            yield from _on_lines(node, lines)


def _changes_default(mutant: Mutant) -> bool:
    """Return whether it only changes the default value of a parameter, of a function that lies in no other."""
    syntax, site = syntax_of(mutant.source), site_of(mutant)
    functions = (node for node in syntax.parents if isinstance(node, Function) and first_line(node) == site.lines.start)
    spans = (syntax.span(each) for node in functions for each in (*node.args.defaults, *node.args.kw_defaults) if each)
    return not site.functions and any(start <= mutant.start and mutant.end <= end for start, end in spans)


class Requests:
    def __init__(self, sources: Sequence[Source], root: Path, ready: Ready) -> None:
        self._index, self._root, self._plan, self._coverage = _Index(sources), root, ready.plan, ready.coverage
        self._focus = cache(self._find_focus)

    def _affordable(self, tests: Sequence[str]) -> tuple[str, ...]:
        """Return the quickest first, and one case of each function before a second of any."""
        seconds, met, ranks = self._plan.seconds, Counter[str](), {}
        for test in tests:
            met[function := function_of(test)] += 1
            # In steps, so that the choice seldom changes from one audit to the next.
            ranks[test] = int(seconds.get(test, 0) * 200).bit_length(), met[function]
        ranked = sorted(tests, key=ranks.__getitem__)[:_MOST_TESTS]
        spent = accumulate((seconds.get(test, 0) for test in ranked), initial=0.0)
        return tuple(test for test, before in zip(ranked, spent, strict=False) if before <= _MOST_SECONDS)

    def _tests_running(self, spans: Iterable[tuple[Source, range]]) -> tuple[str, ...]:
        lines = [(source.path, line) for source, span in spans for line in span]
        return self._affordable(self._coverage.tests_running(lines))

    def _changed_names(self, mutant: Mutant) -> set[str]:
        """Those whose values at import may not be the original's."""
        site, index = site_of(mutant), self._index
        statements = site.functions[:1] or [
            node
            for node in syntax_of(mutant.source).parents
            if isinstance(node, ast.stmt) and lines_of(node).start == site.lines.start
        ]
        names = {name for each in statements if not isinstance(each, _Defined) for name in _bound(each)}
        if names:
            return names
        # It binds nothing, so it may change what it names, or what the functions that it calls name.
        words = {word for each in statements for word in _words(each)}
        words |= {word for name in words for place in index.functions.get(name, ()) for word in _words(place.node)}
        return words.intersection(index.assignments)

    def _acts_at_import(self, mutant: Mutant) -> bool:
        return self._coverage.needs_import(mutant) and not _changes_default(mutant)

    def _places(self, mutant: Mutant) -> list[_Place]:
        source, site = mutant.source, site_of(mutant)
        defined = [node for node in syntax_of(source).parents if isinstance(node, _Defined)]
        around = [node for node in defined if mutant.line in lines_of(node)]
        own = [_Place(source, node) for node in (site.functions or around)[-1:]]
        if not self._acts_at_import(mutant):
            return own
        names = self._index.with_derived(self._changed_names(mutant))
        found = [*own, *(place for name in names for place in self._index.users.get(name, ()))]
        if not any(isinstance(place.node, Function) for place in found):
            within = [node for node in defined if not around or node.lineno in lines_of(around[-1])]
            found += [_Place(source, node) for node in within]
        return sorted(dict.fromkeys(found), key=lambda place: place.source != source)[:_MOST_TARGETS]

    def _find_focus(self, places: tuple[_Place, ...], source: Source, is_at_import: bool) -> Focus:
        functions = [(each.source, each.node) for each in places if isinstance(each.node, Function)]
        tests = self._tests_running((source, body_lines(node)) for source, node in functions)
        # Where no test calls a method, one may still have an object to call it on.
        classes = [(each.source, lines_of(node)) for each in places for node in each.around[:1]]
        nodes = [each.node for each in places]
        files = {each.path: self._root / each.path for each in (source, *(place.source for place in places))}
        return Focus(
            frozenset(each.target for each in places),
            tuple(dict.fromkeys(each.callable.target for each in places)),
            tuple((path, module_name(file, import_root(file, self._root))) for path, file in files.items()),
            tests or self._tests_running(classes),
            tuple(dict.fromkeys([*constants_in(*nodes), *self._index.constants_named_in(nodes)])),
            is_at_import,
        )

    def _constants_by(self, mutant: Mutant) -> tuple[Constant, ...]:
        lines = range(mutant.line, min(mutant.span[1].line, mutant.line + 3) + 1)
        nodes = list(_on_lines(syntax_of(mutant.source).tree, lines))
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            nodes += _on_lines(ast.parse(mutant.text), lines)
        # The conditions around it say how to get there.
        site = site_of(mutant)
        guards = [
            node.test
            for node in (ast.walk(site.functions[-1]) if site.functions else ())
            if isinstance(node, ast.If | ast.While) and mutant.line in lines_of(node)
        ]
        nodes += reversed(guards)
        given = [call for function in site.functions[:1] for call in self._index.calls.get(function.name, ())]
        return tuple(dict.fromkeys([*constants_in(*given, *nodes), *self._index.constants_named_in(nodes)]))

    def of(self, mutant: Mutant) -> Request:
        is_at_import = self._acts_at_import(mutant)
        focus = self._focus(tuple(self._places(mutant)), mutant.source, is_at_import)
        is_in_function = bool(site_of(mutant).functions) and not is_at_import
        tests = self._tests_running([(mutant.source, site_of(mutant).lines)]) if is_in_function else focus.tests
        stage = self._coverage.candidate(mutant).stage
        return Request(
            mutant,
            focus,
            tests,
            self._constants_by(mutant),
            is_swappable=stage > Stage.START and not self._coverage.needs_import(mutant),
            lines=frozenset((mutant.source.path, line) for line in site_of(mutant).lines if is_in_function),
        )
