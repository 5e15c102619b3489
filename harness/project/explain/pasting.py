"""A finding written out: as a line for the report, and as a test module."""

import ast
import builtins
import math
import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from keyword import iskeyword

from harness.project.explain.comparison import Unlike, kind_of, names_in, outcomes
from harness.project.explain.freezing import IMPORTS, frozen, readings, without_sleeping
from harness.project.explain.naming import name_of_test
from harness.project.explain.search import Finding
from harness.project.plugin.calls.messages import MESSAGE, PRINTED, RAISED, RESULT, SLEPT, WARNED
from harness.results.explanation import Difference

_WIDEST = 84
_WRITTEN_AS_SHOWN = re.compile(r"(datetime\.\w+|Decimal)\([\w\s,.='-]*\)")
_USUAL = {name: f"import {name}" for name in ("datetime", "decimal", "itertools", "pytest")} | IMPORTS
_PYTESTS_FIXTURES = {"capsys", "monkeypatch", "recwarn"}
_HEADING = '"""This pins what the code does today. Keep it only if that is right."""'


def _uses(statement: ast.AST, name: str) -> list[ast.Name]:
    return [node for node in ast.walk(statement) if isinstance(node, ast.Name) and node.id == name]


class _Putting(ast.NodeTransformer):
    def __init__(self, name: str, value: ast.expr) -> None:
        self._name, self._value = name, value

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._value if node.id == self._name else node


def _with_plain_keywords(tree: ast.Module) -> ast.Module:
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        match call.keywords:
            case [*others, ast.keyword(None, ast.Dict(keys, values))]:
                names = [str(getattr(key, "value", "")) for key in keys]
                if all(name.isidentifier() and not iskeyword(name) for name in names) and len({*names}) == len(names):
                    call.keywords = [*others, *map(ast.keyword, names, values)]
    return tree


def _tidied(lines: Sequence[str], kept: Collection[str] = ()) -> str:
    """Without the variables that a person would not have written."""
    done: list[ast.stmt] = []
    for statement in reversed(ast.parse("\n".join(lines)).body):
        match statement:
            case ast.Assign([ast.Name(name)], value) if name not in kept:
                users = [index for index, each in enumerate(done) for _ in _uses(each, name)]
                # A call stays where it is, so that the order of calls and what may raise are as they were.
                is_plain = not any(isinstance(node, ast.Call | ast.Name) for node in ast.walk(value))
                may_move = len(users) == 1 and (is_plain or (users == [0] and not isinstance(done[0], ast.With)))
                if may_move and len(ast.unparse(value) + ast.unparse(done[users[0]])) <= _WIDEST + len(name):
                    done[users[0]] = _Putting(name, value).visit(done[users[0]])
                    continue
                statement = statement if users else ast.Expr(value)
        done.insert(0, statement)
    return ast.unparse(_with_plain_keywords(ast.Module(done, [])))


def _without_numbers(body: str, kept: Collection[str]) -> str:
    """A variable such as `value_4` was told from others that the scenario no longer has."""
    tree = ast.parse(body)
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    for name in dict.fromkeys(node.id for node in names if isinstance(node.ctx, ast.Store)):
        stem = re.sub(r"_\d+$", "", name)
        if stem not in {*kept, *vars(builtins), *(node.id for node in names)} and not iskeyword(stem):
            for node in _uses(tree, name):
                node.id = stem
    return ast.unparse(tree)


def _statements(finding: Finding) -> list[str]:
    *earlier, last = finding.scenario.code.split("\n")
    return [*earlier, finding.original.wrapping.replace("{}", last)]


def difference_of(finding: Finding) -> Difference:
    first, scenario = next(iter(finding.unlike), None), finding.scenario
    key = first.key if first else RAISED
    call = "; ".join(_tidied(_statements(finding), names_in(key)).split("\n"))
    if finding.needs_clock:
        call = f"at time {scenario.instant:.15g}, {call}"
    told = outcomes(finding.original.facts, finding.mutated.facts, first)
    return Difference(
        call, *told, bool(first and first.is_private), scenario.test or None, tuple(dict(scenario.copies))
    )


def _expected(fact: Unlike) -> str:
    """Return the original's value as a test would have it: roughly, if it is a float and that is enough."""
    texts = (fact.original, fact.mutated or "")
    if not re.fullmatch(r"-?\d+\.\d{4,}(e.*)?", fact.original):
        return fact.original
    is_close = re.fullmatch(r"-?[\d.]+(e.*)?", texts[1]) and math.isclose(
        *map(float, texts), rel_tol=1e-4, abs_tol=1e-9
    )
    return fact.original if is_close else f"pytest.approx({float(fact.original):.7g})"


