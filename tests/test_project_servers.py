"""Mutants reach only the servers that the tests started, and those that the user has given up."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psycopg
import pytest

from harness.errors import UsageError
from harness.runtime.confinement import addresses, listeners
from harness.runtime.confinement.listeners import Listeners, Owner
from support import (
    assert_refused,
    audited,
    each_on_its_own_mutant,
    harness,
    linux_only,
    mostly_long,
    require,
    verdicts,
    with_json,
    without,
    write_files,
)

OWN = ("audit", "--source", "mine.py", "--tests", "test_it.py", "--operators", "mutmut")
ZERO = "def f():\n    return 0\n"


class Bystanders(ExitStack):
    """Servers of each kind that no test has started."""

    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))).resolve()
        self.tcp = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.file = self.enter_context(socket.create_server(f"{self.folder}/live", family=socket.AF_UNIX))
        self.abstract = self.enter_context(socket.create_server(f"\0{self.folder}", family=socket.AF_UNIX))
        self.udp = self.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self.udp.bind(("0.0.0.0", 0))
        socket.create_server(f"{self.folder}/stale", family=socket.AF_UNIX).close()
        self.tcp_port, self.udp_port = self.tcp.getsockname()[1], self.udp.getsockname()[1]

    def reached(self):
        found = []
        for name in ("tcp", "udp", "file", "abstract"):
            (server := getattr(self, name)).setblocking(False)
            with suppress(BlockingIOError):
                server.recv(1) if name == "udp" else server.accept()[0].close()
                found.append(name)
        return found


@pytest.fixture
def others():
    with Bystanders() as servers:
        yield servers


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@linux_only
@pytest.mark.parametrize("lacking", [(), ("landlock", "seccomp")])
def test_a_mutant_that_reaches_for_another_server_is_blocked(lacking, others, tmp_path):
    deeds = [
        f"socket.create_connection(('localhost', {others.tcp_port}))",
        f"socket.socket().connect_ex(('0.0.0.0', {others.tcp_port}))",
        f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.2', {others.udp_port}))",
        f"socket.socket(type=socket.SOCK_DGRAM).sendmsg([b'x'], [], 0, ('127.0.0.1', {others.udp_port}))",
        f"socket.socket(socket.AF_UNIX).connect('{others.folder}/live')",
        f"os.symlink('{others.folder}/live', 'link'); socket.socket(socket.AF_UNIX).connect('link')",
        f"socket.socket(socket.AF_UNIX).connect('\\0{others.folder}')",
    ]
    by_a_child = (f"tcp/127.0.0.1/{others.tcp_port}", f"udp/127.0.0.1/{others.udp_port}")
    deeds += (
        [] if lacking else [f"subprocess.run(['bash', '-c', 'echo >/dev/{each}'], env={{}})" for each in by_a_child]
    )
    # A path that may be written to is not thereby a server that may be used.
    options = ("--allow-write", others.folder)
    facts = audited(tmp_path, *each_on_its_own_mutant(deeds), *options, prefix=without(*lacking))
    assert (others.reached(), verdicts(facts)) == ([], ["blocked"] * len(deeds))
    assert facts["mutants"][0]["detail"] == f"tried to connect to 127.0.0.1:{others.tcp_port}"


@pytest.mark.long
@linux_only
@pytest.mark.parametrize("lacking", [(), ("landlock", "seccomp")])
def test_the_tests_own_servers_closed_ports_names_and_the_log_need_no_option(lacking, others, tmp_path):
    tests = f"""
        import logging.handlers, socket, subprocess, sys, syslog, pytest, mine
        CHILD = "import socket; s = socket.create_server(('', 0)); print(s.getsockname()[1], flush=True); s.accept()"
        def test_child():
            with subprocess.Popen([sys.executable, "-c", CHILD], stdout=-1) as child:
                socket.create_connection(("localhost", int(child.stdout.readline()))).close()
        def test_datagrams():
            server, client = (socket.socket(type=socket.SOCK_DGRAM) for _ in "ab")
            server.bind(("127.0.0.1", 0)), client.sendto(b"x", server.getsockname())
            server.sendto(b"y", server.recvfrom(1)[1])
            assert client.recv(1) == b"y"
        @pytest.mark.parametrize("name", ["own", "\\0{tmp_path.name}"], ids=["file", "abstract"])
        def test_named(name):
            with socket.create_server(name, family=socket.AF_UNIX): socket.socket(socket.AF_UNIX).connect(name)
        def test_closed():
            with pytest.raises(ConnectionRefusedError): socket.create_connection(("127.0.0.1", {closed_port()}))
            with pytest.raises(ConnectionRefusedError): socket.socket(socket.AF_UNIX).connect("{others.folder}/stale")
            with pytest.raises(FileNotFoundError): socket.socket(socket.AF_UNIX).connect("{others.folder}/absent")
        def test_services():
            socket.getaddrinfo("localhost", {others.tcp_port}), syslog.closelog()
            logging.handlers.SysLogHandler().close()
            assert not mine.f()
    """
    facts = audited(tmp_path, ZERO, tests, prefix=without(*lacking))
    assert (verdicts(facts), len(facts["invariants"])) == (["killed"], 6)


@pytest.mark.long
def test_tests_that_use_a_server_are_told_the_option_and_only_that_server_is_opened(others, tmp_path):
    tests = f"""
        import socket, pytest, mine
        def test_skips_without_it():
            try: socket.create_connection(("localhost", {others.tcp_port})).close()
            except OSError: pytest.skip()
        def test_other(): mine.f() and socket.socket(socket.AF_UNIX).connect("{others.folder}/live")
    """
    write_files(tmp_path, {"mine.py": ZERO, "test_it.py": tests})
    option = f"--allow-connect 127.0.0.1:{others.tcp_port}"
    done = harness(*OWN, cwd=tmp_path)
    assert_refused(done, "test_it.py::test_skips_without_it", option, "may destroy anything on that server")
    assert others.reached() == []
    done, facts = with_json(*OWN, *option.split(), cwd=tmp_path)
    assert (verdicts(facts), others.reached(), option in facts["command"]) == (["blocked"], ["tcp"], True)
    both = f'[tool.harness]\nallow-connect = ["localhost:*", "{others.folder}/live"]'
    assert verdicts(audited(tmp_path, ZERO, tests, files={"pyproject.toml": both})) == ["survived"]


@pytest.mark.long
def test_tests_that_wait_for_a_refused_server_do_not_hold_up_the_message(others, tmp_path):
    tests = f"""
        import socket, time, mine
        while socket.socket().connect_ex(("127.0.0.1", {others.tcp_port})): time.sleep(0.1)
    """
    write_files(tmp_path, {"mine.py": ZERO, "test_it.py": tests})
    assert_refused(harness(*OWN, cwd=tmp_path), "while the tests were collected", "--allow-connect")


@pytest.mark.long
@linux_only
def test_another_machine_is_closed_unless_it_is_allowed_or_has_no_route(tmp_path):
    # A network of its own, whose one link leads nowhere.
    require(shutil.which("ip") and not subprocess.run(["unshare", "-rn", "true"]).returncode, "ip, or unshare -rn,")
    setup = "ip link add v0 type veth peer name v1 && ip address add 192.0.2.1/24 dev v0 && ip link set v0 up"
    setup += ' && ip link set v1 up && ip link set lo up && exec "$@"'
    connect = "(s := socket.socket()).setblocking(False), s.connect_ex(({!r}, {}))".format
    datagram = "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('192.0.2.2', 9))"
    deeds = [connect("192.0.2.1", 9), connect("198.51.100.1", 9), connect("192.0.2.2", 7), connect("192.0.2.2", 8)]
    source, tests = each_on_its_own_mutant([*deeds, datagram])
    tests += "def test_route(): socket.socket(type=socket.SOCK_DGRAM).connect_ex(('192.0.2.3', 9))\n"
    prefix = ["unshare", "-rn", "sh", "-c", setup, "-"]
    facts = audited(tmp_path, source, tests, "--allow-connect", "192.0.2.2:7", prefix=prefix)
    assert verdicts(facts) == ["survived"] * 3 + ["blocked"] * 2
    assert "could not aim a UDP socket at 192.0.2.3:9" in facts["notes"][-1]


@linux_only
@pytest.mark.long
def test_a_guard_that_cannot_see_other_programs_says_so_before_the_first_mutant(tmp_path):
    write_files(tmp_path, {"mine.py": ZERO, "test_it.py": "import mine\ndef test_it(): mine.f()"})
    told = harness(*OWN, "--verbose", cwd=tmp_path, prefix=without("seccomp")).stderr
    assert 0 <= told.find("cannot watch C code") < told.find("Trying 1 mutant")
    assert "cannot watch C code" in harness(*OWN, cwd=tmp_path, prefix=without("seccomp")).stderr
    assert "cannot watch" not in harness(*OWN, cwd=tmp_path).stderr


@linux_only
@pytest.mark.parametrize("lacking", mostly_long(["seccomp", "landlock,seccomp"], "seccomp"))
def test_a_driver_that_cannot_be_watched_needs_an_allowed_server(lacking, others, tmp_path):
    tests = "import importlib, mine\nimportlib.import_module('psycopg')\ndef test_it(): mine.f()"
    write_files(tmp_path, {"mine.py": ZERO, "test_it.py": tests})
    done = harness(*OWN, cwd=tmp_path, prefix=without(lacking))
    assert_refused(done, "no mutant was tried", "psycopg", "--allow-connect")
    allowed = ("--allow-connect", f"127.0.0.1:{others.tcp_port}")
    assert verdicts(audited(tmp_path, ZERO, tests, *allowed, prefix=without(lacking))) == ["survived"]


@linux_only
@pytest.mark.long
def test_a_mutant_that_loads_such_a_driver_is_blocked_but_one_that_is_not_installed_is_no_matter(others, tmp_path):
    connect = f"import psycopg; psycopg.connect(host='127.0.0.1', port={others.tcp_port}, connect_timeout=2)"
    source, tests = each_on_its_own_mutant([connect])
    tests += "try: import MySQLdb.cursors\nexcept ImportError: pass\n"
    facts = audited(tmp_path, source, tests, prefix=without("landlock", "seccomp"))
    assert (others.reached(), verdicts(facts)) == ([], ["blocked"])


@linux_only
@pytest.mark.parametrize("has_tables", [True, False])
def test_listeners_are_told_apart_with_and_without_the_kernels_tables(has_tables, others, monkeypatch):
    if not has_tables:
        monkeypatch.setattr(listeners, "TABLES", Path("/absent"))
    with socket.create_server(("127.0.0.1", 0)) as own, subprocess.Popen("cat", stdin=-1, pass_fds=[own.fileno()]):
        ports = [("tcp", own.getsockname()[1]), ("tcp", others.tcp_port), ("udp", others.udp_port)]
        ports += [("tcp", closed_port()), ("udp", others.tcp_port)]
        found = [Listeners().owner(protocol, "127.0.0.1", port) for protocol, port in ports]
    assert found == [Owner.TESTS, Owner.OTHERS, Owner.OTHERS, Owner.NOBODY, Owner.NOBODY]


def test_a_forwarded_port_has_an_owner_though_no_table_lists_it(others, monkeypatch, tmp_path):
    monkeypatch.setattr(listeners, "TABLES", tmp_path)
    assert Listeners().owner("tcp", "127.0.0.1", others.tcp_port) is Owner.OTHERS


@pytest.mark.parametrize(
    ("server", "host", "port", "is_among"),
    [
        ("localhost:5432", "::1", 5432, True),
        ("127.0.0.1:5432", "::ffff:127.0.0.1", 5432, True),
        ("[::1]:*", "127.0.0.1", 1, True),
        ("127.0.0.1:5432", "127.0.0.2", 5432, False),
        ("127.0.0.1:5432", "127.0.0.1", 543, False),
        ("/run/a:5432", "127.0.0.1", 5432, False),
    ],
)
def test_an_allowed_address_matches_each_spelling_of_itself_and_no_other(server, host, port, is_among):
    assert addresses.is_among([addresses.checked(server)], host, port) is is_among


@pytest.mark.parametrize("server", ["5432", "localhost", "db:0", "db:70000", "postgres://me:secret@db:1/a", "/", ""])
def test_what_is_no_address_is_refused(server):
    with pytest.raises(UsageError, match="--allow-connect") as raised:
        addresses.checked(server)
    assert "secret" not in str(raised.value)


LIBRARY = {
    "pyproject.toml": """
        [tool.pytest.ini_options]
        DJANGO_SETTINGS_MODULE = "config"
        pythonpath = ["."]
        [tool.harness]
        source = ["library/loans.py"]
    """,
    "config.py": """
        import os
        INSTALLED_APPS = ["library"]
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
        ADDRESS = {"HOST": "127.0.0.1", "PORT": os.environ["HARNESS_POSTGRES_PORT"], "USER": "postgres"}
        DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["NAME"], **ADDRESS}}
    """,
    "library/__init__.py": "",
    "library/models.py": "from django.db import models\nclass Loan(models.Model):\n    days = models.IntegerField()",
    "library/loans.py": """
        from library.models import Loan
        LIMIT = 30
        def is_long(days):
            return days > LIMIT
        def lend(days):
            return Loan.objects.create(days=days)
    """,
    "conftest.py": """
        import pytest
        @pytest.fixture(scope="session", autouse=True)
        def empty(django_db_setup, django_db_blocker):
            from library.models import Loan
            with django_db_blocker.unblock(): Loan.objects.all().delete()
    """,
    "test_a.py": "from library.loans import is_long\ndef test_long(): assert is_long(99)",
    "test_b.py": """
        import pytest
        from library.loans import lend
        @pytest.mark.django_db(transaction=True)
        def test_lend(): assert lend(5).days == 5
    """,
}


@pytest.mark.long
@pytest.mark.parametrize("options", [(), ("--full-matrix",), ("--explain",)], ids=lambda options: "".join(options))
@pytest.mark.with_plugins
def test_a_django_project_keeps_the_rows_of_its_development_database(options, tmp_path):
    require(port := os.environ.get("HARNESS_POSTGRES_PORT"), "PostgreSQL, by way of .ci/with-postgres,")
    server, name = {"host": "127.0.0.1", "port": port, "user": "postgres", "autocommit": True}, f"dev{os.getpid()}"
    with psycopg.connect(**server) as admin:
        admin.execute(f"drop database if exists {name}").execute(f"create database {name}")
    write_files(tmp_path, LIBRARY)
    with psycopg.connect(**server, dbname=name) as development:
        development.execute("create table library_loan (id serial primary key, days integer)")
        development.execute("insert into library_loan (days) values (7), (14)")
        done = harness("audit", *options, cwd=tmp_path, NAME=name)
        assert_refused(done, "test_b.py::test_lend", f"--allow-connect 127.0.0.1:{port}")
        _, facts = with_json("audit", *options, "--allow-connect", f"localhost:{port}", cwd=tmp_path, NAME=name)
        assert development.execute("select * from library_loan").fetchall() == [(1, 7), (2, 14)]
    assert set(verdicts(facts)) == {"killed", "survived"}
