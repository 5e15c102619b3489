"""Tiny projects, each named for the way in which a shortcut could give a verdict that plain pytest would not."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Situation:
    """`verdicts` are stated too, so that agreeing with pytest on nothing much is not enough."""

    files: dict
    verdicts: dict
    source: str = "mine.py"
    start: str = "."
    links: dict = field(default_factory=dict)
    environment: dict = field(default_factory=dict)
    commands: tuple = ()


ONE = "def f():\n    return 1\n"
CHECKS_ONE = "import mine\ndef test_f(): assert mine.f() == 1\n"
WITH_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": ""}
KILLED, SURVIVED = {"killed": 1}, {"survived": 1}


def single(source, tests, verdicts, more=None, **options):
    files = {"pytest.ini": "", "mine.py": source, "tests/test_it.py": tests, **(more or {})}
    return Situation(files, verdicts, **options)


SITUATIONS = {
    "value_is_read_from_a_cache": single(
        "import functools\n@functools.cache\ndef f():\n    return 1\n",
        """
        from mine import f
        def test_fills(): f()
        def test_reads(): assert f() == 1
        def test_refills():
            f.cache_clear()
            f()
        """,
        KILLED,
    ),
    "two_survivors_could_cancel": single(
        "import functools\n@functools.cache\ndef f():\n    return 1\n@functools.cache\ndef g():\n    return 1\n",
        """
        from mine import f, g
        def test_fills(): f(), g()
        def test_reads(): assert f() == g()
        def test_refills():
            f.cache_clear(), g.cache_clear()
            f(), g()
        """,
        {"killed": 2},
    ),
    "value_is_cached_in_home": single(
        ONE,
        """
        import pathlib, mine
        def test_it():
            file = pathlib.Path.home() / "cached"
            file.exists() or file.write_text(str(mine.f()))
            assert file.read_text() == "1"
        """,
        KILLED,
    ),
    "state_leaks_into_a_later_test": single(
        "SEEN = []  # pragma: no mutate\ndef f():\n    SEEN.append(1)\n",
        "import mine\ndef test_acts(): mine.f()\ndef test_looks(): assert set(mine.SEEN) <= {1}\n",
        {"killed": 2},
    ),
    "an_earlier_test_hides_the_mutant": single(
        "SCALE = [1]  # pragma: no mutate\ndef f():\n    return 1\n",
        """
        import mine
        def test_sets(): mine.SCALE[0] = 0
        def test_it(): assert mine.f() * mine.SCALE[0] == mine.SCALE[0]
        """,
        KILLED,
    ),
    "an_earlier_test_makes_the_mutant_needless": single(
        "def f():\n    return True\n",
        """
        import pytest, mine
        @pytest.fixture(scope="session")
        def folder(tmp_path_factory): return tmp_path_factory.mktemp("shared") / "made"
        def test_makes(folder): folder.mkdir()
        def test_it(folder): (folder / "inner").mkdir(parents=mine.f())
        """,
        KILLED,
    ),
    "a_test_that_cannot_fail_kills_nothing": single(
        ONE,
        "import pytest, mine\ndef test_it(request): request.applymarker(pytest.mark.xfail); assert mine.f() == 1",
        SURVIVED,
    ),
    "a_plugin_ends_the_session": single(
        ONE,
        """
        import mine
        def test_a(request): mine.f() > 1 and setattr(request.session, "shouldfail", "enough")
        def test_b(): mine.f()
        """,
        {"crashed": 1},
    ),
    "a_later_test_tidies_up_before_the_teardown": single(
        ONE,
        """
        import pytest, mine
        @pytest.fixture(scope="module")
        def seen():
            yield (found := [])
            assert 2 not in found
        def test_it(seen): seen.append(mine.f())
        def test_tidies(seen): seen.clear()
        """,
        SURVIVED,
    ),
    "two_survivors_could_cancel_through_files": single(
        ONE + ONE.replace("f()", "g()"),
        """
        import pathlib, mine
        F, G = pathlib.Path("f"), pathlib.Path("g")
        def test_f(): F.write_text(str(mine.f()))
        def test_g(): G.write_text(str(mine.g()))
        def test_same(): assert not F.exists() or F.read_text() == G.read_text()
        """,
        {"killed": 2},
    ),
    "what_we_use_is_mocked_for_the_whole_session": single(
        ONE,
        CHECKS_ONE,
        KILLED,
        {"tests/conftest.py": "import os, socket\nsocket.socket.sendall = os.getpid = int"},
    ),
    "a_siblings_script_finds_the_source": Situation(
        {
            "inner/pytest.ini": "",
            "inner/mine.py": ONE,
            "scripts/show.py": "import pathlib, runpy\ntop = pathlib.Path(__file__).resolve().parents[1]\n"
            "print(runpy.run_path(top / 'inner' / 'mine.py')['f']())",
            "inner/tests/test_it.py": "import subprocess, sys\n"
            "def test_it(): assert subprocess.check_output([sys.executable, '../scripts/show.py']) == b'1\\n'",
        },
        KILLED,
        start="inner",
        commands=("git init -q",),
    ),
    "a_lock_is_left_behind": single(
        "def f():\n    return 1\ndef unchecked():\n    return 1\n",
        """
        import pathlib, mine
        def test_it():
            lock = pathlib.Path.home() / "lock"
            lock.touch(exist_ok=False)
            mine.unchecked()
            assert mine.f() == 1
            lock.unlink()
        """,
        KILLED | SURVIVED,
    ),
    "a_child_starts_with_the_session": single(
        ONE,
        "def test_asks(child): assert child.communicate(b'\\n')[0] == b'1\\n'",
        KILLED,
        {
            "tests/conftest.py": """
            import subprocess, sys, pytest, mine
            code = "import mine; print(flush=True); input(); print(mine.f())"
            CHILD = subprocess.Popen([sys.executable, "-c", code], stdin=-1, stdout=-1, bufsize=0)
            CHILD.stdout.readline()
            @pytest.fixture
            def child(): return CHILD
            """
        },
    ),
    "a_test_sets_its_own_tracer": single(
        "def f():\n    return 1\ndef unchecked():\n    return 1\n",
        """
        import sys, mine
        def test_it():
            before = sys.gettrace()
            sys.settrace(lambda *_: None)
            found = mine.f(), mine.unchecked()
            sys.settrace(before)
            assert found[0] == 1
        """,
        KILLED | SURVIVED,
    ),
    "a_test_runs_the_text_of_the_source": single(
        "def f():\n    return 1\ndef unchecked():\n    return 1\n",
        """
        import mine
        def test_it():
            exec(open(mine.__file__).read(), names := {})
            assert (names["f"](), names["unchecked"]())[0] == 1
        """,
        KILLED | SURVIVED,
    ),
    "the_source_decides_what_is_skipped": single(
        "OLD = False\ndef f():\n    return True\n",
        """
        import pytest, mine
        def test_nothing(): pass
        @pytest.mark.skipif(bool(mine.OLD) is False, reason="off")
        def test_old(): assert 0
        def test_skips_itself():
            assert mine.f()
            pytest.skip()
        """,
        {"killed": 2} | SURVIVED,
    ),
    "a_survivor_skips_the_test_that_kills_another": single(
        "import functools\nON = True\n@functools.cache\ndef f():\n    return 1\n",
        """
        import pytest, mine
        def test_fills(): mine.f()
        @pytest.mark.skipif(not mine.ON, reason="off")
        def test_reads(): assert mine.f() == 1
        def test_refills(): mine.f.cache_clear(), mine.f()
        """,
        KILLED | {"survived": 2},
    ),
    "only_the_end_of_the_session_fails": single(
        ONE,
        "import mine, conftest\ndef test_it(): conftest.SEEN.append(mine.f())",
        {"crashed": 1},
        {"tests/conftest.py": "SEEN = []\ndef pytest_sessionfinish(session): session.exitstatus = int(2 in SEEN)"},
    ),
    "python_is_optimized": single(ONE, CHECKS_ONE, KILLED, environment={"PYTHONOPTIMIZE": "1"}),
    "a_rewritten_assert_is_read": single(
        ONE,
        """
        import pytest, mine
        def test_it():
            with pytest.raises(AssertionError, match="assert 1 == 0"):
                assert mine.f() == 0
        """,
        KILLED,
    ),
    "settings_lie_above_the_project": Situation(
        {
            ".pytest.ini": "[pytest]\nfilterwarnings = error",
            "data.txt": "",
            "inner/pyproject.toml": "[project]\nname = 'inner'",
            "inner/mine.py": ONE,
            "inner/tests/test_it.py": """
            import os, warnings, mine
            def test_it():
                assert os.path.exists("../data.txt")
                mine.f() == 1 or warnings.warn("odd")
            """,
        },
        KILLED,
        start="inner",
    ),
    "the_tests_ask_git": single(
        ONE,
        """
        import subprocess, mine
        def test_it():
            assert b"mine.py" in subprocess.check_output(["git", "ls-files"])
            subprocess.run(["git", "config", "left.behind", "yes"], check=True)
            assert mine.f() == 1
        """,
        KILLED,
        commands=("git init -q", "git add ."),
    ),
    "the_repository_lies_above_the_project": Situation(
        {
            "inner/pytest.ini": "",
            "inner/mine.py": ONE,
            "inner/tests/test_it.py": """
            import subprocess, mine
            def test_it(): assert b"mine.py" in subprocess.check_output(["git", "ls-files"]) and mine.f() == 1
            """,
        },
        KILLED,
        start="inner",
        commands=("git init -q", "git add ."),
    ),
    "a_package_is_named_harness": Situation(
        {
            "pytest.ini": "",
            "harness/__init__.py": "",
            "harness/errors.py": ONE,
            "tests/test_it.py": "from harness.errors import f\ndef test_f(): assert f() == 1",
        },
        KILLED,
        source="harness",
    ),
    "a_helper_is_named_harness": single(
        ONE,
        "from harness import EXPECTED\n" + CHECKS_ONE.replace("1", "EXPECTED"),
        KILLED,
        {"tests/harness.py": "EXPECTED = 1"},
    ),
    "a_subpackage_is_a_link": Situation(
        {
            "pytest.ini": "",
            "pkg/__init__.py": "",
            "common/sub/mine.py": ONE,
            "tests/test_it.py": "from pkg.sub " + CHECKS_ONE,
        },
        KILLED,
        source="pkg",
        links={"pkg/sub": "../common/sub"},
    ),
    "forks_share_much_memory": single(
        ONE,
        """
        import multiprocessing, time, mine
        def test_it():
            held = b"x" * 150_000_000
            with multiprocessing.get_context("fork").Pool(mine.f() ** 4):
                time.sleep(0.3)
        """,
        SURVIVED,
    ),
    "the_terminal_is_written_to": single(
        ONE,
        CHECKS_ONE + "def test_writes(request): request.config.get_terminal_writer().line('hello')",
        KILLED,
        {"pytest.ini": "[pytest]\naddopts = --setup-show"},
    ),
    "a_test_is_run_again": single(
        "def f():\n    return 1\ndef second_time():\n    return 1\n",
        """
        import pytest, mine
        TRIES = []
        @pytest.mark.flaky(reruns=2, reruns_delay=0.1)
        def test_it():
            TRIES.append(None)
            assert len(TRIES) >= mine.second_time() and mine.f() == 1
        """,
        KILLED | SURVIVED,
        environment=WITH_PLUGINS,
    ),
    "a_test_has_a_timeout": single(
        "def f():\n    return 0\ndef g():\n    return 0\n",
        """
        import time, pytest, mine
        @pytest.mark.timeout(1)
        def test_by_signal(): time.sleep(9 * mine.f())
        @pytest.mark.timeout(1, method="thread")
        def test_by_thread(): time.sleep(9 * mine.g())
        """,
        {"hung": 2},
        environment=WITH_PLUGINS,
    ),
    "a_default_is_used_or_only_read": single(
        "def f(a=1, *, b=1):\n    return a\ndef g(a=1):\n    pass\ndef h(a=1):\n    pass\n",
        """
        import inspect, mine
        AT_IMPORT = inspect.signature(mine.h).parameters["a"].default
        def test_used(): assert mine.f() == 1
        def test_read(): assert inspect.signature(mine.g).parameters["a"].default == 1
        def test_read_at_import(): assert AT_IMPORT == mine.h.__defaults__[0]
        """,
        {"killed": 2, "survived": 2},
    ),
    "a_closure_loses_its_cell": single(
        "def outer(x):\n    def inner():\n        return abs(x)\n    return inner\n",
        "import mine\nF = mine.outer(-1)\ndef test_it(): assert F() == 1\ndef test_other(): pass",
        KILLED,
    ),
    "only_a_report_shows_the_failure": single(
        "".join(f"def {name}():\n    return 0\n" for name in "abcde"),
        """
        import logging, unittest, warnings, pytest, mine
        def test_warns(): mine.a() and warnings.warn("no")
        def test_logs(): logging.error("%d", "text" if mine.b() else 1)
        def test_skips(tmp_path): mine.c() and pytest.skip()
        def test_is_marked(request): mine.d() and request.applymarker(pytest.mark.xfail(strict=True))
        class TestParts(unittest.TestCase):
            def test_part(self):
                with self.subTest(): self.assertEqual(mine.e(), 0)
        """,
        {"killed": 4, "survived": 1},
        {"pytest.ini": "[pytest]\nfilterwarnings = error"},
    ),
    "a_fixture_reads_its_tests_report": single(
        ONE,
        CHECKS_ONE,
        KILLED,
        {
            "tests/conftest.py": """
            import pytest
            @pytest.hookimpl(wrapper=True)
            def pytest_runtest_makereport(item, call):
                setattr(item, call.when, report := (yield))
                return report
            @pytest.fixture(autouse=True)
            def looks(request):
                yield
                request.node.call
            """
        },
    ),
    "examples_cannot_be_copied_or_are_changed": single(
        "".join(f"def {name}():\n    return 0\n" for name in "abcd"),
        """
        import threading, mine
        from hypothesis import given, strategies as st
        class Mark: pass
        MARK = Mark()
        @given(st.lists(st.integers(), min_size=1))
        def test_changed(numbers): numbers.pop(), numbers.clear(); assert not mine.a()
        @given(st.builds(threading.Lock), st.functions())
        def test_uncopied(lock, function): assert lock.acquire(False); mine.b() and function()
        @given(st.just(MARK))
        def test_same(mark): assert not mine.c() or mark is MARK
        @given(st.just(MARK))
        def test_other(mark): assert not mine.d() or mark is not MARK
        """,
        {"killed": 2, "survived": 2},
    ),
    "examples_depend_on_the_mutant": single(
        "".join(f"def {name}():\n    return 0\n" for name in "abcde"),
        """
        import mine
        from hypothesis import assume, given, stateful, strategies as st
        @given(st.booleans().map(lambda _: mine.a()))
        def test_built(number): assert number == 0
        @given(st.none().flatmap(lambda _: st.integers(0, 5 * mine.b())))
        def test_bounded(number): assert number == 0
        @given(st.integers(0, 9))
        def test_assumed(number): assume(number < 5 + 5 * mine.c()); assert number < 5
        @given(st.data())
        def test_drawn(data): assert not mine.d() or data.draw(st.integers(0, 9)) < 10
        class Counting(stateful.RuleBasedStateMachine):
            total = 0
            @stateful.rule()
            def add(self): self.total += mine.e(); assert self.total < 2
        TestCounting = Counting.TestCase
        """,
        {"killed": 4, "survived": 1},
    ),
    "an_edit_does_not_compile": single("for _ in ():\n    break\n" + ONE, CHECKS_ONE, KILLED),
    "lines_end_in_crlf": single(
        b"def f():\r\n    return 1\r\n",
        "import mine\ndef test_it(): assert mine.f() and open('mine.py', 'rb').read().count(b'\\r\\n') >= 2",
        SURVIVED,
    ),
    "doctests_lie_in_the_source": Situation(
        {
            "pytest.ini": "[pytest]\naddopts = --doctest-modules",
            "tests/__init__.py": 'def f():\n    """\n    >>> f()\n    1"""\n    return 1\ndef g():\n    return 1\n',
        },
        KILLED | SURVIVED,
        source="tests",
    ),
}

CHECKED_AND_NOT = "def checked():\n    return 1\ndef unchecked():\n    return 1\n"
DJANGO_PROJECT = {
    "manage.py": """
        import os, sys
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
        from django.core.management import execute_from_command_line
        execute_from_command_line(sys.argv)
    """,
    "config/settings.py": """
        import sys
        INSTALLED_APPS = ["notes"] * (sys.argv[1:2] == ["test"] or "runtests" in sys.argv[0])
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "development.db"}}
    """,
    "notes/__init__.py": "",
    "notes/models.py": "from django.db import models\nclass Note(models.Model):\n    size = models.IntegerField()",
    "notes/sizes.py": CHECKED_AND_NOT,
    "notes/tests.py": """
        from django.test import TransactionTestCase
        from notes import models, sizes
        class Notes(TransactionTestCase):
            def test_it(self):
                models.Note.objects.all().delete()
                self.assertEqual(models.Note.objects.create(size=sizes.checked()).size, 1)
    """,
}
