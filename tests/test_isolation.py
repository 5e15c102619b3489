import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from harness.errors import IncompleteError
from harness.mutants.mutant import Edit
from harness.runtime.budget import Budget
from harness.sandpile.reference.subject import ReferenceSubject
from support import COMMAND, audit_edits, before_toppling

HARMLESS = before_toppling("harmless", "pass")
UNRULY = {
    before_toppling("loops", "while True: pass"): ("hung", "work budget"),
    before_toppling("raises", "raise KeyboardInterrupt"): ("crashed", "KeyboardInterrupt"),
    before_toppling("recurses", "self.topple(row, column)"): ("crashed", "RecursionError"),
    before_toppling("exits", "raise SystemExit(0)"): ("crashed", "SystemExit"),
    before_toppling("vanishes", "import os; os._exit(0)"): ("crashed", "exit code 0"),
    before_toppling("segfaults", "import ctypes; ctypes.string_at(0)"): ("crashed", "signal 11"),
    before_toppling("prints", "import os; print('x'); os.write(1, b'x'); os.write(2, b'x')"): (
        "survived",
        "",
    ),
    before_toppling("patches", "import harness.sandpile.reference.baseline as b; b.judge = None"): ("survived", ""),
    Edit("changes-input", "", "[list(row) for row in lattice]", "lattice"): ("crashed", "TypeError"),
    Edit("fails-to-load", "", "THRESHOLD = 4", "THRESHOLD = 1 / 0"): ("crashed", "while loading"),
}


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.long
def test_unruly_mutants_harm_neither_the_audit_nor_each_other(jobs, capfd):
    after = Edit("after", "", ">= THRESHOLD", ">= 5")
    *unruly, harmless, killed = audit_edits([*UNRULY, HARMLESS, after], jobs=jobs).outcomes
    for outcome, (verdict, detail) in zip(unruly, UNRULY.values(), strict=True):
        assert (outcome.verdict, outcome.record.kills) == (verdict, {}), outcome.mutant.id
        assert detail in (outcome.record.detail or "")
    assert (harmless.verdict, harmless.record.differs, killed.verdict) == ("survived", False, "killed")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("crash", ["import os; os._exit(1)", "1 / 0", "[1 for _ in iter(int, 1) if 0]"])
def test_a_crash_or_hang_ends_one_case_only(crash):
    edit = before_toppling("both", f"if self.rows == 1 and self.columns == 2: {crash}", "self.sink_loss += 1")
    [outcome] = audit_edits([edit], examples=30).outcomes
    assert (outcome.verdict, outcome.record.tried) == ("killed", 30)


@pytest.mark.parametrize(
    ("code", "verdict", "detail"),
    [
        ("import itertools; sum(itertools.repeat(0))", "hung", "CPU budget"),
        (
            "hoard = [bytearray(1 << 20) for _ in range(600)]; __import__('time').sleep(60)",
            "crashed",
            "memory",
        ),
        ("__import__('time').sleep(600)", "hung", "wall-clock"),
    ],
)
def test_the_supervisor_stops_what_no_timer_can(monkeypatch, code, verdict, detail):
    wall = 1 if "wall" in detail else 100
    monkeypatch.setattr(Budget, "after", lambda cpu, _, memory, **__: Budget(0.5, wall, memory))
    monkeypatch.setattr(ReferenceSubject, "_witness", lambda *_: None)
    [outcome] = audit_edits([Edit("x", "", "self.peak = 0", f"self.peak = 0; {code}")], examples=1).outcomes
    assert outcome.verdict == verdict
    assert detail in outcome.record.detail


def test_a_hang_that_the_original_shares_is_incomplete_not_a_kill(monkeypatch):
    monkeypatch.setattr(
        "harness.sandpile.reference.loader.LoadedStabilizer.measure", lambda _, job: (job(), -1_000_000)
    )
    with pytest.raises(IncompleteError, match="hang proves nothing") as caught:
        audit_edits([HARMLESS])
    assert caught.value.exit_code == 4


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.long
def test_a_signal_leaves_no_process_and_no_file(tmp_path, stop):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [*COMMAND, "audit", "--examples", "1500", "--jobs", "2", "--json", "audit.json"]
    environment = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True) as audit:
        watched = psutil.Process(audit.pid)
        while len(family := watched.children(recursive=True)) < 4:
            assert audit.poll() is None
            time.sleep(0.01)
        audit.send_signal(stop)
        assert "Traceback" not in audit.communicate(timeout=60)[1]
    assert audit.returncode == (-stop if stop == signal.SIGKILL else 128 + stop)
    alive = psutil.wait_procs(family, timeout=10 if stop == signal.SIGKILL else 0)[1]
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    assert list(tmp_path.iterdir()) == [scratch]
    assert stop == signal.SIGKILL or not list(scratch.iterdir())


def test_a_signal_that_arrives_in_a_destructor_still_stops_the_command():
    script = (
        "import signal, time; from harness.runtime.signals import unwind_on_stop_signals as unwind; unwind()\n"
        "class Dying: __del__ = lambda self: [signal.raise_signal(15), print(end='')]\n"
        "Dying(); time.sleep(30)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (done.returncode, done.stderr) == (128 + 15, b"")
