"""A cached audit equals a fresh one, whatever was edited, and reuses results only if nothing was."""

import json
import re
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from support import COMMAND, contents, harness, mostly_long, write_files

FILES = {
    "pyproject.toml": '[tool.harness]\nsource = "shop"\noperators = "mutmut"\n',
    "shop/__init__.py": "",
    "shop/rates.py": "RATE = 2\n\n\ndef scaled(x):\n    return x * RATE\n\n\ndef fallback():\n    return 6\n",
    "shop/prices.py": """
        from shop.rates import fallback, scaled


        def price(x):
            if x > 9:
                return fallback()
            return scaled(x)


        def fee(x, flat=1):
            return x + flat
    """,
    "shop/words.py": "SEEN = []  # pragma: no mutate\n\n\ndef size():\n    return 3\n",
    "README.md": "Docs, which nothing reads.",
    "limits.json": "[1, 1]",
    "conftest.py": "import pytest, sizes\n\n\n@pytest.fixture\ndef least():\n    return sizes.least()\n",
    "sizes.py": "def least():\n    return 3\n",
    "tests/conftest.py": "",
    "tests/test_prices.py": """
        import json, os, pathlib
        from shop import prices, words


        def test_first():
            pass


        def test_price():
            assert prices.price(3) == 6


        def test_fee():
            low, high = json.loads(pathlib.Path("limits.json").read_text())
            assert low <= prices.fee(0) <= high + int(os.environ.get("CI_SLACK", 0))


        def test_size(least):
            assert words.SEEN or words.size() <= least
    """,
}
ONE = "def f():\n    return 1\n"
STEPS = "@STEPS.append\ndef cap(p):\n    return min(p, 40)\n", "@STEPS.append\ndef cut(p):\n    return p - 5\n"
LOOP = "def f():\n    while 0:\n        if stops():\n            break\ndef stops():\n    return "
FINDING = "def f():\n    globals()['on_' + str(0)]()\ndef on_0():\n    pass\n"
VERSIONED = "class Doc:\n    version = {}  # pragma: no mutate\ndef f():\n    Doc.version += 1\n    return Doc\n"
DELEGATES = "import os\ndef f():\n    return 1 == True or os.system('python3 child.py')\n"
PAGE = "{% extends 'base.html' %}{% block n %}{{ n }}{% endblock %}"
EMPTY_REPOSITORY = dict.fromkeys(("../.git/HEAD", "../.git/objects/a", "../.git/refs/a"), "ref: refs/heads/main")
RUNS_SCRIPT = "import os, mine\ndef test_it(): assert not os.system(f'sh ../tools/check.sh {mine.f()}')"
RENDERS = """
    import jinja2, mine
    PAGES = jinja2.Environment(loader=jinja2.FileSystemLoader("."))
    def test_it(): assert "1" in PAGES.get_template("page.html").render(n=mine.f())
"""
READS_DATABASE = """
    import contextlib, sqlite3, mine
    def test_it():
        with contextlib.closing(sqlite3.connect("file:limit.db?mode=ro", uri=True)) as database:
            assert mine.f() <= database.execute("PRAGMA user_version").fetchone()[0]
"""
# Each changes a verdict or a report, and none makes a test fail.
EDITS = {
    "callee that only a mutant calls": ("shop/rates.py", "return 6", "return 7"),
    "constant": ("shop/rates.py", "RATE = 2", "RATE = 1 + 1"),
    "function": ("shop/prices.py", "x + flat", "abs(x) + flat"),
    "weakened test": ("tests/test_prices.py", "price(3) == 6", "price(3)"),
    "new test": (
        "tests/test_prices.py",
        "def test_size",
        "def test_dear():\n    assert prices.price(10) > 0\n\n\ndef test_size",
    ),
    "fixture's callee": ("sizes.py", "return 3", "return 4"),
    "data": ("limits.json", "[1, 1]", "[0, 5]"),
    "moved lines": ("tests/test_prices.py", "import json", "# A note.\nimport json"),
    "pytest's settings": (
        "pyproject.toml",
        "[tool.harness]",
        "[tool.pytest.ini_options]\naddopts = \"-k 'not fee'\"\n[tool.harness]",
    ),
}


