"""A test's name, which says what is called, with what, and what comes of it."""

import ast
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from harness.project.explain.comparison import Unlike
from harness.project.plugin.calls.messages import MESSAGE, PRINTED, RAISED, RESULT, SLEPT, WARNED, Facts
from harness.results.explanation import Explanation, Pin

_LONGEST_VALUE, _MOST_ARGUMENTS, _LONGEST_NAME = 22, 2, 80
_WRAPPERS = ("asyncio.run", "entered", "collect")
_EMPTY = {"''": "empty_string", "b''": "empty_bytes", "[]": "empty_list", "{}": "empty_dict", "()": "empty_tuple"}
_OPERATIONS: dict[type, str] = {ast.Subscript: "item", ast.Compare: "comparison", ast.Delete: "deleting"}
_DEEDS = {PRINTED: "prints", WARNED: "warns", SLEPT: "sleeps"}


def _snake_case(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text)
    return "_".join(re.findall(r"[a-z0-9]+", spaced.lower()))


def _value(text: str) -> str:
    """Return a literal in words, or nothing if it is too long or too odd for a name."""
    if re.fullmatch(r"-?\d+(\.\d+)?|None|True|False|b?'\w[\w ,.]*'", text) and len(text) <= _LONGEST_VALUE:
        return _snake_case(
            text.removeprefix("b")
            .removesuffix(".0")
            .replace("-", "minus_")
            .replace(".", "_point_" if "'" not in text else "")
        )
    return _EMPTY.get(text, "")


def _call(statement: str) -> list[str]:
    node: ast.AST = ast.parse(statement).body[0]
    node = node.targets[0] if isinstance(node, ast.Assign) and not isinstance(node.targets[0], ast.Name) else node
    node = node.value if isinstance(node, ast.Assign | ast.Expr) else node
    while isinstance(node, ast.Call) and ast.unparse(node.func) in _WRAPPERS:
        node = node.args[0]
    if not isinstance(node, ast.Call):
        return [_snake_case(node.attr) if isinstance(node, ast.Attribute) else _OPERATIONS.get(type(node), "operator")]
    keywords = [
        each for part in (*node.args, *node.keywords) for each in ast.walk(part) if isinstance(each, ast.keyword)
    ]
    named = [(each.arg, _value(ast.unparse(each.value))) for each in keywords if each.arg]
    arguments = [f"{name}_{value}" for name, value in named if value] or [
        _value(ast.unparse(each)) for each in node.args
    ]
    given = "_and_".join([each for each in arguments if each][-_MOST_ARGUMENTS:])
    return [_snake_case(ast.unparse(node.func).rpartition(".")[2]), given and f"with_{given}"]


def _outcome(facts: Facts, fact: Unlike) -> str:
    if fact.key in _DEEDS:
        is_nothing = fact.original in ("''", "[]", "0.0")
        return f"does_not_{_DEEDS[fact.key][:-1]}" if is_nothing else _DEEDS[fact.key]
    words = re.findall(r"[A-Za-z]\w*", fact.key)
    part = _snake_case(words[-1]) if words and words[-1] not in (RESULT, "value") else ""
    if facts.get(RAISED):
        return f"raises_{_snake_case(facts[RAISED])}" + (
            f"_with_{part}" if fact.key not in (RAISED, MESSAGE) and part else ""
        )
    if fact.key == RAISED and facts.get(RESULT, "None") == "None":
        return "does_not_raise"
    value = _value(facts.get(RESULT, "") if fact.key == RAISED else fact.original)
    if fact.key == RAISED or RESULT in words:
        return "_".join(filter(None, ["returns", part if fact.key != RAISED else "", value or "the_expected_value"]))
    return f"leaves_{part}_as_{value}" if value else f"updates_{part}"


def name_of_test(last_statement: str, facts: Facts, fact: Unlike) -> str:
    """`facts` are the original's, of which the test checks this one."""
    # The last call's result may be kept in a variable, which the check then names.
    if assigned := re.match(r"(\w+) = ", last_statement):
        fact = fact._replace(key=re.sub(rf"(?<![.\w]){assigned[1]}\b", RESULT, fact.key))
    (called, *given), outcome = _call(last_statement), _outcome(facts, fact)
    name = "_".join(filter(None, ["test", called, *given, outcome])).replace("_with_with_", "_with_")
    return name if len(name) <= _LONGEST_NAME else f"test_{called}_{outcome}"


def with_distinct_names(explanations: Mapping[str, Explanation]) -> dict[str, Explanation]:
    """Of two tests with one name that are pasted into one file, only the second would run."""
    namesakes: defaultdict[str, dict[Pin, int]] = defaultdict(dict)

    def renamed(pin: Pin) -> Pin:
        name = re.findall(r"^def (test\w*)\(", pin.text, re.MULTILINE)[-1]
        number = namesakes[name].setdefault(pin, len(namesakes[name]) + 1)
        return replace(pin, text=pin.text.replace(f"def {name}(", f"def {name}_{number}(")) if number > 1 else pin

    return {id: replace(each, pin=each.pin and renamed(each.pin)) for id, each in sorted(explanations.items())}
