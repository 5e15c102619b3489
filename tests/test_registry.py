import pytest

from harness.model.result import Schedule
from harness.mutants.mutant import Edit, EditError, Source
from harness.mutants.registry import REGISTRY, reference_source
from harness.properties.drafts import draw_drafts
from harness.properties.drawing import scratch_storage
from harness.sandpile.reference.loader import LoadedStabilizer
from support import audit_edits, mostly_long

SMALLEST = {
    "threshold-five": "[[4]]",
    "three-grain-emission": "[[4]]",
    "dropped-neighbor": "[[4,0]]",
    "lost-sink-grain": "[[4]]",
    "early-stop": "[[8]]",
    "seeded-tie-corruption": "[[4,4]]",
    "threshold-three": "[[3]]",
    "false-sink-credit": "[[4,0]]",
    "forged-odometer": "[[8]]",
    "over-toppling": "[[6,6],[6,6]]",
    "stack-is-queue": "[[4,4]]",
    "late-early-stop": "[[404]]",
    "count-wraps": "[[1024]]",
    "wraps-at-edges": "[[4]]",
    "rows-bound-columns": "[[4,0]]",
    "assumes-square": "[[4,0]]",
    "stale-topple": "[[4,4]]",
    "counts-pops": "[[4,0]]",
}


@pytest.mark.parametrize("seed", mostly_long(range(10), 0))
def test_each_mutant_is_killed_as_intended_and_shrunk_to_its_smallest_lattice(seed):
    result = audit_edits(REGISTRY, seed=seed, examples=200)
    assert result.gate.passed
    for entry, outcome in zip(REGISTRY, result.outcomes, strict=True):
        assert set(entry.killed_by) <= set(outcome.record.kills), entry.id
        assert not set(entry.spared_by) & set(outcome.record.kills), entry.id
        # Where only the deepest case shows it, the search starts from a lattice of two cells.
        also = "[[30],[0]]" if entry.id == "over-toppling" else None
        assert outcome.record.witness.example.split()[0] in (SMALLEST[entry.id], also), entry.id


def result_or_error(stabilizer, start, schedule):
    try:
        return stabilizer(start, schedule, 300, 1)
    except IndexError:
        return IndexError


def test_no_two_mutants_behave_alike():
    source = reference_source()
    texts = [source.text, *(entry.apply(source).text for entry in REGISTRY)]
    with scratch_storage():
        starts = [draft.case.start for draft in draw_drafts(40, 0)] + [((30, 0),), ((1_100,),)]
    behaviours = {
        tuple(result_or_error(stabilizer, start, schedule) for start in starts for schedule in Schedule)
        for stabilizer in map(LoadedStabilizer, texts)
    }
    assert len(behaviours) == len(texts)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("c = 3", "c = 4", "is not in"),
        ("= 1", "= 2", "more than once"),
        ("11", "12", "more than once"),
        ("a =", "a =", "the same"),
        ("a =", "a = =", "not valid Python"),
    ],
)
def test_an_edit_must_apply_exactly_once_and_compile(old, new, message):
    with pytest.raises(EditError, match=message):
        Edit("x", "", old, new).apply(Source("x.py", "a = 1\nb = 111\n"))


def test_a_mutant_knows_its_place_and_diff():
    mutant = Edit("x", "", "2", "3").apply(Source("x.py", "a = 1\nb = 2\n"))
    assert (mutant.place, mutant.span) == ("x.py:2", ((2, 5), (2, 6)))
    assert mutant.diff(0) == "@@ -2 +2 @@\n-b = 2\n+b = 3"
