"""Projects that run their tests with Django's runner, with unittest, or with a command of their own."""

import os
import shutil
import sys
import tomllib

import psycopg
import pytest

from situations import CHECKED_AND_NOT, DJANGO_PROJECT
from support import assert_refused, contents, environment_with, harness, require, verdicts, with_json, write_files

UNITTEST = {
    "mine.py": CHECKED_AND_NOT,
    "tests.py": """
        import unittest, mine
        class TestMixin:
            def test_it(self): self.assertEqual(self.function(), 1)
        class Checks(TestMixin, unittest.TestCase):
            function = staticmethod(mine.checked)
    """,
}
FEW = ("--operators", "mutmut")


@pytest.fixture(scope="module")
def with_django(tmp_path_factory):
    """An environment without pytest."""
    return environment_with(tmp_path_factory.mktemp("django"), "django", "asgiref", "sqlparse")


def initialized(folder, files, python, *options, **environment):
    """Return what `init` said, and what it wrote."""
    write_files(folder, files)
    done = harness("init", "--python", python, *options, cwd=folder, **environment)
    assert done.returncode == 0, done.stderr
    [file] = folder.glob("*.toml")
    return done.stdout, tomllib.loads(file.read_text())["tool"]["harness"]


@pytest.mark.with_plugins
def test_unittests_tests_run_in_an_environment_that_has_nothing_and_gains_nothing(tmp_path):
    before = contents(bare := environment_with(tmp_path / "bare"))
    said, settings = initialized(project := tmp_path / "project", UNITTEST, bare)
    assert settings == {"source": ["mine.py"], "unittest-pattern": "test*.py"}
    assert "1 test in this folder, to be run by pytest; `python -m unittest` finds as many" in said
    assert f"harness audit --python {bare}" in said
    _, facts = with_json("audit", "--python", bare, *FEW, cwd=project)
    assert (verdicts(facts), contents(bare)) == (["killed", "survived"], before)
    assert "that Topple by Proof brings" in facts["notes"][0]


def test_init_says_if_pytest_finds_other_tests_than_the_projects_runner(tmp_path):
    twice = "\n        def load_tests(loader, tests, pattern): return unittest.TestSuite([tests, Checks('test_it')])"
    said, _ = initialized(tmp_path, UNITTEST | {"tests.py": UNITTEST["tests.py"] + twice}, sys.executable)
    assert 'differs from `python -m unittest`, which finds 2. To use your own runner, set test-command = "' in said


@pytest.mark.parametrize(
    "files",
    [
        {"tests.py": UNITTEST["tests.py"] + "    def setUpModule(): unittest.addModuleCleanup(print)"},
        {"tests/__init__.py": "from .cases import *", "tests/cases.py": UNITTEST["tests.py"]},
    ],
    ids=["clean-up", "gathered in a package"],
)
def test_what_pytest_cannot_run_as_unittest_does_is_left_to_unittest(files, tmp_path):
    _, written = initialized(tmp_path, {"mine.py": CHECKED_AND_NOT} | files, sys.executable)
    assert written["test-command"] == "python -m unittest"


def test_folders_are_named_only_if_pytest_would_find_more_and_a_name_alone_makes_no_test(tmp_path):
    more = {
        "app/__init__.py": "",
        "app/testimonials.py": "A = 1",
        "app/test2.py": "from tests import unittest\nunittest.TestCase",
    }
    files = UNITTEST | more | {"samples/tests_of_it.py": "raise OSError"}
    _, written = initialized(tmp_path, files, sys.executable, "--source", tmp_path / "app")
    assert (written["source"], written["tests"]) == (["app"], ["tests.py"])
    listed = harness("audit", "--list", cwd=tmp_path).stdout
    assert ("testimonials.py" in listed, "test2.py" in listed) == (True, False)


@pytest.mark.long
@pytest.mark.with_plugins
def test_djangos_system_checks_detect_a_mutant_as_they_do_under_its_runner(with_django, tmp_path):
    model = """
        from django.db import models
        class Note(models.Model):
            size = models.IntegerField()
            class Meta: ordering = ["size"]
    """
    tests = "from django.test import SimpleTestCase\nclass Nothing(SimpleTestCase):\n    def test_it(self): pass"
    files = DJANGO_PROJECT | {"notes/models.py": model, "notes/tests.py": tests}
    initialized(tmp_path, files, with_django, "--source", "notes/models.py")
    words = ("--python", with_django, *FEW)
    [mutant] = (each for each in with_json("audit", *words, cwd=tmp_path)[1]["mutants"] if "XXsizeXX" in each["diff"])
    assert (mutant["verdict"], "SystemCheckError" in mutant["detail"]) == ("crashed", True)
    shown = harness("explain", mutant["id"], *words, cwd=tmp_path).stdout
    assert "python -m django check --settings=config.settings && python -m pytest" in shown


