"""The life of a pytest process: it loads pytest, is forked, and each fork runs one session."""

import faulthandler
import gc
import os
import sys
from collections.abc import Callable
from functools import partial

from ...runtime.confinement.journal import Journal
from .audit_hook import AuditHook
from .channel import Channel
from .command import CommandSession, run_command
from .home import watch_links
from .import_path import move_into
from .interruptions import hide_interruptions
from .libraries import LibraryBytecode, lend
from .messages import Attach, Collect, Setup
from .python_internals import PlainSocket
from .resources import far_copy, moved_away
from .server import Server


def _prepare(server: Server, bytecode: LibraryBytecode) -> Callable[[], int]:
    """Return, in a fork, what runs its session."""
    setup: Setup = server.next_order()
    if not setup.command:
        lend(setup.lent)
        # pytest is loaded before the project comes first on `sys.path`.
        from .session import Session
        from .starting import run_attached
    journal = Journal(moved_away(setup.journal))
    move_into(setup)
    watch_links(os.environ["HOME"], journal)
    if setup.guard:
        AuditHook(setup.guard, journal).install()
    else:
        hide_interruptions()
    # pytest captures standard error while it imports the conftest files, and a crash there would go unseen.
    faulthandler.enable(far_copy(2))
    # Collecting what a fork inherits would copy every page of it.
    gc.freeze()
    server.answer(None)
    order: Attach | Collect = server.next_order()
    # Only the unmutated runs may write bytecode that others trust.
    if isinstance(order, Attach) or not order.measure:
        bytecode.new = None
    if isinstance(order, Attach):
        return partial(run_command, setup) if setup.command else partial(run_attached, setup, order.start, journal)
    return (CommandSession(server, setup, journal) if setup.command else Session(server, setup, order, journal)).run


def main(descriptor: int, bytecode: LibraryBytecode) -> None:
    server = Server(Channel(PlainSocket(fileno=moved_away(descriptor))))
    try:
        run_session = _prepare(server, bytecode)
    except ImportError:
        # The environment's pytest is broken, which the audit tells from standard error.
        raise
    except Exception as error:
        server.fail(error)
    sys.exit(run_session())
