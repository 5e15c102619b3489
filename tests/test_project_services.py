"""Services with Django and FastAPI, on a real PostgreSQL."""

import os
import secrets
import shutil
import signal
import subprocess
import time

import psycopg
import pytest
from plain_pytest import truth

from support import COMMAND, ROOT, require, verdicts, with_json, write_files

pytestmark = [pytest.mark.long, pytest.mark.with_plugins]


class Server:
    """A user of its own, so that other tests' databases do not show."""

    def __init__(self, admin, port):
        self.admin, self.user = admin, f"user{secrets.token_hex(4)}"
        admin.execute(f"create user {self.user} createdb")
        self.variables = {"PGHOST": "127.0.0.1", "PGPORT": port, "PGUSER": self.user}
        self.options = ("--allow-connect", f"localhost:{port}", "--jobs", "2")

    def databases(self):
        query = "select datname from pg_database where datdba::regrole::text = %s"
        return [name for [name] in self.admin.execute(query, [self.user])]

    def audit(self, folder, *options):
        return with_json("audit", *self.options, *options, cwd=folder, **self.variables)


@pytest.fixture
def server():
    require(port := os.environ.get("HARNESS_POSTGRES_PORT"), "PostgreSQL, by way of .ci/with-postgres,")
    with psycopg.connect(host="127.0.0.1", port=port, user="postgres", autocommit=True) as admin:
        yield Server(admin, port)


@pytest.mark.parametrize(("name", "note"), [("django", "its own test database"), ("fastapi", "its own id")])
def test_an_example_gets_the_verdicts_of_plain_pytest_and_leaves_no_database(name, note, server, tmp_path):
    project = shutil.copytree(ROOT / "examples" / f"{name}-service", tmp_path / name)
    done, facts = server.audit(project)
    assert (done.returncode, server.databases()) == (0, [])
    assert f"Each worker had {note}" in facts["notes"][2]
    # benchmarks/pytest_agreement.py compares them all.
    for number, mutant in enumerate(facts["mutants"]):
        if mutant["verdict"] == "survived" or not number % 32:
            assert truth(project, mutant, ["-x"], environment=server.variables).agrees_with(mutant["verdict"]), mutant


def notes_app(folder, tests, options=""):
    """Its migration stores a random number, and makes the title as long as `limits.py` says."""
    files = {
        "pytest.ini": f"[pytest]\nDJANGO_SETTINGS_MODULE = config\npythonpath = .\naddopts = {options}",
        "config.py": """
            import os
            INSTALLED_APPS = ["notes"]
            DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGUSER"]}}
        """,
        "notes/__init__.py": "",
        "notes/limits.py": "LONGEST = 3",
        "notes/models.py": """
            from django.db import models
            class Note(models.Model):
                id = models.AutoField(primary_key=True)
                title = models.CharField(max_length=3, default="a")
            def pause(): return 0
        """,
        "notes/migrations/__init__.py": "",
        "notes/migrations/0001_first.py": """
            from django.db import migrations, models
            from notes.limits import LONGEST
            class Migration(migrations.Migration):
                operations = [
                    migrations.CreateModel("Note", [
                        ("id", models.AutoField(primary_key=True)), ("title", models.CharField(max_length=LONGEST))
                    ]),
                    migrations.RunSQL("create table origin as select random()"),
                ]
        """,
        "test_it.py": "import os, pytest\nfrom django.db import connection\nfrom notes.models import *\n" + tests,
    }
    write_files(folder, files)


def test_migrations_run_again_only_for_a_mutant_that_they_import(server, tmp_path):
    tests = """
def test_it(db):
    Note.objects.create(title="abc")
    with connection.cursor() as cursor:
        cursor.execute("select * from origin")
        assert Note._meta.get_field("title").max_length == 3 and Note().title == "a", cursor.fetchall()
"""
    notes_app(tmp_path, tests, "--reuse-db")
    _, facts = server.audit(
        tmp_path, "--source", "notes", "--exclude", "migrations", "--operators", "number.lowered,string.wrap"
    )
    killed = [(each["file"], *each["kills"].values()) for each in facts["mutants"] if each["kills"]]
    assert [file for file, _ in killed] == ["notes/limits.py", "notes/models.py", "notes/models.py"]
    assert "too long" in killed[0][1]["evidence"]
    assert killed[1][1]["evidence"] == killed[2][1]["evidence"]
    assert server.databases() == []


