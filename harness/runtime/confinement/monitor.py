"""The guard applied to the system calls of every confined process, whatever language it is written in."""

import errno
import os
import re
import socket
import struct
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.runtime.confinement.guard import Guard, Guards
from harness.runtime.confinement.journal import Access
from harness.runtime.confinement.policy import WAKE_UP, Change, change_by_open, resolved
from harness.runtime.confinement.seccomp import Call, Condition
from harness.runtime.processes import handles_signal
from harness.runtime.syscalls import NAMES, as_int

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_PATH_MAX, _SOCKADDR_MAX, _MESSAGE_SIZE, _MOST_MESSAGES = 4096, 128, 64, 1024
_PR_SET_DUMPABLE = 4
_OWN_ENTRIES = re.compile(r"^/(?:proc/(?:thread-)?self|dev(?=/fd/))(?=/)")
_STREAMS = ("/dev/stdin", "/dev/stdout", "/dev/stderr")
# AF_UNSPEC, AF_NETLINK and AF_ALG, whose other end is the kernel.
_KERNEL_FAMILIES = (0, 16, 38)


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
    **_each("setxattrat removexattrat", _Place(Change.METADATA, 1, 0, flags=2, follow=True)),
    **_each("fchownat", _Place(Change.METADATA, 1, 0, flags=4, follow=True)),
}
_ANSWERED_UNREAD = {
    # A process that hid its memory, as ssh-agent does, could have none of its later calls checked.
    "prctl": 0,
    # What is done through io_uring passes no filter. Programs fall back on ordinary calls.
    "io_uring_setup": errno.ENOSYS,
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_NOT_ZERO = 0xFFFF_FFFF
WATCHED: dict[str, Condition | None] = {
    "open": Condition(1, _WRITING),
    "openat": Condition(2, _WRITING),
    "sendto": Condition(5, _NOT_ZERO),
    "kill": Condition(1, _NOT_ZERO),
    "prctl": Condition(0, _PR_SET_DUMPABLE, is_exact=True),
    **dict.fromkeys([*_CHANGES, "openat2", "readlink", "readlinkat", "io_uring_setup"]),
    **dict.fromkeys(["bind", "connect", "sendmsg", "sendmmsg"]),
}
WATCHED_WITH_READS = WATCHED | {"open": None, "openat": None}


class _BadArgument(OSError):
    """The kernel would reject the call with this errno."""


def _read(call: Call, address: int, size: int) -> bytes:
    memory = os.open(f"/proc/{call.thread}/mem", os.O_RDONLY)
    try:
        return os.pread(memory, size, address)
    except (OSError, OverflowError):
        raise _BadArgument(errno.EFAULT, "") from None
    finally:
        os.close(memory)


def _read_path(call: Call, pointer: int) -> str:
    return os.fsdecode(_read(call, pointer, _PATH_MAX).partition(b"\0")[0]) if pointer else ""


def can_read(pid: int) -> bool:
    """Some systems let no process look into another, and then the monitor is of no use."""
    try:
        os.close(os.open(f"/proc/{pid}/mem", os.O_RDONLY))
    except OSError:
        return False
    return True


def wake_up(pid: int) -> None:
    """Interrupt a process that has asked for that, if it waits in a call that is not ours to answer."""
    with suppress(OSError, ValueError):
        if handles_signal(pid, WAKE_UP):
            number = int(Path(f"/proc/{pid}/syscall").read_text().split()[0])
            if number >= 0 and NAMES.get(number) not in WATCHED:
                os.kill(pid, WAKE_UP)


def _descriptor(call: Call, number: int) -> str:
    """Return the entry in /proc that leads to the open file, or to the current folder."""
    entry = f"/proc/{call.thread}/cwd" if number == _AT_FDCWD else f"/proc/{call.thread}/fd/{number}"
    try:
        # `realpath` would pass over a link that cannot be read.
        os.readlink(entry)
    except FileNotFoundError:
        raise _BadArgument(errno.EBADF, "") from None
    return entry


def _real_path(call: Call, path: str, folder: int = _AT_FDCWD, *, follow: bool) -> str:
    own = f"/proc/{call.thread}"
    if path in _STREAMS:
        path = f"{own}/fd/{_STREAMS.index(path)}"
    absolute = _OWN_ENTRIES.sub(own, path) if os.path.isabs(path) else os.path.join(_descriptor(call, folder), path)
    return resolved(absolute, follow=follow)


def _program(call: Call) -> str:
    with suppress(OSError):
        return Path(f"/proc/{call.thread}/comm").read_text(errors="replace").strip()
    return "?"


class Monitor:
    """`signalable` lists the processes that may be signalled."""

    def __init__(self, guards: Guards, signalable: Callable[[], Collection[int]]) -> None:
        self._guards, self._signalable = guards, signalable

    def decide(self, call: Call) -> int | None:
        """Return None to let the call go on, or the errno to end it with. What cannot be read is refused."""
        if call.name in _ANSWERED_UNREAD:
            return _ANSWERED_UNREAD[call.name]
        try:
            if call.name:
                return None if self._may(call, self._guards.of(os.getsid(call.thread))) else errno.EACCES
        except _BadArgument as error:
            return error.errno
        except struct.error:
            return errno.EINVAL
        except OSError:
            pass
        if call.is_waiting:
            self._guards.journal.add(Access.REFUSED_UNREADABLE, _program(call))
        return errno.EACCES

    def _may(self, call: Call, guard: Guard) -> bool:
        match call.name, call.arguments:
            case "open", (_, flags, *_):
                return _may_open(call, guard, flags, path=0)
            case "openat", (_, _, flags, *_):
                return _may_open(call, guard, flags, path=1, folder=0)
            case "openat2", (_, _, how, *_):
                return _may_open(call, guard, struct.unpack("=Q", _read(call, how, 8))[0], path=1, folder=0)
            case ("readlink", (path, *_)) | ("readlinkat", (_, path, *_)):
                # This changes nothing, so it need not be readable.
                with suppress(OSError):
                    guard.note_resolved(_read_path(call, path))
                return True
            case ("bind" | "connect", (_, address, size, *_)) | ("sendto", (*_, address, size)):
                return _may_use(call, guard, address, size)
            case "sendmsg" | "sendmmsg", (_, first, count, *_):
                count = min(as_int(count), _MOST_MESSAGES) if call.name == "sendmmsg" else 1
                headers = (_read(call, first + index * _MESSAGE_SIZE, 12) for index in range(count))
                return all(_may_use(call, guard, *struct.unpack("=QI", header)) for header in headers)
            case "kill", (target, *_):
                return self._may_signal(call, as_int(target))
        return all(_may_change(call, guard, place) for place in _CHANGES[call.name])

    def _may_signal(self, call: Call, target: int) -> bool:
        """As for `kill`, 0 is the caller's group, -1 is everyone, and any other negative number is a group."""
        family = [os.getsid(call.thread), *self._signalable()]
        groups = set()
        for pid in family:
            with suppress(ProcessLookupError):
                groups.add(os.getpgid(pid))
        if target == 0 or target in family or (target < -1 and -target in groups):
            return True
        try:
            os.kill(target, 0)
        except OSError as error:
            raise _BadArgument(error.errno, "") from None
        self._guards.journal.add(Access.REFUSED_SIGNAL, str(target))
        return False


def _may_open(call: Call, guard: Guard, flags: int, path: int, folder: int | None = None) -> bool:
    change = change_by_open(flags)
    if not change:
        with suppress(OSError):
            guard.note_read(_read_path(call, call.arguments[path]))
        return True
    follow = change is not Change.CREATE and not flags & os.O_NOFOLLOW
    return _may_change(call, guard, _Place(change, path, folder, follow=follow))


def _may_change(call: Call, guard: Guard, place: _Place) -> bool:
    path = "" if place.path is None else _read_path(call, call.arguments[place.path])
    folder = _AT_FDCWD if place.folder is None else as_int(call.arguments[place.folder])
    flags = 0 if place.flags is None else call.arguments[place.flags]
    follow = not path or (place.follow and not flags & _AT_SYMLINK_NOFOLLOW)
    return guard.may_change(place.change, _real_path(call, path, folder, follow=follow))


def _may_use(call: Call, guard: Guard, pointer: int, size: int) -> bool:
    """Judge the address that a socket is bound, connected or sent to."""
    if not pointer or as_int(size) <= 0:
        return True
    address = _read(call, pointer, min(as_int(size), _SOCKADDR_MAX))
    [family] = struct.unpack_from("=H", address)
    if family == socket.AF_UNIX:
        return _may_use_name(call, guard, os.fsdecode(address[2:]))
    if family not in (socket.AF_INET, socket.AF_INET6):
        is_harmless = family in _KERNEL_FAMILIES or call.name == "bind"
        return is_harmless or guard.refuse(Access.REFUSED_CONNECTION, f"a socket of family {family}")
    port, packed = struct.unpack_from("!2xH4s" if family == socket.AF_INET else "!2xH4x16s", address)
    host = socket.inet_ntop(family, packed)
    if call.name == "bind":
        return guard.may_bind(host, port)
    protocol = os.getxattr(_descriptor(call, as_int(call.arguments[0])), "system.sockprotoname")
    return guard.may_reach("udp" if protocol.startswith(b"UDP") else "tcp", host, port, call.name != "connect")


def _may_use_name(call: Call, guard: Guard, name: str) -> bool:
    if name.startswith("\0"):
        name = f"@{name[1:]}"
    elif path := name.partition("\0")[0]:
        name = _real_path(call, path, follow=call.name != "bind")
    else:
        return True
    return guard.may_bind_name(name) if call.name == "bind" else guard.may_reach_name(name)
