"""Survivors of small projects, explained by the real command."""

import json
import socket
import textwrap

import pytest
from plain_pytest import offered_assert_holds, offered_test_holds

from harness.api import run_audit
from harness.mutants.generator import generate
from harness.mutants.mutant import Source
from harness.options.loading import load_settings
from harness.project.explain import explainer
from support import audited, contents, harness, mostly_long, with_json, without, write_files

SHOP = """
    import asyncio, random, time, uuid
    from dataclasses import dataclass
    from datetime import datetime
    from enum import Enum

    FREE_FROM = 20

    def shipping(total):
        if total >= 50:
            return 0
        return 5

    def fee(total):
        return 0 if total > FREE_FROM else 2

    def tidy(prices):
        prices.sort()
        return len(prices)

    def at_least(price, floor):
        return floor if price - floor < 0 else price

    class Size(Enum):
        SMALL = "s"
        LARGE = "l"

    @dataclass
    class Item:
        price: int
        size: Size = Size.SMALL

    def weight(items: list[Item]) -> int:
        return sum(3 if each.size is Size.LARGE else 1 for each in items)

    class Cart:
        def __init__(self):
            self._prices = []
            self._visits = 0

        def add(self, price):
            if price < 0:
                raise ValueError(price)
            self._visits += 1
            self._prices += [price]

        def total(self):
            return sum(self._prices)

    def receipt(total):
        return {"id": uuid.uuid4().hex, "at": time.time(), "tax": total * 2}

    def age(born):
        return datetime.now().year - born

    def token(size):
        return [uuid.uuid4().hex, id(object()), time.time_ns(), random.SystemRandom().random() < 0.5, size + 0]

    def evens(count):
        for number in range(count):
            if number % 2 == 0:
                yield number

    async def later(delay):
        await asyncio.sleep(0)
        return delay + 7

    def discounter(rate):
        def discounted(price):
            return price - rate
        return discounted

    def tags(text):
        return list(set(text.split()) - {"XX"})[:9]
"""
SHOP_TESTS = """
    import asyncio
    import mine
    from mine import Cart, shipping

    def test_shipping():
        assert (shipping(100), shipping(10), mine.fee(100)) == (0, 5, 0)

    def test_cart():
        cart = Cart()
        cart.add(3)

    def test_the_rest():
        mine.tidy([3, 1, 2]), mine.at_least(4, 2), mine.receipt(4), mine.age(2000), mine.token(3), mine.tags("a b c")
        list(mine.evens(5)), asyncio.run(mine.later(1)), mine.discounter(2)(10)
"""


def offer_of(mutant):
    """The text of its test or its assert."""
    return mutant["test"] or (mutant["explanation"]["assertion"] or {}).get("text", "")


def offer_holds(folder, mutant):
    return (offered_test_holds if mutant["test"] else offered_assert_holds)(folder, mutant)


def ids_of(source, *edits):
    """Each edit is a part of the line that the mutant brings in, or of one that it takes out.

    Then "-" comes first if `pass` stands for that line, and "=" if `return None` does.
    """
    mutants = generate(Source("mine.py", textwrap.dedent(source))).mutants

    def fits(mutant, edit):
        old, _, new = f"{mutant.diff(0)}\n".partition("\n+")
        old += "\n"
        if instead := {"-": "pass", "=": "return None"}.get(edit[0]):
            return edit[1:] in old and new.strip() == instead
        return edit in new and edit not in old

    return {edit: next(mutant.id for mutant in mutants if fits(mutant, edit)) for edit in edits}


def explained(folder, source, tests, *edits, options=(), files=(), **environment):
    write_files(folder, {"mine.py": source, "tests/test_it.py": tests, "pyproject.toml": "", **dict(files)})
    ids = ids_of(source, *edits)
    words = ("audit", "--source", "mine.py", "--explain", "--only", ",".join(ids.values()), *options)
    done, facts = with_json(*words, cwd=folder, **environment)
    by_id = {mutant["id"]: mutant for mutant in facts["mutants"]}
    assert {mutant["verdict"] for mutant in facts["mutants"]} == {"survived"}
    assert "Topple by Proof itself failed" not in json.dumps(facts)
    return done, {edit: by_id[id] for edit, id in ids.items()}


