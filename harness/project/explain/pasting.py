"""A finding written out: in a line for the report, and as a test module."""

import ast
import builtins
import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from itertools import count, pairwise
from keyword import iskeyword
from textwrap import indent
from typing import NamedTuple

from harness.project.explain.comparison import names_in, outcomes
from harness.project.explain.search import Finding
from harness.project.plugin.calls.messages import ADVANCE, IMPORTS, MESSAGE, RAISED, RESULT, Observed, Scenario
from harness.results.explanation import Difference

_SLEEPERS = {"sleep": "sleeps.append", "asyncio.sleep": "AsyncMock(side_effect=sleeps.append)"}
_UPTIME = 1000
# Templates that freeze the clock at a moment, and that move it by some seconds.
_FREEZERS = {
    "freezegun": ("freeze_time('{}')", "frozen.tick({})"),
    "time_machine": ("time_machine.travel('{}+00:00', tick=False)", "frozen.shift({})"),
}
_IMPORTS_FOR_FREEZING = {
    "AsyncMock": "from unittest.mock import AsyncMock",
    "freeze_time": "from freezegun import freeze_time",
    "time_machine": "import time_machine",
    "random": "import random",
}
_WIDEST = 84
_PYTESTS_FIXTURES = {"capsys", "monkeypatch", "recwarn"}


def _seconds_in(statement: str) -> float | None:
    match ast.parse(statement).body:
        case [ast.Expr(ast.Call(ast.Name(name), [seconds]))] if name == ADVANCE:
            return float(ast.literal_eval(seconds))
    return None


def _patches(observed: Observed, instant: float, elapsed: float) -> list[str]:
    patches = []
    for name, kind in observed.readings.items():
        seconds = (instant if kind.startswith("time") else _UPTIME) + elapsed
        value = round(seconds * 10**9) if kind.endswith("_ns") else float(seconds)
        patches.append(f"monkeypatch.setattr({name!r}, lambda: {value!r})")
    return patches


def _without_sleeping(observed: Observed) -> list[str]:
    """Return the statements after which sleeping only adds to the list `sleeps`."""
    patches = [
        f"monkeypatch.setattr({name!r}, {_SLEEPERS[kind]})" for name, kind in observed.clock if kind in _SLEEPERS
    ]
    return ["sleeps = []", *patches] if patches else []


def _frozen(statements: Sequence[str], instant: float, observed: Observed) -> list[str]:
    """Return these statements, which may advance the clock, with what it takes to hold the clock still."""
    start, step = _FREEZERS[observed.freezer] if observed.can_use_freezer else ("", "")
    lines, elapsed = [], 0.0
    for statement in statements:
        if (seconds := _seconds_in(statement)) is None:
            lines += statement.split("\n")
        elif step:
            lines.append(step.format(f"{seconds:.15g}"))
        else:
            lines += _patches(observed, instant, elapsed := elapsed + seconds)
    if not start:
        return [*_patches(observed, instant, 0), *lines]
    moment = datetime.fromtimestamp(instant, UTC).replace(tzinfo=None)
    name = " as frozen" if any(line.startswith("frozen.") for line in lines) else ""
    return [f"with {start.format(moment)}{name}:", *(f"    {line}" for line in lines)]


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


class Example(NamedTuple):
    """The part of a test that makes one scenario's calls. `needs` has the statements that define its names."""

    body: str
    scenario: Scenario
    needs: Mapping[str, str]
    uses_hashes: bool

    @property
    def fixtures(self) -> list[str]:
        return [*dict(self.scenario.fixtures), *sorted(names_in(self.body) & _PYTESTS_FIXTURES)]


def _with_expected_apart(check: str) -> list[str]:
    match ast.parse(check).body:
        case [ast.Expr(ast.Call(helper, [actual, expected]))] if len(check) > _WIDEST:
            return [f"expected = {ast.unparse(expected)}", f"{ast.unparse(helper)}({ast.unparse(actual)}, expected)"]
    return [check]


