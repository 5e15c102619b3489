"""No secret reaches a report, a message or the cache, and no advice opens the user's own files to mutants."""

import base64
import json
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from harness.project.plugin.secrets import Secrets, secret_values
from support import assert_refused, contents, harness, linux_only, write_files

TOKEN = "tok_9fK2mQ7xLp4Zr8Vb1Nc6Hs3D"
VARIABLES = {
    "API_TOKEN": TOKEN,
    "DB_PASSWORD": "hunter2",
    "SIGNING_KEY": "a'b\"c\\d\nline-two-é",
    "STORE": "redis://app:p%40ss-w0rd@cache.internal:6379/0",
    "HOOK_URL": "https://hooks.example/services/T0123456789abcdefXYZ",
    "QUEUE": "amqp://u:Rr5'Tt/6yUu88@h/0",
    "SMTP_PASSWORD": "48213",
    "TOKEN_SECONDS": "3600",
    "USE_AUTH": "true",
    "KEY_FILE": sys.executable,
    "EDITOR": "something-long",
}


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        (f"bad token {TOKEN}!", "bad token ***!"),
        ("assert 'Bearer tok_9...6Hs3D' == 'x'", "assert 'Bearer ***...***' == 'x'"),
        (f"- {TOKEN[-10:]}", "- ***"),
        ("login('me', 'hunter2') for hunter25", "login('me', '***') for hunter25"),
        (repr("me\nhunter2\n"), "'me\\n***\\n'"),
        (VARIABLES["QUEUE"], "amqp://u:***@h/0"),
        ("48213 for 3600 s", "*** for 3600 s"),
        (repr(VARIABLES["SIGNING_KEY"]), "'***'"),
        (repr(VARIABLES["SIGNING_KEY"].encode()), "b'***'"),
        (json.dumps(VARIABLES["SIGNING_KEY"]), '"***"'),
        ("password p@ss-w0rd at cache.internal:6379", "password *** at cache.internal:6379"),
        (VARIABLES["HOOK_URL"], "https://hooks.example/services/***"),
        ("postgres://me:un'known@db and http://db:5432/x", "postgres://me:***@db and http://db:5432/x"),
        ("'amqp://me:unkn...own@db/x'", "'amqp://me:***@db/x'"),
        ("'amqp://me:unkn...db/x' or 'amqp:/...known@db'", "'amqp://me:***...db/x' or 'amqp:/...***@db'"),
        (f"true something-long {sys.executable}", f"true something-long {sys.executable}"),
    ],
)
def test_a_secret_is_removed_however_it_is_written(text, redacted):
    assert Secrets(secret_values(VARIABLES)).removed_from(text) == redacted


@pytest.mark.parametrize("user", ["m", "me", "you"])
@pytest.mark.parametrize("password", [TOKEN, "hunter2"])
def test_a_header_of_basic_authentication_loses_its_password(user, password):
    encoded = base64.b64encode(f"{user}:{password}".encode()).decode()
    before, after = Secrets(secret_values(VARIABLES)).removed_from(encoded).split("***")
    assert len(before) <= len(base64.b64encode(f"{user}:".encode()))
    assert len(after.rstrip("=")) <= 1


FROM_FILE, FROM_TESTS = "dotenv-Zq81Lw05Xn", "vault-Rt47Yh20Kd"
PROJECT = {
    ".env": f"export PARTNER='{FROM_FILE}'  # a comment\r\n",
    "vault.txt": FROM_TESTS,
    "conftest.py": "import os, pathlib\nos.environ['VAULT_SECRET'] = pathlib.Path('vault.txt').read_text()",
    "mine.py": "def tries():\n    return 1\ndef masked(text):\n    return text * 0\n",
    "test_it.py": """
        import os, dotenv, pytest, mine
        ALL = f"{os.environ['API_TOKEN']} {dotenv.dotenv_values('.env')['PARTNER']} {os.environ['VAULT_SECRET']}"
        @pytest.mark.parametrize("token", [os.environ["API_TOKEN"]])
        def test_it(token):
            print(ALL)
            mine.masked(ALL)
            if mine.tries() != int(os.environ.get("TRIES", 1)):
                raise ValueError(f"bad {ALL}")
    """,
}
OPTIONS = ("--source", "mine.py", "--operators", "number")


