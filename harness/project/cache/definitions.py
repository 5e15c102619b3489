"""A project's Python files, cut into the definitions that a result can depend on.

A function, a method, a class's heading, an import and an assignment are each one. What may act without being named,
such as a bare call or a function under a decorator that we do not know, `escapes`: every result depends on it.
"""

import ast
import builtins
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from harness.mutants.mutant import Source
from harness.mutants.syntax import Function, Syntax, dotted_name, last_name
from harness.project.clean_run.outline import first_line
from harness.results.digests import digest

WHOLE_FILE = "pytestmark"
"""A name that every test of a file uses."""
_PLAIN_DECORATOR = re.compile(
    r"(.*\.)?(abstractmethod|(async)?contextmanager|cache|cached_property|classmethod|composite"
    r"|dataclass|deleter|final|fixture"
    r"|getter|lru_cache|overload|override|property|runtime_checkable|setter|staticmethod|total_ordering|unique|wraps)"
)
_PLAIN_BASE = re.compile(
    r"ABC(Meta)?|Generic|NamedTuple|Protocol|TypedDict|\w*(Enum|Flag|Error|Warning)|(Ordered|default|User)\w+|deque"
    r"|(Mutable)?(Mapping|Sequence|Set)|Callable|Collection|Container|Hashable|Iterable|Iterator|Sized|namedtuple"
)
_FINDS_ANY_NAME = {
    "testmod",
    "DocTestSuite",
    "globals",
    "eval",
    "exec",
    "import_module",
    "__import__",
    "__subclasses__",
    "getmembers",
    "modules",
}
_FINDS_ANY_METHOD = {"getattr", "attrgetter", "methodcaller", "dir", "vars", "__getattribute__"}
# Builds write it anew for every commit.
_VERSION = re.compile(r"_*(version|commit_id)(_tuple|_info)?_*")
WORD = re.compile(r"\w+")


@dataclass(eq=False)
class Definition:
    """It binds `names`, in its class if it has an `owner`. `words` are the names and the words of text in it.

    `texts` are those that could be part of the name of a file, a module or a variable.
    It may look up `any_method` or `any_name` by a name that it works out.
    """

    path: str
    line: int
    digest: str
    names: tuple[str, ...]
    words: set[str]
    owner: "Definition | None" = None
    is_function: bool = False
    body_line: int = 0
    is_import: bool = False
    is_value: bool = False
    bases: tuple[str, ...] = ()
    escapes: bool = False
    any_method: bool = False
    any_name: bool = False
    texts: set[str] = field(default_factory=set)