def assertion_of(fact: Unlike) -> str:
    key, text = fact.key, fact.original
    if key == MESSAGE:
        return f"assert str(raised.value) == {text}"
    if key == PRINTED:
        return f"assert capsys.readouterr().out == {text}"
    if key == WARNED:
        return f"assert [each.category.__name__ for each in recwarn] == {text}"
    if key == SLEPT:
        return f"assert sum(sleeps) == {_expected(fact)}"
    if text.startswith("<"):
        return (
            f"assert {key} is not None"
            if fact.mutated == "None"
            else f"assert type({key}).__name__ == {kind_of(text)!r}"
        )
    if text in ("None", "True", "False"):
        return f"assert {key} is {text}"
    if key.startswith("repr(") and _WRITTEN_AS_SHOWN.fullmatch(shown := str(ast.literal_eval(text))):
        return f"assert {key[5:-1]} == {shown.replace('Decimal', 'decimal.Decimal')}"
    return f"assert {key} == {_expected(fact)}"


def _body(finding: Finding) -> str:
    *earlier, last = _statements(finding)
    facts = [each for each in finding.unlike if each.key != RAISED and not each.is_private]
    error = finding.original.error
    if error and finding.unlike[0].key == RAISED:
        # The mutant may raise a subclass.
        checks = [f"assert raised.type is {error}"] if finding.mutated.error else []
    else:
        checks = list(map(assertion_of, facts[:1]))
    if error:
        last = f"with pytest.raises({error}){' as raised' if 'raised' in names_in(''.join(checks)) else ''}: {last}"
    elif isinstance(ast.parse(last).body[0], ast.Expr):
        last = f"{RESULT} = {last}"
    tree = ast.parse(_without_numbers(_tidied([*earlier, last, *checks]), {*_PYTESTS_FIXTURES, "sleeps", "frozen"}))
    statements = list(map(ast.unparse, tree.body))
    both = finding.original._replace(clock=tuple(dict(finding.original.clock + finding.mutated.clock).items()))
    if finding.needs_clock and readings(both):
        statements = frozen(statements, finding.scenario, both)
    seeding = [] if finding.seed is None else [f"random.seed({finding.seed})"]
    return "\n".join([*without_sleeping(both), *seeding, *statements])


def _setting_path(tests: str) -> list[str]:
    """A test module's start, if it has to extend `sys.path` before it can import the code."""
    statements = [each for each in ast.parse(tests).body if not isinstance(each, ast.FunctionDef | ast.ClassDef)]
    texts = [ast.unparse(each) for each in statements if not isinstance(getattr(each, "value", None), ast.Constant)]
    return texts[: max((index for index, text in enumerate(texts, 1) if "sys.path" in text), default=0)]


def _origin(statement: str) -> int:
    """Imports stand in groups: Python's own, pytest and numpy, and then the project's."""
    package = re.split(r"[ .]", statement)[1]
    return 0 if package in sys.stdlib_module_names else 1 if package in ("numpy", "pytest") else 2


def _joined(imports: Sequence[str]) -> list[str]:
    """With one statement for all that comes from one module."""
    names: defaultdict[str, list[str]] = defaultdict(list)
    for each in imports:
        if each.startswith("from "):
            start, _, name = each.rpartition(" ")
            names[start].append(name)
    plain = [each for each in imports if each.startswith("import ")]
    return plain + [f"{start} {', '.join(own)}" for start, own in names.items()]


def module_of(finding: Finding, tests: str) -> str:
    """For a finding with a public difference and no copies. `tests` is the text of the module that it goes beside."""
    body, scenario = _body(finding), finding.scenario
    needs = {**_USUAL, **dict(finding.original.error_needs), **dict(scenario.needs)}
    used = sorted(statement for each, statement in needs.items() if each in names_in(body))
    definitions = [each for each in used if not each.startswith(("import ", "from "))]
    imports = _joined(used)
    groups = ["\n".join(each for each in imports if _origin(each) == group) for group in range(3)]
    if borrowed := _joined(sorted({each for _, own in scenario.fixtures for each in own})):
        remark = f"# Leave this out if you paste the test into {os.path.basename(scenario.file)}."
        groups.append("\n".join([remark, *(f"{each}  # noqa: F401" for each in borrowed)]))
    head = "\n\n".join(filter(None, [_HEADING, "\n".join(_setting_path(tests)), *groups]))
    fixtures = ", ".join([*dict(scenario.fixtures), *sorted(names_in(body) & _PYTESTS_FIXTURES)])
    name = name_of_test(scenario.code.rpartition("\n")[2], finding.original.facts, finding.unlike[0])
    return "\n\n\n".join([head, *definitions, "\n    ".join([f"def {name}({fixtures}):", *body.split("\n")])]) + "\n"
