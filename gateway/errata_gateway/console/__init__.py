"""The console: pages for reviewers and admins, as an application to mount at /console.

Start with `visit.py`, which signs a request in, reads its form and renders its page. The handlers
are in `pages/`, the HTML is in `templates/`, and `wording.yaml` has the sentences that explain
states and reasons.
"""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from errata_gateway.console import pages
from errata_gateway.console.visit import HOME, Console, refused
from errata_gateway.services import Services
from errata_gateway.web.errors import HttpError

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "x-content-type-options": "nosniff",
    # With no-referrer, browsers would also leave out the Origin of our own forms.
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


async def home(_: Request) -> Response:
    return RedirectResponse(HOME, 303)


def create(services: Services) -> ASGIApp:
    """Builds the console's application, which adds the security headers to every response."""
    # A redirect that adds a slash would name http:// behind a proxy that ends TLS.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.console = Console(services)
    app.add_route("/", home)
    for router in pages.ROUTERS:
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.exception_handler(HttpError)(refused)

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        refusal = HttpError(error.status_code, "unknown_route", "The console has no such page.")
        return await refused(request, refusal)

    @app.exception_handler(ClientDisconnect)
    async def gone(_: Request, __: ClientDisconnect) -> Response:
        return Response(status_code=499)

    async def with_headers(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                # Only static files have an ETag, and browsers must cache nothing else.
                headers["cache-control"] = "no-cache" if "etag" in headers else "no-store"
            await send(message)

        await app(scope, receive, sending)

    return with_headers
