"""A cached audit equals a fresh one, whatever was edited, and does only the work that the edit calls for."""

import json
import re
import shutil
import signal
import sqlite3
import subprocess
import time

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
            assert low <= prices.fee(0) <= high + int(os.environ.get("SHOP_SLACK", 0))


        def test_size(least):
            assert words.SEEN or words.size() <= least
    """,
}
ONE = "def f():\n    return 1\n"
STEPS = "@STEPS.append\ndef cap(p):\n    return min(p, 40)\n", "@STEPS.append\ndef cut(p):\n    return p - 5\n"
HIDING = "ON = []\ndef f(level=1):\n    if level == 2:\n        ON.append(level)\n    return level\n"
LOOP = "def f():\n    while 0:\n        if stops():\n            break\ndef stops():\n    return "
FINDING = "def f():\n    globals()['on_' + str(0)]()\ndef on_0():\n    pass\n"
FOUND = "def test_it(): mine.f(3); assert mine.ON == [] or mine.ON == [3, 3]\n"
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
    "state left by another test": ("tests/test_prices.py", "    pass", "    words.SEEN.append(1)"),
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
    """The report without `reused`, and for each function whether its results were."""
    report = project.with_name(f"{project.name}.json")
    cache = () if "--no-cache" in options else ("--cache", project.with_name("cache"))
    done = harness("audit", *cache, *options, "--json", report, cwd=project, **environment)
    assert done.returncode in (0, 1), done.stderr
    facts, reused = json.loads(report.read_text()), {}
    for mutant in facts["mutants"]:
        reused.setdefault(mutant["id"].partition("-")[0], set()).add(mutant.pop("reused"))
    return facts, reused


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


def test_with_nothing_changed_the_suite_runs_once(project, audited_once):
    write_files(project, {"README.md": "Other docs."})
    done = harness("audit", "--cache", project.with_name("cache"), "--verbose", cwd=project)
    assert re.findall(r"Running .*", done.stderr) == ["Running the unmutated tests"]
    assert "{0} of {0} results reused".format(len(audited_once[1]["mutants"])) in done.stdout
    assert audit(project)[0] == audited_once[1]


@pytest.mark.parametrize("name", mostly_long(EDITS, "state left by another test"))
def test_an_edit_gives_what_a_fresh_audit_does(name, project, audited_once):
    toggle(project, name)
    assert audit(project)[0] == audit(project, "--no-cache")[0] != audited_once[1]


@pytest.mark.long
def test_a_variable_that_a_test_reads_counts_and_no_other(project, audited_once):
    assert set().union(*audit(project, UNREAD="1", TERM="other", COLUMNS="99")[1].values()) == {True}
    assert audit(project, SHOP_SLACK="9")[0] == audit(project, "--no-cache", SHOP_SLACK="9")[0] != audited_once[1]


@pytest.mark.parametrize(("name", "redone"), [("function", {"fee"}), ("weakened test", {"price", "scaled"})])
@pytest.mark.long
def test_an_edit_costs_only_what_it_touches(name, redone, project):
    toggle(project, name)
    # The constant's mutants meet every test.
    assert {name for name, flags in audit(project)[1].items() if False in flags} - {"rates"} == redone


@pytest.mark.long
def test_a_new_function_or_test_leaves_the_other_results_and_the_log_says_what_ran(project):
    for path, text in (
        ("shop/rates.py", "def more():\n    return 8\n"),
        ("tests/test_prices.py", "def test_more(): pass\n"),
    ):
        (project / path).write_text((project / path).read_text() + text)
    assert {name for name, flags in audit(project)[1].items() if False in flags} - {"rates"} == {"more"}
    toggle(project, "function")
    log = harness("audit", "--cache", project.with_name("cache"), "--verbose", cwd=project).stderr
    assert ("for lack of a result" in log, "that runs changed code" in log) == (True, True)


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
def test_only_a_library_that_is_imported_counts(tmp_path):
    def reused():
        return audit(tmp_path / "p", "--source", "mine.py", PYTHONPATH=str(tmp_path / "site-packages"))[1]["f"]

    write_files(tmp_path, {"p/mine.py": ONE, "p/test_it.py": "import mine, used\ndef test_it(): assert mine.f() == 1"})
    for name, is_reused in (
        ("used.py", False),
        ("linter.py", True),
        ("linter-2.dist-info/METADATA", True),
        ("used.py", False),
    ):
        write_files(tmp_path / "site-packages", {name: f"# {time.time()}"})
        assert reused() == {is_reused}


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
    options = ("--source", "mine.py", "--operators", "mutmut", "--first-kill")
    words = [*COMMAND, "audit", *options, "--jobs", "1", "--verbose", "--cache", tmp_path / "cache"]
    with subprocess.Popen(words, cwd=tmp_path / "p", stderr=subprocess.PIPE, text=True) as running:
        next(line for line in running.stderr if ": killed" in line)
        time.sleep(1)
        running.send_signal(stop)
        assert stop == signal.SIGKILL or "the same command resumes" in running.stderr.read()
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
                "mine.py": "def f(net):\n    return net * 12000 / 10000\n",
                "test_a.py": "import decimal\ndef test_it(): decimal.getcontext().prec = 28",
                "test_b.py": "import decimal, mine\ndef test_it(): assert mine.f(decimal.Decimal(10)) == 12",
            },
            {"test_a.py": "import decimal\ndef test_it(): decimal.getcontext().prec = 3"},
        ),
        (
            {"mine.py": HIDING, "test_it.py": f"import mine\ndef test_first(): pass\n{FOUND}"},
            {"test_it.py": f"import mine\ndef test_first(): mine.f(3)\n{FOUND}"},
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
    ],
    ids=[
        "a module's doctest",
        "a file that only a mutant finds",
        "a folder that is listed",
        "two survivors that cancel",
        "decorated functions change places",
        "the interpreter's state",
        "an edited test hides a kill",
        "a function that only a hanging mutant calls",
        "a new function that is found without its name",
        "Python code as data",
    ],
)
def test_these_edits_are_seen_too(files, edit, tmp_path):
    options = ("--source", "mine.py", "--operators", "number", "--first-kill")
    write_files(tmp_path / "p", files)
    before = audit(tmp_path / "p", *options)[0]
    write_files(tmp_path / "p", edit)
    assert before["counts"] != audit(tmp_path / "p", *options)[0]["counts"]


def test_a_test_that_forks_can_be_traced(tmp_path):
    tests = "import os, mine\ndef test_it(): os.waitpid(os.fork() or os._exit(0), 0); assert mine.f() == 1"
    write_files(tmp_path / "p", {"mine.py": "def f():\n    return 1\n", "test_it.py": tests})
    assert audit(tmp_path / "p", "--source", "mine.py")[0]["mutants"][0]["reached"]