# The edit, its answer, the smallest call, and a line of the test.
ANSWERS = [
    ("total > 50", "untried", "shipping(50)", "assert shipping(50) == 0"),
    ("total >= 51", "untried", "shipping(50)", "assert shipping(50) == 0"),
    ("FREE_FROM = 21", "untried", "mine.fee(21)", "assert mine.fee(21) == 0"),
    ("-prices.sort()", "unchecked", "prices = [3, 2]; mine.tidy(prices)", "assert prices == [2, 3]"),
    ("floor <= 0", "no-difference", None, None),
    ("sum(4 if", "untried", "mine.weight([mine.Item(1, size=mine.Size.LARGE)])", "== 3"),
    ("price <= 0", "untried", "Cart().add(0)", "assert Cart().add(0) is None"),
    ("-raise ValueError", "untried", "Cart().add(-1)", "with pytest.raises(ValueError):"),
    ("_visits += 2", "unchecked", "cart = Cart(); cart.add(0)", None),
    ("_prices = [price]", "untried", "cart = Cart(); cart.add(3); cart.add(3); cart.total()", "cart.total() == 6"),
    ("total * 3", "unchecked", "mine.receipt(4)", "assert mine.receipt(4)['tax'] == 8"),
    ("year + born", "unchecked", "at time 1700000000, mine.age(2000)", None),
    ("number % 3", "unchecked", "list(mine.evens(5))", "assert list(mine.evens(5)) == [0, 2, 4]"),
    ("delay + 8", "unchecked", "asyncio.run(mine.later(1))", "import asyncio"),
    ("price + rate", "unchecked", "mine.discounter(2)(10)", "assert mine.discounter(2)(10) == 8"),
]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    return folder, *explained(folder, SHOP, SHOP_TESTS, *(row[0] for row in ANSWERS), "size - 0", "[:10]")


@pytest.mark.long
@pytest.mark.each_python
def test_each_survivor_gets_its_answer_and_a_test_that_holds(shop):
    folder, done, mutants = shop
    found = [(edit, mutants[edit]["explanation"]["answer"], mutants[edit]["smallest"]) for edit, *_ in ANSWERS]
    assert found == [row[:3] for row in ANSWERS]
    for edit, _, smallest, line in ANSWERS:
        mutant = mutants[edit]
        assert mutant["differs"] is (smallest is not None)
        assert (line in offer_of(mutant) and offer_holds(folder, mutant)) if line else not offer_of(mutant), edit
    assert mutants["-prices.sort()"]["explanation"]["seen"] == {
        "call": "tidy([3, 1, 2])",
        "original": "leaves prices as [1, 2, 3]",
        "mutant": "leaves prices as [3, 1, 2]",
        "is_private": False,
        "test": "tests/test_it.py::test_the_rest",
        "copied": [],
    }
    assert "only private state differs" in mutants["_visits += 2"]["explanation"]["text"]
    assert "that ran the edited line, in which only numbers were varied" in mutants["floor <= 0"]["explanation"]["text"]
    assert mutants["total > 50"]["test"].endswith("def test_shipping_examples():\n    assert shipping(50) == 0\n")
    assert "reads the date" in mutants["year + born"]["explanation"]["obstacle"]
    assert mutants["floor <= 0"]["explanation"]["calls"] > 50
    assert not mutants["size - 0"]["differs"]
    assert mutants["total > 50"]["test"] == mutants["total >= 51"]["test"]
    assert done.stdout.count("assert shipping(50) == 0") == 1
    assert " ".join(done.stdout.split()).count("records what the code does today") == 1
    accepting = [line.split()[2] for line in done.stdout.splitlines() if "harness accept" in line]
    assert {*accepting} == {each["id"] for each in mutants.values() if each["differs"] is False}
    assert "equivalent" not in done.stdout
    # The order of a set of strings is not the same tomorrow.
    assert not offer_of(mutants["[:10]"]) or offer_holds(folder, mutants["[:10]"])


