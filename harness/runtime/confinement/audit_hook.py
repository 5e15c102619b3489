"""The weaker guard: Python's own writes and connections, refused from inside the process."""

import errno
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from socket import AF_INET, AF_INET6, AF_UNIX, getaddrinfo
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from .policy import Change, Guard, change_by_open, resolved

# For each path that an event changes: how, its argument, that of its folder's descriptor, and if links are followed.
_CHANGES: dict[str, list[tuple[Change, int, int | None, bool]]] = {
    "os.mkdir": [(Change.CREATE, 0, 2, False)],
    "os.symlink": [(Change.CREATE, 1, 2, False)],
    "os.link": [(Change.METADATA, 0, 2, True), (Change.CREATE, 1, 3, False)],
    "os.remove": [(Change.REMOVE, 0, 1, False)],
    "os.rmdir": [(Change.REMOVE, 0, 1, False)],
    "os.rename": [(Change.REMOVE, 0, 2, False), (Change.REPLACE, 1, 3, False)],
    "os.truncate": [(Change.WRITE, 0, None, True)],
    "os.chmod": [(Change.METADATA, 0, 2, True)],
    "os.chown": [(Change.METADATA, 0, 3, True)],
    "os.chflags": [(Change.METADATA, 0, None, True)],
    "os.utime": [(Change.METADATA, 0, 3, True)],
    "os.setxattr": [(Change.METADATA, 0, None, True)],
    "os.removexattr": [(Change.METADATA, 0, None, True)],
}


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


def _refuse(target: object) -> None:
    raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), target)


class AuditHook:
    """`guard` may be replaced, since a hook cannot be."""

    def __init__(self, guard: Guard) -> None:
        self.guard = guard
        self._handlers: dict[str, Callable[..., None]] = {
            "open": self._open,
            "sqlite3.connect": self._open_database,
            "socket.bind": self._bind,
            "socket.connect": self._connect,
            "socket.sendto": self._connect,
            "socket.sendmsg": self._connect,
            **dict.fromkeys(("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"), self._look_up),
        }

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in self._handlers:
            self._handlers[event](*arguments)
        elif event in _CHANGES:
            for change, path, folder, follow in _CHANGES[event]:
                self._change(change, arguments[path], None if folder is None else arguments[folder], follow=follow)

    def _change(self, change: Change, given: Any, folder: int | None = None, *, follow: bool) -> None:
        try:
            if isinstance(given, int) and not os.fstat(given).st_nlink:
                # Nobody can miss a file that has no name, such as pytest's capture of the output.
                return
            path = _path_of(given) if isinstance(given, int) else os.fsdecode(given)
            if folder is not None and folder >= 0:
                path = os.path.join(_path_of(folder), path)
            path = resolved(path, follow=follow)
        except (OSError, ValueError):
            # The call itself will say what is wrong with it.
            return
        if not self.guard.may_change(change, path):
            _refuse(given)

    def _open(self, path: Any, mode: object, flags: int) -> None:
        if not isinstance(path, int) and (change := change_by_open(flags)):
            self._change(change, path, follow=change is not Change.CREATE)

    def _open_database(self, database: Any) -> None:
        path = os.fsdecode(database)
        if path.startswith("file:"):
            uri = urlsplit(path)
            path = "" if parse_qs(uri.query).get("mode") in (["ro"], ["memory"]) else unquote(uri.path)
        if path not in ("", ":memory:"):
            self._change(Change.CREATE_OR_WRITE, path, follow=True)

    def _look_up(self, host: object, *_: object) -> None:
        if self.guard.policy.is_offline and not self.guard.may_connect(str(host), 0):
            _refuse(host)

    def _socket_file(self, address: Any) -> str | None:
        name = os.fsdecode(address if isinstance(address, str) else bytes(address))
        if name.startswith("\0"):
            if not self.guard.may_use_abstract_socket(name[1:]):
                _refuse(name)
            return None
        return name

    def _bind(self, socket: Any, address: Any) -> None:
        if socket.family == AF_UNIX and (path := self._socket_file(address)):
            self._change(Change.CREATE, path, follow=False)
        elif socket.family in (AF_INET, AF_INET6):
            for host in _hosts(socket, address):
                if not self.guard.may_bind(host, address[1]):
                    _refuse(host)

    def _connect(self, socket: Any, address: Any) -> None:
        if address is None:
            return
        if socket.family == AF_UNIX and (path := self._socket_file(address)):
            if not self.guard.may_connect_to_socket(resolved(path, follow=True)):
                _refuse(path)
        elif socket.family in (AF_INET, AF_INET6):
            for host in _hosts(socket, address):
                if not self.guard.may_connect(host, address[1]):
                    _refuse(host)


def _hosts(socket: Any, address: tuple[Any, ...]) -> list[str]:
    """The IP address that Python will use, if there is one."""
    if address[0] == "<broadcast>":
        return ["255.255.255.255"]
    with suppress(OSError):
        return [str(getaddrinfo(address[0] or None, 0, socket.family)[0][4][0])]
    return []
