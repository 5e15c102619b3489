"""The life of a pytest process: it loads pytest, is forked, and each fork runs one session."""

import _socket
import faulthandler
import gc
import os
import sys

from ...runtime.confinement.audit_hook import AuditHook
from ...runtime.confinement.interruptions import hide_interruptions
from ...runtime.confinement.journal import Journal
from .channel import Channel
from .descriptors import far_copy, moved_away
from .home import watch_links
from .import_path import move_into
from .library_bytecode import LibraryBytecode
from .messages import Collect, Setup
from .seeding import Seeding
from .server import Server
from .session import Session


def _prepare(server: Server, bytecode: LibraryBytecode) -> Session:
    setup: Setup = server.next_order()
    journal, seeding = Journal(moved_away(setup.journal)), Seeding()
    move_into(setup)
    watch_links(os.environ["HOME"], journal)
    if setup.guard:
        sys.addaudithook(AuditHook(setup.guard))
    else:
        hide_interruptions()
    # pytest captures standard error while it imports the conftest files, and a crash there would go unseen.
    faulthandler.enable(far_copy(2))
    # Collecting what a fork inherits would copy every page of it.
    gc.freeze()
    server.answer(None)
    order: Collect = server.next_order()
    # Only the unmutated runs may write bytecode that others trust.
    if not order.is_unmutated:
        bytecode.new = None
    return Session(server, setup, order, journal, seeding)


def main(descriptor: int, bytecode: LibraryBytecode) -> None:
    # Unlike `socket.socket`, this class cannot be patched by a test that forbids the network.
    server = Server(Channel(_socket.socket(fileno=moved_away(descriptor))))
    try:
        session = _prepare(server, bytecode)
    except Exception as error:
        server.fail(error)
    sys.exit(session.run())