def test_after_ctrl_c_no_database_is_left_even_if_a_query_is_running(server, tmp_path):
    notes_app(tmp_path, "def test_it(db): connection.cursor().execute('select pg_sleep(%s)', [600 * pause()])")
    words = ["audit", "--source", "notes/models.py", "--operators", "number", "--no-cache", *server.options]
    with subprocess.Popen(
        [*COMMAND, *words], cwd=tmp_path, env=os.environ | server.variables, process_group=0
    ) as audit:
        query = "select from pg_stat_activity where usename = %s and query like '%%pg_sleep(600)'"
        while audit.poll() is None and server.admin.execute(query, [server.user]).fetchone() is None:
            time.sleep(0.05)
        assert server.databases()
        os.killpg(audit.pid, signal.SIGINT)
    assert (audit.returncode, server.databases()) == (130, [])


def test_a_user_who_may_not_create_databases_keeps_the_one_that_is_there(server, tmp_path):
    notes_app(tmp_path, "def test_it(db): assert Note.objects.count() == pause()", "--reuse-db")
    server.admin.execute(f"alter user {server.user} nocreatedb")
    server.admin.execute(f"create database test_{server.user} owner {server.user}")
    done, facts = server.audit(tmp_path, "--source", "notes/models.py", "--operators", "number.lowered")
    assert (verdicts(facts), server.databases()) == (["survived", "killed"], [f"test_{server.user}"])
    assert "one at a time" in done.stdout


def test_a_connection_beside_djangos_own_makes_the_workers_take_turns(server, tmp_path):
    notes_app(
        tmp_path, "import psycopg\ndef test_it(db): psycopg.connect(dbname='postgres').close(); assert not pause()"
    )
    done, _ = server.audit(tmp_path, "--source", "notes/models.py", "--operators", "number.lowered")
    assert "one at a time" in done.stdout


SEEDING = """
    from django.apps import apps
    from django.db import migrations
    class Migration(migrations.Migration):
        dependencies = [("notes", "0001_first")]
        operations = [migrations.RunPython(lambda *_: apps.get_model("notes.Note").objects.create())]
"""


def test_a_migration_that_uses_a_real_model_runs_again_for_its_mutants(server, tmp_path):
    notes_app(tmp_path, "def test_it(db): assert Note.objects.get().title == 'a'")
    write_files(tmp_path, {"notes/migrations/0002_seed.py": SEEDING})
    _, facts = server.audit(tmp_path, "--source", "notes/models.py", "--operators", "string.wrap")
    assert [each["verdict"] != "survived" for each in facts["mutants"]] == [True]


def test_what_the_migrations_of_one_database_write_in_another_is_there(server, tmp_path):
    mark = "@pytest.mark.django_db(databases='__all__')"
    notes_app(tmp_path, f"{mark}\ndef test_it(): assert Note.objects.count() != 2 + (not pause())")
    write_files(tmp_path, {"notes/migrations/0002_seed.py": SEEDING})
    configure(tmp_path, "DATABASES['other'] = {**DATABASES['default'], 'NAME': os.environ['PGUSER'] + 'b'}")
    _, facts = server.audit(tmp_path, "--source", "notes/models.py", "--operators", "number.lowered")
    assert (verdicts(facts), server.databases()) == (["survived", "killed"], [])


def configure(folder, line):
    with (folder / "config.py").open("a") as settings:
        settings.write(f"{line}\n")


ONE_MUTANT = ("--source", "notes/models.py", "--operators", "number.lowered")


def test_each_mutant_gets_the_ids_of_a_new_database(server, tmp_path):
    notes_app(tmp_path, "def test_it(db): assert Note.objects.create().id == 1 or not pause()")
    assert verdicts(server.audit(tmp_path, *ONE_MUTANT)[1]) == ["survived", "survived"]


