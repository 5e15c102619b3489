"""Where a confined process may write and connect. The tests' processes import this, so it needs no library."""

import ipaddress
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from .journal import Access, Journal

SHARED_MEMORY = "/dev/shm"
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts")
# The C library asks these when it looks up a host or a user.
_NAME_SERVICES = ("/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/var/lib/sss/pipes")
_DNS_PORT = 53
# Python does as well without its cache, and git writes its own copy of an object that it cannot touch.
_DISPENSABLE = re.compile(r"/__pycache__(/|$)|/objects/([0-9a-f]{2}/[0-9a-f]{38,}|pack/pack-[0-9a-f]+\.pack)$")
# Where the descriptor of a pipe, a socket or an unlinked file leads.
_NAMELESS = re.compile(r"^/proc/\d+/fd/|^/dev/fd/| \(deleted\)$")


class Change(Enum):
    CREATE = auto()
    WRITE = auto()
    CREATE_OR_WRITE = auto()
    REMOVE = auto()
    REPLACE = auto()
    METADATA = auto()


def change_by_open(flags: int) -> Change | None:
    if flags & os.O_CREAT:
        return Change.CREATE if flags & os.O_EXCL else Change.CREATE_OR_WRITE
    if hasattr(os, "O_TMPFILE") and flags & os.O_TMPFILE == os.O_TMPFILE:
        return Change.METADATA
    return Change.WRITE if flags & (os.O_WRONLY | os.O_RDWR | os.O_TRUNC) else None


def is_within(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(folder.rstrip("/") + "/") for folder in folders)


def resolved(path: str, *, follow: bool) -> str:
    """`follow` says whether a link in the last place is followed too."""
    folder, name = os.path.split(path.rstrip("/"))
    if follow or name in ("", ".", ".."):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(folder), name)


def _could_succeed(change: Change, path: str) -> bool:
    exists = os.path.lexists(path)
    if change is Change.METADATA:
        return exists
    if change is Change.WRITE or (exists and change is Change.CREATE_OR_WRITE):
        return os.access(path, os.W_OK) and not os.path.isdir(path)
    if (change is Change.CREATE and exists) or (change is Change.REMOVE and not exists):
        return False
    return os.access(os.path.dirname(path) + "/", os.W_OK)


def any_port(address: str) -> str:
    return address.rpartition(":")[0] + ":*"


def _is_loopback(host: str) -> bool:
    address = ipaddress.ip_address(host.partition("%")[0])
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


@dataclass(frozen=True)
class Policy:
    """All paths are real ones. `protected` folders stay so inside an allowed one.

    `destinations` are those beyond loopback, as `host:port`, `host:*` or a socket's path. None allows any.
    One that `is_offline` has no network at all, and one that `is_read_only` may not write in its own folder either.
    """

    own: str
    allowed: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    name_servers: tuple[str, ...] = ()
    destinations: frozenset[str] | None = None
    is_offline: bool = False
    is_read_only: bool = False

    def allows(self, path: str) -> bool:
        nearest = max(
            (each for each in (*self.allowed, *self.protected) if is_within(path, [each])), key=len, default=""
        )
        return nearest in self.allowed


class Guard:
    """Answers by the policy, and notes in the journal whatever lies outside its own folder.

    `touched` gathers the entries of that folder in which something may have changed. The processes of a session
    in `stricter` have that guard instead, whatever this one's policy becomes.
    """

    def __init__(self, policy: Policy, journal: Journal) -> None:
        self.policy, self.journal = policy, journal
        self.touched: set[str] = set()
        self.stricter: dict[int, Guard] = {}
        self._shared_memory: set[str] = set()

    def _refuse(self, access: Access, target: str) -> bool:
        self.journal.add(access, target)
        return False

    def may_change(self, change: Change, path: str) -> bool:
        if self.policy.is_read_only and not is_within(path, DEVICES):
            return self._refuse(Access.REFUSED_WRITE, path)
        if path.startswith(f"{self.policy.own}/"):
            self.touched.add(path[len(self.policy.own) :].split("/")[1])
            return True
        if is_within(path, DEVICES) or _NAMELESS.search(path):
            return True
        # What would fail anyway gets the error that it would have got.
        if not _could_succeed(change, path):
            return True
        leads_to_allowed = change is Change.CREATE and any(is_within(each, [path]) for each in self.policy.allowed)
        if self.policy.allows(path) or leads_to_allowed:
            self.journal.add(Access.ALLOWED_WRITE, path)
            return True
        # Semaphores live there, and cannot be sent elsewhere.
        is_new = os.path.dirname(path) == SHARED_MEMORY and not os.path.lexists(path)
        if is_new:
            self._shared_memory.add(path)
            self.journal.add(Access.SHARED_MEMORY, path)
        if is_within(path, self._shared_memory):
            return True
        if not _DISPENSABLE.search(path):
            self.journal.add(Access.REFUSED_WRITE, path)
        return False

    def may_bind(self, host: str, port: int) -> bool:
        if self.policy.is_offline:
            return self._refuse(Access.REFUSED_CONNECTION, f"{host}:{port}")
        if port:
            self.journal.add(Access.ADDRESS, f"localhost:{port}" if _is_loopback(host) else f"{host}:{port}")
        return True

    def may_connect(self, host: str, port: int) -> bool:
        if self.policy.is_offline:
            return self._refuse(Access.REFUSED_CONNECTION, f"{host}:{port}")
        if port == _DNS_PORT and host in self.policy.name_servers:
            return True
        # Nothing listens on port 0. The C library connects there to rank a name's addresses.
        if _is_loopback(host) or not port:
            return self.may_bind(host, port)
        return self._may_reach(f"{host}:{port}")

    def may_connect_to_socket(self, path: str) -> bool:
        if self.policy.is_offline:
            # Without a name service the C library reads its files, so that refusal changes nothing.
            return not is_within(path, _NAME_SERVICES) and self._refuse(Access.REFUSED_CONNECTION, path)
        if is_within(path, (self.policy.own, *_NAME_SERVICES)) or not os.path.exists(path):
            return True
        return self._may_reach(path)

    def may_use_abstract_socket(self, name: str) -> bool:
        self.journal.add(Access.REFUSED_CONNECTION if self.policy.is_offline else Access.ADDRESS, f"@{name}")
        return not self.policy.is_offline

    def _may_reach(self, address: str) -> bool:
        known = self.policy.destinations
        may = known is None or address in known or any_port(address) in known or self.policy.allows(address)
        self.journal.add(Access.ADDRESS if may else Access.REFUSED_CONNECTION, address)
        return may
