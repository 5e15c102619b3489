"""The project's Python files as the cache sees them: a digest for each function, and one for the text around them.

A function's digest covers its own code, and the imports, headings and constants that it names. All else that runs at
import is the `outline`, on which every result depends. Code can also be found without its name, so there is a digest of
all the `surroundings` of the functions too. Comments, layout and docstrings do not count.
"""

import ast
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from functools import cache
from typing import NamedTuple

from harness.mutants.syntax import Function, dotted_name
from harness.project.plugin.probes import is_compiled, qualified_functions
from harness.results.digests import digest

# These hand the function to nobody.
_PLAIN_DECORATOR = re.compile(
    r"(.*\.)?(abstractmethod|(async)?contextmanager|cache|cached_property|classmethod|composite|deleter|final|fixture"
    r"|getter|lru_cache|overload|override|property|setter|staticmethod)"
)
# Releases and builds write these anew.
_VERSION = re.compile(r"_*(version|commit_id)(_tuple|_info)?_*", re.IGNORECASE)


class _Piece(NamedTuple):
    """Some code of a file. Its `words` are its names and strings and, after a slash, the files that these may name."""

    path: str
    digest: str
    words: frozenset[str]


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _words(node: ast.AST) -> Iterator[str]:
    for each in ast.walk(node):
        match each:
            case ast.Name(word) | ast.Attribute(attr=word) | ast.arg(word) | ast.alias(word):
                yield word
            case ast.Constant(str(text)):
                yield text
                yield "/" + os.path.basename(text.rstrip("/"))


