"""Exit 1 means a missed gate, and nothing else."""

import json
import os
import subprocess
import sys

import pytest

from support import COMMAND, assert_refused, harness

QUICK = ("audit", "--only", "early-stop", "--examples", "20")


def main_after(preparation, *words, cwd):
    code = f"import sys\n{preparation}\nfrom harness.cli import main\nmain()"
    return subprocess.run([sys.executable, "-c", code, *words], cwd=cwd, capture_output=True, text=True)


def test_an_error_of_ours_is_incomplete(tmp_path):
    done = main_after("import harness.audit.run; harness.audit.run.stale_entries = None", *QUICK, cwd=tmp_path)
    assert done.returncode == 4
    assert "TypeError" in done.stderr
    assert done.stderr.splitlines()[-1].startswith("incomplete: ")


@pytest.mark.parametrize("words", [(*QUICK, "--json", "audit.json"), ("--help",)])
def test_a_closed_pipe_is_no_missed_gate(words, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, *words], cwd=tmp_path, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")
    assert "--json" not in words or json.loads((tmp_path / "audit.json").read_text())["passed"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_report_that_cannot_be_written_leaves_the_others(tmp_path):
    done = harness(*QUICK, "--json", "a.json", "--junit", "/dev/full", "--markdown", "a.md", cwd=tmp_path)
    assert_refused(done, "cannot write /dev/full")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.json", "a.md"]
    assert done.stdout.splitlines()[-1].startswith("pass: ")


def test_windows_is_pointed_to_wsl(tmp_path):
    done = main_after("import signal; del signal.SIGHUP; sys.platform = 'win32'", "audit", cwd=tmp_path)
    assert_refused(done, "WSL")
    assert len(done.stderr.splitlines()) == 1