@pytest.mark.with_plugins
def test_init_runs_the_projects_code_only_in_a_copy(tmp_path):
    script = f"""
        import contextlib, unittest
        open("made", "w")
        with contextlib.suppress(OSError): open({str(tmp_path / "outside")!r}, "w")
        unittest.main("tests")
    """
    said, _ = initialized(tmp_path / "project", UNITTEST | {"runtests.py": script}, sys.executable)
    assert "`python runtests.py` finds as many" in said
    assert {file.name for file in tmp_path.rglob("*.*")} == {"mine.py", "tests.py", "runtests.py", "harness.toml"}
    assert not (tmp_path / "outside").exists() | (tmp_path / "project" / "made").exists()


@pytest.mark.long
@pytest.mark.with_plugins
def test_a_project_of_manage_py_is_set_up_and_audited(with_django, tmp_path):
    runner = "from django.test.runner import DiscoverRunner\nclass Runner(DiscoverRunner): pass"
    settings = DJANGO_PROJECT["config/settings.py"] + "    TEST_RUNNER = 'config.runner.Runner'"
    files = {"pyproject.toml": '[tool.harness]\nsource = ["notes"]', "config/runner.py": runner}
    write_files(tmp_path, DJANGO_PROJECT | files)
    assert_refused(harness("audit", "--python", with_django, cwd=tmp_path), "`harness init` finds the settings")
    said, written = initialized(tmp_path, {"config/settings.py": settings}, with_django)
    assert (written["django-settings"], written["unittest-pattern"]) == ("config.settings", "test*.py")
    assert "`python manage.py test` finds as many\nYour TEST_RUNNER, config.runner.Runner, is not used" in said
    before = contents(tmp_path), contents(with_django)
    done = harness("audit", "--python", with_django, "--exclude", "models.py", *FEW, cwd=tmp_path)
    assert ("(1 killed + 0 crashed + 0 hung of 2)" in done.stdout, done.returncode) == (True, 1)
    assert (contents(tmp_path), contents(with_django)) == before


@pytest.mark.with_plugins
def test_without_django_in_the_environment_the_settings_come_from_the_projects_files(tmp_path):
    said, written = initialized(tmp_path / "project", DJANGO_PROJECT, environment_with(tmp_path / "bare"))
    assert written["django-settings"] == "config.settings"
    assert "not counted, since it fails: ModuleNotFoundError: No module named 'django'" in said


@pytest.mark.long
@pytest.mark.with_plugins
def test_a_script_that_configures_django_itself_becomes_the_test_command(with_django, tmp_path):
    script = """
        import sys, django, django.conf, django.test.runner, config.settings
        django.conf.settings.configure(**{key: value for key, value in vars(config.settings).items() if key.isupper()})
        django.setup()
        sys.exit(django.test.runner.DiscoverRunner().run_tests([]))
    """
    files = {name: text for name, text in DJANGO_PROJECT.items() if name != "manage.py"} | {"runtests.py": script}
    _, written = initialized(tmp_path, files, with_django, "--source", "notes/sizes.py")
    assert written == {"source": ["notes/sizes.py"], "test-command": "python runtests.py"}
    assert verdicts(with_json("audit", "--python", with_django, *FEW, cwd=tmp_path)[1]) == ["killed", "survived"]


