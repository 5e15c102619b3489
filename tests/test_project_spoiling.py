"""Suites that share a server or keep a session open, and mutants that spoil what is there."""

import json
import socketserver
import sys
import threading
from collections import defaultdict
from functools import partial

import pytest

from support import assert_refused, audited, harness, linux_only, verdicts, with_json, without, write_files

pytestmark = linux_only
CLIENT = """
    import json, os, socket
    def ask(*words):
        with socket.create_connection(("127.0.0.1", int(os.environ["STORE"]))) as line:
            line.sendall(json.dumps(words).encode() + b"\\n")
            return json.loads(line.makefile().readline())
"""
STORE = """
    from client import ask
    def remove(table):
        return ask("remove", table, 1)
    def add(table):
        return ask("add", table, 1)
    def is_big(table):
        return ask("add", table, 0) > 100
"""
ONLY_NUMBERS = ("--source", "mine.py", "--operators", "number.lowered")


class Store(socketserver.ThreadingTCPServer):
    """A server that has a count of rows for each table."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self._answer)
        self.rows, self.resets = defaultdict(int), 0
        self.port = str(self.server_address[1])

    def _answer(self, line, *_):
        deed, table, count = json.loads(line.makefile().readline())
        self.resets += table == "all"
        if table == "all":
            self.rows.clear()
        self.rows[table] = {"add": self.rows[table] + count, "remove": max(self.rows[table] - count, 0)}.get(deed, 0)
        line.sendall(b"%d\n" % self.rows[table])

    def audit(self, folder, tests, *options, source=STORE, run=with_json):
        write_files(folder, {"client.py": CLIENT, "mine.py": source, "test_it.py": tests})
        words = ("audit", *ONLY_NUMBERS, "--allow-connect", f"localhost:{self.port}", *options)
        return run(*words, cwd=folder, STORE=self.port)


@pytest.fixture
def store():
    with Store() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


RESET = ("--reset", f"""{sys.executable} -c 'from client import ask; ask("clear", "all", 0)'""")
THOROUGH = """
    import mine
    def test_it():
        assert mine.add("a") == 1
        mine.is_big("b")
        assert mine.remove("a") == 0
"""


def by_line(facts):
    return [(each["line"], each["verdict"]) for each in facts["mutants"]]


@pytest.mark.long
def test_a_spoiled_server_ends_the_audit_as_incomplete_with_the_verdicts_so_far(store, tmp_path):
    source = STORE.replace("    def remove", "    def one():\n        return 1\n    def remove")
    tests = THOROUGH.replace("import mine", "import mine\n    def test_one(): assert mine.one() == 1")
    # With more workers, it is chance which mutants get the server before the one that spoils it.
    done, facts = store.audit(tmp_path, tests, "--jobs", 1, source=source)
    assert_refused(done, "incomplete: mutant remove-", f"has spoiled 127.0.0.1:{store.port}", "--reset", code=4)
    assert "flaky" not in done.stderr + done.stdout
    assert (by_line(facts), facts["passed"], facts["untested"], facts["partial"]) == ([(4, "killed")], False, 4, True)
    assert "incomplete: 4 mutants not tested, and 1 of 1 detected" in done.stdout
    assert "PYTEST_XDIST_WORKER" in done.stdout


@pytest.mark.long
def test_with_a_reset_each_mutant_gets_its_own_verdict_and_the_server_is_left_sound(store, tmp_path):
    store.rows["a"] = 5
    _, facts = store.audit(tmp_path, THOROUGH, *RESET)
    assert by_line(facts) == [(4, "killed"), (6, "killed"), (8, "survived"), (8, "survived")]
    assert store.rows["a"] == 0
    assert "ask(" not in facts["command"]


@pytest.mark.long
@pytest.mark.parametrize("at_import", [False, True])
def test_what_a_survivor_leaves_neither_kills_nor_hides_another(at_import, store, tmp_path):
    source = STORE
    if at_import:
        source = source.replace('"remove", table, 1', '"remove", table, A').replace(
            '"add", table, 1', '"add", table, B'
        )
        source = source.replace("import ask", "import ask\n    A = 1\n    B = 1")
    _, facts = store.audit(
        tmp_path, THOROUGH.replace('assert mine.remove("a") == 0', 'mine.remove("a")'), *RESET, source=source
    )
    assert verdicts(facts) == ["survived", "killed", "survived", "survived"]


@pytest.mark.long
def test_a_teardown_that_clears_up_does_not_hide_that_the_server_was_spoiled(store, tmp_path):
    source = "from client import ask\nKEPT = 0\nUNCHECKED = 7\ndef work(): ask('add', 'b', -KEPT); return KEPT"
    tests = """
        import mine, pytest
        from client import ask
        def test_first(): assert mine.work() == 0
        class TestLater:
            @pytest.fixture(scope="class", autouse=True)
            def tidy(self):
                yield
                ask("clear", "b", 0)
            def test_empty(self): assert ask("add", "b", 0) == 0
    """
    assert verdicts(store.audit(tmp_path, tests, source=source)[1]) == ["killed", "survived"]


@pytest.mark.long
@pytest.mark.parametrize("is_reseeded", [True, False], ids=["seeded for each session", "seeded once"])
def test_a_mutant_that_spoils_what_only_another_test_notices_kills_no_other(is_reseeded, store, tmp_path):
    source = """
        from client import ask
        def purge():
            ask("remove", "seed", 9 * (5 > 5))
            return ask("add", "seed", 0) or 7
    """
    tests = f"""
        import mine, pytest
        from client import ask
        @pytest.fixture(scope="session", autouse=True)
        def seed():
            if {is_reseeded}: ask("clear", "seed", 0); ask("add", "seed", 2)
        def test_seeded(): assert ask("add", "seed", 0) == 2
        def test_purge(): assert mine.purge() != 6
    """
    store.rows["seed"] = 2
    reset = f"""{sys.executable} -c 'from client import ask; ask("clear", "seed", 0); ask("add", "seed", 2)'"""
    _, facts = store.audit(tmp_path, tests, "--reset", reset, source=source)
    assert [each["verdict"] for each in facts["mutants"] if "or 6" in each["diff"]] == ["survived"]


@pytest.mark.long
def test_a_reset_that_fails_is_told_with_its_output(store, tmp_path):
    done = store.audit(tmp_path, THOROUGH, "--reset", "echo no such table; exit 7", run=harness)
    assert_refused(done, "--reset command failed with exit status 7", "no such table", code=4)


WITH_IDS = """
    import os, time, pytest, mine
    {}
    def test_it(table):
        assert mine.add(table) == 1
        time.sleep(0.4)
        assert mine.add(table) == 2
        mine.ask("clear", table, 0)
