"""Starting a program under the strongest confinement that this system has."""

import os
import subprocess
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.runtime.confinement import landlock, seccomp
from harness.runtime.confinement.monitor import WATCHED, Monitor, can_read
from harness.runtime.confinement.policy import DEVICES, SHARED_MEMORY, Policy


class Guards(NamedTuple):
    landlock: bool
    monitor: bool


def name_servers() -> tuple[str, ...]:
    with suppress(OSError):
        lines = [line.split() for line in Path("/etc/resolv.conf").read_text(errors="replace").splitlines()]
        return tuple(words[1] for words in lines if words[:1] == ["nameserver"] and words[1:])
    return ()


def _writable(policy: Policy, *, is_monitored: bool) -> Iterator[str]:
    yield from (policy.own, SHARED_MEMORY, *DEVICES)
    for path in map(Path, policy.allowed):
        # Making or replacing a thing takes a right to its folder. The monitor narrows that again.
        keeps_to_itself = path.is_dir() and not is_monitored
        yield str(path if keeps_to_itself else next(filter(Path.exists, path.parents), path))


def _monitor(listener: int, monitor: Monitor) -> None:
    try:
        seccomp.answer(listener, monitor.may)
    except BaseException:
        # Calls that nobody answers would look like a mutant's hang. Our death makes the audit incomplete.
        os.abort()
    os.close(listener)


def launch(start: Callable[[], subprocess.Popen[bytes]], monitor: Monitor) -> tuple[subprocess.Popen[bytes], Guards]:
    """`start` must open no file for writing, since nobody answers its calls yet."""

    def confine_and_start() -> tuple[subprocess.Popen[bytes], bool, int | None]:
        listener = seccomp.install(WATCHED)
        has_landlock = landlock.restrict(_writable(monitor.guard.policy, is_monitored=listener is not None))
        return start(), has_landlock, listener

    # Both bind one thread and what it starts, so the rest of this process stays free to supervise.
    with ThreadPoolExecutor(1) as thread:
        process, has_landlock, listener = thread.submit(confine_and_start).result()
    if listener is not None:
        threading.Thread(target=_monitor, args=(listener, monitor), daemon=True).start()
    return process, Guards(has_landlock, listener is not None and can_read(process.pid))