@pytest.mark.long
@pytest.mark.parametrize(
    "options", [(), ("--test-command", "python manage.py test --noinput")], ids=["lent", "command"]
)
@pytest.mark.with_plugins
def test_manage_pys_project_keeps_the_rows_of_its_development_database(options, tmp_path):
    require(port := os.environ.get("HARNESS_POSTGRES_PORT"), "PostgreSQL, by way of .ci/with-postgres,")
    needs = ("django", "asgiref", "sqlparse", "psycopg", "psycopg-binary", "typing-extensions")
    python, project = environment_with(tmp_path / "theirs", *needs), tmp_path / "project"
    server, name = {"host": "127.0.0.1", "port": port, "user": "postgres", "autocommit": True}, f"own{os.getpid()}"
    with psycopg.connect(**server) as admin:
        admin.execute(f"drop database if exists {name}").execute(f"create database {name}")
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": name, "HOST": "127.0.0.1", "PORT": port}
    settings = (
        f"{DJANGO_PROJECT['config/settings.py']}    DATABASES = { ({'default': database | {'USER': 'postgres'}}) }"
    )
    with psycopg.connect(**server, dbname=name) as development:
        development.execute("create table notes_note (id serial primary key, size integer)")
        development.execute("insert into notes_note (size) values (7)")
        initialized(
            project, DJANGO_PROJECT | {"config/settings.py": settings}, python, "--source", "notes/sizes.py", *options
        )
        words = ("audit", "--python", python, *FEW)
        assert_refused(harness(*words, cwd=project), f"--allow-connect 127.0.0.1:{port}")
        _, facts = with_json(*words, "--allow-connect", f"localhost:{port}", cwd=project)
        assert development.execute("select * from notes_note").fetchall() == [(1, 7)]
    assert verdicts(facts) == ["killed", "survived"]


def with_command(folder, command, *options):
    return harness("audit", "--source", "mine.py", *FEW, "--test-command", command, *options, cwd=folder)


def test_a_command_runs_once_for_each_mutant_and_its_exit_code_decides(tmp_path):
    write_files(project := tmp_path / "project", UNITTEST)
    command = f"grep -c 'return 2' mine.py >> {tmp_path}/log; python -m unittest"
    options = ("--test-command", command, "--allow-write", tmp_path / "log", "--full-matrix")
    done, facts = with_json("audit", "--source", "mine.py", *FEW, *options, cwd=project)
    assert (done.returncode, verdicts(facts)) == (1, ["killed", "survived"])
    assert (facts["mutants"][0]["killed_by"], facts["mutants"][0]["shown_by"]) == (["the test command"], [])
    assert (tmp_path / "log").read_text().split().count("1") == 2
    assert not any(claim in done.stdout for claim in ("run by", "first kill", "compare a survivor"))


@pytest.mark.parametrize(
    ("command", "code", "phrase"),
    [
        ("echo the cause; exit 5", 3, "exit code 5\n    the cause\n"),
        ("python -m unittest || true", 2, "passes even when mine.py cannot be imported"),
        ("! grep ' $' mine.py && python -m unittest", 2, "take linters and formatters out of it"),
    ],
)
def test_a_command_that_cannot_judge_a_mutant_is_refused(command, code, phrase, tmp_path):
    write_files(tmp_path, UNITTEST)
    assert_refused(with_command(tmp_path, command), phrase, code=code)


@pytest.mark.parametrize("options", [("--explain",), ("--examples", 5), ("--", "-x")])
def test_what_needs_pytest_is_refused_beside_a_command(options, tmp_path):
    assert_refused(with_command(tmp_path, "true", *options), "cannot go with `test-command`")


@pytest.mark.long
def test_a_command_is_confined_and_limited_and_its_build_step_sees_each_mutant_as_new(tmp_path):
    require(shutil.which("make"), "make")
    check = f"""
        import built
        built.hangs() and [1 for _ in iter(int, 1) if 0]
        built.writes() and open({str(tmp_path / "outside")!r}, "w")
    """
    source = "def hangs():\n    return 0\ndef writes():\n    return 0\n"
    files = {"mine.py": source, "built.py": source, "check.py": check, "Makefile": b"built.py: mine.py\n\tcp $< $@\n"}
    write_files(project := tmp_path / "project", files)
    os.utime(project / "mine.py", (0, 0))
    words = ("audit", "--source", "mine.py", *FEW, "--test-command", "make && python check.py")
    assert verdicts(with_json(*words, cwd=project)[1]) == ["hung", "blocked"]
    assert not (tmp_path / "outside").exists()


@pytest.mark.long
def test_explain_gives_the_command_and_what_it_printed(tmp_path):
    write_files(
        tmp_path,
        UNITTEST | {"pyproject.toml": '[tool.harness]\nsource = "mine.py"\ntest-command = "python -m unittest"'},
    )
    killed, survived = (each["id"] for each in with_json("audit", *FEW, cwd=tmp_path)[1]["mutants"])
    shown = harness("explain", killed, cwd=tmp_path).stdout
    assert ("  python -m unittest\n" in shown, "AssertionError: 2 != 1" in shown) == (True, True)
    assert "passed the whole suite" in harness("explain", survived, cwd=tmp_path).stdout