TIMED = """
    import asyncio, os, random, sqlite3, time
    from time import monotonic

    def issue():
        return int(time.time())

    def is_valid(token, max_age):
        return int(time.time()) - token < max_age

    class Lease:
        def __init__(self, seconds):
            self.ends = monotonic() + seconds

        def has_ended(self):
            return monotonic() > self.ends

    def back_off(attempt):
        time.sleep(600 * attempt)

    async def pause(attempt):
        await asyncio.sleep(700 * attempt)

    def jitter(scale):
        return scale * random.random()

    class Stock:
        def __init__(self, db):
            self.db = db

        def is_low(self, limit):
            return self.db.execute("select 731").fetchone()[0] < limit

    def delay(factor):
        if factor == 0:
            return 0.0
        return factor * 2

    def link(name):
        return os.path.relpath("/var/log/" + name)

    def summary(prices):
        return {"count": len(prices), "total": sum(prices) + 5}

    def never(size):
        if size * size < 0:
            return 41
        return size * size >= -9
"""
TIMED_TESTS = """
    import asyncio, sqlite3, pytest, mine

    @pytest.fixture
    def stock():
        return mine.Stock(sqlite3.connect(":memory:"))

    def test_stock(stock):
        assert stock.is_low(2000)

    def test_summary():
        found = mine.summary([1, 2])
        assert found["count"] == 2

    def test_the_rest():
        assert mine.is_valid(mine.issue() - 55, 400) and not mine.Lease(90).has_ended()
        mine.back_off(0), asyncio.run(mine.pause(0)), mine.jitter(2), mine.delay(0), mine.link("a"), mine.never(2)
"""
# The edit, and a line of its test.
ON_THE_CLOCK = {
    "token <= max_age": "monkeypatch.setattr('time.time', lambda: 1700000000.0)",
    ">= self.ends": "monkeypatch.setattr('mine.monotonic', lambda: 1000.0)",
    "601 * attempt": "assert sum(sleeps) == 600.0",
    "701 * attempt": "monkeypatch.setattr('asyncio.sleep', AsyncMock(side_effect=sleeps.append))",
    "scale / random": "random.seed(0)",
    "[0] <= limit": "(stock):\n    assert stock.is_low(731) is False",
}


@pytest.mark.long
def test_the_clock_chance_and_fixtures_are_the_same_on_both_sides(tmp_path):
    others = ("return 1.0", "if False:", "XX/var/log/", "sum(prices) + 6", "return 42", ">= -10")
    done, mutants = explained(tmp_path, TIMED, TIMED_TESTS, *ON_THE_CLOCK, *others)
    for edit, line in ON_THE_CLOCK.items():
        assert line in offer_of(mutants[edit]), mutants[edit]["explanation"]
        assert offer_holds(tmp_path, mutants[edit]), edit
    _, equal, located, unchecked, unreached, unchanged = (mutants[edit] for edit in others)
    assert (equal["explanation"]["answer"], equal["test"]) == ("no-difference", None)
    assert (offer_of(located) or None, "in another folder" in located["explanation"]["obstacle"]) == (None, True)
    assert unchecked["explanation"]["assertion"] == {
        "test": "tests/test_it.py::test_summary",
        "file": "tests/test_it.py",
        "line": 12,
        "text": "    assert found == {'count': 2, 'total': 8}",
    }
    assert offered_assert_holds(tmp_path, unchecked)
    assert "after line 12 of tests/test_it.py, in test_summary" in " ".join(done.stdout.split())
    assert (unreached["explanation"]["answer"], unreached["explanation"]["calls"]) == ("not-compared", 0)
    assert unchanged["explanation"]["answer"] == "no-difference"


@pytest.mark.long
def test_a_project_that_has_freezegun_gets_tests_that_use_it(tmp_path):
    source = """
        from datetime import datetime
        class Token:
            def __init__(self):
                self._made = datetime.now()
            def is_fresh(self):
                return (datetime.now() - self._made).total_seconds() < 3600
    """
    tests = (
        "import freezegun, mine\n@freezegun.freeze_time('2020-01-02')\ndef test_it(): assert mine.Token().is_fresh()"
    )
    [mutant] = explained(tmp_path, source, tests, "<= 3600")[1].values()
    assert "with freeze_time('2020-01-02 00:00:00') as frozen:" in mutant["test"], mutant["explanation"]
    assert ("frozen.tick(3600)" in mutant["test"], offered_test_holds(tmp_path, mutant)) == (True, True)


