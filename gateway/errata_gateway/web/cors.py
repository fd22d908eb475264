"""Letting the pages of listed origins call the API from a browser."""

from collections.abc import Sequence

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

_API = ("/v1/", "/api/")


class ApiCors:
    """Middleware. The console stays closed to other origins, and no cookie is ever allowed."""

    def __init__(self, app: ASGIApp, origins: Sequence[str]) -> None:
        self._app = app
        self._open = CORSMiddleware(
            app,
            allow_origins=[origin.removesuffix("/").lower() for origin in origins],
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["*"],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        opened = scope.get("path", "").startswith(_API)
        await (self._open if opened else self._app)(scope, receive, send)
