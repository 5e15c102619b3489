"""The studio's server and its routes. It listens on the loopback address, and answers only its own page."""

import asyncio
import json
import logging
import os
import re
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterable
from pathlib import Path
from string import Template
from types import FrameType
from typing import Any

import numpy as np
import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from harness.errors import HarnessError, UsageError
from harness.model.lattice import digest
from harness.model.presets import Preset
from harness.sandpile.edition.recipe import SCALES, Look, Physics, Recipe, RecipeError, parse, whole
from harness.sandpile.palettes import CLASSIC, PALETTES
from harness.sandpile.studio import growth, rule
from harness.sandpile.studio.editions import Editions, drawing

_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")
_POLICY = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_PAGE = Path(__file__).parent / "page"
_HOST = "127.0.0.1"


class _OwnPageOnly:
    """The Host check defeats DNS rebinding. All work is asked for by POST, with which browsers send Origin."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_POLICY)
            await send(message)

        headers = Headers(scope=scope)
        host = headers.get("host", "")
        own = _LOCAL_HOST.fullmatch(host) and headers.get("origin") in (None, f"http://{host}")
        app = self._app if own else PlainTextResponse("The studio answers only its own page.", 403)
        await app(scope, receive, send_with_policy)


def _options(names: Iterable[str]) -> str:
    return "".join(f"<option>{name}</option>" for name in names)


def _index() -> str:
    return Template((_PAGE / "index.html").read_text("utf-8")).substitute(
        Recipe(Physics(), Look()).fields(),
        presets=_options(Preset),
        palettes=_options(PALETTES),
        scales=_options(SCALES),
        colours=" ".join(CLASSIC),
        figures=rule.figures(),
        examples=rule.examples(),
    )


async def _refusal(request: Request, error: Exception) -> Response:
    problems = error.problems if isinstance(error, RecipeError) else {}
    return JSONResponse({"error": str(error), "problems": problems}, 400)


async def _body(request: Request, most: int) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise UsageError(f"the request is past the limit of {most:,} bytes")
    return bytes(body)


def _application(editions: Editions) -> Starlette:
    index, short_jobs = _index(), asyncio.Semaphore(2)

    async def page(request: Request) -> Response:
        return HTMLResponse(index)

    async def check(request: Request) -> Response:
        parse(request.query_params)
        return Response(status_code=204)

    async def run(request: Request) -> Response:
        physics = parse(request.query_params).physics
        return StreamingResponse(editions.stream(physics), media_type="application/x-ndjson")

    async def draw(request: Request) -> Response:
        recipe = parse(request.query_params)
        if (study := editions.finished(recipe.physics)) is None:
            return JSONResponse({"error": "this recipe has no finished run; run it again"}, 409)
        async with short_jobs:
            return JSONResponse(await asyncio.to_thread(drawing, study, recipe.look))

    async def grow(request: Request) -> Response:
        asked = request.query_params
        rows, columns = (whole(name, asked.get(name, ""), 1, growth.MOST_SIDE) for name in ("rows", "columns"))
        grains = whole("grains", asked.get("grains", ""), 0, growth.MOST_GRAINS)
        heights = await _body(request, rows * columns)
        async with short_jobs:
            frame, lost = await asyncio.to_thread(growth.next_frame, heights, rows, columns, grains)
        facts = {"lost": lost, "hash": digest(frame) if "hash" in asked else None}
        body = frame.astype(np.uint8).tobytes()
        return Response(body, headers={"X-Frame": json.dumps(facts)}, media_type="application/octet-stream")

    return Starlette(
        routes=[
            Route("/", page),
            Route("/api/check", check, methods=["POST"]),
            Route("/api/run", run, methods=["POST"]),
            Route("/api/draw", draw, methods=["POST"]),
            Route("/api/grow", grow, methods=["POST"]),
            Mount("/page", StaticFiles(directory=_PAGE)),
        ],
        middleware=[Middleware(_OwnPageOnly)],
        exception_handlers={HarnessError: _refusal, ClientDisconnect: _refusal},
    )


class _Server(uvicorn.Server):
    def __init__(self) -> None:
        self._editions = Editions()
        limits: dict[str, Any] = {"limit_concurrency": 64, "timeout_graceful_shutdown": 1}
        super().__init__(
            uvicorn.Config(_application(self._editions), lifespan="off", ws="none", log_level="warning", **limits)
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