@pytest.mark.long
def test_with_a_baseline_only_new_survivors_are_explained(tmp_path):
    old, new = (f"def {name}():\n    return {number}\n" for name, number in (("f", 1), ("g", 5)))
    tests = "import mine\ndef test_it(): mine.f(), vars(mine).get('g', int)()"
    audited(tmp_path, old, tests, "--save-baseline", "old.txt")
    for options, wanted in (((), [False, True]), (("--all",), [True, True])):
        facts = audited(tmp_path, old + new, tests, "--baseline", "old.txt", "--explain", *options)
        assert [bool(each["explanation"]) for each in facts["mutants"]] == wanted


@pytest.mark.long
def test_shards_keep_their_explanations(tmp_path):
    write_files(
        tmp_path, {"mine.py": "def f(x):\n    return x >= 5\n", "test_it.py": "import mine\ndef test_it(): mine.f(9)"}
    )
    for shard in (1, 2):
        harness(
            "audit",
            "--source",
            "mine.py",
            "--explain",
            "--shard",
            f"{shard}/2",
            "--json",
            f"{shard}.json",
            cwd=tmp_path,
        )
    _, facts = with_json("audit", "--merge", "1.json", "2.json", "--markdown", "all.md", cwd=tmp_path)
    offers, report = [offer_of(mutant).strip() for mutant in facts["mutants"]], (tmp_path / "all.md").read_text()
    assert len(offers) >= 2
    assert all(offer and offer in report for offer in offers)


@pytest.mark.long
def test_explain_gives_one_answer_and_keeps_it_until_the_code_changes(tmp_path):
    source = "def limit():\n    return 50\n\ndef shipping(total):\n    return 0 if total >= limit() else 5 * 50\n"
    tests = "from mine import shipping\ndef test_it(): assert shipping(10**6) == 0"
    write_files(tmp_path / "project", {"mine.py": source, "test_it.py": tests})
    [id] = ids_of(source, "5 * 51").values()

    def explain():
        done = harness(
            "explain", id, "--source", "mine.py", "--cache", tmp_path / "cache", "-v", cwd=tmp_path / "project"
        )
        return "Explaining 1 survivor" in done.stderr, " ".join(done.stdout.split())

    (is_run, first), again = explain(), explain()
    assert (is_run, again) == (True, (False, first))
    assert "shipping(0) returns 250, but with the mutant it returns 255" in first
    assert "Run by test_it.py::test_it" in first
    write_files(tmp_path / "project", {"mine.py": source.replace("return 50", "return -50")})
    is_run, changed = explain()
    assert is_run
    assert "shipping(0) returns 250" not in changed


@pytest.mark.parametrize("lacking", mostly_long(["", "landlock,seccomp"], ""))
@pytest.mark.long
def test_generated_calls_write_nothing_reach_no_server_and_show_no_secret(tmp_path, lacking):
    source = """
        import os, shutil, socket, subprocess, tempfile, threading
        SERVER = ("127.0.0.1", int(os.environ["PORT"]))
        OPEN = socket.create_connection(SERVER)

        def purge(count):
            if count > 5:
                shutil.rmtree(os.environ["OUTSIDE"])
                return count + 1

        def save(count):
            if count > 6:
                open("notes.txt", "w").close()
                return count + 2

        def ping(count):
            if count > 7:
                socket.create_connection(SERVER).sendall(b"new")
                return count + 3

        def tell(count):
            if count > 8:
                OPEN.sendall(b"old")
                return count + 4

        def start(count):
            if count > 9:
                subprocess.run(["true"])
                return count + 5

        def notify(count):
            if count > 10:
                threading.Timer(0.05, lambda: socket.create_connection(SERVER).sendall(b"late")).start()
                return count + 7

        def clear(name):
            folder = os.path.join(tempfile.gettempdir(), "app", name)
            return shutil.rmtree(folder) if os.path.isdir(folder) else (len(name) - 3) * 8

        def key(count):
            return os.environ["API_TOKEN"][::-1] * (count + 6)
    """
    tests = """
        import mine
        def test_it():
            mine.purge(0), mine.save(0), mine.ping(0), mine.tell(0), mine.start(0), mine.key(-5)
            mine.notify(0), mine.clear("job")
    """
    write_files(tmp_path / "outside", {"precious": "kept"})
    before = contents(tmp_path / "outside")
    with socket.create_server(("127.0.0.1", 0), backlog=500) as server:
        environment = {
            "PORT": str(server.getsockname()[1]),
            "OUTSIDE": str(tmp_path / "outside"),
            "API_TOKEN": "s3cr3t-value",
        }
        edits = [*(f"count - {number}" for number in range(1, 8)), "3) * 9"]
        options = ("--allow-write", tmp_path / "outside", "--allow-connect", f"localhost:{environment['PORT']}")
        done, mutants = explained(
            tmp_path / "project", source, tests, *edits, options=options, prefix=without(lacking), **environment
        )
        server.setblocking(False)
        received = []
        with pytest.raises(BlockingIOError):  # noqa: PT012
            while True:
                with server.accept()[0] as connection:
                    received.append(connection.recv(9))
    assert set(received) == {b""}
    assert contents(tmp_path / "outside") == before
    obstacles = [mutants[edit]["explanation"]["obstacle"] for edit in edits]
    assert [mutant["test"] for mutant in mutants.values()] == [None] * 8
    for index, deed in {0: "write", 1: "write", 2: "connect", 4: "start a program"}.items():
        assert f"tried to {deed}" in obstacles[index]
    assert mutants["count - 6"]["differs"]
    assert "might change files" in obstacles[7]
    assert "t3rc3s" not in done.stdout + json.dumps(mutants)


