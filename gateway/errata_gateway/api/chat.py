"""`POST /v1/chat/completions`, and the response that sends a chat's reply in any protocol."""

import asyncio
from collections.abc import Mapping

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from errata import logs
from errata.repair.scopes import Decision
from errata.resources import ModelSource
from errata_gateway.api.guards import Api
from errata_gateway.chat.reply import Reply, Stream
from errata_gateway.chat.service import ChatCall
from errata_gateway.protocols import shapes
from errata_gateway.protocols.codec import Codec
from errata_gateway.protocols.events import Failure, WholeEvent
from errata_gateway.protocols.openai import OpenAiCodec
from errata_gateway.protocols.request import Json
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.services import Services
from errata_gateway.web import bodies
from errata_gateway.web.description import described
from errata_gateway.web.errors import HttpError

_PATH = "/v1/chat/completions"
_STREAM_HEADERS = {"cache-control": "no-cache", "x-accel-buffering": "no"}
_ROUTING_HEADERS = {
    "X-Request-Id": "Names the request in the log and the history",
    "X-Errata-Weights": "`base`, or the revision that answered",
    "X-Errata-Repair": "The RepairRequest, if one applied",
    "X-Errata-Reason": "Why these weights answered",
    "X-Errata-Review": "What became of an answer that was held",
    "X-Errata-Ticket": "The ticket of an answer that was held",
}


def chat_route(body: type[BaseModel], reply: object, stream: str = "text/event-stream") -> Json:
    """Returns the decorator arguments that describe a chat route in the OpenAPI document.

    FastAPI cannot work them out, because a chat handler reads its own body.
    """
    headers = {
        name: {"description": meaning, "schema": {"type": "string"}}
        for name, meaning in _ROUTING_HEADERS.items()
    }
    responses = {
        200: {"headers": headers, "content": {stream: {}}},
        202: {"headers": headers, "model": reply, "description": "Held for review, with a ticket"},
    }
    return {"response_model": reply, "responses": responses, "openapi_extra": described(body)}


def add(api: Api, services: Services) -> None:
    @api.client.post(_PATH, **chat_route(shapes.ChatRequest, shapes.ChatCompletion))
    async def chat(request: Request) -> Response:
        """Chat; with 202, a ticket."""
        body, reservation = await bodies.read_object(request, services.memory)
        model = chat_model(request, body, services.cache)
        return ChatResponse(services, request, model, OpenAiCodec(body), reservation)


def operation(api: Api) -> APIRoute:
    """Finds the chat completions route, so that `Shortcut` can call it directly."""
    routes = (route for route in api.client.routes if isinstance(route, APIRoute))
    return next(route for route in routes if route.path == _PATH)


def model_of(body: Json, cache: ResourceCache) -> ModelSource:
    if not isinstance(name := body.get("model"), str):
        raise HttpError(400, "invalid_value", "`model` must be a model's name.", "model")
    return cache.model_named(name)


def chat_model(request: Request, body: Json, cache: ResourceCache) -> ModelSource:
    """Finds the body's model, and has the request logged and counted as one of its chats."""
    model = model_of(body, cache)
    request.state.exchange.model = model.name
    return model


class ChatResponse(Response):
    """Sends a chat's reply, whole or streamed, in the protocol of its codec.

    It asks the engine only while it is being sent, so that a client that leaves ends the
    generation.
    """

    def __init__(
        self,
        services: Services,
        request: Request,
        model: ModelSource,
        codec: Codec,
        reservation: bodies.MemoryReservation,
    ) -> None:
        super().__init__()
        state = request.state
        self._chat, self._usage = services.chat, services.usage
        self._codec = codec
        self._call = ChatCall(
            codec.request, model, state.caller, request.headers, state.exchange, reservation
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with asyncio.TaskGroup() as tasks:
            with logs.about(model=self._call.model.name):
                answering = tasks.create_task(self._answer(send))
            # The body has been read, so the next message is a disconnect, or the response's end.
            await receive()
            answering.cancel()

    async def _answer(self, send: Send) -> None:
        async with self._chat.serve(self._call) as reply:
            if reply.decision.route and reply.transcript.choices:
                self._usage.hit(reply.decision.route)
            if isinstance(reply.content, WholeEvent):
                await self._send_whole(send, reply, reply.content)
                return
            await self._send_stream(send, reply, reply.content)
        # This must come after the block: ending the response cancels this task, which would
        # interrupt the recording of the reply.
        await send({"type": "http.response.body", "body": b""})

    async def _send_whole(self, send: Send, reply: Reply, event: WholeEvent) -> None:
        try:
            body = self._codec.encode_whole(event)
        except HttpError as error:
            body = self._codec.encode_whole(event := Failure(error))
        status, headers = reply.status, reply.headers
        if isinstance(event, Failure):
            status, headers = event.error.status, {**headers, **(event.error.headers or {})}
        framing = {"content-type": "application/json", "content-length": str(len(body))}
        await _start(send, status, {**framing, **headers}, reply.decision)
        await send({"type": "http.response.body", "body": body})

    async def _send_stream(self, send: Send, reply: Reply, stream: Stream) -> None:
        encode = self._codec.encode_streamed
        headers = {"content-type": self._codec.stream_media_type, **_STREAM_HEADERS}
        await _start(send, 200, {**headers, **reply.headers}, reply.decision)
        async for events in stream:
            if reply.transcript.choices:
                self._call.exchange.streaming()
            pieces, failed = [], False
            try:
                for event in events:
                    pieces.append(encode(event))
            except HttpError as error:
                pieces.append(encode(Failure(error)))
                failed = True
            await send({"type": "http.response.body", "body": b"".join(pieces), "more_body": True})
            if failed:
                return


async def _start(send: Send, status: int, headers: Mapping[str, str], decision: Decision) -> None:
    route = decision.route
    headers = {
        **headers,
        "x-errata-weights": route.revision if route else "base",
        "x-errata-reason": decision.reason,
        **({"x-errata-repair": route.repair.name} if route else {}),
    }
    raw = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": raw})