def _statement_lines(node: ast.AST) -> Iterator[int]:
    """Yield the first line of each statement in it, but for those of inner functions."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt) and not _is_docstring(child):
            yield child.lineno
        if not isinstance(child, Function | ast.expr):
            yield from _statement_lines(child)


def _is_test(node: ast.AST) -> bool:
    return isinstance(node, Function) and node.name.startswith("test")


def _is_version(node: ast.stmt) -> bool:
    match node:
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return bool(_VERSION.fullmatch(name))
    return False


def _has_call(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Call) for each in ast.walk(node))


def _plain_names(node: ast.stmt, *, in_tests: bool) -> list[str] | None:
    """Return the names that a statement binds, if it matters only to code that uses one of them."""
    match node:
        case ast.Import(aliases) | ast.ImportFrom(names=aliases):
            names = [each.asname or each.name.partition(".")[0] for each in aliases]
            return None if "*" in names or getattr(node, "module", "") == "__future__" else names
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            is_plain = all(_PLAIN_DECORATOR.fullmatch(dotted_name(each)) for each in node.decorator_list)
            is_hook = node.name.startswith("pytest_")
            return [node.name] if (in_tests and _is_test(node)) or (is_plain and not is_hook) else None
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            # Outside the tests a library may look a constant up, as Django does a setting.
            is_plain = in_tests and (name == "pytestmark" or not _has_call(node))
            return [name] if is_plain or _is_version(node) else None
        case ast.Pass():
            return []
    return None


class Code:
    """`trees` are by path, and are taken apart. Those in `test_files` hold tests, and `sources` are mutated.

    `data` gives a digest of the files that have this name, or lie in a folder that has it. If a library `may_compile`
    functions, we do not see those run.
    """

    def __init__(
        self,
        trees: Mapping[str, ast.Module],
        test_files: Set[str],
        sources: Set[str],
        data: Callable[[str], str],
        *,
        may_compile: bool,
    ) -> None:
        self._data, self._may_compile = data, may_compile
        nodes = [node for tree in trees.values() for node in ast.walk(tree)]
        imports = (each for each in nodes if isinstance(each, ast.alias | ast.ImportFrom))
        imported = {
            word for each in imports for word in str(getattr(each, "name", None) or vars(each)["module"]).split(".")
        }
        self._private = {path for path in test_files if os.path.basename(path).removesuffix(".py") not in imported}
        self._around: list[_Piece] = []
        # Where the project itself reads its docstrings, they count.
        if "doctest" in imported:
            examples = (each.value for each in nodes if isinstance(each, ast.Constant) and ">>>" in str(each.value))
            self._around.append(_Piece("", digest(sorted(map(str, examples))), frozenset()))
        if not any(isinstance(each, ast.Name | ast.Attribute) and "__doc__" in vars(each).values() for each in nodes):
            for node in (each for each in nodes if isinstance(each, ast.Module | ast.ClassDef | Function)):
                node.body = [each for each in node.body if not _is_docstring(each)]
        self._functions: defaultdict[str, list[_Piece]] = defaultdict(list)
        self._bindings: defaultdict[str, list[tuple[_Piece, str]]] = defaultdict(list)
        self._statements: dict[tuple[str, int], str] = {}
        self._in_order: list[str] = []
        for path, tree in sorted(trees.items()):
            self._take_functions(path, tree)
            self._add_block(path, tree.body, "", in_tests=path in test_files)
        self.outline = digest([[each.digest for each in self._around], self._named_by(self._around)])
        self.surroundings = digest(self._in_order)
        self.names_at_import = self._names_at_import(sources)
        self.of_function = cache(self._of_function)

    def _names_at_import(self, sources: Set[str]) -> str:
        """Return a digest of the other files' imports, headings and constants that name something of the sources."""
        pieces = [piece for own in self._bindings.values() for piece, _ in own]
        bound = {name for name, own in self._bindings.items() if any(piece.path in sources for piece, _ in own)}
        bound.update(word for piece in self._around if piece.path in sources for word in piece.words)
        return digest(
            sorted(each.digest for each in pieces if each.path not in sources and each.words & bound - {"self"})
        )

    def _take_functions(self, path: str, tree: ast.Module) -> None:
        """Inner ones go first, so that only their headings are left in the code around them."""
        for name, node in reversed(list(qualified_functions(tree))):
            key = f"{path}:{name}"
            self._statements.update({(path, line): f"{key} {n}" for n, line in enumerate(_statement_lines(node))})
            self._functions[key].append(piece := self._piece(path, node))
            if self._may_compile and is_compiled(node):
                self._around.append(piece)
            node.body = []

    @staticmethod
    def _piece(path: str, node: ast.AST, owner: str = "") -> _Piece:
        return _Piece(path, digest([path, owner, ast.dump(node)]), frozenset(_words(node)))

    def _add_block(self, path: str, block: Iterable[ast.stmt], owner: str, *, in_tests: bool) -> None:
        for node in block:
            if not (_is_test(node) or _is_version(node) or isinstance(node, ast.ClassDef)):
                self._in_order.append(self._piece(path, node, owner).digest)
            if isinstance(node, ast.ClassDef):
                self._add_class(path, node, owner, in_tests=in_tests)
                continue
            if isinstance(node, Function) and node.name.endswith("__") and not in_tests:
                # Python calls it without naming it, so it matters that it is there.
                self._around.append(_Piece(path, digest([path, owner, node.name]), frozenset()))
            if (names := _plain_names(node, in_tests=in_tests)) is None:
                self._around.append(self._piece(path, node, owner))
            elif isinstance(node, ast.Import | ast.ImportFrom):
                for name, alias in zip(names, list(node.names), strict=True):
                    node.names = [alias]
                    self._bindings[name].append((self._piece(path, node, owner), ""))
            elif names:
                self._bindings[names[0]].append((self._piece(path, node, owner), f"{path}:{owner}{names[0]}"))

    def _add_class(self, path: str, node: ast.ClassDef, owner: str, *, in_tests: bool) -> None:
        members = node.body
        # Whoever has a class of the tests has all that it holds. Its other tests are none of their business.
        node.body = [each for each in members if in_tests and not _is_test(each)]
        self._bindings[node.name].append((heading := self._piece(path, node, owner), ""))
        if not in_tests:
            self._around.append(heading)
        self._add_block(path, members, f"{owner}{node.name}.", in_tests=in_tests)

    def _named_by(self, pieces: Iterable[_Piece], *, with_bodies: bool = False) -> str:
        """Return a digest of what they name, and of what that names in turn."""
        waiting, met, found = list(pieces), set(), set()
        for piece in waiting:
            for word in piece.words:
                if (word, scope := piece.path if piece.path in self._private else "") in met:
                    continue
                met.add((word, scope))
                visible = [
                    pair
                    for pair in self._bindings.get(word, ())
                    if pair[0].path == scope or pair[0].path not in self._private
                ]
                named = [each for each, _ in visible]
                named += (body for _, key in visible if with_bodies for body in self._functions.get(key, ()))
                waiting += named
                data = self._data(word[1:]) if word.startswith("/") else ""
                if text := "".join(each.digest for each in named) + data:
                    found.add(word + text)
        return digest(sorted(found))

    def _of_function(self, key: str) -> str:
        """`key` is as in `EntryProbes`. A getter and its setter share one."""
        pieces = self._functions.get(key, [])
        return digest([[each.digest for each in pieces], self._named_by(pieces)])

    def of_names(self, path: str, names: Iterable[str]) -> str:
        """Return a digest of what they stand for in that file."""
        return self._named_by([_Piece(path, "", frozenset(names))])

    def of_all_reachable(self, path: str, names: frozenset[str]) -> str:
        """Return a digest of these functions and classes of that file, and of all that they could call by its name."""
        starts = tuple(f"{path}:{name}." for name in names)
        pieces = [each for key, own in self._functions.items() if f"{key}.".startswith(starts) for each in own]
        # Operators and other syntax call these.
        special = [each for key, own in self._functions.items() if key.endswith("__") for each in own]
        pieces += (each for each in special if each.path not in self._private)
        return digest([[each.digest for each in pieces], self._named_by(pieces, with_bodies=True)])

    def statements_at(self, path: str, lines: Iterable[int]) -> list[str]:
        """Return names for those inside functions, which stay the same when their lines move."""
        return [self._statements[path, line] for line in lines if (path, line) in self._statements]
