"""The sidecar's routes. Nothing else of the engine can be reached from outside its pod."""

import asyncio
import hmac
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress

import aiohttp
import orjson
from aiohttp import web
from aiohttp.typedefs import Handler

from errata.engines.endpoint import CHAT, FAULTS, EngineError, Json
from errata.engines.interface import BASE, Engine
from errata.engines.sidecar import (
    ADAPTER_HEADER,
    APPLICATION_HEADER,
    BASE_HEADER,
    EMBEDDINGS,
    IN_TURN,
    INTERRUPTED,
    JUDGE_HEADER,
    NOT_HELD,
    NOT_READY,
    OTHER_BASE,
    PROMPT_FIELD,
    STEP_HEADER,
    TOGETHER,
    TOKENS,
    EmbeddingRequest,
)
from errata.resources import digest_of
from errata_sidecar import prompts
from errata_sidecar.keeper import Keeper
from errata_sidecar.turns import Turns
from errata_sidecar.waves import Waves

# These routes need no key, because the kubelet and Prometheus call them. None of them changes
# anything, or shows what was asked.
_OPEN = ("/alive", "/ready", "/drain", "/metrics")
# The gateway has its own, lower limit.
_MOST_BYTES = 2**27
# How long gateways may take to learn that the pod is going.
_NOTICE_SECONDS = 3
# The kubelet probes once a second at most. A probe that waits that long misses no moment.
_PROBE_SECONDS = 1
_EVENT_STREAM = "text/event-stream"
_CODES = {400: "invalid_value", INTERRUPTED: "engine_interrupted"}

Rewriter = Callable[[bytes], bytes]


@asynccontextmanager
async def serve(keeper: Keeper, key: str, listener: socket.socket) -> AsyncIterator[None]:
    """Serves the sidecar's API on the socket while the block runs."""
    # With handler_cancellation, a client that leaves ends the engine's generation.
    runner = web.AppRunner(
        _application(keeper, key), handler_cancellation=True, access_log=None, shutdown_timeout=0.1
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=2048).start()
        yield
    finally:
        await runner.cleanup()


def _error(status: int, message: str) -> web.Response:
    error = {"message": message, "type": _CODES.get(status, "engine_error")}
    return web.json_response({"error": error}, status=status)


def _cache_fields(engine: Engine, weights: str, step: str | None, *, judging: bool) -> Json:
    """Returns the request fields that turn the engine's prompt cache on or off.

    Only a client's request to the base follows `runtime.promptCache`. A cached prompt rounds
    differently. So the reply that decides a verdict, and the routed reply that must equal it, are
    both computed from the start.
    """
    if step in (TOGETHER, IN_TURN) or (judging and weights == BASE):
        return engine.reusing_prompt
    return engine.fresh_prompt() if step or weights != BASE else {}


