"""Each request's id, its log line, and what is counted of it."""

import logging
import re
import secrets
import time
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from errata import logs
from errata.repair.scopes import Decision
from errata_gateway.monitoring.metrics import Metrics
from errata_gateway.protocols.transcript import Transcript
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.route_reasons import RouteReason
from errata_gateway.web.errors import HttpError

log = logging.getLogger(__name__)

_HEADER = "x-request-id"
# Only ids of the form that Envoy and nginx make are logged. Any other could be a user's text.
_PROXY_ID = re.compile(r"[0-9a-fA-F-]{32,36}")
_PARAMETER = re.compile(r"\{(\w+)[^}]*\}")
_NAME = re.compile(r"[\w.-]{1,253}", re.ASCII)
# These are never logged: with one, any holder of the shared key can read that conversation.
_SECRET_PARAMETERS = ("completion", "ticket")
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_PROBES = {"/", "/healthz", "/readyz", "/metrics"}
_CLIENT_LEFT = 499


@dataclass
class Exchange:
    """What is logged and counted of one request. It is kept in `request.state.exchange`."""

    # The id is never taken from the client, because it names a history entry and a ticket, and
    # audits are drawn by it.
    request_id: str = field(default_factory=lambda: f"req-{secrets.token_hex(16)}")
    started: float = field(default_factory=time.monotonic)
    status: int | None = None
    ended: bool = False

    model: str | None = None
    decision: Decision = field(default_factory=lambda: Decision(RouteReason.NO_MATCH))
    transcript: Transcript = field(default_factory=Transcript)
    first_token: float | None = None
    """The seconds until a stream's first token."""
    held: bool = False

    def answered(self, decision: Decision, transcript: Transcript) -> None:
        self.decision, self.transcript = decision, transcript

    def streaming(self) -> None:
        if self.first_token is None and not self.held:
            self.first_token = time.monotonic() - self.started

    @property
    def outcome(self) -> str:
        status = self.status or _CLIENT_LEFT
        if status >= 500:
            return "failed"
        if status >= 400:
            return "abandoned" if status == _CLIENT_LEFT else "refused"
        # Clients hang up at a stream's last event, without waiting for the response's end.
        if self.transcript.complete and (self.ended or not self.held):
            return "ok"
        return "failed" if self.ended else "abandoned"


class RequestRecorder:
    """Middleware that gives each request an id, and logs and counts it when it ends."""

    def __init__(self, app: ASGIApp, metrics: Metrics, cache: ResourceCache) -> None:
        self._cache = cache
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        exchange = scope.setdefault("state", {})["exchange"] = Exchange()

        async def watch(message: Message) -> None:
            if message["type"] == "http.response.start":
                exchange.status = message["status"]
                named = _HEADER.encode(), exchange.request_id.encode()
                message = {**message, "headers": [*message.get("headers", ()), named]}
            else:
                exchange.ended = not message.get("more_body")
            await send(message)

        given = _PROXY_ID.fullmatch(Headers(scope=scope).get(_HEADER, ""))
        with logs.about(request_id=exchange.request_id, proxy_request_id=given and given[0]):
            try:
                await self._app(scope, receive, watch)
            except Exception:
                log.exception("The request failed")
                if exchange.status is None:
                    message = f"The gateway failed. Its log has more under {exchange.request_id}."
                    await HttpError(500, "internal_error", message).response()(
                        scope, receive, watch
                    )
                exchange.status = 500
            finally:
                self._record(scope, exchange)

    def _record(self, scope: Scope, exchange: Exchange) -> None:
        seconds, route = time.monotonic() - exchange.started, _route(scope)
        status = exchange.status or _CLIENT_LEFT
        if route not in _PROBES:
            self._metrics.http.labels(route, status).inc()
        chat = self._count_chat(exchange.model, exchange, seconds) if exchange.model else {}

        method = scope["method"] if scope["method"] in _METHODS else "OTHER"
        routine = route in _PROBES or (method in ("GET", "HEAD") and status < 400)
        if log.isEnabledFor(level := logging.DEBUG if routine else logging.INFO):
            caller = getattr(scope["state"].get("caller"), "name", None)
            route = self._with_names(route, scope, status)
            fields = {"route": route, "status": status, "seconds": round(seconds, 3)}
            with logs.about(**fields, caller=caller, **chat):
                log.log(level, "%s %s %d", method, route, status)

    def _with_names(self, route: str, scope: Scope, status: int) -> str:
        """Fills the route's parameters in, for the log.

        A value that names no resource is left out, since it could be a user's text.
        """
        held = self._cache.models, self._cache.requests, self._cache.revisions

        def named(parameter: re.Match[str]) -> str:
            if parameter[1] in _SECRET_PARAMETERS:
                return parameter[0]
            given = str(scope.get("path_params", {}).get(parameter[1], ""))
            known = status < 400 or any(given in resources for resources in held)
            return given if known and _NAME.fullmatch(given) else "(unknown)"

        return _PARAMETER.sub(named, route)

    def _count_chat(self, model: str, exchange: Exchange, seconds: float) -> dict[str, object]:
        """Counts a chat request in the metrics, and returns the fields for its log line."""
        metrics, decision, outcome = self._metrics, exchange.decision, exchange.outcome
        metrics.admit(model)
        metrics.chats.labels(model, outcome).inc()
        fields: dict[str, object] = {"model": model, "outcome": outcome}
        if exchange.transcript.id is None:
            return fields

        metrics.routes.labels(model, decision.reason).inc()
        for kind, count in zip(("input", "output"), exchange.transcript.tokens, strict=True):
            metrics.tokens.labels(model, kind).inc(count)
        weights = "adapter" if decision.route else "base"
        if exchange.first_token is not None:
            metrics.first_token.labels(model, weights).observe(exchange.first_token)
        if outcome == "ok" and not exchange.held:
            metrics.duration.labels(model, weights).observe(seconds)
        if route := decision.route:
            fields |= {"repair": route.repair.name, "revision": route.revision}
        return fields | {"reason": decision.reason, "held": exchange.held or None}


def _route(scope: Scope) -> str:
    """Returns the pattern that matched.

    The path is not used, as it is whatever the client wrote.
    """
    if f"{scope['path']}/".startswith("/console/"):
        return "/console"
    return str(getattr(scope.get("route"), "path", "other"))
