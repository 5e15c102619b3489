"""Only the studio's own page may talk to its server."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")
_POLICY = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class OwnPageOnly:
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