def _application(keeper: Keeper, key: str) -> web.Application:
    engine, api, routes = keeper.engine, keeper.api, web.RouteTableDef()
    expected = f"Bearer {key.strip()}".encode()

    turns, clients = Turns(), dict[object, str]()
    slots = keeper.slots

    def clients_wait(weights: str) -> bool:
        others = set(clients.values()) - {weights}
        return any(keeper.api_for(other) is keeper.api_for(weights) for other in others)

    waves = Waves(engine.slots, clients_wait)

    @asynccontextmanager
    async def asking(
        path: str, body: Json, weights: str, step: str | None, sender: str | None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Sends a request to the engine, on a suitable slot if the engine has slots.

        `sender` is an application's name, empty for other clients, or None for Errata itself.
        """
        process = keeper.api_for(weights)
        async with AsyncExitStack() as stack:
            if engine.slot_field and process is keeper.api:
                await stack.enter_async_context(slots.queue)
                keep = weights == BASE and not step
                choice = stack.enter_context(slots.take(weights, body, sender, worth_keeping=keep))
                if choice.slot is not None:
                    body = body | {engine.slot_field: choice.slot}
                if choice.foreign and sender is not None:
                    body = body | engine.fresh_prompt()
            elif engine.slot_field and step:
                # A step keeps to one slot. Otherwise a question that follows one that was cut off
                # would miss its cached prompt.
                body = body | {engine.slot_field: 0}
            async with await process.post_chat(orjson.dumps(body), path=path) as upstream:
                yield upstream

    @asynccontextmanager
    async def turn(weights: str) -> AsyncIterator[None]:
        """Waits until these weights may run, on an engine that cannot mix base and adapters."""
        with keeper.using(weights):
            async with (
                nullcontext() if engine.mixes_weights else turns.take(adapted=weights != BASE)
            ):
                yield

    @asynccontextmanager
    async def admitted(weights: str, step: str | None) -> AsyncIterator[None]:
        """Lets a client's request in at once, and a step's question with its wave."""
        async with AsyncExitStack() as stack:
            if step is None:
                clients[stack] = weights
                stack.callback(clients.pop, stack)
            elif not engine.batches_any_weights:
                # The adapters' own process is on a CPU, where short replies are quicker one by one.
                room = slots.spare() if keeper.api_for(weights) is api else 1
                wave = waves.join(weights, alone=step != TOGETHER, room=room)
                await stack.enter_async_context(wave)
            yield

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if request.path not in _OPEN and not hmac.compare_digest(given, expected):
            return _error(401, "This needs the engine key.")
        if request.headers.get(BASE_HEADER) not in (None, engine.files.fingerprint):
            # A client that is still sending its body might otherwise miss the reply.
            await request.release()
            return _error(OTHER_BASE, "This replica runs another checkpoint.")
        try:
            return await handler(request)
        except EngineError as error:
            rewrite = engine.rewriter(BASE) or bytes
            return _error(error.status, rewrite(str(error).encode()).decode())
        except aiohttp.ClientConnectorError:
            await keeper.look()
            return _error(NOT_READY, "The engine is not up.")
        except (aiohttp.ClientError, TimeoutError):
            return _error(INTERRUPTED, "The engine stopped before the reply was complete.")

    @routes.post(CHAT)
    async def chat(request: web.Request) -> web.StreamResponse:
        weights, body = (
            request.headers.get(ADAPTER_HEADER, BASE),
            orjson.loads(await request.read()),
        )
        if (state := (await keeper.holding(weights)).state) != "held":
            status = NOT_READY if state == "loading" else NOT_HELD
            return _error(status, f"These weights are {state}.")
        body = await engine.accepted(api, body)
        step, judging = request.headers.get(STEP_HEADER), JUDGE_HEADER in request.headers
        sender = None if step or judging else request.headers.get(APPLICATION_HEADER, "")
        extra = {} if sender is None else engine.own_cache(sender, body)
        extra |= _cache_fields(engine, weights, step, judging=judging)
        async with turn(weights), admitted(weights, step):
            if (prompt := body.pop(PROMPT_FIELD, None)) is not None and weights == BASE:
                path, sent = await engine.completion(api, body, prompt)
            else:
                path, sent = CHAT, await engine.request(api, body, weights)
            async with asking(path, sent | extra, weights, step, sender) as upstream:
                streamed = upstream.ok and upstream.content_type == _EVENT_STREAM
                rewrite = engine.rewriter(weights) or bytes
                if path != CHAT:
                    rewrite = prompts.as_chat(rewrite, streamed=streamed)
                if streamed:
                    return await _relay(request, upstream, rewrite)
                reply, status = rewrite(await upstream.read()), upstream.status
        status = status if upstream.ok else engine.status_of(status, reply)
        return web.Response(body=reply, status=status, content_type="application/json")

    @routes.post(TOKENS)
    async def count_tokens(request: web.Request) -> web.Response:
        if (await keeper.holding(BASE)).state != "held":
            return _error(NOT_READY, "The base is loading.")
        body = await engine.accepted(api, orjson.loads(await request.read()))
        whole = {name: value for name, value in body.items() if not name.startswith("stream")}
        async with turn(BASE):
            return web.json_response({"tokens": await engine.count_tokens(api, whole)})

    @routes.post(EMBEDDINGS)
    async def embed(request: web.Request) -> web.Response:
        if not engine.files.embedding_tokens:
            return _error(400, f"{engine.model} is a chat model, so it gives no embeddings.")
        if (await keeper.holding(BASE)).state != "held":
            return _error(NOT_READY, "The base is loading.")
        asked = EmbeddingRequest.model_validate_json(await request.read())
        async with turn(BASE):
            return web.json_response(text=(await engine.embed(api, asked)).model_dump_json())

    @routes.post("/render")
    async def render(request: web.Request) -> web.Response:
        async with turn(BASE):
            return web.json_response({"prompt": await engine.render(api, await request.json())})

    @routes.get("/adapters/{digest}")
    async def holding(request: web.Request) -> web.Response:
        found = await keeper.holding(request.match_info["digest"])
        return web.json_response(found.document() | {"settings": digest_of(engine.serving)})

    @routes.get("/alive")
    async def alive(_: web.Request) -> web.Response:
        up = await keeper.until(lambda: keeper.up, _PROBE_SECONDS)
        return web.Response(status=200 if up and not keeper.spoiled else NOT_READY)

    @routes.get("/ready")
    async def ready(_: web.Request) -> web.Response:
        done = await keeper.until(lambda: keeper.ready, _PROBE_SECONDS)
        return web.Response(status=200 if done and not keeper.spoiled else NOT_READY)

    @routes.get("/drain")
    async def drain(_: web.Request) -> web.Response:
        """Waits for the replies in flight.

        This is the engine's preStop hook, because engines cut their streams on SIGTERM.
        """
        if keeper.ready or keeper.busy:
            await asyncio.sleep(_NOTICE_SECONDS)
            await keeper.drain()
        return web.Response()

    @routes.get("/metrics")
    async def metrics(_: web.Request) -> web.Response:
        busy = (
            f"# TYPE errata_engine_requests gauge\nerrata_engine_requests {keeper.busy.total()}\n"
        )
        own = ""
        with suppress(*FAULTS):  # Ollama has none.
            own = await api.call("GET", "/metrics")
        return web.Response(text=busy + own)

    application = web.Application(middlewares=[guard], client_max_size=_MOST_BYTES)
    application.add_routes(routes)
    return application


async def _relay(
    request: web.Request, upstream: aiohttp.ClientResponse, rewrite: Rewriter
) -> web.StreamResponse:
    """Passes a stream on to the client, in whole events.

    If the engine's stream breaks, this one just ends, and the gateway notices that its last event
    is missing.
    """
    response = web.StreamResponse(headers={"Content-Type": _EVENT_STREAM})
    await response.prepare(request)
    if request.transport:  # A client that reads slowly must not keep others from its slot.
        request.transport.set_write_buffer_limits(_MOST_BYTES)
    pending = b""
    with suppress(aiohttp.ClientError):
        async for chunk in upstream.content.iter_any():
            whole, end, pending = (pending + chunk).rpartition(b"\n\n")
            if end:
                await response.write(rewrite(whole + end))
        await response.write_eof()
    return response
