"""The guard applied to Python's own writes and connections, from inside the process.

It cannot see what C code or another program does. So it notes that one has run, and asks before a driver is loaded.
"""

import errno
import os
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from json import dumps
from os import getsid
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, getaddrinfo
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from ...runtime.confinement.journal import Access, Journal
from ...runtime.confinement.policy import YES, Change, change_by_open, resolved
from .python_internals import WRITING_FROM_C, PlainSocket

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
_STARTS_A_PROGRAM = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn")
# These start a program or write from C without an audit event. They are imported only when they are needed.
_WITHOUT_EVENTS = ("multiprocessing.popen_spawn_posix", "multiprocessing.popen_forkserver", *WRITING_FROM_C)
# Their compiled modules leave it to Python to open a file for writing.
_NEVER_WRITING = ("charset_normalizer", "hypothesis", "markupsafe", "numpy", "pydantic_core", "tomli", "yaml")
# These connect to servers from C.
_DRIVERS = {
    *("psycopg", "psycopg2", "MySQLdb", "_mysql_connector", "mariadb", "pymssql", "pyodbc", "cx_Oracle", "oracledb"),
    *("ibm_db", "adbc_driver_manager", "connectorx", "aerospike", "couchbase", "pylibmc", "confluent_kafka", "_ldap"),
    *("grpc", "zmq", "pycurl", "curl_cffi", "uvloop"),
}


def _may_write_unseen(module: str, compiled_file: str | None) -> bool:
    package = module.partition(".")[0]
    # What mypyc has compiled is Python code, whose calls have their audit events.
    is_harmless = package in sys.stdlib_module_names or package in _NEVER_WRITING or module.endswith("__mypyc")
    return module in _WITHOUT_EVENTS or (bool(compiled_file) and not is_harmless)


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


class AuditHook:
    """It asks the guard over the socket file `line`, which `launch.answer_hooks` serves."""

    def __init__(self, line: str, journal: Journal) -> None:
        self._line, self._journal = line, journal
        self._unwatched: str | None = None
        self._handlers: dict[str, Callable[..., None]] = {
            "import": self._import,
            "ctypes.dlsym": lambda *_: self._note_unwatched("C code through ctypes"),
            **dict.fromkeys(_STARTS_A_PROGRAM, lambda *_: self._note_unwatched("a program")),
            "open": self._open,
            "sqlite3.connect": self._open_database,
            "socket.bind": self._bind,
            "socket.connect": partial(self._reach, sends=False),
            **dict.fromkeys(("socket.sendto", "socket.sendmsg"), partial(self._reach, sends=True)),
            **dict.fromkeys(("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"), self._look_up),
        }

    def install(self) -> None:
        sys.addaudithook(self)
        # A fork begins with an empty journal, but has all the code that was loaded.
        os.register_at_fork(after_in_child=self._tell_unwatched)

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in self._handlers:
            self._handlers[event](*arguments)
        elif event in _CHANGES:
            for change, path, folder, follow in _CHANGES[event]:
                self._change(change, arguments[path], None if folder is None else arguments[folder], follow=follow)

    def _require(self, target: object, question: str, *arguments: object) -> None:
        """Raise unless that method of the guard says yes."""
        with closing(PlainSocket(AF_UNIX)) as line:
            line.settimeout(None)
            line.connect(self._line)
            line.sendall(dumps([getsid(0), question, *arguments]).encode() + b"\n")
            if line.recv(1) != YES:
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), target)

    def _note_unwatched(self, code: str) -> None:
        self._unwatched = self._unwatched or code
        self._tell_unwatched()

    def _tell_unwatched(self) -> None:
        if self._unwatched:
            self._journal.add(Access.UNWATCHED, self._unwatched)

    def _import(self, module: str, compiled_file: str | None, *_: object) -> None:
        package = module.partition(".")[0]
        # The first event comes also for a package that is not installed. One that is goes on to import its parts.
        if package in _DRIVERS and (compiled_file or package in sys.modules):
            self._require(package, "may_load_driver", package)
        if _may_write_unseen(module, compiled_file):
            self._note_unwatched(f"the module {module}")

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
        self._require(given, "may_change", change, path)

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
        self._require(host, "may_look_up", str(host))

    def _bind(self, socket: Any, address: Any) -> None:
        if socket.family == AF_UNIX and address:
            self._require(address, "may_bind_name", _name(address, follow=False))
        elif socket.family in (AF_INET, AF_INET6):
            for host in _hosts(socket, address):
                self._require(host, "may_bind", host, address[1])

    def _reach(self, socket: Any, address: Any, *, sends: bool) -> None:
        if not address or address == self._line:
            return
        if socket.family == AF_UNIX:
            self._require(address, "may_reach_name", _name(address, follow=True))
        elif socket.family in (AF_INET, AF_INET6):
            for host in _hosts(socket, address):
                self._require(host, "may_reach", "udp" if socket.type == SOCK_DGRAM else "tcp", host, address[1], sends)


def _name(address: Any, *, follow: bool) -> str:
    name = os.fsdecode(address if isinstance(address, str) else bytes(address))
    return f"@{name[1:]}" if name.startswith("\0") else resolved(name, follow=follow)


def _hosts(socket: Any, address: tuple[Any, ...]) -> list[str]:
    """The IP address that Python will use, if there is one."""
    if address[0] == "<broadcast>":
        return ["255.255.255.255"]
    with suppress(OSError):
        return [str(getaddrinfo(address[0] or None, 0, socket.family)[0][4][0])]
    return []
