"""Running the real command, and building small subjects, for the tests."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import textwrap
import venv
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from harness.audit.run import audit
from harness.model.stabilizer import Run
from harness.mutants.mutant import Edit
from harness.properties.drawing import scratch_storage
from harness.sandpile.reference.settings import ReferenceSettings
from harness.sandpile.reference.subject import ReferenceSubject

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
COMMAND = [sys.executable, "-m", "harness"]
SCRIPT = [Path(sys.executable).with_name("harness")]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Landlock and seccomp")
not_as_root = pytest.mark.skipif(os.geteuid() == 0, reason="root needs no permissions")


def harness(*words, cwd, prefix=(), command=COMMAND, **environment):
    """Each run has an empty cache, unless it is given one. `TESTS_PYTHON=PATH` has projects run on that Python."""
    if (python := os.environ.get("TESTS_PYTHON")) and words[:1] in (("audit",), ("explain",)) and "--source" in words:
        words = (words[0], "--python", python, *words[1:])
    with TemporaryDirectory() as cache:
        return subprocess.run(
            [*prefix, *command, *map(str, words)],
            cwd=cwd,
            env={**os.environ, "COLUMNS": "80", "XDG_CACHE_HOME": cache, **environment},
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
            timeout=600,
        )


def with_json(*words, cwd, **options):
    """The finished command, and the JSON that it wrote."""
    (cwd / "facts.json").unlink(missing_ok=True)
    done = harness(*words, "--json", cwd / "facts.json", cwd=cwd, **options)
    assert (cwd / "facts.json").exists(), done.stderr
    return done, json.loads((cwd / "facts.json").read_text())


def assert_refused(done, *phrases, code=2):
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    for phrase in phrases:
        assert phrase in done.stderr


def require(program, name):
    if not program:
        (pytest.fail if os.environ.get("HARNESS_REQUIRE_ALL") else pytest.skip)(f"{name} is not on PATH")


def stabilizer(lattice, schedule, cap, seed):
    run = Run(lattice, schedule, cap, seed)
    run.advance(cap)
    return run.result()


def before_toppling(name, *lines):
    """An edit that runs these lines at the start of each toppling."""
    first = "height = self.heights[row][column]"
    return Edit(name, name, first, "\n        ".join([*lines, first]))


def audit_edits(edits, source=None, **settings):
    settings = ReferenceSettings(**{"examples": 12, "jobs": 2, "only": ("registry",), **settings})
    with scratch_storage():
        return audit(ReferenceSubject(settings, source, edits), settings, "")


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())


def contents(folder):
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}


def audited(folder, source, tests, *options, files=(), tests_at="test_it.py", **environment):
    """The JSON of an audit of one module by one file of tests. With mutmut's operators, a number has one mutant."""
    write_files(folder, {"mine.py": source, "test_it.py": tests, **dict(files)})
    words = ("audit", "--source", "mine.py", "--tests", tests_at, "--operators", "mutmut", *options)
    done, facts = with_json(*words, cwd=folder, **environment)
    assert done.returncode in (0, 1), done.stderr
    return facts


def each_on_its_own_mutant(deeds):
    """A source with a mutant for each deed, and tests in which only that mutant does it."""
    source = "".join(f"def f{n}():\n    return 0\n" for n in range(len(deeds)))
    tests = "import os, pathlib, shutil, socket, sqlite3, subprocess, mine\nOUT = os.environ.get('OUT')\n"
    return source, tests + "".join(f"def test_{n}():\n    if mine.f{n}(): {deed}\n" for n, deed in enumerate(deeds))


def verdicts(facts):
    return [mutant["verdict"] for mutant in facts["mutants"]]


def without(*features):
    """A `prefix` that runs the command as on a kernel that lacks these."""
    return [sys.executable, ROOT / "tests" / "without.py", ",".join(features)]


def mostly_long(values, *quick):
    """Parameters of which only the `quick` ones are in `make test`."""
    return [pytest.param(value, marks=() if value in quick else pytest.mark.long) for value in values]


def packages_of(environment):
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(environment)}))


def environment_with(folder, *names):
    """As uv makes one: without pip, and without bytecode."""
    venv.create(folder, symlinks=True)
    for file in (file for name in names for file in distribution(name).files):
        if file.suffix != ".pyc" and ".." not in file.parts:
            (packages_of(folder) / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file.locate(), packages_of(folder) / file)
    return folder
