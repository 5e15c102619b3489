"""The policy applied to the system calls of every confined process, whatever language it is written in."""

import os
import re
import socket
import struct
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple

from harness.runtime.confinement.journal import Access
from harness.runtime.confinement.policy import Change, Guard, change_by_open, resolved
from harness.runtime.confinement.seccomp import Call, Condition
from harness.runtime.syscalls import as_int

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_PATH_MAX, _SOCKADDR_MAX = 4096, 128
_OWN_ENTRIES = re.compile(r"^/(?:proc/(?:thread-)?self|dev(?=/fd/))(?=/)")
_STREAMS = ("/dev/stdin", "/dev/stdout", "/dev/stderr")


class _Place(NamedTuple):
    """Which arguments hold a path, the descriptor that it starts from, and flags that may say not to follow a link."""

    change: Change
    path: int | None = None
    folder: int | None = None
    flags: int | None = None
    follow: bool = False


def _each(names: str, *places: _Place) -> dict[str, tuple[_Place, ...]]:
    return dict.fromkeys(names.split(), places)


_CHANGES = {
    **_each("mkdir mknod", _Place(Change.CREATE, 0)),
    **_each("mkdirat mknodat", _Place(Change.CREATE, 1, 0)),
    **_each("symlink", _Place(Change.CREATE, 1)),
    **_each("symlinkat", _Place(Change.CREATE, 2, 1)),
    # A file could be changed through a new hard link to it.
    **_each("link", _Place(Change.METADATA, 0), _Place(Change.CREATE, 1)),
    **_each("linkat", _Place(Change.METADATA, 1, 0, follow=True), _Place(Change.CREATE, 3, 2)),
    **_each("unlink rmdir", _Place(Change.REMOVE, 0)),
    **_each("unlinkat", _Place(Change.REMOVE, 1, 0)),
    **_each("rename", _Place(Change.REMOVE, 0), _Place(Change.REPLACE, 1)),
    **_each("renameat renameat2", _Place(Change.REMOVE, 1, 0), _Place(Change.REPLACE, 3, 2)),
    **_each("creat", _Place(Change.CREATE_OR_WRITE, 0, follow=True)),
    **_each("truncate", _Place(Change.WRITE, 0, follow=True)),
    **_each("chmod chown utime utimes setxattr removexattr", _Place(Change.METADATA, 0, follow=True)),
    **_each("lchown lsetxattr lremovexattr", _Place(Change.METADATA, 0)),
    **_each("fchmod fchown fsetxattr fremovexattr", _Place(Change.METADATA, folder=0, follow=True)),
    **_each("fchmodat futimesat", _Place(Change.METADATA, 1, 0, follow=True)),
    **_each("fchmodat2 utimensat", _Place(Change.METADATA, 1, 0, flags=3, follow=True)),
    **_each("fchownat", _Place(Change.METADATA, 1, 0, flags=4, follow=True)),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_NOT_ZERO = 0xFFFF_FFFF
WATCHED: dict[str, Condition | None] = {
    "open": Condition(1, _WRITING),
    "openat": Condition(2, _WRITING),
    "sendto": Condition(5, _NOT_ZERO),
    "kill": Condition(1, _NOT_ZERO),
    **dict.fromkeys([*_CHANGES, "openat2", "bind", "connect", "sendmsg", "sendmmsg"]),
}


def _read(call: Call, address: int, size: int) -> bytes:
    memory = os.open(f"/proc/{call.thread}/mem", os.O_RDONLY)
    try:
        return os.pread(memory, size, address)
    finally:
        os.close(memory)


def can_read(pid: int) -> bool:
    """Some systems let no process look into another, and then the monitor is blind."""
    try:
        os.close(os.open(f"/proc/{pid}/mem", os.O_RDONLY))
    except OSError:
        return False
    return True


def _real_path(call: Call, path: str, folder: int = _AT_FDCWD, *, follow: bool) -> str:
    own = f"/proc/{call.thread}"
    if path in _STREAMS:
        path = f"{own}/fd/{_STREAMS.index(path)}"
    start = f"{own}/cwd" if folder == _AT_FDCWD else f"{own}/fd/{folder}"
    return resolved(os.path.join(start, _OWN_ENTRIES.sub(own, path)), follow=follow)


class Monitor:
    """`signalable` lists the processes that may be signalled."""

    def __init__(self, guard: Guard, signalable: Callable[[], Collection[int]]) -> None:
        self.guard, self._signalable = guard, signalable

    def _guard_of(self, call: Call) -> Guard:
        return self.guard.stricter.get(os.getsid(call.thread), self.guard) if self.guard.stricter else self.guard

    def may(self, call: Call) -> bool:
        # With a bad pointer, or a caller that is gone, the kernel has its own answer.
        with suppress(OSError, ValueError, OverflowError, struct.error):
            return self._may(call)
        return True

    def _may(self, call: Call) -> bool:
        match call.name, call.arguments:
            case "open", (_, flags, *_):
                return self._may_open(call, flags, path=0)
            case "openat", (_, _, flags, *_):
                return self._may_open(call, flags, path=1, folder=0)
            case "openat2", (_, _, how, *_):
                return self._may_open(call, struct.unpack("=Q", _read(call, how, 8))[0], path=1, folder=0)
            case ("bind" | "connect", (_, address, size, *_)) | ("sendto", (*_, address, size)):
                return self._may_use(call, address, size)
            case "sendmsg" | "sendmmsg", (_, header, *_):
                return self._may_use(call, *struct.unpack("=QI", _read(call, header, 12)))
            case "kill", (target, *_):
                return self._may_signal(call, as_int(target))
        return all(self._may_change(call, place) for place in _CHANGES[call.name])

    def _may_open(self, call: Call, flags: int, path: int, folder: int | None = None) -> bool:
        change = change_by_open(flags)
        follow = change is not Change.CREATE and not flags & os.O_NOFOLLOW
        return not change or self._may_change(call, _Place(change, path, folder, follow=follow))

    def _may_change(self, call: Call, place: _Place) -> bool:
        pointer = 0 if place.path is None else call.arguments[place.path]
        path = os.fsdecode(_read(call, pointer, _PATH_MAX).partition(b"\0")[0]) if pointer else ""
        folder = _AT_FDCWD if place.folder is None else as_int(call.arguments[place.folder])
        flags = 0 if place.flags is None else call.arguments[place.flags]
        follow = not path or (place.follow and not flags & _AT_SYMLINK_NOFOLLOW)
        return self._guard_of(call).may_change(place.change, _real_path(call, path, folder, follow=follow))

    def _may_use(self, call: Call, pointer: int, size: int) -> bool:
        if not pointer:
            return True
        address = _read(call, pointer, min(as_int(size), _SOCKADDR_MAX))
        [family] = struct.unpack_from("=H", address)
        if family == socket.AF_UNIX:
            return self._may_use_socket(call, os.fsdecode(address[2:]))
        if family not in (socket.AF_INET, socket.AF_INET6):
            return True
        [port] = struct.unpack_from("!H", address, 2)
        host = socket.inet_ntop(family, address[4:8] if family == socket.AF_INET else address[8:24])
        return (
            self._guard_of(call).may_bind(host, port)
            if call.name == "bind"
            else self._guard_of(call).may_connect(host, port)
        )

    def _may_use_socket(self, call: Call, name: str) -> bool:
        if name.startswith("\0"):
            return self._guard_of(call).may_use_abstract_socket(name[1:])
        if not (path := name.partition("\0")[0]):
            return True
        if call.name == "bind":
            return self._guard_of(call).may_change(Change.CREATE, _real_path(call, path, follow=False))
        return self._guard_of(call).may_connect_to_socket(_real_path(call, path, follow=True))

    def _may_signal(self, call: Call, target: int) -> bool:
        """As for `kill`, 0 is the caller's group, -1 is everyone, and any other negative number is a group."""
        family = [os.getsid(call.thread), *self._signalable()]
        groups = set()
        for pid in family:
            with suppress(ProcessLookupError):
                groups.add(os.getpgid(pid))
        if target == 0 or target in family or (target < -1 and -target in groups):
            return True
        # This raises if the signal would not have arrived anyway.
        os.kill(target, 0)
        self.guard.journal.add(Access.REFUSED_SIGNAL, str(target))
        return False
