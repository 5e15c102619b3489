"""The facts on which a mutant is unlike the original, in words and as asserts, and a tally of the calls with none."""

import ast
import builtins
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from harness.mutants.change import shared_start
from harness.project.explain.literals import Hole, holes_of
from harness.project.plugin.calls.messages import CODE, CUT, MESSAGE, PRINTED, RAISED, RESULT, SLEPT, WARNED, Facts
from harness.results.explanation import Explanation
from harness.wording import counted

_STRING = re.compile(r"""'(\\.|[^'\\])*'|"(\\.|[^"\\])*\"""")
HANGS = "does not return"
_LONGEST_TOLD = 120
_NUMBERS = {"int", "float", "bool"}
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
NOISY = "gives a result that changes from run to run"
_FEWEST_CALLS = 10


def kind_of(text: str) -> str:
    if text.startswith(CODE):
        return text[1:].partition("(")[0].rpartition(".")[2]
    return text[1:-1] if text.startswith("<") else type(ast.literal_eval(text)).__name__


def names_in(key: str) -> set[str]:
    return set(re.findall(r"(?<![.\w])[^\W\d]\w*", _STRING.sub("", key)))


class Unlike(NamedTuple):
    """`mutated` is None where the mutant has no such thing."""

    key: str
    original: str
    mutated: str | None

    @property
    def is_private(self) -> bool:
        return bool(re.search(r"\._(?!_name__)", _STRING.sub("", self.key)))


def _are_equal(one: Any, other: Any) -> bool:
    """Return whether `==` holds, but for the rounding of floats."""
    if isinstance(one, int | float) and isinstance(other, int | float) and float in (type(one), type(other)):
        return one == other or (max(abs(one), abs(other)) < 1e300 and math.isclose(one, other, rel_tol=1e-14))
    if type(one) is type(other) and isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_are_equal, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_are_equal(one[key], other[key]) for key in one)
    return bool(one == other)


def _is_same_fact(key: str, text: str, other: str | None) -> bool:
    if other is None or text == other or key == RAISED or {"<", CODE} & {text[:1], other[:1]}:
        return text == other
    return _are_equal(ast.literal_eval(text), ast.literal_eval(other))


def _unlike(key: str, originals: Sequence[Facts], mutated: Sequence[Facts]) -> Iterator[Unlike]:
    text, others = originals[0][key], [facts.get(key) for facts in mutated]
    is_unknown = any(key not in facts and CUT in facts for facts in mutated)
    is_same = any(_is_same_fact(key, text, each) for each in others)
    if is_same or is_unknown or any(key not in facts for facts in originals):
        return
    if all(facts[key] == text for facts in originals) and not text.startswith("<"):
        yield Unlike(key, text, others[0])
    elif not key.startswith("<"):
        # Of an object, or of a value that changes from run to run, the type is still a fact.
        kinds = {kind_of(facts[key]) for facts in originals}
        equal_kinds = kinds | _NUMBERS if kinds <= _NUMBERS else kinds
        if len(kinds) == 1 and equal_kinds.isdisjoint(kind_of(each) for each in others if each):
            yield Unlike(key, f"<{kinds.pop()}>", others[0])


def unlike(originals: Sequence[Facts], mutated: Sequence[Facts]) -> list[Unlike]:
    """Each holds in every run of the original, and in none of the mutant's. The plainest come first."""
    found = [each for key in originals[0] if key != CUT for each in _unlike(key, originals, mutated)]
    return sorted(found, key=lambda each: each.is_private)


def _brief(text: str, skipped: int) -> str:
    if text.startswith("<"):
        return f"{'an' if text[1] in 'aeiouAEIOU' else 'a'} {text[1:-1]}"
    text = f"...{text[skipped:]}" if skipped else text.removeprefix(CODE)
    return text if len(text) <= _LONGEST_TOLD else f"{text[:_LONGEST_TOLD]}..."


