"""Servers' addresses: as `--allow-connect` takes them, as messages show them, and those that need no option."""

import ipaddress
import os
import re
import socket
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from harness.errors import UsageError
from harness.runtime.confinement.policy import is_within

IpAddress = ipaddress.IPv4Address | ipaddress.IPv6Address

_HOST_AND_PORT = re.compile(r"(?:\[([0-9A-Fa-f:.]+(?:%\w+)?)\]|([\w.-]+)):([0-9]{1,5}|\*)")
_LOCALHOST = ipaddress.ip_address("127.0.0.1")
_DNS_PORT, _SYSLOG_PORT = 53, 514
# The C library asks these when it looks up a host or a user.
_NAME_SERVICES = (
    "/var/run/nscd",
    "/var/run/nslcd",
    "/var/run/avahi-daemon",
    "/var/run/mDNSResponder",
    "/run/systemd/resolve",
    "/run/systemd/userdb",
    "/run/systemd/machine",
    "/var/lib/sss/pipes",
)
_SYSTEM_LOGS = ("/dev/log", "/run/systemd/journal", "/var/run/syslog")
_addresses_of: defaultdict[str, set[IpAddress]] = defaultdict(set)


def parsed(host: str) -> IpAddress:
    address = ipaddress.ip_address(host.partition("%")[0])
    return getattr(address, "ipv4_mapped", None) or address


def _canonical(host: str) -> IpAddress:
    """A client tries each address of `localhost` in turn, so they all count as one."""
    address = parsed(host)
    return _LOCALHOST if address.is_unspecified or (address.version == 6 and address.is_loopback) else address


def shown(host: str, port: int) -> str:
    address = parsed(host)
    return f"[{address}]:{port}" if address.version == 6 else f"{address}:{port}"


def shared_as(host: str, port: int) -> str:
    """Return one name for all the ways in which two processes may spell an address."""
    return shown(str(_canonical(host)), port)


def checked(server: str) -> str:
    """Return a value of `--allow-connect` as a policy holds it."""
    if server.startswith("@"):
        return server
    if found := _HOST_AND_PORT.fullmatch(server):
        if found[3] != "*" and not 0 < int(found[3]) < 65_536:
            raise UsageError(f"--allow-connect {server}: a port is a number from 1 to 65535, or * for any")
        return server
    path = os.path.realpath(os.path.expanduser(server))
    if os.path.isdir(path):
        raise UsageError(f"--allow-connect {server} is a folder; name the socket file in it")
    if "://" in server or not ("/" in server or os.path.exists(path)):
        # A URL may hold a password, so it is not repeated.
        raise UsageError("--allow-connect takes HOST:PORT, as in localhost:5432 or [::1]:5432, or a socket's path")
    return path


def _leads_to(name: str, address: IpAddress) -> bool:
    # A name's addresses may change while the audit runs.
    if address not in _addresses_of[name]:
        with suppress(OSError, UnicodeError):
            _addresses_of[name].update(_canonical(str(each[4][0])) for each in socket.getaddrinfo(name, None))
    return address in _addresses_of[name]


def is_among(servers: Iterable[str], host: str, port: int) -> bool:
    named = filter(None, map(_HOST_AND_PORT.fullmatch, servers))
    return any(
        (each[3] == "*" or int(each[3]) == port) and _leads_to(each[1] or each[2], _canonical(host)) for each in named
    )


@cache
def _name_servers() -> set[IpAddress]:
    found = set()
    with suppress(OSError):
        for host in re.findall(r"^nameserver\s+(\S+)", Path("/etc/resolv.conf").read_text("latin-1"), re.MULTILINE):
            with suppress(ValueError):
                found.add(_canonical(host))
    return found or {_LOCALHOST}


def is_system_service(protocol: str, host: str, port: int) -> bool:
    """Return whether it is a name server or the system log."""
    if port == _DNS_PORT:
        return _canonical(host) in _name_servers()
    return (protocol, _canonical(host), port) == ("udp", _LOCALHOST, _SYSLOG_PORT)


def is_system_socket(path: str) -> bool:
    return is_within(path, _system_sockets())


@cache
def _system_sockets() -> list[str]:
    return [os.path.realpath(each) for each in (*_NAME_SERVICES, *_SYSTEM_LOGS)]