def audit(project, *options, **environment):
    """The report without what depends on the order of the tests, and for each function whether its results were."""
    report = project.with_name(f"{project.name}.json")
    cache = () if {"--no-cache", "--cache"} & set(options) else ("--cache", project.with_name("cache"))
    done = harness("audit", *cache, *options, "--json", report, cwd=project, **environment)
    assert done.returncode in (0, 1), done.stderr
    facts, reused = json.loads(report.read_text()), {}
    for mutant in facts["mutants"]:
        reused.setdefault(mutant["id"].partition("-")[0], set()).add(mutant.pop("reused"))
        del mutant["tried"]
    return facts, reused


def database(number):
    with closing(sqlite3.connect(":memory:")) as made:
        made.execute(f"PRAGMA user_version = {number}")
        return made.serialize()


def toggle(project, name):
    path, one, other = EDITS[name]
    text = (project / path).read_text()
    (project / path).write_text(text.replace(other, one) if other in text else text.replace(one, other))


@pytest.fixture(scope="module")
def audited_once(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("once") / "first", FILES)
    before = contents(folder)
    facts, reused = audit(folder)
    assert (contents(folder), set().union(*reused.values())) == (before, {False})
    return folder.parent, facts


@pytest.fixture
def project(audited_once, tmp_path):
    """On another path than the one that filled its cache."""
    shutil.copytree(audited_once[0], tmp_path, dirs_exist_ok=True)
    return (tmp_path / "first").rename(tmp_path / "moved")


def flags(project, *options, **environment):
    return set().union(*audit(project, *options, **environment)[1].values())


def test_with_nothing_changed_the_suite_runs_once(project, audited_once):
    reports = ("--html", "reports/audit.html", "--save-baseline", "survivors.txt")
    for _ in range(2):
        done = harness("audit", "--cache", project.with_name("cache"), *reports, "--verbose", cwd=project)
        assert re.findall(r"Running .*", done.stderr) == ["Running the unmutated tests"]
        assert "{0} of {0} results reused".format(len(audited_once[1]["mutants"])) in done.stdout
    assert audit(project)[0] == audited_once[1]


@pytest.mark.parametrize("name", mostly_long(EDITS, "weakened test"))
def test_an_edit_gives_what_a_fresh_audit_does(name, project, audited_once):
    toggle(project, name)
    assert audit(project)[0] == audit(project, "--no-cache")[0] != audited_once[1]


@pytest.mark.long
def test_a_shells_own_variable_counts_only_if_a_test_reads_it(project, audited_once):
    assert flags(project, TERM_PROGRAM="other", COLUMNS="99") == {True}
    assert audit(project, CI_SLACK="9")[0] == audit(project, "--no-cache", CI_SLACK="9")[0] != audited_once[1]
    assert flags(project, READ_BY_C_CODE="1") == {False}


@pytest.mark.long
def test_after_a_change_to_any_file_no_result_is_reused(project):
    write_files(project, {"README.md": "Other docs."})
    assert flags(project) == {False}


@pytest.mark.long
def test_the_last_killer_goes_first(tmp_path):
    tests = "import mine\ndef test_first(): assert mine.f(){}\ndef test_second(): assert mine.f() == 1"
    for ending, options, killer in (("", (), "second"), (" == 1", (), "second"), (" == 1", ("--no-cache",), "first")):
        write_files(tmp_path / "p", {"mine.py": ONE, "test_it.py": tests.format(ending)})
        facts, _ = audit(tmp_path / "p", "--source", "mine.py", "--operators", "mutmut", *options)
        assert [each["killed_by"] for each in facts["mutants"]] == [[f"test_it.py::test_{killer}"]]