@pytest.mark.long
def test_endless_loops_objects_with_no_source_and_a_path_that_the_tests_set(tmp_path):
    source = """
        def halvings(number):
            steps = 0
            while number > 100:
                number //= 2
                steps += 1
            return steps

        class Tank:
            def __init__(self, level):
                self.level = level

            def is_full(self):
                return self.level >= 90

        def lock(resource):
            return resource.size + 1

        def label(name):
            return name.upper() if len(name) > 12 else name
    """
    tests = """
        import sys, pathlib
        sys.path.insert(0, str(pathlib.Path(__file__).parent.parent))
        import mine

        def test_it():
            tank = mine.Tank.__new__(mine.Tank)
            tank.level = 90
            tank.is_full(), mine.halvings(3), mine.label("a")
    """
    _, mutants = explained(tmp_path, source, tests, "-number //= 2", "level > 90", "size - 1", ">= 12")
    assert "with the mutant it does not return" in mutants["-number //= 2"]["explanation"]["text"]
    assert not mutants["-number //= 2"]["test"]
    assert mutants["level > 90"]["explanation"]["seen"]["original"] == "returns True"
    assert (mutants["size - 1"]["explanation"]["answer"], mutants["size - 1"]["differs"]) == ("not-compared", None)
    assert "sys.path.insert" in mutants[">= 12"]["test"]
    assert offered_test_holds(tmp_path, mutants[">= 12"])


ODD = """
    import contextlib, sys, time, types, warnings
    from datetime import date

    LEVELS = range(1, 4)
    THIS_YEAR = date.today().year
    _MISSING = object()

    def first(items, default=_MISSING, /):
        return items[0] + 1

    def message(size):
        return types.SimpleNamespace(**{"from": size + 2})

    def dump(size):
        with sys.stdout as out:
            out.write("x")
        return size + 3

    def age(born):
        return THIS_YEAR - born + 4

    def stamp(size):
        return time.strftime("%Y") * (size + 5)

    class Celsius(float):
        pass

    def warmer(degrees):
        return Celsius(degrees + 6)

    class Config:
        retries = 0

        @classmethod
        def enable(cls, more):
            cls.retries = 3
            return more + 7

    class Tank:
        def __init__(self):
            self._level = self.size = 0

        @property
        def level(self):
            return self._level

        @level.setter
        def level(self, value: int):
            self._level = value + 8

        def spare(self):
            return 0 if self.size > 50 else 1 + 9

    @contextlib.contextmanager
    def scaled(size):
        yield size + 10

    def careful(size):
        if size > 11:
            warnings.warn("large")

    def lenient(**options):
        options.setdefault("unused", 13)

    class Refused(Exception):
        def __init__(self, code):
            self.code = code

    def refuse(code):
        error = Refused(0)
        error.code = code + 14
        raise error

    def shard(key):
        return hash(key + "salt") % 2 + 12
"""
ODD_TESTS = """
    import pytest, mine

    @pytest.mark.parametrize("level", mine.LEVELS)
    def test_levels(level):
        assert level

    def test_it():
        mine.first([1]), mine.message(1), mine.age(2000), mine.stamp(1), mine.warmer(1), mine.Config.enable(0)
        mine.lenient(size=1), pytest.raises(mine.Refused, mine.refuse, 1), mine.careful(0), mine.shard("a")
        tank = mine.Tank()
        tank.size = 100
        assert (tank.level, tank.spare()) == (0, 0)
        with mine.scaled(1):
            pass
"""


