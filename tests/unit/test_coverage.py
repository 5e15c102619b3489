"""Which tests a mutant meets, given what tracing saw."""

import pytest

from harness.mutants.mutant import Mutant, Origin, Source
from harness.project import coverage
from harness.project.outline import site_of
from harness.project.plugin.messages import packed
from harness.project.survivors import groups_of

SOURCE = Source(
    "m.py",
    """\
LIMIT = 1
def f(x):
    first = 2
    second = (3,
              4)
    def inner():
        return 5
@decorated(6)
def g(x):
    if x == 7:
        yield 8
    try:
        pass
    except Eleven:
        x = 12
    match x:
        case 13:
            x = 14
    if (x,
        15): x = 16
    for x in 17: x = (18,
        19)
""",
)


def at(text, origin=Origin.GENERATED):
    start = SOURCE.text.index(text)
    return Mutant(text, origin, "", SOURCE, start, start + len(text), "0")


@pytest.mark.parametrize(
    ("text", "lines", "functions"),
    [
        ("1", [1], []),
        ("2", [3], ["f"]),
        ("4", [4, 5], ["f"]),
        ("5", [7], ["f", "inner"]),
        ("6", [8, 9], []),
        ("7", [10], ["g"]),
        ("8", [11], ["g"]),
        ("yield 8", range(10, 23), ["g"]),
        ("Eleven", [12, 13, 14], ["g"]),
        ("12", [15], ["g"]),
        ("13", [16, 17], ["g"]),
        ("14", [18], ["g"]),
        ("15", [19, 20], ["g"]),
        ("17", [21, 22], ["g"]),
        ("first = 2\n", [3], ["f"]),
        ("2\n    s", [3, 4], ["f"]),
        ("1\nd", [1, 2], []),
    ],
)
def test_a_mutant_can_run_only_if_one_of_these_lines_does(text, lines, functions):
    site = site_of(at(text))
    assert (list(site.lines), [node.name for node in site.functions]) == (list(lines), functions)


@pytest.mark.parametrize(("start", "end", "lines"), [(6, 13, [2]), (6, 21, [3]), (10, 11, [2])])
def test_an_edit_may_start_outside_any_statement(start, end, lines):
    source = Source("m.py", "A = 1\n# note\nB = 2\nC = 3\n")
    edit = Mutant("", Origin.REGISTRY, "", source, start, end, "# note\nB = 4\n" if end > 13 else "#")
    assert (site_of(edit).lines[0], site_of(edit).functions) == (lines[0], ())


def traced(forwards, backwards=None, outside=(), **more):
    """Tests a to f, of which each given one runs those lines."""

    def lines(numbers):
        return {"m.py": packed({line: numbers.count(line) for line in numbers})}

    runs = [{test: lines(numbers) for test, numbers in run.items()} for run in (forwards, backwards or forwards)]
    sets = {name: frozenset(value) if isinstance(value, str) else value for name, value in more.items()}
    return coverage.TestCoverage("abcdef", coverage.Traces(*runs, [lines(list(outside))] if outside else (), **sets))


def met(found, text="2"):
    if found.is_out_of_reach(at(text)):
        return (), ""
    job = found.selection(at(text)).job
    assert job.mutant == at(text)
    return "".join(job.tests), "".join(sorted(job.preparing))


def test_a_mutant_meets_the_tests_that_run_its_statement():
    found = traced({"b": [3], "c": [5], "e": [3, 4], "left out": [3]})
    assert (met(found), met(found, "4"), met(found, "5")) == (("be", ""), ("ce", ""), ((), ""))
    assert found.tests_running([("m.py", 5), ("m.py", 3)]) == ("b", "c", "e")
    assert [found.reaches(at(text)) for text in "25"] == [True, False]
    assert [found.is_out_of_reach(at(text)) for text in "25"] == [False, True]
    assert (found.files, found.imported_files, found.sees_everything) == ({"m.py"}, set(), True)
    assert coverage.TestCoverage("a", coverage.Traces({}, {})).reaches(at("2")) is False


def test_it_meets_every_test_that_a_cache_may_serve():
    assert met(traced({"b": [3]}, {"e": [3]})) == ("bcde", "")
    assert met(traced({"b": [3, 3], "e": [3]}, {"b": [3], "e": [3, 3]})) == ("bcde", "")
    assert met(traced({"d": [3]}, {"b": [3], "d": [3]})) == ("d", "")
    assert traced({"b": [4], "d": [5]}, {"c": [4], "d": [5]}).served_by_cache(at("4")) == {1, 2}


def test_a_line_that_runs_only_backwards_is_out_of_reach_but_not_surely_so():
    found = traced({}, {"b": [3], "f": [3]})
    assert (found.is_out_of_reach(at("2")), found.reaches(at("2"))) == (True, None)


def test_what_tracing_may_have_missed_is_met_and_leaves_reach_unknown():
    found = traced({"b": [3]}, unseen="d")
    assert (met(found), met(found, "5"), found.reaches(at("5"))) == (("bd", ""), ("d", ""), None)
    assert traced({}, unseen_outside_tests=True).reaches(at("5")) is None


def test_a_dependent_test_runs_with_all_before_it():
    assert met(traced({"c": [3]}, dependent="e")) == ("abcde", "abde")
    assert met(traced({"c": [3]}, dependent="c")) == ("abc", "ab")
    assert met(traced({"c": [3]}, dependent="b")) == ("c", "")
    assert met(traced({"a": [3], "f": [3]}, dependent="bd")) == ("abcdf", "bcd")
    assert met(traced({"c": [3]}, dependent="z")) == ("c", "")