@pytest.mark.long
def test_an_old_survivor_meets_only_the_test_files_that_changed(tmp_path):
    def tried(*options):
        facts, _ = audit(project, "--source", "mine.py", "--operators", "mutmut", *options)
        return [(each["verdict"], each["tried_in_full"]) for each in facts["mutants"]]

    source = "def f():\n    return 1\ndef g():\n    return 1\n"
    tests = {f"test_{name}.py": f"import mine\ndef test_it(): assert mine.{name}()" for name in "fg"}
    write_files(project := tmp_path / "p", {"mine.py": source, **tests})
    assert tried("--save-baseline", "old.txt") == [("survived", True)] * 2
    write_files(project, {"test_g.py": tests["test_g.py"] + " == 1"})
    assert tried("--baseline", "old.txt") == [("survived", False), ("killed", True)]
    words = ("--source", "mine.py", "--operators", "mutmut", "--cache", tmp_path / "cache", "--baseline", "old.txt")
    assert "Not tried in full: 1 old survivor," in harness("audit", *words, cwd=project).stdout
    assert tried("--save-baseline", "old.txt") == [("survived", True), ("killed", True)]


@pytest.mark.long
def test_a_suite_that_has_gone_red_never_passes(tmp_path):
    tests = "import os, mine\ndef test_it(): assert mine.f() == 1 and os.access('hook.sh', os.X_OK)"
    write_files(tmp_path / "p", {"mine.py": "def f():\n    return 1\n", "test_it.py": tests, "hook.sh": ""})
    for mode, code in ((0o755, 0), (0o644, 3)):
        (tmp_path / "p" / "hook.sh").chmod(mode)
        assert (
            harness("audit", "--source", "mine.py", "--cache", tmp_path / "cache", cwd=tmp_path / "p").returncode
            == code
        )


@pytest.mark.long
def test_a_test_that_is_now_skipped_kills_nothing(tmp_path):
    tests = f"""
        import os, pytest, mine
        def test_other(): pass
        @pytest.mark.skipif(not os.access({str(tmp_path / "tool")!r}, 0), reason="")
        def test_it(): assert mine.f() == 1
    """
    write_files(tmp_path, {"p/mine.py": ONE, "p/test_it.py": tests, "tool": ""})
    assert audit(tmp_path / "p", "--source", "mine.py")[0]["passed"]
    (tmp_path / "tool").unlink()
    assert audit(tmp_path / "p", "--source", "mine.py")[0]["counts"]["killed"] == 0


@pytest.mark.long
def test_packages_and_files_outside_the_project_count(tmp_path):
    def reused():
        return flags(tmp_path / "p", "--source", "mine.py", PYTHONPATH=f"{tmp_path}/site-packages:{tmp_path}/editable")

    tests = f"import mine, used\ndef test_it(): assert mine.f() == 1; open({str(tmp_path / 'a.csv')!r}).close()"
    tests += f"\n__import__('runpy').run_path({str(tmp_path / 'cases.py')!r})"
    tests += f"\nlist(__import__('pathlib').Path({str(tmp_path / 'corpus')!r}).glob('*'))"
    files = [
        "site-packages/used.py",
        "site-packages/other-2.dist-info/RECORD",
        "editable/other.py",
        "a.csv",
        "cases.py",
    ]
    write_files(tmp_path, {"p/mine.py": ONE, "p/test_it.py": tests})
    write_files(tmp_path, dict.fromkeys([*files, "corpus/old"], ""))
    assert (reused(), reused()) == ({False}, {True})
    for name in [*files, "corpus/new"]:
        write_files(tmp_path, {name: "# Changed."})
        assert reused() == {False}, name


STARTS = {
    "from Python": "os.system",
    "from C": "ctypes.CDLL(None).system",
    "only when it is not traced": "(len(mine.f.__code__.co_names) or os.system)",
}


