"""`POST /v1/chat/completions`: route, forward, relay, record."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from fastapi import Response
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from errata import logs
from errata.resources import ModelSource
from errata.scopes import Decision
from errata_gateway.chat import checked_reply
from errata_gateway.monitoring import usage
from errata_gateway.monitoring.exchange import Exchange
from errata_gateway.protocols import conversation, replies
from errata_gateway.protocols.replies import EngineError, InjectedLogprobs, Transcript
from errata_gateway.resources.engines import BaseChanged
from errata_gateway.scoring import logprobs, review_headers, shapes
from errata_gateway.scoring.answer import Answer
from errata_gateway.scoring.holds import Hold
from errata_gateway.services import Services
from errata_gateway.web.bodies import MemoryReservation
from errata_gateway.web.errors import HttpError
from errata_gateway.web.keys import Caller

log = logging.getLogger(__name__)

KEEP_ALIVE_SECONDS = 10.0
_STREAM_HEADERS = {
    "content-type": replies.EVENT_STREAM,
    "cache-control": "no-cache",
    "x-accel-buffering": "no",
}
_STREAM_FIELDS = ("stream", "stream_options")


async def try_repair(
    services: Services, model: ModelSource, body: dict[str, Any], unasked: InjectedLogprobs = None
) -> checked_reply.Checked | Decision:
    """A repair's checked answer, or why the request goes to the base."""
    try:
        asked = conversation.read(body, model)
        decision = (
            asked if isinstance(asked, Decision) else await services.routers.decide(model, asked)
        )
    except Exception:
        log.exception("The router failed; the request goes to the base")
        return Decision("router-error")
    if decision.route is None:
        return decision
    base = model.fingerprint
    outcome = await checked_reply.answer(
        services.engines, body, decision, decision.route, base, unasked
    )
    services.engines.require_base(model.name, base)
    return outcome


