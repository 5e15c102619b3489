"""The assert that shows one difference, if a reviewer would want it in a test."""

import ast
import builtins
import math
import re

from harness.project.explain.comparison import Unlike
from harness.project.plugin.calls.messages import CODE, MESSAGE, PRINTED, RAISED, SLEPT, WARNED

_LONGEST = 600
# How a value is shown, and what its class is called, may change without any fault.
_INCIDENTAL = re.compile(r"\brepr\b|\.__name__$|\.mock_calls\)")
_HELPERS = {
    r"pd\.DataFrame\(": "pd.testing.assert_frame_equal",
    r"pd\.Series\(": "pd.testing.assert_series_equal",
    r"pd\.(Index|MultiIndex|date_range)\b": "pd.testing.assert_index_equal",
    r"np\.array\([^']*(\d\.\d|\de-|nan)": "np.testing.assert_allclose",
    r"np\.array\(": "np.testing.assert_array_equal",
}


def _number(fact: Unlike) -> str | None:
    """Return a long float as a test would have it: roughly. None if the mutant's is as near as that."""
    if not re.fullmatch(r"-?\d+\.\d{4,}(e.*)?", fact.original):
        return fact.original
    is_number = re.fullmatch(r"-?[\d.]+(e.*)?", fact.mutated or "")
    if is_number and math.isclose(float(fact.original), float(is_number[0]), rel_tol=2e-6, abs_tol=2e-12):
        return None
    return f"pytest.approx({float(fact.original):.7g})"


def _of_code(key: str, code: str) -> str:
    if helper := next((helper for pattern, helper in _HELPERS.items() if re.match(pattern, code)), None):
        return f"{helper}({key}, {code})"
    special = {"float('nan')": f"math.isnan({key})", "np.True_": key, "np.False_": f"not {key}"}
    special |= {missing: f"{key} is {missing}" for missing in ("pd.NA", "pd.NaT")}
    return "assert " + special.get(code, f"{key} == {code}")


def _of_warnings(fact: Unlike) -> str | None:
    own, other = ast.literal_eval(fact.original), ast.literal_eval(fact.mutated or "[]")
    if lost := [name for name in own if name not in other and hasattr(builtins, name)]:
        return f"assert recwarn.pop({lost[0]})"
    return f"assert len(recwarn) == {len(own)}" if len(own) != len(other) else None


def _check_of(fact: Unlike) -> str | None:
    subjects = {MESSAGE: "str(raised.value)", PRINTED: "capsys.readouterr().out", SLEPT: "sum(sleeps)"}
    key, text = subjects.get(fact.key, fact.key), fact.original
    if fact.key == WARNED:
        return _of_warnings(fact)
    if text.startswith(CODE):
        return _of_code(key, text.removeprefix(CODE))
    if same := re.fullmatch(r"\((\w+) is (\w+)\)", key):
        return f"assert {same[1]} is {'not ' * (text == 'False')}{same[2]}"
    if text in ("None", "True", "False"):
        return f"assert {key} is {text}"
    return (expected := _number(fact)) and f"assert {key} == {expected}"


def check_of(fact: Unlike) -> str | None:
    if fact.key == RAISED or fact.is_private or fact.original.startswith("<") or _INCIDENTAL.search(fact.key):
        return None
    return check if (check := _check_of(fact)) and len(check) <= _LONGEST else None
