from dataclasses import replace

import pytest

from harness.mutants.ids import looks_like_id, name_of
from harness.mutants.mutant import Mutant, Origin, Source
from harness.results.acceptance import Outcome
from harness.results.baseline import Comparison
from harness.results.explanation import Assertion, Difference, Explanation, Pin
from harness.results.record import Failure, Record, Verdict, Witness
from harness.results.triage import Concern, empties_function, function_of, triaged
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
        (Concern.UNREACHED, "mine.py", "Cart.clear", [[unreached]]),
        (Concern.EMPTIED, "mine.py", "Cart.total", [[emptied, beside]]),
        (Concern.DIFFERS, "mine.py", "", [[differing, more]]),
        (Concern.OTHER, "mine.py", "", [[rest]]),
        (Concern.OTHER, "mine.py", "Cart.clear", [[small]]),
    ]


BRANCHES = """\
def f(a):
    if a > 1:
        raise A
    if a > 2:
        b(3)
        c(4)
    else:
        d(5)
    try:
        e(6,
          7)
    except E:
        g(8)
class K:
    h = 9
    i = 10
j = 11
k = 12
"""


def grouped(*edits):
    """Each edit is its old text, its new text, and facts about its record."""
    outcomes = []
    for old, new, facts in ((*edit, {})[:3] for edit in edits):
        start, source = BRANCHES.index(old), Source("mine.py", BRANCHES)
        mutant = Mutant(new, Origin.GENERATED, "", source, start, start + len(old), new)
        outcomes.append(Outcome(mutant, record(new, **{"verdict": "survived", **facts})))
    found = (finding for group in triaged(outcomes) for finding in group.findings)
    return sorted(" ".join(each.mutant.id for each in finding) for finding in found)


UNREACHED = {"reached": False}


@pytest.mark.parametrize(
    ("edits", "findings"),
    [
        ([("6", "x"), ("7", "y"), ("5", "z")], ["x y", "z"]),
        ([("a > 1", "False"), ("raise A", "pass")], ["False pass"]),
        ([("a > 1", "False"), ("A", "B")], ["B", "False"]),
        ([("a > 2", "False"), ("b(3)", "pass")], ["False", "pass"]),
        ([("a > 2", "False"), ("d(5)", "pass")], ["False", "pass"]),
        ([("a > 2", "False"), ("3", "x", UNREACHED), ("4", "y", UNREACHED), ("8", "z", UNREACHED)], ["x y False", "z"]),
        ([("E", "()"), ("g(8)", "pass")], ["()", "pass"]),
        ([("E", "()"), ("8", "x", UNREACHED), ("6", "y")], ["x ()", "y"]),
        ([(old, old * 2, UNREACHED) for old in ("9", "10", "11", "12")], ["1010", "1111", "1212", "99"]),
        ([("6", "x", {"differs": False}), ("7", "y", {"differs": True}), ("e(", "z(")], ["x", "y z("]),
        ([("6", "x", {"verdict": "blocked"}), ("7", "y")], ["x", "y"]),
    ],
)
def test_survivors_that_one_test_would_kill_are_one_finding(edits, findings):
    assert grouped(*edits) == findings


def test_the_largest_group_of_a_concern_comes_first():
    alone, *several = survivor("1", "2"), survivor("[]", "None"), survivor("0", "1"), survivor("0", "2")
    assert [group.outcomes for group in triaged([alone, *several])] == [several, [alone]]


@pytest.mark.parametrize(
    ("text", "is_id"),
    [("f-0123456789", True), ("-abcdefabcd", True), ("f-0123456789 is fine", False), ("as f-0123456789", False)],
)
def test_an_id_is_told_from_a_reason(text, is_id):
    assert looks_like_id(text) is is_id


def test_the_name_in_an_id_may_have_a_hyphen():
    assert name_of("my-script-0123456789") == "my-script"


def test_deliberate_mutants_are_findings_of_their_own():
    both = [survivor("1", new) for new in "23"]
    deliberate = [Outcome(replace(each.mutant, origin=Origin.REGISTRY), each.record) for each in both]
    assert [len(triaged(each)[0].findings) for each in (both, deliberate)] == [1, 2]


def test_findings_are_listed_with_the_new_ones_first_and_share_none_with_the_old():
    old, new, other = survivor("1", "2"), survivor("1", "3"), survivor("1", "4")
    found = replace(audit(), outcomes=(old, new, other), comparison=Comparison(frozenset([old.mutant.id]), ()))
    assert (found.findings, found.finding_of[other.mutant.id]) == ([[new, other], [old]], [new, other])


def test_an_offered_test_decides_where_there_is_one():
    def offering(pin, line=None):
        assertion = line and Assertion("test", "file", line, "assert a")
        return {"explanation": Explanation(found=FOUND, pin=Pin(pin, "."), assertion=assertion)}

    edits = [("6", "v", offering("one")), ("7", "w", offering("two", 1)), ("3", "x", offering("one", 2))]
    assert grouped(*edits, ("9", "y", offering("three", 1)), ("e(", "z(")) == ["w", "x v", "y", "z("]


def test_a_finding_begins_with_a_mutant_that_its_heading_is_true_of():
    source = Source("mine.py", BRANCHES)
    run, unreached = (
        Outcome(Mutant(old, Origin.GENERATED, "", source, at, at + len(old), "x"), record(old, "survived", **facts))
        for old, facts in (("a > 2", {}), ("3", UNREACHED))
        for at in [BRANCHES.index(old)]
    )
    assert triaged([run, unreached]) == [(Concern.UNREACHED, "mine.py", "f", [[unreached, run]])]


def test_survivors_that_were_just_saved_stand_between_the_new_and_the_old():
    old, saved, new = (survivor("1", new) for new in "234")
    comparison = Comparison(frozenset([old.mutant.id, saved.mutant.id]), (), just_saved=frozenset([saved.mutant.id]))
    found = replace(audit(), outcomes=(old, saved, new), comparison=comparison)
    assert [(found.age_of(each), each) for [each] in found.findings] == [("new", new), ("saved", saved), ("old", old)]


def test_what_is_censored_is_in_no_text_and_no_offer():
    difference = Difference("f(key)", "returns key", "raises key")
    for offer in ({"pin": Pin("key", ".")}, {"assertion": Assertion("test", "file", 1, "key")}):
        censored = Explanation(seen=difference, found=difference, **offer).censored(hide, "a secret")
        hidden = Difference("f(*)", "returns *", "raises *")
        assert censored == Explanation(seen=hidden, found=hidden, obstacle="the test would hold a secret")
    assert Explanation(obstacle="no key", pin=Pin("a", ".")).censored(hide, "") == Explanation(
        obstacle="no *", pin=Pin("a", ".")
    )


def hide(text):
    return text.replace("key", "*")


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
        "is_cacheable": True,
        "assertion": None,
        "tried": "",
    }
    assert len({SEEN, Pin("text", "folder"), Assertion("test", "file", 1, "text")}) == 3
