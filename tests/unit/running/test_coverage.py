"""Which tests a mutant meets, given what tracing saw."""

import pytest

from harness.mutants.mutant import Edit, Mutant, Origin, Source
from harness.project.clean_run import coverage
from harness.project.clean_run.coverage import Stage
from harness.project.clean_run.outline import site_of
from harness.project.plugin.messages import packed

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
    candidate = found.candidate(at(text))
    assert (candidate.mutant, candidate.stage) == (at(text), Stage.COLLECTED)
    return "".join(candidate.tests)


def test_a_mutant_meets_the_tests_that_run_its_statement():
    found = traced({"b": [3], "c": [5], "e": [3, 4], "left out": [3]})
    assert (met(found), met(found, "4"), met(found, "5")) == ("be", "ce", "")
    assert found.tests_running([("m.py", 5), ("m.py", 3)]) == ("b", "c", "e")
    assert [found.reaches(at(text)) for text in "25"] == [True, False]
    assert found.candidate(at("2")).lines == (("m.py", 3),)
    assert (found.files, found.imported_files, found.sees_everything) == ({"m.py"}, set(), True)
    assert coverage.TestCoverage("a", coverage.Traces({}, {})).reaches(at("2")) is False


@pytest.mark.parametrize(
    "found",
    [
        traced({"b": [3], "d": [3]}, {"d": [3]}),
        traced({"b": [3, 3], "d": [3]}, {"b": [3], "d": [3, 3]}),
        traced({"b": [3], "d": [3]}, shared_lines={("m.py", 3)}),
    ],
)
def test_work_that_a_cache_or_a_shared_fixture_may_keep_meets_every_later_test(found):
    assert met(found) == "bcdef"
    assert [found.candidate(at(text)).lines for text in "24"] == [None, (("m.py", 4), ("m.py", 5))]


def test_a_statement_of_a_module_that_a_test_imports_meets_every_later_test():
    assert [met(traced(run), "1") for run in ({"b": [1], "c": [3]}, {})] == ["bcdef", ""]


def test_a_line_that_runs_only_backwards_meets_every_test():
    found = traced({}, {"b": [3], "f": [3]})
    assert (met(found), found.reaches(at("2"))) == ("abcdef", None)


def test_what_tracing_may_have_missed_is_met_and_leaves_reach_unknown():
    found = traced({"b": [3]}, unseen="d")
    assert (met(found), met(found, "5"), found.reaches(at("5"))) == ("bd", "d", None)
    assert traced({}, unseen_outside_tests=True).reaches(at("5")) is None


def test_what_runs_at_import_meets_every_test():
    found = traced({"c": [7], "e": [3]}, outside=[3])
    assert (found.reaches(at("2")), found.imported_files) == (True, {"m.py"})
    assert found.candidate(at("2"))[1:] == (Stage.IMPORT, None, None)
    assert traced({}, outside=[1]).reaches(at("1"))
    assert traced({}).candidate(at("2", Origin.REGISTRY)).stage is Stage.IMPORT


def test_no_mutant_starts_later_than_the_session_can_be_forked():
    traces = coverage.Traces({}, {}, [{"m.py": packed({1: 1})}])
    stages = [[coverage.TestCoverage("a", traces, stage).candidate(at(text)).stage for text in "21"] for stage in Stage]
    assert stages == [[Stage.START] * 2, [Stage.IMPORT] * 2, [Stage.COLLECTED, Stage.IMPORT]]


def test_a_function_of_which_no_line_was_seen_may_have_been_compiled():
    found = traced({"a": [3]}, may_compile=True)
    assert [(found.needs_import(at(text)), found.reaches(at(text))) for text in "741"] == [
        (True, None),
        (False, False),
        (False, False),
    ]


def mutant_of(text, old, new):
    source = Source("m.py", text)
    return Mutant(old, Origin.GENERATED, "", source, text.index(old), text.index(old) + len(old), new)


def test_a_method_lies_in_its_classes():
    text = "class A:\n    class B:\n        def f():\n            if 2:\n                g(3)\n"
    assert [block.name for block in site_of(mutant_of(text, "3", "0")).blocks] == ["A", "B"]


def test_tests_keep_pytests_order_however_many_they_are():
    lines = {str(test): {"m.py": packed({3: 1})} for test in (7, 8, 33)}
    found = coverage.TestCoverage(list(map(str, range(40))), coverage.Traces(lines, lines))
    assert found.candidate(at("2")).tests == found.tests_running([("m.py", 3)]) == ("7", "8", "33")


def test_a_site_knows_whether_it_lies_in_a_while_loop():
    source = Source("mine.py", "a = 1\nwhile b < 2:\n    if c:\n        d = 3\ne = 4\n")
    edits = (Edit(old, "", old, "0").apply(source) for old in "1234")
    assert [site_of(each).is_in_while for each in edits] == [False, True, True, False]


def test_a_mutant_that_runs_at_import_may_reach_any_test():
    assert traced({"b": [3]}, outside=[1]).candidate(at("1")) == (at("1"), Stage.IMPORT, None, None)


def test_the_statements_before_a_handler_have_their_own_lines():
    text = "try:\n    a = 1\n    b = 2\nexcept E:\n    c = 3\n"
    assert [list(site_of(mutant_of(text, old, "0")).lines) for old in "123"] == [[2], [3], [5]]


def test_a_yield_that_is_lost_matters_in_the_innermost_function():
    text = "def f():\n    def g():\n        a = 1\n        yield a\n    return g\n"
    assert list(site_of(mutant_of(text, "yield a", "pass")).lines) == [3, 4]
