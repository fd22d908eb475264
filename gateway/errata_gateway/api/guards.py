"""What a request must pass before its handler runs: a key, a rate, readiness and a role."""

from collections.abc import Callable

from fastapi import APIRouter, FastAPI, Request

from errata_gateway.services import Services
from errata_gateway.web import operations
from errata_gateway.web.errors import unavailable
from errata_gateway.web.keys import Caller, Role
from errata_gateway.web.limits import Rate


class Api:
    """Holds a router for each role. An operation needs the role of the router it is added to."""

    def __init__(self, app: FastAPI, services: Services) -> None:
        self._app, self._services = app, services
        self._rate = Rate(services.settings.requests_per_minute, "requests")
        self.client = self.router(Role.CLIENT)
        self.reviewer = self.router(Role.REVIEWER)
        self.admin = self.router(Role.ADMIN)
        self.public = operations.router(None, None, services.memory)
        app.include_router(self.public)

    def router(
        self, role: Role, exempt: Callable[[Request], bool] | None = None, rate: Rate | None = None
    ) -> APIRouter:
        """Makes another router that needs this role. An `exempt` request needs no caller's key.

        Each request counts against `rate` as well as the general one, before its body is read.
        """

        async def admit(request: Request) -> None:
            if exempt and exempt(request):
                return
            caller = self.identify(request)
            if caller.role < role:
                await self._log_refusal(caller, request)
            caller.require(role)
            if rate:
                rate.spend(caller.name)

        routes = operations.router(role, admit, self._services.memory)
        self._app.include_router(routes)
        return routes

    def identify(self, request: Request) -> Caller:
        """Admits any valid key, and puts its caller in `request.state.caller`."""
        headers = request.headers
        # Anthropic's clients send their key in a header of their own.
        authorization = headers.get("authorization") or f"Bearer {headers.get('x-api-key', '')}"
        caller = request.state.caller = self._services.keys.identify(authorization)
        self._rate.spend(caller.name)
        self.require_ready()
        return caller

    def require_ready(self) -> None:
        if not self._services.cache.ready:
            raise unavailable("gateway_starting", "The gateway has not read its routes yet.")

    async def _log_refusal(self, caller: Caller, request: Request) -> None:
        """Notes in the access log that a reviewer asked for review data that only admins see."""
        route, reviews = request.scope["route"], self._services.reviews
        if reviews and caller.role is Role.REVIEWER and route.path.startswith("/v1/review/"):
            subject = " ".join(request.path_params.values()) or request.url.query
            action = route.operation_id.replace("_", " ")
            await reviews.access.record(caller.name, f"refused {action}", subject)
