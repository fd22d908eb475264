"""`POST /v1/chat/completions`: route, forward, relay."""

import asyncio
import logging
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
import orjson
from fastapi import Response
from starlette.types import Receive, Scope, Send

from errata.resources import ModelSource
from errata.scopes import Decision
from errata_gateway import conversation
from errata_gateway.catalog import Catalog
from errata_gateway.engines import AdapterNotLoaded, Engines
from errata_gateway.errors import Refusal

log = logging.getLogger(__name__)

_EVENT_STREAM = "text/event-stream"


def _interrupted() -> Refusal:
    return Refusal(502, "engine_interrupted", "The engine stopped before the reply was complete.")


def decide(catalog: Catalog, model: ModelSource, body: dict[str, Any]) -> Decision:
    try:
        asked = conversation.read(body, model)
        if isinstance(asked, Decision):
            return asked
        return catalog.routing(model).scopes.decide(asked.question, asked.context, asked.thinking)
    except Exception:
        log.exception("The router failed; the request goes to the base")
        return Decision("router-error")


class Completion(Response):
    """Asks the engine while it is being sent, so that a client that leaves ends the generation."""

    def __init__(
        self, engines: Engines, model: str, body: dict[str, Any], decision: Decision
    ) -> None:
        super().__init__()
        self._engines = engines
        self._model = model
        self._body = body
        self._decision = decision

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with asyncio.TaskGroup() as tasks:
            answering = tasks.create_task(self._answer(scope, receive, send))
            # The body has been read, so the next message is a disconnect, or the response's end.
            await receive()
            answering.cancel()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            try:
                await self._relay(self._decision, send)
            except AdapterNotLoaded:
                await self._relay(Decision("adapter-not-loaded"), send)
        except Refusal as refusal:
            await refusal.response()(scope, receive, send)

    async def _relay(self, decision: Decision, send: Send) -> None:
        route = decision.route
        headers = {
            "x-errata-weights": route.revision if route else "base",
            "x-errata-reason": decision.reason,
        } | ({"x-errata-repair": route.repair.name} if route else {})

        async def start(status: int, more: dict[str, str]) -> None:
            raw = [(name.encode(), value.encode()) for name, value in (headers | more).items()]
            await send({"type": "http.response.start", "status": status, "headers": raw})

        digest = route.digest if route else None
        async with self._engines.chat(self._model, self._body, digest) as upstream:
            if upstream.ok and upstream.content_type == _EVENT_STREAM:
                unbuffered = {"cache-control": "no-cache", "x-accel-buffering": "no"}
                await start(200, {"content-type": _EVENT_STREAM, **unbuffered})
                async for events in _events(upstream):
                    await send({"type": "http.response.body", "body": events, "more_body": True})
                body = b""
            else:
                status, body = await _whole(upstream)
                await start(
                    status, {"content-type": "application/json", "content-length": str(len(body))}
                )
        await send({"type": "http.response.body", "body": body})


async def _events(upstream: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """Whole events only, and an error event at the end of a stream that broke."""
    pending = last = b""
    try:
        async for chunk in upstream.content.iter_any():
            events, boundary, pending = (pending + chunk).rpartition(b"\n\n")
            if boundary:
                last = events.rpartition(b"\n\n")[2]
                yield events + boundary
    except aiohttp.ClientError:
        pass
    if not last.startswith((b"data: [DONE]", b'data: {"error"')):
        yield b"data: " + _interrupted().body + b"\n\n"


async def _whole(upstream: aiohttp.ClientResponse) -> tuple[int, bytes]:
    try:
        body = await upstream.read()
    except aiohttp.ClientError as error:
        raise _interrupted() from error
    if upstream.ok:
        return upstream.status, body
    if upstream.status == 401:
        raise Refusal(502, "engine_key_refused", "The engine does not accept the gateway's key.")
    try:
        error_body = orjson.loads(body)["error"]
        code, message = str(error_body["type"]), str(error_body["message"])
    except (orjson.JSONDecodeError, KeyError, TypeError):
        code, message = "engine_error", f"The engine answered with HTTP {upstream.status}."
    return upstream.status, Refusal(upstream.status, code, message).body
