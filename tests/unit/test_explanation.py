import pytest

from harness.mutants.mutant import Mutant, Origin, Source
from harness.results.acceptance import Outcome
from harness.results.explanation import Difference, Explanation, Pin
from harness.results.record import Failure, Record
from harness.results.triage import Concern, empties_function, function_of, triaged
from harness.results.verdict import Verdict
from harness.results.witness import Witness
from records import audit, record

SEEN, FOUND = Difference("seen()", "", ""), Difference("found()", "", "")
SEEN_PRIVATE, FOUND_PRIVATE = (Difference(each.call, "", "", is_private=True) for each in (SEEN, FOUND))


@pytest.mark.parametrize(
    ("facts", "answer", "differs", "smallest"),
    [
        ({"seen": SEEN}, "unchecked", True, "seen()"),
        ({"seen": SEEN, "found": FOUND}, "unchecked", True, "found()"),
        ({"seen": SEEN, "found": FOUND_PRIVATE}, "unchecked", True, "seen()"),
        ({"seen": SEEN_PRIVATE}, "unchecked", True, "seen()"),
        ({"seen": SEEN_PRIVATE, "found": FOUND_PRIVATE}, "unchecked", True, "found()"),
        ({"seen": SEEN_PRIVATE, "found": FOUND}, "untried", True, "found()"),
        ({"found": FOUND}, "untried", True, "found()"),
        ({"calls": 1}, "no-difference", False, None),
        ({}, "not-compared", None, None),
    ],
)
def test_the_answer_is_as_strong_as_its_evidence(facts, answer, differs, smallest):
    explained = record("a", "survived").explained_by(Explanation(**facts))
    assert (explained.explanation.answer, explained.differs, explained.smallest) == (answer, differs, smallest)


def test_the_references_smallest_example_is_its_witness():
    assert record("a", witness=Witness("[[4]]")).smallest == "[[4]]"


def by_properties(name, **examples):
    failures = {check: Failure(Verdict.KILLED, "", examples=each) for check, each in examples.items()}
    return Record(mutant_id=name, verdict=Verdict.KILLED, tried=2, failures=failures)


def test_a_kill_is_late_if_one_property_alone_needs_over_a_third_of_its_examples():
    records = [
        by_properties("late", a=(34, 100)),
        by_properties("barely", a=(2, 3)),
        by_properties("early", a=(33, 99)),
        by_properties("first", a=(1, 1)),
        by_properties("twice", a=(90, 100), b=(80, 100)),
        by_properties("plain", c=None),
    ]
    matrix = audit(*records).matrix
    assert [each.mutant_id for each in records if matrix.is_late(each) is not False] == ["late", "barely"]
    assert matrix.examples_to_kill == {"a": [34, 2, 33, 1, 90], "b": [80]}
    assert not audit(*records, first_kill=True).matrix.is_late(records[0])


TEXT = '''LIMIT = 1
class Cart:
    def total(self):
        """Its price."""
        return sum(self.prices)
    @cached
    def clear(self):
        self.prices = []
        self.count = 0
RATE = 2
def stub():
    """Nothing yet."""
'''


def survivor(old, new, **facts):
    start = TEXT.index(old)
    mutant = Mutant(f"{old} -> {new}", Origin.GENERATED, "", Source("mine.py", TEXT), start, start + len(old), new)
    return Outcome(mutant, record(mutant.id, "survived", **facts))


@pytest.mark.parametrize(
    ("old", "new", "function", "is_emptied"),
    [
        ("1", "pass", "", False),
        ("2", "3", "", False),
        ("sum(self.prices)", "None", "Cart.total", True),
        ("sum(self.prices)", "None or 1", "Cart.total", False),
        ("@cached", "", "Cart.clear", False),
        ("self.count = 0", "pass", "Cart.clear", False),
        ("self.prices = []\n        self.count = 0", "return []", "Cart.clear", True),
        ('"""Nothing yet."""', "pass", "stub", True),
    ],
)
def test_a_mutants_function(old, new, function, is_emptied):
    mutant = survivor(old, new).mutant
    assert (function_of(mutant), empties_function(mutant)) == (function, is_emptied)


def test_survivors_go_worst_first():
    rest, more, differing = survivor("1", "0"), survivor("2", "0"), survivor("2", "3", differs=True)
    small, unreached = survivor("[]", "None"), survivor("self.count = 0", "pass", reached=False)
    beside, emptied = survivor("total(self)", "total(me)"), survivor("sum(self.prices)", "0")
    assert triaged([small, more, rest, differing, beside, emptied, unreached]) == [
        (Concern.UNREACHED, "mine.py", "Cart.clear", [unreached]),
        (Concern.EMPTIED, "mine.py", "Cart.total", [emptied, beside]),
        (Concern.DIFFERS, "mine.py", "", [differing]),
        (Concern.OTHER, "mine.py", "", [rest, more]),
        (Concern.OTHER, "mine.py", "Cart.clear", [small]),
    ]


def test_what_is_not_given_is_absent():
    assert vars(SEEN) == {
        "call": "seen()",
        "original": "",
        "mutant": "",
        "is_private": False,
        "test": None,
        "copied": (),
    }
    assert vars(Explanation()) == {
        "seen": None,
        "found": None,
        "calls": 0,
        "obstacle": None,
        "pin": None,
        "is_firm": True,
    }
    assert len({SEEN, Pin("text", "folder")}) == 2