@pytest.mark.long
def test_odd_code_gets_a_test_that_holds_or_none(tmp_path):
    with_test = ["[0] - 1", "size - 2", "degrees - 6", "value - 8", "1 - 9", "size - 10", "size >= 11", "code - 14"]
    without = ["size - 3", "born - 4", "size - 5", "more - 7", "2 - 12", '"unused", 14']
    _, mutants = explained(tmp_path, ODD, ODD_TESTS, "range(1, 3)", *with_test, *without)
    for edit in with_test:
        assert offer_of(mutants[edit]), (edit, mutants[edit]["explanation"])
        assert offer_holds(tmp_path, mutants[edit])
    assert [mutants[edit]["test"] for edit in without] == [None] * len(without)
    assert mutants['"unused", 14']["differs"] is False
    assert mutants["1 - 9"]["explanation"]["answer"] == "untried"


@pytest.mark.parametrize("options", [(), pytest.param(("--full-matrix",), marks=pytest.mark.long)])
@pytest.mark.long
def test_each_kill_by_a_property_says_how_many_examples_it_took(tmp_path, options):
    source = "def early():\n    return 2\n\ndef late():\n    return 79\n"
    tests = """
        from hypothesis import given, strategies as st
        import mine

        def failing_on(number, is_mutated):
            seen = []
            @given(st.integers())
            def check(value):
                seen.append(value)
                assert not (is_mutated() and value in seen[number - 1 : number])
            return check

        def test_early():
            failing_on(3, lambda: mine.early() != 2)()

        def test_late():
            failing_on(80, lambda: mine.late() != 79)()

        def test_plain():
            assert mine.early() == 2
    """
    facts = audited(tmp_path, source, tests, *options)
    early, late = facts["mutants"]
    assert facts["median_examples"] == {"test_it.py::test_early": 3, "test_it.py::test_late": 80}
    assert (early["late"], late["late"]) == (False, bool(options))
    assert late["kills"]["test_it.py::test_late"]["examples"] == 80
    if options:
        assert early["kills"]["test_it.py::test_plain"]["examples"] is None
        told = harness("audit", "--source", "mine.py", "--operators", "mutmut", *options, cwd=tmp_path).stdout
        assert "only test_it.py::test_late kills it, on example 80 of 100" in " ".join(told.split())