def test_what_runs_at_import_meets_every_test():
    found = traced({"c": [7], "e": [3]}, outside=[3])
    assert (found.needs_import(at("2")), found.reaches(at("2")), found.imported_files) == (True, True, {"m.py"})
    assert traced({}, outside=[1]).reaches(at("1"))
    assert not traced({}).is_out_of_reach(at("2", Origin.REGISTRY))


def test_a_mutant_is_forked_from_the_last_fit_point_before_it_is_reached():
    assert [traced({"d": [3], "f": [3]}, forkable=fit).selection(at("2")).start for fit in ("", "ad", "abcd")] == [
        0,
        1,
        3,
    ]
    assert [traced(run, unseen="b", forkable="abcd").selection(at("2")).start for run in ({"d": [3]}, {})] == [1, 1]
    assert met(traced({"c": [3]}, dependent="e", forkable="a")) == ("bcde", "bde")


def test_a_function_of_which_no_line_was_seen_may_have_been_compiled():
    found = traced({"a": [3]}, may_compile=True)
    assert [(found.needs_import(at(text)), found.reaches(at(text))) for text in "741"] == [
        (True, None),
        (False, False),
        (False, False),
    ]


def grouped(found, texts, affordable=0):
    return sorted("".join(each.id for each in group) for group in groups_of(map(at, texts), found, affordable))


def test_survivors_share_a_run_unless_they_could_hide_each_other():
    assert grouped(traced({"a": [3, 4, 7, 10]}, outside=[1]), "23571") == ["27", "31", "5"]
    assert grouped(traced({}), "2345", affordable=9) == ["235", "4"]
    assert grouped(traced({"a": [3, 10]}, {"c": [3, 10]}), "27") == ["2", "7"]


def test_they_are_kept_apart_as_far_as_that_is_affordable():
    found = traced({"a": [3, 10]}, outside=[1])
    assert [grouped(found, "271", affordable) for affordable in (1, 2, 3)] == [["271"], ["21", "7"], ["1", "2", "7"]]


def mutant_of(text, old, new):
    source = Source("m.py", text)
    return Mutant(old, Origin.GENERATED, "", source, text.index(old), text.index(old) + len(old), new)


DEFAULTS = "def f(a=7, b=g(8)):\n    pass\n    return a\nclass C:\n    X = 9\n    def m(self):\n        return 6\n"


def test_a_default_meets_the_tests_that_call_its_function_or_read_its_signature():
    found, default = traced({"b": [3], "d": [-1], "e": [7]}, outside=[1]), mutant_of(DEFAULTS, "7", "0")
    assert (found.needs_import(default), found.reaches(default)) == (False, True)
    assert found.selection(default)[1:] == (0, (("m.py", 2), ("m.py", 3), ("m.py", -1)), None)
    assert found.selection(default).job.tests == ("b", "d")
    assert [found.needs_import(mutant_of(DEFAULTS, *edit)) for edit in (("7", "X"), ("8", "0"))] == [True, True]
    assert [traced({}, outside=[1, line]).needs_import(default) for line in (2, -1)] == [True, True]
    assert [
        len(groups_of([default, mutant_of(DEFAULTS, "return a", "a")], found, 0, tried)) for tried in ((), {"7"})
    ] == [
        2,
        1,
    ]


def test_lines_tell_nothing_where_their_work_may_be_kept():
    assert traced({"b": [3]}).telling_lines(at("2")) == (("m.py", 3),)
    kept = [(traced({"b": [3]}, {"c": [3]}), "2"), (traced({"b": [1]}), "1"), (traced({}, outside=[3]), "2")]
    assert [found.telling_lines(at(text)) for found, text in kept] == [None] * 3


def test_the_likeliest_file_runs_the_mutants_function_or_else_what_is_around_it():
    runs = {"a::1": [3], "a::2": [3], "a::3": [2], "b::1": [7], "c::1": [7], "c::2": [7]}
    lines = {test: {"m.py": packed(dict.fromkeys(numbers, 1))} for test, numbers in runs.items()}
    found = coverage.TestCoverage(list(runs), coverage.Traces(lines, lines))
    assert [found.likeliest_file(mutant_of(DEFAULTS, old, "0")) for old in ("6", "9", "7")] == ["c", "c", "a"]
    assert traced({}).likeliest_file(at("2")) is None


def test_a_statement_of_several_lines_is_served_wherever_one_of_them_is():
    assert traced({"a": [4], "d": [5]}, {"b": [4], "e": [5]}).served_by_cache(at("4")) == {0, 1, 2, 3, 4}


def test_a_default_in_a_module_that_a_test_imports_is_judged_as_its_statement():
    assert traced({"b": [1], "c": [3]}).selection(mutant_of(DEFAULTS, "7", "0")).job.tests == ("b",)


def test_survivors_that_were_tried_still_keep_off_each_others_lines():
    both = [mutant_of(DEFAULTS, "7", "0"), mutant_of(DEFAULTS, "8", "0")]
    assert len(groups_of(both, traced({}), 0, {"7", "8"})) == 2


def test_a_method_lies_in_its_classes_and_is_likeliest_killed_where_it_runs():
    text = "class A:\n    class B:\n        X = 1\n        def f():\n            if 2:\n                g(3)\n"
    text += "        def g(): pass\n    def h(): pass\n"
    runs = {"f::1": [5], "g::1": [7], "g::2": [7], "h::1": [8], "h::2": [8], "h::3": [8]}
    lines = {test: {"m.py": packed(dict.fromkeys(numbers, 1))} for test, numbers in runs.items()}
    found = coverage.TestCoverage(list(runs), coverage.Traces(lines, lines))
    assert [found.likeliest_file(mutant_of(text, old, "0")) for old in "31"] == ["f", "g"]
    assert [block.name for block in site_of(mutant_of(text, "3", "0")).blocks] == ["A", "B"]
