"""The facts on which a mutant is unlike the original, where the original is like itself."""

import ast
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from harness.mutants.change import shared_start
from harness.project.plugin.calls.messages import CODE, CUT, MESSAGE, PRINTED, RAISED, RESULT, SLEPT, WARNED, Facts

_STRING = re.compile(r"""'(\\.|[^'\\])*'|"(\\.|[^"\\])*\"""")
HANGS = "does not return"
_LONGEST_TOLD = 120
_NUMBERS = {"int", "float", "bool"}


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