@pytest.mark.long
def test_a_fault_of_ours_in_one_explanation_costs_no_verdict(tmp_path, monkeypatch):
    write_files(tmp_path, {"mine.py": "def f():\n    return 1\n", "test_it.py": "import mine\ndef test_it(): mine.f()"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(explainer, "difference_of", lambda finding: 1 / 0)
    result = run_audit(load_settings(source=["mine.py"], operators=["mutmut"], explain=True))
    [survivor] = result.survivors
    assert "Topple by Proof itself failed with ZeroDivisionError" in survivor.record.explanation.obstacle


@pytest.mark.long
def test_a_kept_assert_follows_its_test_down_the_file(tmp_path):
    source, tests = "def f():\n    return 1\n", "import mine\ndef test_it():\n    mine.f()\n"
    for start, line in (("", 3), ("# A remark.\n", 4)):
        [mutant] = audited(tmp_path / "project", source, start + tests, "--explain", "--cache", tmp_path / "cache")[
            "mutants"
        ]
        assert mutant["explanation"]["assertion"]["line"] == line


@pytest.mark.long
def test_what_would_break_another_test_or_was_not_watched_is_not_claimed(tmp_path):
    source = """
        import itertools, time
        NUMBERS = itertools.count()
        def ticket():
            return next(NUMBERS), 50
        def expiry():
            return time.time() + 30
        def rows():
            yield from [0] * 150
            yield 70
    """
    tests = """
        import mine
        def test_first():
            assert mine.ticket()[0] == 0
        def test_second():
            mine.expiry(), list(mine.rows())
            assert mine.ticket()[0] == 1
    """
    ticket, expiry, rows = explained(tmp_path, source, tests, ", 51", "+ 31", "yield 71")[1].values()
    assertion = ticket["explanation"]["assertion"]
    assert (ticket["test"], assertion and assertion["test"]) in [(None, None), (None, "tests/test_it.py::test_second")]
    assert (expiry["explanation"]["answer"], rows["explanation"]["answer"]) == ("unchecked", "not-compared")


FRAMES = """
    import contextlib, socket
    import numpy as np

    with contextlib.suppress(OSError), socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))

    def big_orders(orders, limit):
        return orders[orders["amount"] > limit]

    def labelled(prices):
        prices = prices.copy()
        prices.index = prices.index.set_names("day")
        return prices

    def above(values, limit):
        return values[values > limit]

    def spread(prices):
        return np.nan if len(prices) < 2 else prices.max() - prices.min()

    def grouped(orders, size):
        return orders.assign(note=object(), size=size + 7)
"""
FRAMES_TESTS = """
    import numpy as np, pandas as pd, mine
    DAYS = pd.date_range("2020-01-01", periods=3)

    def test_big_orders():
        result = mine.big_orders(pd.DataFrame({"amount": [5, 10, 50]}, index=DAYS), 10)
        assert 50 in list(result["amount"])

    def test_the_rest():
        assert mine.labelled(pd.Series([1.0, 2.0, 3.0], index=DAYS)).index.name == "day"
        assert 50 in mine.above(np.array([5, 12, 50]), 10)
        assert mine.spread(pd.Series([1.5, 2.0, 4.0])) == 2.5
        mine.grouped(pd.DataFrame({"amount": [5]}), 1)
"""


@pytest.mark.long
def test_arrays_and_frames_are_compared_and_asserted_by_their_values(tmp_path):
    lines = {
        '"] >= limit': "pd.testing.assert_frame_equal(result, pd.DataFrame({'amount': [50]}, index=",
        "values >= limit": "np.testing.assert_array_equal(",
        "prices = prices\n": "pd.testing.assert_series_equal(prices, ",
        "<= 2": "assert mine.spread(pd.Series([",
    }
    _, mutants = explained(tmp_path, FRAMES, FRAMES_TESTS, *lines, "size + 8")
    for edit, line in lines.items():
        assert line in offer_of(mutants[edit]), mutants[edit]["explanation"]
        assert offer_holds(tmp_path, mutants[edit])
    assert not any(word in offer_of(each) for each in mutants.values() for word in ("repr", "__name__"))
    assert (
        "returns a DataFrame, which is too large or holds other objects" in mutants["size + 8"]["explanation"]["text"]
    )


@pytest.mark.long
def test_claims_are_no_stronger_than_the_search_and_a_function_gets_one_test(tmp_path):
    source = """
        import gettext

        class Log:
            def __init__(self, path):
                self.file = open(path, "a+")

            def is_full(self, limit):
                return self.file.tell() >= limit

        def grade(score):
            if score > 90:
                return "a"
            return "b" if score >= 40 else "c"

        def label(thing):
            return "some" if thing.size > 13 else "few"

        def catalogue(name):
            return gettext.NullTranslations()
    """
    tests = """
        import pytest, mine

        @pytest.fixture
        def log(tmp_path):
            (tmp_path / "log").write_text("x" * 437)
            log = mine.Log(tmp_path / "log")
            yield log
            log.file.close()

        def test_log(log):
            assert not log.is_full(5000)

        def test_grade_examples():
            class Thing:
                size = 1
            assert (mine.grade(100), mine.grade(0), mine.label(Thing())) == ("a", "c", "few")
            mine.catalogue("en")
    """
    edits = ("tell() > limit", "score >= 90", "score > 40", "size >= 13", "=gettext.Null")
    _, mutants = explained(tmp_path, source, tests, *edits)
    full, high, low, unvaried, lost = (mutants[edit] for edit in edits)
    assert ("(log):\n    assert log.is_full(437) is True" in full["test"], offer_holds(tmp_path, full)) == (True, True)
    assert high["test"] == low["test"]
    assert (high["test"].count("def test_"), high["test"].count("assert mine.grade(")) == (1, 2)
    assert "def test_grade_examples_2():" in high["test"]
    assert (unvaried["explanation"]["answer"], unvaried["differs"]) == ("not-compared", None)
    assert (lost["differs"], offer_of(lost)) == (True, "")