def _is_text_alone(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Without docstrings, whose words would lead everywhere."""
    found = list(nodes)
    for node in found:
        found += (child for child in ast.iter_child_nodes(node) if not _is_text_alone(child))
    return iter(found)


def _has_unknown_decorator(node: Function | ast.ClassDef) -> bool:
    return not all(_PLAIN_DECORATOR.fullmatch(dotted_name(each)) for each in node.decorator_list)


class _File:
    def __init__(self, path: str, text: str, *, is_test: bool) -> None:
        self._path, self._lines, self._is_test = path, text.split("\n"), is_test
        tree = Syntax.of(Source(path, text)).tree
        self._reads_docs = "__doc__" in text
        self._imported = {
            alias.asname or alias.name.partition(".")[0] for alias in ast.walk(tree) if isinstance(alias, ast.alias)
        }
        self._is_only_settings = "settings" in path or not any(
            isinstance(node, Function | ast.ClassDef) for node in tree.body
        )
        self.definitions: list[Definition] = []
        self._add_block(tree.body, None, "")

    def _add(
        self, node: ast.stmt, parts: Iterable[ast.AST], names: Iterable[str], owner: Definition | None, text: str
    ) -> Definition:
        key = digest([self._path, owner and owner.digest, text])
        found = Definition(self._path, first_line(node), key, tuple(names), set(), owner)
        for part in _walk(parts):
            match part:
                case ast.Name(word) | ast.Attribute(attr=word) | ast.arg(word) | ast.keyword(str(word)):
                    found.words.add(word)
                case ast.alias(name) | ast.ImportFrom(str(name)):
                    found.words.update(name.split("."))
                case ast.Constant(str(string)):
                    found.words.update(words := WORD.findall(string))
                    found.texts.update(() if " " in string or "://" in string else words)
                case ast.Call(ast.Name(name), [first, *rest]) if name in _FINDS_ANY_METHOD:
                    is_worked_out = not (rest and isinstance(rest[0], ast.Constant))
                    found.any_method |= is_worked_out
                    found.any_name |= is_worked_out and dotted_name(first).partition(".")[0] in self._imported
        found.any_method |= not found.words.isdisjoint(_FINDS_ANY_METHOD - {"getattr"})
        found.any_name |= not found.words.isdisjoint(_FINDS_ANY_NAME)
        self.definitions.append(found)
        return found

    def _text(self, node: ast.stmt) -> str:
        return "\n".join(self._lines[first_line(node) - 1 : node.end_lineno])

    def _add_block(self, block: Iterable[ast.stmt], owner: Definition | None, guard: str) -> None:
        """`guard` is the text of the conditions that it stands under."""
        for node in block:
            if isinstance(node, Function):
                self._add_function(node, owner, guard)
            elif isinstance(node, ast.ClassDef):
                self._add_class(node, owner, guard)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                self._add_import(node, owner, guard)
            elif isinstance(node, ast.If | ast.Try):
                self._add_branches(node, owner, guard)
            elif not _is_text_alone(node) or self._reads_docs:
                self._add_statement(node, owner, guard)
            elif ">>>" in (text := self._text(node)):
                self._add(node, (), ["__doc__"], owner, text)

    def _let_act(self, found: Definition) -> None:
        """What acts at import in a file of tests is taken to serve that file."""
        if not self._is_test:
            found.escapes = True
        elif not found.owner and not found.names[0].lower().startswith("test"):
            found.names = (*found.names, WHOLE_FILE)

    def _add_function(self, node: Function, owner: Definition | None, guard: str) -> None:
        # A fixture may go by another name.
        values = [
            each.value for call in node.decorator_list for each in getattr(call, "keywords", ()) if each.arg == "name"
        ]
        aliases = [str(value.value) for value in values if isinstance(value, ast.Constant)]
        found = self._add(node, [node], [node.name, *aliases], owner, guard + self._text(node))
        found.is_function, found.body_line = True, node.body[0].lineno
        found.escapes = not owner and node.name.startswith(("pytest_", "__"))
        if _has_unknown_decorator(node):
            self._let_act(found)

    def _add_class(self, node: ast.ClassDef, owner: Definition | None, guard: str) -> None:
        parts = [*node.decorator_list, *node.bases, *(keyword.value for keyword in node.keywords)]
        found = self._add(node, parts, [node.name], owner, guard + repr([node.name, *map(ast.unparse, parts)]))
        found.bases = tuple(map(last_name, parts[len(node.decorator_list) :]))
        if _has_unknown_decorator(node):
            self._let_act(found)
        self._add_block(node.body, found, "")

    def _add_import(self, node: ast.Import | ast.ImportFrom, owner: Definition | None, guard: str) -> None:
        origin = [node.level, node.module] if isinstance(node, ast.ImportFrom) else []
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            found = self._add(node, [alias], [name], owner, guard + repr([*origin, alias.name, name]))
            found.is_import, found.escapes = True, name == "*" or "__future__" in origin
            found.texts.update(str(origin[-1]).split(".") if origin else (), alias.name.split("."))

    def _add_branches(self, node: ast.If | ast.Try, owner: Definition | None, guard: str) -> None:
        if isinstance(node, ast.If):
            conditions, blocks = [node.test], [node.body, node.orelse]
        else:
            conditions = [handler.type for handler in node.handlers if handler.type]
            blocks = [node.body, *(handler.body for handler in node.handlers), node.orelse, node.finalbody]
        if (text := repr(list(map(ast.unparse, conditions)))) == repr(["__name__ == '__main__'"]):
            self._add(node, [node], ["__main__", "run_module", "run_path"], owner, self._text(node))
            return
        heading = self._add(node, conditions, (), owner, guard + text)
        heading.escapes = not owner and "TYPE_CHECKING" not in text
        for number, block in enumerate(blocks):
            self._add_block(block, owner, f"{guard}{text}{number}")

    def _place(self, owner: Definition | None) -> str:
        """What a statement comes after, for those whose order matters."""
        earlier = (each for each in reversed(self.definitions) if each.owner is owner and not each.is_function)
        before = next(earlier, None)
        return before.digest if before and not before.is_import else ""

    def _add_statement(self, node: ast.stmt, owner: Definition | None, guard: str) -> None:
        names = _assigned(node)
        text = guard + self._text(node) + (self._place(owner) if owner or not names else "")
        read = [part for part in ast.iter_child_nodes(node) if not isinstance(getattr(part, "ctx", None), ast.Store)]
        # `__all__` names everything, and leads nowhere.
        found = self._add(node, [] if names == ["__all__"] else read if names else [node], names, owner, text)
        if owner or (names and _VERSION.fullmatch(names[0])):
            return
        is_setting = self._is_only_settings and not self._is_test
        found.escapes, found.is_value = not names, True
        if names and (is_setting or any(isinstance(part, ast.Call) for part in _walk([node]))):
            self._let_act(found)


def _assigned(node: ast.stmt) -> list[str]:
    """The names that it assigns to, if it assigns to nothing else."""
    match node:
        case ast.Assign(targets) if all(isinstance(target, ast.Name) for target in targets):
            return list(map(last_name, targets))
        case ast.AnnAssign(ast.Name(name)):
            return [name]
    return []


def _unread_values(definitions: Sequence[Definition], test_files: set[str]) -> Iterator[Definition]:
    """What no code here names is there for a library to look up, or for what its call does."""
    named = {word for each in definitions for word in each.words} | {"__all__"}
    for each in definitions:
        may_act = each.path not in test_files or WHOLE_FILE in each.names[1:]
        if each.is_value and may_act and named.isdisjoint(each.names[:1]):
            yield each


def _registered_classes(definitions: Sequence[Definition]) -> Iterator[Definition]:
    """A base from a library, a metaclass or an `__init_subclass__` may put a class where any code finds it."""
    plain = {name for each in definitions if not each.is_import for name in each.names} | set(vars(builtins))
    plain -= {
        "type",
        *(each.owner.names[0] for each in definitions if each.owner and "__init_subclass__" in each.names),
    }
    waiting = [each for each in definitions if each.bases]
    while found := [each for each in waiting if any(_may_register(base, plain) for base in each.bases)]:
        yield from found
        plain -= {each.names[0] for each in found}
        waiting = [each for each in waiting if each not in found]


def _may_register(base: str, plain: set[str]) -> bool:
    return base not in plain and not _PLAIN_BASE.fullmatch(base)


def definitions_of(texts: Mapping[str, str], test_files: set[str], loaded: Container[str]) -> list[Definition]:
    """`texts` are by path, and must be Python. From a file that is not `loaded`, nothing escapes until it is named."""
    files = [_File(path, text, is_test=path in test_files) for path, text in sorted(texts.items())]
    found = [each for file in files for each in file.definitions]
    outside_tests = [each for each in found if each.path not in test_files]
    for each in (*_unread_values(found, test_files), *_registered_classes(outside_tests)):
        each.escapes = True
    for each in found:
        if each.escapes and each.path not in loaded:
            module = each.path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
            each.escapes, each.names = False, (*each.names, module, "run_module", "run_path")
    return found
