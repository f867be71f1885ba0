"""Lets pages of listed sites send xAPI, and reach no other route."""

from collections.abc import Sequence

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

_VERSION = "X-Experience-API-Version"


class XapiCors:
    def __init__(self, app: ASGIApp, origins: Sequence[str]) -> None:
        self._app = app
        self._with_cors = CORSMiddleware(
            app,
            allow_origins=origins,
            allow_methods=("GET", "POST", "PUT"),
            allow_headers=("Authorization", "Content-Type", _VERSION),
            expose_headers=(_VERSION, "Retry-After"),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_xapi = scope.get("path", "").startswith("/xapi/")
        await (self._with_cors if is_xapi else self._app)(scope, receive, send)
