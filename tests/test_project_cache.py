"""A cached audit equals a fresh one, whatever was edited, and does only the work that the edit calls for."""

import json
import random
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


def test_with_nothing_changed_no_test_is_run(project, audited_once):
    write_files(project, {"README.md": "Docs, which nothing reads."})
    done = harness("audit", "--cache", project.with_name("cache"), "--verbose", cwd=project)
    assert "Running the unmutated tests" not in done.stderr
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
@pytest.mark.parametrize(("seed", "options"), [(0, ()), (1, ("--first-kill",))])
def test_random_edits_never_leave_a_stale_result(seed, options, project):
    chance = random.Random(seed)
    for _ in range(5):
        for name in chance.sample(sorted(EDITS), chance.randint(1, 2)):
            toggle(project, name)
        cached, fresh = audit(project, *options)[0], audit(project, *options, "--no-cache")[0]
        if options:
            cached, fresh = ([mutant["verdict"] for mutant in each["mutants"]] for each in (cached, fresh))
        assert cached == fresh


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
        assert stop == signal.SIGKILL or "the same command goes on" in running.stderr.read()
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
    ],
    ids=[
        "a module's doctest",
        "a file that only a mutant finds",
        "a folder that is listed",
        "two survivors that cancel",
    ],
)
def test_these_edits_are_seen_too(files, edit, tmp_path):
    options = ("--source", "mine.py", "--operators", "number")
    write_files(tmp_path / "p", files)
    before = audit(tmp_path / "p", *options)[0]
    write_files(tmp_path / "p", edit)
    assert before["counts"] != audit(tmp_path / "p", *options)[0]["counts"]


def test_a_test_that_forks_can_be_traced(tmp_path):
    tests = "import os, mine\ndef test_it(): os.waitpid(os.fork() or os._exit(0), 0); assert mine.f() == 1"
    write_files(tmp_path / "p", {"mine.py": "def f():\n    return 1\n", "test_it.py": tests})
    assert audit(tmp_path / "p", "--source", "mine.py")[0]["mutants"][0]["reached"]
