"""The studio's routes."""

import asyncio
import json
from collections.abc import Iterable
from pathlib import Path
from string import Template

import numpy as np
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from harness.errors import HarnessError, UsageError
from harness.model.lattice import digest
from harness.model.presets import Preset
from harness.sandpile.edition.recipe import SCALES, Look, Physics, Recipe, RecipeError, parse, whole
from harness.sandpile.palettes import CLASSIC, PALETTES
from harness.sandpile.studio import growth, rule
from harness.sandpile.studio.editions import Editions, drawing
from harness.sandpile.studio.guard import OwnPageOnly

_PAGE = Path(__file__).parent / "page"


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


def build(editions: Editions) -> Starlette:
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
        middleware=[Middleware(OwnPageOnly)],
        exception_handlers={HarnessError: _refusal, ClientDisconnect: _refusal},
    )
