"""What macOS does differently, imitated: it hides other processes' memory, and may end a process that was forked."""

import subprocess
import sys

import psutil
import pytest

from harness.runtime.supervision import memory_of
from support import audited, verdicts


def test_memory_still_counts_where_the_details_of_another_process_are_refused(monkeypatch):
    def refuse(process):
        raise psutil.AccessDenied(process.pid)

    monkeypatch.setattr(psutil.Process, "memory_full_info", refuse)
    code = "held = b'x' * (100 << 20); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=-1, stdout=-1, stderr=-1) as child:
        child.stdout.readline()
        assert memory_of([child.pid]) > 100 << 20


@pytest.mark.long
def test_a_crash_that_only_a_fork_has_is_no_kill(tmp_path):
    framework = """
        import os
        STARTED_IN = os.getpid()
        def use(): os.getpid() == STARTED_IN or os.abort()
    """
    source = "AT_IMPORT = 0\ndef forked():\n    return 0\ndef always():\n    return 0\n"
    tests = """
        import os, framework, mine
        def test_it():
            (mine.AT_IMPORT or mine.forked()) and framework.use()
            mine.always() and os.abort()
    """
    facts = audited(tmp_path, source, tests, files={"framework.py": framework, "conftest.py": "import framework"})
    assert verdicts(facts) == ["survived", "survived", "survived", "crashed"]
