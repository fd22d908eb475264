"""A way around FastAPI's routing and exit stacks, for the route that most requests take."""

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from errata_gateway.web.errors import HttpError


class Shortcut:
    """Middleware that calls one operation directly. Its path must have no parameters.

    The operation still checks the key, and its errors have OpenAI's shape.
    """

    def __init__(self, app: ASGIApp, route: APIRoute) -> None:
        self._app = app
        self._route = route
        self._methods = route.methods or set()
        self._handle = route.get_route_handler()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != self._route.path or scope.get("method") not in self._methods:
            await self._app(scope, receive, send)
            return
        scope["route"] = self._route
        try:
            response = await self._handle(Request(scope, receive, send))
        except HttpError as error:
            response = error.response()
        except ClientDisconnect:
            return
        await response(scope, receive, send)