def example_of(findings: Sequence[Finding]) -> Example:
    """They have one scenario, and are fit for a test."""
    finding, original, scenario = findings[0], findings[0].original, findings[0].scenario
    *earlier, last = _statements(finding)
    checks: list[str] = []
    for each in findings:
        if not each.raises_otherwise and {*checks}.isdisjoint(each.checks):
            checks.append(each.checks[0])
    if original.error == "Exception" and not checks:
        checks.append(f"assert str(raised.value) == {original.facts[MESSAGE]}")
    if original.error:
        last = f"with pytest.raises({original.error}){' as raised' * ('raised' in names_in(' '.join(checks)))}: {last}"
    elif isinstance(ast.parse(last).body[0], ast.Expr):
        last = f"{RESULT} = {last}"
    lines = [*earlier, last, *(line for check in checks for line in _with_expected_apart(check))]
    tree = ast.parse(_without_numbers(_tidied(lines, {"expected"}), {*_PYTESTS_FIXTURES, "sleeps", "frozen"}))
    statements = list(map(ast.unparse, tree.body))
    both = original._replace(clock=tuple(dict(sum((each.mutated.clock for each in findings), original.clock)).items()))
    if any(each.needs_clock for each in findings) and both.readings:
        statements = _frozen(statements, scenario.instant, both)
    seeding = {f"random.seed({each.seed})" for each in findings if each.seed is not None}
    return Example(
        "\n".join([*_without_sleeping(both), *seeding, *statements]),
        scenario,
        dict([*original.error_needs, *scenario.needs]),
        any(each.original.uses_hashes or each.mutated.uses_hashes for each in findings),
    )


def _setting_path(tests: str) -> list[str]:
    """A test module's start, if it has to extend `sys.path` before it can import the code."""
    statements = [each for each in ast.parse(tests).body if not isinstance(each, ast.FunctionDef | ast.ClassDef)]
    texts = [ast.unparse(each) for each in statements if not isinstance(getattr(each, "value", None), ast.Constant)]
    return texts[: max((index for index, text in enumerate(texts, 1) if "sys.path" in text), default=0)]


def _origin(statement: str) -> int:
    """Imports stand in groups: Python's own, pytest, numpy and pandas, and then the project's."""
    package = re.split(r"[ .]", statement)[1]
    return 0 if package in sys.stdlib_module_names else 1 if package in ("numpy", "pandas", "pytest") else 2


def _joined(imports: Sequence[str]) -> list[str]:
    """With one statement for all that comes from one module."""
    names: defaultdict[str, list[str]] = defaultdict(list)
    for each in imports:
        if each.startswith("from "):
            start, _, name = each.rpartition(" ")
            names[start].append(name)
    plain = [each for each in imports if each.startswith("import ")]
    return plain + [f"{start} {', '.join(own)}" for start, own in names.items()]


def _function(name: str, examples: Sequence[Example]) -> str:
    fixtures = ", ".join(dict.fromkeys(fixture for each in examples for fixture in each.fixtures))
    first, *_ = bodies = sorted((each.body for each in examples), key=lambda body: "\n" in body)
    body = first + "".join(("\n\n" if "\n" in before + each else "\n") + each for before, each in pairwise(bodies))
    return f"def {name}({fixtures}):\n{indent(body, '    ')}"


def _heading(examples: Sequence[Example], tests: str) -> list[str]:
    own_needs = {name: text for each in examples for name, text in each.needs.items()}
    needs = IMPORTS | _IMPORTS_FOR_FREEZING | own_needs
    names = names_in("\n".join(each.body for each in examples))
    used = sorted(statement for name, statement in needs.items() if name in names)
    groups = ["\n".join(each for each in _joined(used) if _origin(each) == group) for group in range(3)]
    borrowed = {line: each.scenario.file for each in examples for _, own in each.scenario.fixtures for line in own}
    if borrowed:
        remark = f"# Leave this out if you paste the test into {os.path.basename(min(borrowed.values()))}."
        groups.append("\n".join([remark, *(f"{each}  # noqa: F401" for each in _joined(sorted(borrowed)))]))
    imports = "\n\n".join(filter(None, ["\n".join(_setting_path(tests)), *groups]))
    return [imports, *(each for each in used if not each.startswith(("import ", "from ")))]


def module_of(examples: Sequence[Example], name: str, tests: str, *, are_joined: bool) -> str:
    """`tests` is the text of the module that it goes beside, whose own tests it must not hide if it is pasted there.

    If they `are_joined`, one test has them all, but for those that patch or capture something.
    """
    joined = [each for each in examples if are_joined and _PYTESTS_FIXTURES.isdisjoint(each.fixtures)]
    groups = filter(None, [joined, *([each] for each in examples if each not in joined)])
    names = (f"test_{name}_examples" + f"_{number}" * (number > 1) for number in count(1))
    functions = map(_function, (each for each in names if f"def {each}(" not in tests), groups)
    return "\n\n\n".join(filter(None, [*_heading(examples, tests), *functions])) + "\n"
