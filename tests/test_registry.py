from itertools import islice

import pytest

from harness.model.result import Schedule
from harness.mutants.mutant import Edit, EditError, Source
from harness.mutants.registry import REGISTRY, reference_source
from harness.properties.case import Role
from harness.properties.drafts import draw_drafts
from harness.properties.drawing import scratch_storage
from harness.properties.invariants import INVARIANTS
from harness.sandpile.reference.baseline import Baseline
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
NEED_A_DEEP_CASE = ("late-early-stop", "count-wraps")


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
def test_each_mutant_is_killed_as_intended_and_shrunk_to_its_smallest_lattice(seed):
    result = audit_edits(REGISTRY, seed=seed, examples=200)
    assert result.gate.passed
    for entry, outcome in zip(REGISTRY, result.outcomes, strict=True):
        assert set(entry.killed_by) <= set(outcome.record.kills), entry.id
        assert entry.id in NEED_A_DEEP_CASE or outcome.record.shown_on >= 5, entry.id
        assert not set(entry.spared_by) & set(outcome.record.kills), entry.id
        # The shrinker does not always find this narrower one.
        also = "[[30],[0]]" if entry.id == "over-toppling" else None
        assert outcome.record.witness.example.split()[0] in (SMALLEST[entry.id], also), entry.id


@pytest.mark.parametrize("seed", mostly_long(range(20), 1))
def test_few_cases_hit_the_cap_and_each_mutant_dies_on_five_of_them(seed):
    source = reference_source()
    original = LoadedStabilizer(source.text)
    with scratch_storage():
        baselines = [Baseline.of(draft, original) for draft in draw_drafts(200, seed)]
    assert sum(not each.runs[Role.QUEUE].complete for each in baselines) <= 20
    for entry in (each for each in REGISTRY if each.id not in NEED_A_DEEP_CASE):
        mutant = LoadedStabilizer(entry.apply(source).text)
        results = ((each, each.run(mutant, 0)) for each in baselines)
        intended = [INVARIANTS[name] for name in entry.killed_by]
        kills = (each for each, runs in results if isinstance(runs, dict) and each.failures(runs, intended))
        assert len(list(islice(kills, 5))) == 5, entry.id


def test_a_crash_is_shown_on_the_lattice_that_crashes_and_not_on_its_turned_image():
    [entry] = (each for each in REGISTRY if each.id == "rows-bound-columns")
    [outcome] = audit_edits([entry], invariants=("stability",), examples=40).outcomes
    assert (outcome.verdict, outcome.record.witness.example) == ("crashed", "[[4],[0]]")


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
