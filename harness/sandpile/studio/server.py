"""Serving the studio on the loopback address, and on no other."""

import logging
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from types import FrameType
from typing import Any

import uvicorn

from harness.errors import UsageError
from harness.sandpile.studio import growth
from harness.sandpile.studio.app import build
from harness.sandpile.studio.editions import Editions

_HOST = "127.0.0.1"


class _Server(uvicorn.Server):
    def __init__(self) -> None:
        self._editions = Editions()
        limits: dict[str, Any] = {"limit_concurrency": 64, "timeout_graceful_shutdown": 1}
        super().__init__(
            uvicorn.Config(build(self._editions), lifespan="off", ws="none", log_level="warning", **limits)
        )

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Runs tell their pages and end. What has to be cut off after that is no fault, and is not logged as one."""
        self._editions.is_stopping = True
        logging.getLogger("uvicorn.error").disabled = True
        super().handle_exit(sig, frame)


def _has_desktop() -> bool:
    # Without one, `webbrowser` would start a text browser in the server's own terminal.
    return sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


def serve(port: int, announce: Callable[[str], None], *, open_browser: bool) -> None:
    """Serve until stopped. Port 0 takes any free one."""
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise UsageError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}; try --port 0") from None
    # asyncio sets this only on sockets that it makes. Without it, each frame waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://{_HOST}:{listener.getsockname()[1]}/"
    announce(address)
    # Loads or compiles the engine now, so that the first frame need not.
    growth.next_frame(bytes(99 * 99), 99, 99, 10_000)
    if open_browser and _has_desktop():
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    _Server().run([listener])