def assert_no_secret(text):
    assert [each for each in (TOKEN, FROM_FILE, FROM_TESTS) if each[-8:] in text] == []


@pytest.mark.long
def test_no_report_and_no_cache_holds_a_secret(tmp_path):
    write_files(project := tmp_path / "project", PROJECT)
    forms = ("json", "html", "junit", "markdown", "stryker")
    words = [*OPTIONS, "--cache", tmp_path / "cache", "--verbose"]
    reports = [word for form in forms for word in (f"--{form}", tmp_path / form)]
    done = harness("audit", *words, "--explain", *reports, cwd=project, API_TOKEN=TOKEN, GITHUB_ACTIONS="true")
    facts = json.loads((tmp_path / "json").read_text())
    killed = next(each for each in facts["mutants"] if each["kills"])
    assert killed["kills"]["test_it.py::test_it[***]"]["evidence"].startswith("ValueError: bad *** *** ***")
    assert any(each["differs"] for each in facts["mutants"])
    explained = harness("explain", killed["id"], *words, cwd=project, API_TOKEN=TOKEN)
    assert "bad *** *** ***" in explained.stdout
    with closing(sqlite3.connect(next((tmp_path / "cache").glob("*.sqlite")))) as cache:
        kept = [repr(zlib.decompress(value)) for [value] in cache.execute("SELECT value FROM entries")]
    said = [done.stdout, done.stderr, explained.stdout, explained.stderr]
    assert_no_secret("".join([*said, *kept, *((tmp_path / form).read_text() for form in forms)]))


def test_the_message_about_a_failing_suite_holds_no_secret(tmp_path):
    write_files(tmp_path, PROJECT)
    done = harness("audit", *OPTIONS, cwd=tmp_path, API_TOKEN=TOKEN, TRIES="2")
    assert_refused(done, "ValueError: bad *** *** ***", code=3)
    assert_no_secret(done.stderr)


@linux_only
@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("project/notes.txt", "is part of your own files"),
        pytest.param("venv/lib/new.py", "is part of an environment", marks=pytest.mark.long),
        pytest.param("{os.getpid()}.txt", "holds your own files", marks=pytest.mark.long),
    ],
)
def test_no_advice_opens_the_project_or_an_environment(path, reason, tmp_path):
    tests = f"import os, mine\ndef test_it(): open(f'{tmp_path}/{path}', 'w').close()"
    write_files(tmp_path, {"project/mine.py": "A = 1", "project/test_it.py": tests})
    write_files(tmp_path, {"venv/pyvenv.cfg": "", "venv/lib/old.py": ""})
    done = harness("audit", "--source", "mine.py", cwd=tmp_path / "project")
    assert_refused(done, reason)
    assert "--allow-write" not in done.stderr


BACKEND = """
    import os, zipfile
    def build_editable(folder, *more, **options):
        info = "shop-0.dist-info"
        with zipfile.ZipFile(f"{folder}/shop-0-py3-none-any.whl", "w") as wheel:
            wheel.writestr("shop.pth", os.path.abspath("src"))
            wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: shop\\nVersion: 0\\n")
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
            wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\\nfee = shop:main\\n")
            wheel.writestr(f"{info}/RECORD", "")
        return "shop-0-py3-none-any.whl"
"""


@pytest.mark.long
def test_a_test_can_call_uv_run_and_the_environment_stays_as_it_is(tmp_path):
    uv, project = Path(sys.executable).with_name("uv"), tmp_path / "project"
    files = {
        "pyproject.toml": '[project]\nname = "shop"\nversion = "0"\n'
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": BACKEND,
        "src/shop/__init__.py": "def main():\n    return 2\n",
        "test_it.py": f"import subprocess\ndef test_it(): assert subprocess.call(['{uv}', 'run', 'fee']) == 2",
    }
    write_files(project, files)
    variables = {"HOME": str(tmp_path / "home"), "UV_OFFLINE": "1", "UV_PYTHON": sys.executable}
    (tmp_path / "home").mkdir()
    subprocess.run([uv, "sync"], cwd=project, env=variables, check=True, capture_output=True)
    before = contents(project)
    done = harness("audit", "--source", "src", "--operators", "number", cwd=project, XDG_CACHE_HOME="", **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    assert contents(project) == before
