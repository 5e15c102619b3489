"""The life of a pytest process: it loads pytest, is forked, and each fork runs one session."""

import _socket
import gc
import os
import sys
from functools import partial
from typing import Any

from ...runtime.confinement.audit_hook import AuditHook
from ...runtime.confinement.journal import Access, Journal
from ...runtime.confinement.policy import Guard, is_within
from .channel import Channel
from .descriptors import moved_away
from .import_path import move_into
from .messages import Collect, Preload, Setup
from .preloading import preload
from .seeding import Seeding
from .server import Server
from .session import Session


def _note_removal_of_link(home: str, own: str, journal: Journal, event: str, arguments: tuple[Any, ...]) -> None:
    """`rmtree` refuses a link. One that stands in for a folder of the real HOME is our refusal, not Python's."""
    if event == "shutil.rmtree" and os.path.islink(path := os.path.abspath(os.fsdecode(arguments[0]))):
        real = os.path.realpath(path)
        if is_within(path, [home]) and os.path.isdir(real) and not is_within(real, [own]):
            journal.add(Access.REFUSED_WRITE, real)


def _prepare(server: Server) -> Session:
    setup: Setup = server.next_order()
    journal, seeding = Journal(moved_away(setup.journal)), Seeding()
    move_into(setup)
    sys.addaudithook(partial(_note_removal_of_link, os.environ["HOME"], setup.policy.own, journal))
    if setup.needs_audit_hook:
        server.audit_hook = AuditHook(Guard(setup.policy, journal))
        sys.addaudithook(server.audit_hook)
    while True:
        # Collecting what a fork inherits would copy every page of it.
        gc.freeze()
        server.answer(None)
        order: Preload | Collect = server.next_order()
        if isinstance(order, Collect):
            return Session(server, setup, order, journal, seeding)
        preload(order.libraries, order.own)


def main(descriptor: int) -> None:
    # Unlike `socket.socket`, this class cannot be patched by a test that forbids the network.
    server = Server(Channel(_socket.socket(fileno=moved_away(descriptor))))
    try:
        session = _prepare(server)
    except Exception as error:
        server.fail(error)
    sys.exit(session.run())
