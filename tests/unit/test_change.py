import pytest

from harness.mutants.change import Change
from harness.mutants.mutant import Edit, Source

LONG = 'setting_0 = configuration.get("a-rather-long-key-0", "fallback").strip().lower().split(",")'


@pytest.mark.parametrize(
    ("original", "edited", "parts"),
    [
        ("if a < b:", "if a <= b:", ("if a ", "<", "<=", " b:")),
        ("x = 100", "x = 101", ("x = ", "100", "101", "")),
        ("f(a, a)", "f(a)", ("f(a", ", a", "", ")")),
        ("f(x)", "f(y, x)", ("f(", "", "y, ", "x)")),
        ("a + a", "a + a + a", ("a + a", "", " + a", "")),
    ],
)
def test_a_change_splits_no_word_and_no_operator(original, edited, parts):
    assert Change.between(original, edited) == parts


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ('"fallback"', "None", '...-key-0", "fallback").strip().... -> ...-key-0", None).strip()....'),
        ("split", "rsplit", '...").strip().lower().split(",") -> ...").strip().lower().rsplit(",")'),
        ("setting_0", "x", 'setting_0 = configuration.get("a-... -> x = configuration.get("a-...'),
        (LONG, "pass", f"{LONG} -> pass"),
    ],
)
def test_a_listed_edit_is_cut_around_the_change_and_never_through_it(old, new, line):
    assert Edit("", "", old, new).apply(Source("m.py", f"{LONG}\n")).on_one_line(74) == line


def test_a_long_change_still_has_a_little_around_it():
    before, _, _, after = Change("a " * 50, "x" * 90, "y", " b" * 50).shortened(80)
    assert (before, after) == ("... a a a a ", " b b b b ...")


def test_a_whole_removed_body_keeps_both_its_ends():
    old = Change("", f"first {'x ' * 100}last", "pass", "").shortened(80).old
    assert (old[:7], old[80:85], old[-6:], len(old)) == ("first x", " ... ", "x last", 165)