@pytest.mark.parametrize("statement", ["ALTER DATABASE {name} SET work_mem = '7MB'", "SET work_mem = '7MB'"])
def test_a_setting_that_a_migration_makes_is_there_for_every_mutant(statement, server, tmp_path):
    tests = """
def test_it(db):
    if pause():
        with connection.cursor() as cursor:
            cursor.execute("select from pg_db_role_setting, pg_database d where setdatabase = d.oid "
                "and datname = current_database() union select where current_setting('work_mem') = '7MB'")
            assert cursor.rowcount
"""
    notes_app(tmp_path, tests)
    run = f"editor.execute({statement!r}.format(name=editor.connection.settings_dict['NAME']))"
    migration = SEEDING.replace('*_: apps.get_model("notes.Note").objects.create()', f"_, editor: {run}")
    write_files(tmp_path, {"notes/migrations/0002_set.py": migration})
    assert verdicts(server.audit(tmp_path, *ONE_MUTANT)[1]) == ["survived", "survived"]


def test_a_name_that_leaves_no_room_for_our_suffix_is_shortened(server, tmp_path):
    notes_app(tmp_path, "def test_it(db): assert Note.objects.count() == pause()")
    configure(tmp_path, "DATABASES['default']['NAME'] += 'x' * 45")
    assert (verdicts(server.audit(tmp_path, *ONE_MUTANT)[1]), server.databases()) == (["survived", "killed"], [])


def test_with_a_connection_pool_each_worker_has_its_own_copy_of_the_migrated_database(server, tmp_path):
    tests = """
def test_it(db):
    with connection.cursor() as cursor:
        cursor.execute("select * from origin")
        assert not pause(), cursor.fetchall()
"""
    notes_app(tmp_path, tests)
    configure(tmp_path, "DATABASES['default']['OPTIONS'] = {'pool': True}")
    done, facts = server.audit(tmp_path, "--source", "notes/models.py", "--operators", "number")
    evidence = [kill["evidence"] for each in facts["mutants"] for kill in each["kills"].values()]
    assert (len(evidence), len(set(evidence)), server.databases()) == (2, 1, [])
    assert "one at a time" not in done.stdout


def notes_app_on_sqlite(folder, tests):
    notes_app(folder, tests)
    write_files(folder, {"config.py": (folder / "config.py").read_text().replace("postgresql", "sqlite3")})


def test_sqlites_migrations_run_again_only_for_a_mutant_that_may_change_them(tmp_path):
    tests = """
from notes import limits
def test_it(db):
    with connection.cursor() as cursor:
        cursor.execute("select * from origin")
        assert limits.one() + limits.two() + limits.LONGEST == 6, cursor.fetchall()
"""
    notes_app_on_sqlite(tmp_path, tests)
    limits = "def one():\n return 1\ndef two():\n return 2\ndef three():\n return 3\nLONGEST = three()"
    write_files(tmp_path, {"notes/limits.py": limits})
    _, facts = with_json(
        "audit", "--source", "notes/limits.py", "--operators", "number.lowered", cwd=tmp_path, PGUSER="a"
    )
    one, two, three = (kill["evidence"] for each in facts["mutants"] for kill in each["kills"].values())
    assert one == two != three


def test_a_function_that_only_a_migration_calls_is_killed_by_the_rows_that_it_makes(tmp_path):
    notes_app_on_sqlite(tmp_path, "def test_it(db): assert Note.objects.get().title == '7'")
    seeding = SEEDING.replace("create()", "create(title=__import__('notes.limits').limits.title())")
    write_files(
        tmp_path,
        {"notes/migrations/0002_seed.py": seeding, "notes/limits.py": "LONGEST = int('3')\ndef title():\n return 7"},
    )
    _, facts = with_json(
        "audit", "--source", "notes/limits.py", "--operators", "number.lowered", cwd=tmp_path, PGUSER="a"
    )
    assert [(each["verdict"], each["shown_by"]) for each in facts["mutants"]] == [("killed", ["test_it.py::test_it"])]