"""
ADD = "from client import ask\ndef add(table): return ask('add', table, 1 if table else 2)"
FIXTURE = "@pytest.fixture\n    def table(request{}):\n        yield (name := {})\n        mine.ask('clear', name, 0)"


@pytest.mark.long
@pytest.mark.parametrize(
    "fixture",
    [
        FIXTURE.format("", "os.environ.get('PYTEST_XDIST_WORKER', 'master')"),
        FIXTURE.format(", worker_id", "worker_id"),
        FIXTURE.format("", "getattr(request.config, 'workerinput', {}).get('workerid', 'master')"),
    ],
    ids=["variable", "fixture", "workerinput"],
)
@pytest.mark.with_plugins
def test_a_suite_that_supports_xdist_gets_its_ids(fixture, store, tmp_path):
    done, facts = store.audit(tmp_path, WITH_IDS.format(fixture), "--jobs", 2, source=ADD)
    assert (verdicts(facts), sorted(store.rows)) == (["killed", "survived"], ["gw0", "gw1", "master"])
    assert "Each worker had its own id" in done.stdout


@pytest.mark.long
@pytest.mark.with_plugins
def test_workers_take_turns_if_the_ids_do_not_keep_them_apart(store, tmp_path):
    fixture = FIXTURE.format("", "os.environ.get('PYTEST_XDIST_WORKER', 'gw')[:2]")
    tests = WITH_IDS.format(fixture).replace("0.4", "2 if 'PYTEST_XDIST_WORKER' in os.environ else 0")
    done, facts = store.audit(tmp_path, tests, "--jobs", 2, source=ADD)
    assert verdicts(facts) == ["killed", "survived"]
    assert "failed when 2 workers" in " ".join(done.stdout.split())


@pytest.mark.long
def test_no_test_runs_with_an_id_if_only_the_controller_would_have_chosen_its_database(store, tmp_path):
    choice = "if 'PYTEST_XDIST_WORKER' not in os.environ: os.environ['TABLE'] = 'for tests'\n    "
    store.audit(
        tmp_path, WITH_IDS.format(choice + FIXTURE.format("", "os.getenv('TABLE', 'real')")), "--jobs", 2, source=ADD
    )
    assert list(store.rows) == ["for tests"]


@pytest.mark.long
def test_a_library_that_reads_the_id_does_not_make_the_suite_support_it(store, tmp_path):
    reading = 'os.getenv("PYTEST_XDIST_WORKER"), hasattr(pytestconfig, "workerinput")'
    library = f"exec(compile({reading!r}, 'library.py', 'exec'))"
    tests = f"import os, mine\ndef test_it(pytestconfig): {library}; mine.is_big('a')"
    assert "since the tests share" in store.audit(tmp_path, tests, "--jobs", 2)[0].stdout


@pytest.mark.long
def test_where_connections_cannot_be_seen_an_allowed_server_counts_as_used(store, tmp_path):
    run = partial(with_json, prefix=without("seccomp"))
    done, _ = store.audit(tmp_path, "import mine\ndef test_it(): assert mine.f()", source="def f(): return 1", run=run)
    assert "one at a time" in done.stdout


THREAD = """
    import os, threading, pytest, mine
    @pytest.fixture(scope="session", autouse=True)
    def loop():
        threading.Thread(target=(done := threading.Event()).wait).start()
        yield
        done.set()
"""


@pytest.mark.long
@pytest.mark.parametrize(
    "test",
    [
        "before = mine.COUNT; assert mine.bump() == before + 1",
        "before = mine.COUNT; assert mine.bump() == before + 1; mine.COUNT = 5",
    ],
    ids=["each time", "once"],
)
def test_state_that_a_test_leaves_for_itself_kills_nothing(test, tmp_path):
    source = "COUNT = int()\ndef bump():\n    global COUNT\n    COUNT += True\n    return COUNT"
    facts = audited(tmp_path, source, f"{THREAD}    def test_it(): {test}")
    assert [each["verdict"] for each in facts["mutants"] if "+    COUNT = True" in each["diff"]] == ["survived"]


@pytest.mark.long
def test_a_file_that_is_read_before_it_is_imported_is_the_mutants_too(tmp_path):
    tests = "import runpy\nEARLY = runpy.run_path('mine.py')['A']\nimport mine\ndef test_it(): assert mine.A == EARLY"
    assert verdicts(audited(tmp_path, "A = 1", tests)) == ["survived", "survived"]