@pytest.mark.parametrize("way", mostly_long(STARTS, "from Python"))
def test_nothing_is_reused_if_a_program_may_have_read_a_file_outside(way, tmp_path):
    tests = f"import ctypes, os, mine\ndef test_it(): assert not {STARTS[way]}(b'sh {tmp_path}/check.sh %d' % mine.f())"
    write_files(tmp_path, {"p/mine.py": ONE, "p/test_it.py": tests, "check.sh": 'test "$1" = 1'})
    options = ("--source", "mine.py", "--operators", "mutmut")
    assert audit(tmp_path / "p", *options)[0]["passed"]
    write_files(tmp_path, {"check.sh": "true"})
    assert not audit(tmp_path / "p", *options)[0]["passed"]


@pytest.mark.long
def test_a_test_that_reads_the_source_does_not_keep_results_from_being_reused(tmp_path):
    tests = "import mine\ndef test_it(): assert mine.f() == 1 and 'print(' not in open(mine.__file__).read()"
    write_files(tmp_path, {"p/mine.py": ONE, "p/test_it.py": tests})
    assert [audit(tmp_path / "p", "--source", "mine.py")[1] for _ in range(2)] == [{"f": {False}}, {"f": {True}}]


@pytest.mark.parametrize("damage", ["file", "values", "schema"])
@pytest.mark.long
def test_a_damaged_cache_is_rebuilt(damage, project, audited_once):
    [file] = project.with_name("cache").glob("*.sqlite")
    if damage == "file":
        file.write_bytes(file.read_bytes()[:5000] + b"noise" * 999)
    else:
        with sqlite3.connect(file) as database:
            database.execute(
                "UPDATE entries SET value = x'00'" if damage == "values" else "ALTER TABLE entries DROP used"
            )
        database.close()
    assert audit(project)[0] == audited_once[1]
    assert set().union(*audit(project)[1].values()) == {True}


@pytest.mark.long
def test_two_audits_share_a_cache(project, audited_once, tmp_path):
    toggle(project, "constant")
    words = [*COMMAND, "audit", "--cache", tmp_path / "cache"]
    both = [subprocess.Popen(words, cwd=project, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) for _ in range(2)]
    assert [(b"cache" in each.communicate()[1], each.returncode) for each in both] == [(False, 1)] * 2
    assert set().union(*audit(project)[1].values()) == {True}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.long
def test_a_stopped_audit_goes_on_where_it_was(stop, tmp_path):
    tests = f"""
        import os, time, mine
        def test_early(): assert mine.early() == 0
        def test_late():
            while mine.late() and os.access({str(tmp_path / "hold")!r}, 0): time.sleep(0.05)
            assert mine.late() == 0
    """
    source = "def early():\n    return 0\ndef late():\n    return 0\n"
    write_files(tmp_path, {"hold": "", "p/mine.py": source, "p/test_it.py": tests})
    options = ("--source", "mine.py", "--operators", "mutmut")
    words = [*COMMAND, "audit", *options, "--jobs", "1", "--verbose", "--cache", tmp_path / "cache"]
    with subprocess.Popen(words, cwd=tmp_path / "p", stderr=subprocess.PIPE, text=True) as running:
        next(line for line in running.stderr if ": killed" in line)
        time.sleep(1)
        running.send_signal(stop)
        assert stop == signal.SIGKILL or "The same command resumes" in running.stderr.read()
    (tmp_path / "hold").unlink()
    assert audit(tmp_path / "p", *options)[1] == {"early": {True}, "late": {False}}


