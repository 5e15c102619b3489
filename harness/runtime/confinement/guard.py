"""The decisions on what a confined process tries to do."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from harness.runtime.confinement import addresses
from harness.runtime.confinement.journal import Access, Journal
from harness.runtime.confinement.listeners import Listeners, Owner
from harness.runtime.confinement.policy import DEVICES, SHARED_MEMORY, Change, Policy, is_within
from harness.runtime.processes import descendants

# Python does as well without its cache, and git writes its own copy of an object that it cannot touch.
_DISPENSABLE = re.compile(r"/__pycache__(/|$)|/objects/([0-9a-f]{2}/[0-9a-f]{38,}|pack/pack-[0-9a-f]+\.pack)$")
# Where the descriptor of a pipe, a socket or an unlinked file leads.
_NAMELESS = re.compile(r"^/proc/\d+/fd/|^/dev/fd/| \(deleted\)$")
_OF_A_THREAD = re.compile(r"/proc/(\d+)/")


def _could_succeed(change: Change, path: str) -> bool:
    exists = os.path.lexists(path)
    if change == Change.METADATA:
        return exists
    if change == Change.WRITE or (exists and change == Change.CREATE_OR_WRITE):
        return os.access(path, os.W_OK) and not os.path.isdir(path)
    if (change == Change.CREATE and exists) or (change == Change.REMOVE and not exists):
        return False
    return os.access(os.path.dirname(path) + "/", os.W_OK)


def _is_setting_of_own_process(path: str) -> bool:
    """Return whether it is an entry in /proc, such as a thread's name, of one of the tests' processes."""
    if not (found := _OF_A_THREAD.match(path)):
        return False
    return any(os.path.exists(f"/proc/{pid}/task/{found[1]}") for pid in descendants(os.getpid()))


@dataclass(frozen=True)
class Guard:
    """It answers by the policy, and notes in the journal whatever lies outside the tests' own folders.

    `touched` gathers the entries of those folders in which something may have changed. `made` has the socket files
    and the shared memory that the tests made elsewhere. A socket's name is its path or, if it is abstract, `@NAME`.
    """

    policy: Policy
    journal: Journal
    touched: set[str] = field(default_factory=set)
    made: set[str] = field(default_factory=set)
    listeners: Listeners = field(default_factory=Listeners)

    def refuse(self, access: Access, target: str) -> bool:
        self.journal.add(access, target)
        return False

    def _permit(self, access: Access, target: str) -> bool:
        self.journal.add(access, target)
        return True

    def may_change(self, change: Change, path: str) -> bool:
        if is_within(path, DEVICES) or _is_setting_of_own_process(path):
            return True
        if only := self.policy.writes_only_in:
            return path.startswith(f"{only}/") or self.refuse(Access.REFUSED_WRITE, path)
        for folder in self.policy.own:
            if path.startswith(f"{folder}/"):
                self.touched.add(path[len(folder) :].split("/")[1])
                return True
        # What would fail anyway gets the error that it would have got.
        if _NAMELESS.search(path) or not _could_succeed(change, path):
            return True
        leads_to_allowed = change == Change.CREATE and any(is_within(each, [path]) for each in self.policy.allowed)
        if self.policy.allows(path) or leads_to_allowed:
            return self._permit(Access.ALLOWED_WRITE, path)
        # Semaphores live there, and cannot be sent elsewhere.
        if os.path.dirname(path) == SHARED_MEMORY and not os.path.lexists(path):
            self.made.add(path)
            return self._permit(Access.SHARED_MEMORY, path)
        if is_within(path, [SHARED_MEMORY]) and "/".join(path.split("/")[:4]) in self.made:
            return True
        return not _DISPENSABLE.search(path) and self.refuse(Access.REFUSED_WRITE, path)

    def note_resolved(self, link: str) -> None:
        """A link out of the tests' own folders may stand in for a file that they expect to find inside."""
        if is_within(link, self.policy.own):
            with suppress(OSError):
                if os.path.isabs(target := os.readlink(link)) and not is_within(target, self.policy.own):
                    self.journal.add(Access.RESOLVED_LINK, target)

    def note_read(self, path: str) -> None:
        if path.endswith((".py", ".pyc")) and os.path.isabs(path) and not is_within(path, self.policy.own):
            self.journal.add(Access.READ_CODE, path)

    def may_look_up(self, host: str) -> bool:
        return not self.policy.is_offline or self.refuse(Access.REFUSED_CONNECTION, host)

    def may_load_driver(self, name: str) -> bool:
        """Where there is no monitor, a driver in C can reach any server, so the user must have opened one."""
        return bool(self.policy.servers) or self.refuse(Access.REFUSED_DRIVER, name)

    def may_bind(self, host: str, port: int) -> bool:
        if self.policy.is_offline or (port and not self.policy.may_take_addresses):
            return self.refuse(Access.REFUSED_CONNECTION, addresses.shown(host, port))
        return not port or self._permit(Access.ADDRESS, addresses.shared_as(host, port))

    def may_bind_name(self, name: str) -> bool:
        if self.policy.is_offline or (name.startswith("@") and not self.policy.may_take_addresses):
            return self.refuse(Access.REFUSED_CONNECTION, name)
        if name.startswith("@"):
            return self._permit(Access.ADDRESS, name)
        may = self.may_change(Change.CREATE, name)
        if may and not is_within(name, self.policy.own) and _could_succeed(Change.CREATE, name):
            self.made.add(name)
        return may

    def may_reach(self, protocol: str, host: str, port: int, sends: bool) -> bool:
        """Judge a connection or, if it `sends`, a message to this address."""
        if self.policy.is_offline:
            return self.refuse(Access.REFUSED_CONNECTION, addresses.shown(host, port))
        # Nothing listens on port 0.
        if not port or addresses.is_system_service(protocol, host, port):
            return True
        if addresses.is_among(self.policy.servers, host, port):
            return self._permit(Access.SERVER, addresses.shared_as(host, port))
        if (owner := self.listeners.owner(protocol, host, port)) in (Owner.TESTS, Owner.NOBODY):
            return self._permit(Access.ADDRESS, addresses.shared_as(host, port))
        # This sends nothing. The C library does it to rank a name's addresses, and does as well when it is refused.
        asks_for_route = owner is Owner.UNKNOWN and protocol == "udp" and not sends
        access = Access.REFUSED_ROUTE if asks_for_route else Access.REFUSED_CONNECTION
        return self.refuse(access, addresses.shown(host, port))

    def may_reach_name(self, name: str) -> bool:
        if addresses.is_system_socket(name):
            # Without a name service the C library reads its files, so that refusal changes nothing.
            return not self.policy.is_offline
        if self.policy.is_offline:
            return self.refuse(Access.REFUSED_CONNECTION, name)
        if is_within(name, self.policy.own):
            return True
        if name in self.policy.servers or name in self.made:
            return self._permit(Access.ADDRESS if name in self.made else Access.SERVER, name)
        return self.listeners.owner_of_name(name) is not Owner.OTHERS or self.refuse(Access.REFUSED_CONNECTION, name)


class Guards:
    """The guard of each process. It is the `usual` one, unless a stricter policy holds for the process's session."""

    def __init__(self, policy: Policy, journal: Journal) -> None:
        self.usual, self.journal = Guard(policy, journal), journal
        self._stricter: dict[int | None, Guard] = {}

    def of(self, session: int) -> Guard:
        return self._stricter.get(session) or self._stricter.get(None) or self.usual

    @contextmanager
    def stricter(self, policy: Policy, session: int | None) -> Iterator[None]:
        """Apply the policy to one session or, with None, to all."""
        self._stricter[session] = replace(self.usual, policy=policy)
        try:
            yield
        finally:
            del self._stricter[session]