def _told(facts: Facts, key: str, skipped: int = 0) -> str:
    """What a call did, as far as this fact goes. It completes "it ...". So much of the value's start is `skipped`."""
    value = _brief(facts[key], skipped) if key in facts and key != RAISED else ""
    if key in (RAISED, MESSAGE, RESULT):
        if facts.get(RAISED):
            return f"raises {facts[RAISED]}" + (f"({value})" if key == MESSAGE else "")
        return f"returns {_brief(facts[RESULT], skipped)}" if RESULT in facts else "raises nothing"
    if key == PRINTED:
        return "prints nothing" if facts[key] == "''" else f"prints {value}"
    if key == SLEPT:
        return f"sleeps for {float(facts[key]):g} s" if float(facts[key]) else "does not sleep"
    if key == WARNED:
        return f"gives the warnings {facts[key]}" if facts[key] != "[]" else "gives no warning"
    verb = "gives" if names_in(key) & {RESULT, "raised"} else "leaves"
    return f"{verb} {key} as {value}" if value else f"{verb} a value of another form, which has no {key}"


def outcomes(original: Facts, mutated: Facts, fact: Unlike | None) -> tuple[str, str]:
    """What each version did. With no `fact`, the mutant did not return."""
    if not fact:
        return _told(original, RESULT), HANGS
    shared = shared_start(fact.original, fact.mutated or "")
    skipped = shared - _LONGEST_TOLD // 4 if shared > _LONGEST_TOLD * 3 // 4 else 0
    # A value that changes from run to run is told by its type alone.
    return _told(original | {fact.key: fact.original}, fact.key, skipped), _told(mutated, fact.key, skipped)


def varying(one: Facts, other: Facts) -> str:
    """Say what differs between two runs of the original. It completes "it ..."."""
    key = next((key for key in one if one[key] != other.get(key) and not key.startswith("<")), RESULT)
    what = "gives a result that" if key == RESULT else f"involves {key}, which"
    return f"{what} changes from run to run"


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


def _kind_of(hole: Hole) -> str:
    if hole.kind:
        return "lengths of collections"
    return {bool: "booleans", str: "strings", bytes: "bytes"}.get(type(hole.value), "numbers")


class Tally:
    """Of calls that showed no difference. `obstacles` complete "it ...", and `unreached` calls missed the edit."""

    def __init__(self) -> None:
        self._own = self._generated = self.unreached = 0
        self.obstacles: Counter[str] = Counter()
        self._values: defaultdict[str, set[tuple[object, ...]]] = defaultdict(set)

    def note_own(self, original: Facts, mutated: Facts) -> None:
        """For a call that a test makes."""
        if CUT in original:
            self.obstacles[original[CUT]] += 1
        self._own += original == mutated and CUT not in original

    def note_generated(self, code: str) -> None:
        """For one that reached the edit, and was compared in full."""
        self._generated += 1
        values = defaultdict(list)
        for hole in holes_of(code):
            values[_kind_of(hole)].append(len(hole.elements) if hole.kind else hole.value)
        for kind, own in values.items():
            self._values[kind].add(tuple(own))

    @property
    def obstacle(self) -> str | None:
        """The commonest."""
        return next((f"it {why}" for why, _ in self.obstacles.most_common(1)), None)

    def _why_so_few(self) -> str:
        if self._generated >= _FEWEST_CALLS:
            return "its inputs could not be varied"
        if self._generated:
            return f"only {counted(self._generated, 'call')} with other inputs could be made"
        if self.unreached:
            return "no call with other inputs ran the edited line"
        return "its inputs could not be varied" if self._own else "no call to it could be rebuilt or generated"

    def explanation(self, *, has_lines: bool) -> Explanation:
        """Return what can be said if no call has differed. Unless it `has_lines`, the edit lies in no function."""
        varied = [kind for kind, values in sorted(self._values.items()) if len(values) > 1]
        if self._generated < _FEWEST_CALLS or not varied:
            own = f"; the tests' own {counted(self._own, 'call')} came out the same" if self._own else ""
            return Explanation(obstacle=(self.obstacle or self._why_so_few()) + own)
        kinds = " and ".join(filter(None, [", ".join(varied[:-1]), varied[-1]]))
        which = "that ran the edited line" if has_lines else "of the code that uses it"
        return Explanation(
            calls=self._generated,
            tried=f"{which}, in which only {kinds} were varied",
            obstacle=self.obstacle,
        )