@pytest.mark.long
@pytest.mark.parametrize(
    ("files", "edit"),
    [
        (
            {
                "mine.py": '""">>> mine()\n1"""\ndef mine():\n    return 1\n',
                "pytest.ini": "[pytest]\naddopts = --doctest-modules",
            },
            {"mine.py": '""">>> bool(mine())\nTrue"""\ndef mine():\n    return 1\n'},
        ),
        (
            {
                "mine.py": "def f():\n    return 1\n",
                "test_it.py": "import glob, mine\ndef test_it(): assert mine.f() == 1 or not glob.glob('*.case')",
            },
            {"new.case": ""},
        ),
        (
            {
                "mine.py": "def f():\n    return 1\n",
                "test_it.py": "import os, mine\n"
                "def test_it(): assert max(map(len, os.listdir())) < 30 or mine.f() == 1",
            },
            {"x" * 30: ""},
        ),
        (
            {"mine.py": "A = 1\nB = 1\n", "test_it.py": "import os, mine\ndef test_it(): pass"},
            {"test_it.py": "import os, mine\ndef test_it(): assert mine.A == mine.B"},
        ),
        (
            {
                "mine.py": "STEPS = []\n" + "".join(STEPS),
                "test_it.py": "import mine\ndef test_it(): assert mine.STEPS[1](mine.STEPS[0](60)) in (35, 40)",
            },
            {"mine.py": "STEPS = []\n" + "".join(STEPS[::-1])},
        ),
        (
            {
                "mine.py": LOOP + "None",
                "test_it.py": "import mine\ndef test_it(): mine.f()",
            },
            {"mine.py": LOOP + "f"},
        ),
        (
            {"mine.py": FINDING, "test_it.py": "import mine\ndef test_it(): mine.f()"},
            {"mine.py": FINDING + "def on_1():\n    pass\n"},
        ),
        (
            {
                "mine.py": ONE,
                "sample.py": "#",
                "test_it.py": "import mine, tokenize\n"
                "def test_it(): assert mine.f() <= len(tokenize.open('sample.py').read())",
            },
            {"sample.py": "# Longer."},
        ),
        (
            {"mine.py": VERSIONED.format(0), "test_it.py": "import mine\ndef test_it(): assert mine.f().version > 0"},
            {"mine.py": VERSIONED.format(1)},
        ),
        (
            {"mine.py": ONE, "test_it.py": READS_DATABASE, "limit.db": database(1)},
            {"limit.db": database(2)},
        ),
        (
            {"mine.py": ONE, "test_it.py": RUNS_SCRIPT, "../tools/check.sh": "[ $1 = 1 ]", **EMPTY_REPOSITORY},
            {"../tools/check.sh": "[ $1 -gt 0 ]"},
        ),
        (
            {"mine.py": DELEGATES, "test_it.py": "import mine\ndef test_it(): assert mine.f()", "child.py": "exit(0)"},
            {"child.py": "exit(1)"},
        ),
        (
            {"mine.py": ONE, "test_it.py": RENDERS, "page.html": PAGE, "base.html": "{% block n %}{% endblock %} 1"},
            {"base.html": "{% block n %}{% endblock %}"},
        ),
    ],
    ids=[
        "a module's doctest",
        "a file that only a mutant finds",
        "a folder that is listed",
        "two survivors that cancel",
        "decorated functions change places",
        "a function that only a hanging mutant calls",
        "a new function that is found without its name",
        "Python code as data",
        "a field that is named version",
        "a database that C code reads",
        "a script beside the project",
        "code that only a mutant's child runs",
        "an inherited template",
    ],
)
def test_these_edits_are_seen_too(files, edit, tmp_path):
    options = ("--source", "mine.py", "--operators", "number")
    write_files(project := tmp_path / "repository" / "p", files)
    before = audit(project, *options, "--cache", tmp_path / "cache")[0]
    write_files(project, edit)
    assert before["counts"] != audit(project, *options, "--cache", tmp_path / "cache")[0]["counts"]


@pytest.mark.long
def test_a_test_that_forks_can_be_traced(tmp_path):
    tests = "import os, mine\ndef test_it(): os.waitpid(os.fork() or os._exit(0), 0); assert mine.f() == 1"
    write_files(tmp_path / "p", {"mine.py": "def f():\n    return 1\n", "test_it.py": tests})
    assert audit(tmp_path / "p", "--source", "mine.py")[0]["mutants"][0]["reached"]
