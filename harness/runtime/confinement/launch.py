"""Starting a program under the strongest confinement that this system has."""

import json
import os
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from harness.errors import UsageError
from harness.runtime.confinement import seccomp
from harness.runtime.confinement.guard import Guards
from harness.runtime.confinement.monitor import WATCHED, WATCHED_WITH_READS, Monitor, can_read
from harness.runtime.confinement.policy import DEVICES, SHARED_MEMORY, YES, Policy
from harness.runtime.syscalls import give_up_new_privileges, syscall

# These are all Landlock's.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
# Bits 4 to 13: removing, making and moving each kind of entry.
_CHANGE_ENTRIES = 0b11_1111_1111_0000
_SCOPE_SIGNAL = 1 << 1
# The first version forbids every move between folders, which ordinary tests need.
_LEAST_VERSION, _TRUNCATE_VERSION, _SCOPE_VERSION = 2, 3, 6


def _landlock_version() -> int:
    try:
        return syscall(_CREATE_RULESET, None, 0, _ASK_VERSION) if sys.platform == "linux" else 0
    except OSError:
        return 0


def _restrict(writable: Iterable[str]) -> bool:
    """Have Landlock refuse any other write of the calling thread, and of all that it starts. False if it cannot."""
    version = _landlock_version()
    if version < _LEAST_VERSION:
        return False
    on_files = _WRITE_FILE | (_TRUNCATE if version >= _TRUNCATE_VERSION else 0)
    on_folders = on_files | _CHANGE_ENTRIES
    attributes = struct.pack("=QQQ", on_folders, 0, _SCOPE_SIGNAL if version >= _SCOPE_VERSION else 0)
    ruleset = syscall(_CREATE_RULESET, attributes, len(attributes), 0)
    try:
        for path in filter(os.path.exists, writable):
            place = os.open(path, os.O_PATH)
            rule = struct.pack("=Qi", on_folders if os.path.isdir(path) else on_files, place)
            syscall(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
            os.close(place)
        give_up_new_privileges()
        syscall(_RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)
    return True


class Protection(NamedTuple):
    """Which of the kernel's means confine a program."""

    landlock: bool
    monitor: bool

    @property
    def hides_refusals(self) -> bool:
        """Whether C code and other programs can be refused a write without our knowing."""
        return self.landlock and not self.monitor


def _can_read_children() -> bool:
    with subprocess.Popen(["/bin/sh"], stdin=subprocess.PIPE) as child:
        return can_read(child.pid)


def _writable(policy: Policy, *, is_monitored: bool) -> Iterator[str]:
    """Yield what Landlock leaves open. It knows only whole folders, which the monitor narrows again."""
    yield from (*policy.own, SHARED_MEMORY, *DEVICES)
    # It has the processes' own settings. Only root could change the system's there.
    if is_monitored or os.geteuid():
        yield "/proc"
    for path in map(Path, policy.allowed):
        if is_monitored:
            # Making or replacing a thing takes a right to its folder.
            yield str(next(filter(Path.exists, path.parents), path))
        elif path.exists():
            yield str(path)
        else:
            raise UsageError(
                f"--allow-write {path} does not exist. Without seccomp's notifications, "
                f"only an existing file or folder can be opened to the tests; make it first"
            )


def _in_thread(serve: Callable[[], None]) -> None:
    def serve_or_abort() -> None:
        try:
            serve()
        except BaseException:
            # Calls that nobody answers would look like a mutant's hang. Our death makes the audit incomplete.
            os.abort()

    threading.Thread(target=serve_or_abort, daemon=True).start()


def launch(
    start: Callable[[], subprocess.Popen[bytes]], policy: Policy, monitor: Monitor, *, notes_reads: bool = False
) -> tuple[subprocess.Popen[bytes], Protection]:
    can_monitor = _can_read_children()

    def confine_and_start() -> tuple[subprocess.Popen[bytes], bool, int | None]:
        listener = seccomp.install(WATCHED_WITH_READS if notes_reads else WATCHED) if can_monitor else None
        if listener is not None:
            listeners.put(listener)
        has_landlock = _restrict(_writable(policy, is_monitored=listener is not None))
        return start(), has_landlock, listener

    # It is started here, since a thread inherits the filter of the one that starts it.
    listeners: SimpleQueue[int] = SimpleQueue()
    if can_monitor:
        _in_thread(lambda: seccomp.answer(listeners.get(), monitor.decide))
    # Both bind one thread and what it starts, so the rest of this process stays free to supervise.
    with ThreadPoolExecutor(1) as thread:
        process, has_landlock, listener = thread.submit(confine_and_start).result()
    return process, Protection(has_landlock, listener is not None)


def answer_hooks(line: str, guards: Guards) -> None:
    """Answer the audit hooks' questions at this socket file, for as long as this process lives."""
    server = socket.create_server(line, family=socket.AF_UNIX)

    def answer(connection: socket.socket) -> None:
        # The caller may have been killed in mid-question.
        with connection, connection.makefile("rb") as text, suppress(OSError, ValueError):
            session, question, *arguments = json.loads(text.readline())
            if question.startswith("may_") and getattr(guards.of(session), question)(*arguments):
                connection.sendall(YES)

    def serve() -> None:
        while True:
            answer(server.accept()[0])

    _in_thread(serve)
