"""Who listens at an address. The tests' processes are all those below this one."""

import errno
import os
import socket
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import cache, partial
from pathlib import Path

import psutil

from harness.runtime.confinement.addresses import IpAddress, parsed
from harness.runtime.processes import descendants

TABLES = Path("/proc/net")
_LISTENING = "0A"
_PROBE_SECONDS = 1
# A socket may be closed, or pass to a child, between the look at the table and that at the processes.
_LOOKS = 3


class Owner(Enum):
    NOBODY = auto()
    TESTS = auto()
    OTHERS = auto()
    UNKNOWN = auto()
    """The address is another machine's."""


def _family(address: IpAddress) -> int:
    return socket.AF_INET if address.version == 4 else socket.AF_INET6


def _owner_by_route(address: IpAddress, port: int) -> Owner | None:
    """Return None for an address of this machine. Connecting a UDP socket sends nothing."""
    if address.is_loopback or address.is_unspecified:
        return None
    try:
        with socket.socket(_family(address), socket.SOCK_DGRAM) as probe:
            probe.connect((str(address), port))
            return None if parsed(probe.getsockname()[0]) == address else Owner.UNKNOWN
    except OSError as error:
        return Owner.NOBODY if error.errno in (errno.ENETUNREACH, errno.EAFNOSUPPORT) else Owner.UNKNOWN


def _rows(table: str) -> list[list[str]]:
    with suppress(FileNotFoundError):
        lines = os.fsdecode((TABLES / table).read_bytes()).split("\n")[1:-1]
        return [line.split(None, 7 if table == "unix" else 10) for line in lines]
    return []


def _bound(protocol: str, port: int) -> Iterator[tuple[IpAddress, str]]:
    """Yield the address and the inode of each socket that takes what comes to this port."""
    for row in (*_rows(protocol), *_rows(f"{protocol}6")):
        words, _, own_port = row[1].partition(":")
        if int(own_port, 16) == port and (protocol == "udp" or row[3] == _LISTENING):
            packed = b"".join(struct.pack("=I", int(words[at : at + 8], 16)) for at in range(0, len(words), 8))
            yield parsed(socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)), row[9]


def _takes(bound: IpAddress, address: IpAddress) -> bool:
    """Return whether a socket that is bound to the one may get what is sent to the other."""
    is_same = bound == address or (address.is_unspecified and bound.is_loopback)
    return is_same or (bound.is_unspecified and bound.version >= address.version)


def _inodes_at(protocol: str, address: IpAddress, port: int) -> set[str]:
    return {inode for bound, inode in _bound(protocol, port) if _takes(bound, address)}


def _inodes_named(name: str) -> set[str]:
    return {row[6] for row in _rows("unix") if row[7:] == [name.replace("\0", "@")]}


def _held_by_tests() -> Iterator[str]:
    """Yield the inodes of their sockets."""
    for pid in descendants(os.getpid()):
        with suppress(OSError):
            for entry in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    if (target := os.readlink(f"/proc/{pid}/fd/{entry}")).startswith("socket:["):
                        yield target[len("socket:[") : -1]


def _accepts(address: IpAddress, port: int) -> bool:
    with suppress(OSError), socket.socket(_family(address)) as probe:
        probe.settimeout(_PROBE_SECONDS)
        return probe.connect_ex((str(address), port)) in (0, errno.EAGAIN)
    return False


def _is_taken(address: IpAddress, port: int) -> bool:
    try:
        with socket.socket(_family(address), socket.SOCK_DGRAM) as probe:
            probe.bind((str(address), port))
    except OSError as error:
        return error.errno in (errno.EADDRINUSE, errno.EACCES)
    return False


def _owner_without_tables(protocol: str, address: IpAddress, port: int) -> Owner:
    """macOS lists only one's own sockets, so any other has to be tried."""
    for pid in descendants(os.getpid()):
        with suppress(psutil.Error):
            for each in psutil.Process(pid).net_connections("udp" if protocol == "udp" else "tcp"):
                listens = each.laddr and (protocol == "udp" or each.status == psutil.CONN_LISTEN)
                if listens and each.laddr[1] == port and _takes(parsed(each.laddr[0]), address):
                    return Owner.TESTS
    return Owner.OTHERS if (_is_taken if protocol == "udp" else _accepts)(address, port) else Owner.NOBODY


class Listeners:
    def __init__(self) -> None:
        # A process that is ending no longer shows the sockets that it still has.
        self._own: set[str] = set()
        # A firewall rule, such as Docker's, can forward a port on which no socket listens. Once is enough to see that.
        self._is_forwarded = cache(_accepts)

    def _owner_of(self, inodes_now: Callable[[], set[str]]) -> Owner:
        for _ in range(_LOOKS):
            if not (inodes := inodes_now()):
                return Owner.NOBODY
            if not inodes <= self._own:
                self._own |= inodes.intersection(_held_by_tests())
            if inodes <= self._own:
                return Owner.TESTS
        return Owner.OTHERS

    def owner(self, protocol: str, host: str, port: int) -> Owner:
        address = parsed(host)
        if elsewhere := _owner_by_route(address, port):
            return elsewhere
        if not TABLES.exists():
            return _owner_without_tables(protocol, address, port)
        listed = partial(self._owner_of, partial(_inodes_at, protocol, address, port))
        owner = listed()
        if owner is Owner.NOBODY and protocol == "tcp" and self._is_forwarded(address, port):
            # The tests' own server may have begun to listen just now.
            if listed() is not Owner.TESTS:
                return Owner.OTHERS
            self._is_forwarded.cache_clear()
        return owner

    def owner_of_name(self, name: str) -> Owner:
        """`name` is an abstract socket's, after `@`, or the path of a socket file that the tests did not make."""
        if name.startswith("@"):
            return self._owner_of(partial(_inodes_named, name))
        # A server sees nothing of this. If it has another type of socket, the error says so.
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
            try:
                error = probe.connect_ex(name)
            except OSError:
                # Only a shorter path can lead to it.
                return Owner.OTHERS if os.path.exists(name) else Owner.NOBODY
        is_in_vain = error in (errno.ENOENT, errno.ENOTDIR, errno.ENOTSOCK, errno.ECONNREFUSED, errno.EACCES)
        return Owner.NOBODY if is_in_vain else Owner.OTHERS