class Completion(Response):
    """Asks the engine while it is being sent, so that a client that leaves ends the generation."""

    def __init__(
        self,
        services: Services,
        exchange: Exchange,
        caller: Caller,
        model: ModelSource,
        body: dict[str, Any],
        room: MemoryReservation,
    ) -> None:
        super().__init__()
        self._parts = services
        self._exchange = exchange
        self._caller = caller
        self._model = model
        self._review = model.review
        self._body = body
        self._room = room

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._send, headers = send, Headers(scope=scope)
        self._scored = not review_headers.background(headers, self._caller, self._review)
        self._gated = self._scored and self._review.holds.enabled
        async with asyncio.TaskGroup() as tasks:
            with logs.about(model=self._model.name):
                answering = tasks.create_task(self._answer(headers))
            # The body has been read, so the next message is a disconnect, or the response's end.
            await receive()
            answering.cancel()

    async def _answer(self, headers: Headers) -> None:
        try:
            await (self._score_then_send(headers) if self._gated else self._send_then_score())
        except HttpError as refusal:
            await self._send_whole(refusal.status, refusal.body, dict(refusal.headers or {}))

    def _answered(self) -> Answer:
        exchange = self._exchange
        asked = self._caller, self._model, self._body, self._room.size
        return Answer(exchange.request_id, *asked, exchange.decision, exchange.transcript)

    async def _send_then_score(self) -> None:
        try:
            with self._room:
                if (content := await self._ask(self._body)) is not None:
                    await self._send_whole(200, content, {})
        finally:
            # Also for a client that left early, or leaving would be a way round review.
            if self._exchange.transcript.id and (history := self._parts.history):
                answer = self._answered()
                history.record(answer.entry)
                if self._scored:
                    self._parts.scorer.after_release(answer)

    async def _score_then_send(self, headers: Headers) -> None:
        """The engine is asked for a whole reply, and nothing of it is sent or recorded unscored."""
        holds, streamed = self._parts.holds, bool(self._body.get("stream"))
        patience = review_headers.HoldTimeout(headers, self._review.holds.wait_seconds, streamed)
        body = {name: value for name, value in self._body.items() if name not in _STREAM_FIELDS}
        with self._room:
            try:
                content = await self._ask(body)
            except EngineError as refusal:
                raise shapes.without_draft(refusal, body) from None
            if content is None or self._exchange.transcript.malformed:
                raise HttpError(502, "engine_error", "The engine sent a reply that cannot be read.")
            verdict = await holds.admit(self._answered(), content)
        self._exchange.held = isinstance(verdict, Hold)
        if isinstance(verdict, Hold) and streamed:
            await self._stream_hold(verdict, patience)
            return
        delivery = (
            await holds.wait(verdict, patience.left()) if isinstance(verdict, Hold) else verdict
        )
        if streamed:
            self._exchange.streaming()
            events = delivery.events(self._body.get("stream_options"))
            await self._send_whole(200, events, delivery.headers | _STREAM_HEADERS)
        else:
            await self._send_whole(delivery.status, delivery.whole(), delivery.headers)

    async def _stream_hold(self, hold: Hold, patience: review_headers.HoldTimeout) -> None:
        await self._start(200, shapes.hold_headers(hold.ticket, "held") | _STREAM_HEADERS)
        waiting = asyncio.create_task(self._parts.holds.wait(hold, patience.left()))
        try:
            while not waiting.done():
                await self._send_part(b": held for review\n\n")
                await asyncio.wait([waiting], timeout=min(KEEP_ALIVE_SECONDS, patience.silence))
            events = waiting.result().events(self._body.get("stream_options"))
        except HttpError as refusal:
            events = b"data: " + refusal.body + b"\n\n"
        finally:
            waiting.cancel()
        await self._send({"type": "http.response.body", "body": events})

    async def _ask(self, body: dict[str, Any]) -> bytes | None:
        """The engine's whole reply, or None once its stream has been sent."""
        # With neither a queue nor holds, nothing would come of a score.
        if self._scored and self._review.logprobs and (self._parts.reviews or self._gated):
            fields, unasked = logprobs.wanted(body, self._model)
            if fields:
                try:
                    return await self._relay_on_current_base(body | fields, unasked)
                except EngineError as refusal:  # Raised only while nothing has been sent.
                    if not logprobs.may_have_caused(refusal):
                        raise
        return await self._relay_on_current_base(body, None)

    async def _relay_on_current_base(
        self, body: dict[str, Any], unasked: InjectedLogprobs
    ) -> bytes | None:
        while True:
            self._model = self._parts.cache.models.get(self._model.name, self._model)
            with suppress(BaseChanged):  # Raised only while nothing has been sent.
                return await self._relay(body, unasked)

    async def _relay(self, body: dict[str, Any], unasked: InjectedLogprobs) -> bytes | None:
        exchange, (body, shown) = self._exchange, usage.wanted(body, self._model)
        outcome = await try_repair(self._parts, self._model, body, unasked)
        if isinstance(outcome, checked_reply.Checked):
            exchange.decision, exchange.transcript = outcome.decision, outcome.transcript
            if self._gated or not outcome.streamed:
                return outcome.content
            exchange.streaming()
            await self._send_whole(200, shown(outcome.content), _STREAM_HEADERS)
            return None

        exchange.decision, exchange.transcript = outcome, Transcript(unasked=unasked)
        async with self._parts.engines.chat(body, None, self._model.fingerprint) as upstream:
            if self._gated or not replies.is_stream(upstream):
                return await replies.whole(upstream, exchange.transcript)
            await self._start(200, _STREAM_HEADERS)
            async for events in replies.events(upstream, exchange.transcript):
                if exchange.transcript.choices:
                    exchange.streaming()
                await self._send_part(shown(events))
        await self._send({"type": "http.response.body", "body": b""})
        return None

    async def _send_part(self, content: bytes) -> None:
        await self._send({"type": "http.response.body", "body": content, "more_body": True})

    async def _send_whole(self, status: int, content: bytes, headers: dict[str, str]) -> None:
        framing = {"content-type": "application/json", "content-length": str(len(content))}
        await self._start(status, framing | headers)
        await self._send({"type": "http.response.body", "body": content})

    async def _start(self, status: int, headers: dict[str, str]) -> None:
        route = self._exchange.decision.route
        headers = headers | {
            "x-errata-weights": route.revision if route else "base",
            "x-errata-reason": self._exchange.decision.reason,
            **({"x-errata-repair": route.repair.name} if route else {}),
        }
        raw = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
        await self._send({"type": "http.response.start", "status": status, "headers": raw})
