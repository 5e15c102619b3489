"""The meter at a survivor's edit, and the search that it guides, on functions that run right here."""

import builtins
import textwrap

import pytest

from harness.mutants.generator import generate
from harness.mutants.mutant import Edit, Source
from harness.project.explain.equalizing import with_sides_equal
from harness.project.explain.metering import metered
from harness.project.plugin.calls.messages import METER, Scenario
from harness.project.plugin.calls.meter import Meter


@pytest.fixture
def meter(monkeypatch):
    monkeypatch.setattr(builtins, METER, None, raising=False)
    return Meter()


def loaded(text):
    exec(text, namespace := {})
    return namespace


def with_meter(body, old, new):
    source = Source("mine.py", "def f(a, b=0):\n" + textwrap.indent(body, "    ") + "\n")
    return loaded(metered(Edit("id", "", old, new).apply(source)).text)


@pytest.mark.parametrize(
    ("body", "old", "new", "call", "reach"),
    [
        ("return a > 5", ">", ">=", "f(7)", (True, False, 2)),
        ("return a > 5", ">", ">=", "f(5)", (True, True, 0)),
        ("if a: return b + 1 > 5", "1", "2", "f(0)", (False, False, None)),
        ("if a or b: pass", "a or b", "b or a", "f(1, 2)", (True, False, None)),
        ("return a or b", "a or b", "b or a", "f(1, 2)", (True, True, None)),
        ("return a.pop() > 5", ">", ">=", "f([5, 9])", (True, False, 4)),
        ("return b or a.pop() > 0", "b or a.pop() > 0", "True", "f([1])", (True, True, 1)),
        ("return 1 if a else b + 7", "7", "8", "f(1)", (False, False, None)),
        ("return a and b > 7", "7", "8", "f(0)", (False, False, None)),
        ("return a * 1", "1", "1.0", "f(2)", (True, True, None)),
        ("for each in a:\n    b = (each <\n         3)", "<", "<=", "f([9, 2, 7])", (True, False, -1)),
        ("if b: a.sort()", "a.sort()", "pass", "f([], 1)", (True, True, None)),
        ("print(a, b)", "a, b)\n", "b, a)\n", "f(1, 1)", (True, True, None)),
        ("try: a[0]\nexcept IndexError: pass", "IndexError", "()", "f([1])", (False, False, None)),
        ("return a", "0", "1", "f(1, 2)", (False, False, None)),
        ("return a", "0", "1", "f(1)", (True, True, None)),
    ],
)
def test_the_meter_tells_whether_the_edit_was_reached_and_gave_another_value(meter, body, old, new, call, reach):
    eval(call, with_meter(body, old, new))
    assert meter.take() == reach


AWKWARD = """
class Base:
    def size(self): return 2
class Box(Base):
    def __init__(self, items):
        self.__items = items
        self.count: int = 0
    def size(self):
        "Its size."
        return super().size() + len(self.__items) > 3
    def run(self, *rest, scale=2, **options):
        with open(__file__) as file, memoryview(b"a"):
            self.count += file.readable()
        found = [each * scale for each in self.__items[1:] if each > 1 and not options]
        first, *others = found or [0]
        def inner(step=1):
            yield first + step
        while (last := others and others.pop()) and 0 < last < 9:
            del self.__items[0]
        match first:
            case 4 if rest: return f"{first} of {max(rest)}"
        return list(inner()), sorted(self.__items, key=lambda each: -each), {**options, "a": first}
def outcome():
    box = Box([1, 2, 3, 4])
    return box.size(), box.run(5), box.run(b=1), box.count
"""


def test_the_original_does_with_a_meter_just_what_it_does_without(meter):
    source = Source("mine.py", f"__file__ = {__file__!r}{AWKWARD}")
    edits, expected = list(filter(None, map(metered, generate(source).mutants))), loaded(source.text)["outcome"]()
    assert len(edits) > 80
    for edit in edits:
        assert (loaded(edit.text)["outcome"](), edit.text.count("\n")) == (expected, source.text.count("\n")), (
            edit.diff()
        )


@pytest.mark.parametrize(
    ("condition", "seed", "found"),
    [
        ("3 * a + 1 > 7000", "f(2)", "f(2333)"),
        ("a // 60 > 500", "f(2)", None),
        ("a * a > 4900", "f(50)", "f(70)"),
        ("a / 8 > b", "f(1.0, 0.5)", "f(1.0, 0.125)"),
        ("len(a) + 2 > 9", "f('ab')", "f('abababa')"),
        ("len(a) > 3", "f([1])", "f([1, 1, 1])"),
    ],
)
def test_inputs_are_moved_until_the_two_sides_meet(meter, condition, seed, found):
    namespace = with_meter(f"return {condition}", ">", ">=")

    def gap_of(scenario):
        eval(scenario.code, namespace)
        return meter.take().gap

    meeting = [each.code for each in with_sides_equal([Scenario(seed)], gap_of) if gap_of(each) == 0]
    assert meeting[0] == (found or meeting[0])
