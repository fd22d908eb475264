"""An engine that misbehaves on demand, in llama-server's wire format, behind a real sidecar."""

import asyncio
import json
import secrets
import socket
from contextlib import AsyncExitStack
from pathlib import Path

from aiohttp import web

from errata.engines.endpoint import Endpoint, relaying_session
from errata.engines.llama_cpp import LlamaCpp
from errata.engines.state import EngineFiles, Setup
from errata.resources import Serving
from errata.store import Store
from errata_sidecar.keeper import Keeper
from errata_sidecar.server import serve
from tests.support.lifecycle.world import sha

KEY = "engine-key"
BASE = sha("hf://org/model")


def error(status, message):
    return web.json_response({"error": {"type": "engine_says", "message": message}}, status=status)


def says(engine, message, deltas=None, finish="stop", choice=None, **last):
    """A reply with fields that the stand-in does not make."""

    def say(body, _):
        head, end = {"id": "chatcmpl-1"}, {"index": 0, "finish_reason": finish}
        if not body.get("stream"):
            whole = end | {"message": message} | (choice or {})
            return web.json_response(head | {"choices": [whole]} | last)
        choices = [{"index": 0, "delta": each} | (choice or {}) for each in deltas or [message]]
        chunks = [*({"choices": [each]} for each in (*choices, end)), {"choices": []} | last]
        data = [*(json.dumps(head | chunk) for chunk in chunks), "[DONE]"]
        events = "".join(f"data: {each}\n\n" for each in data)
        return web.Response(text=events, content_type="text/event-stream")

    engine.say = say


class Engine:
    def __init__(self, adapters=(), base=BASE, can_think=False):
        self.files = EngineFiles(fingerprint=base, can_think=can_think)
        self.adapters = list(adapters)
        self.received = []
        """The bodies of chat requests."""
        self.say = lambda body, adapter: adapter or "From the base."
        """From a body and the digest that it selects to a text, a dict of fields, or a response."""
        self.logprob = lambda body, token: -0.01
        """Of each character of a reply's content, which is a token here."""
        self.damage = lambda events: events
        """Changes the pieces of a stream on their way out."""
        self.pause = 0
        """The seconds between them."""
        self.gate, self.abandoned = asyncio.Event(), asyncio.Event()
        self.gate.set()

    async def start(self, slots=None):
        app = web.Application(client_max_size=2**25)
        app.router.add_get("/health", self._adapters)
        app.router.add_get("/lora-adapters", self._adapters)
        app.router.add_post("/v1/chat/completions", self._chat)
        app.router.add_post("/v1/completions", self._continue)
        app.router.add_post("/apply-template", self._render)
        app.router.add_post("/tokenize", self._tokenize)
        app.router.add_post("/v1/embeddings", self._embed)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        listener = socket.create_server(("127.0.0.1", 0))
        await web.SockSite(self._runner, listener).start()
        self._stack = stack = AsyncExitStack()
        stack.push_async_callback(self._runner.cleanup)

        port = listener.getsockname()[1]
        serving = Serving().model_copy(update={"slots": slots})  # A ModelSource allows fewer.
        setup = Setup(model="chat", files=self.files, serving=serving)
        session = await stack.enter_async_context(relaying_session())
        api = Endpoint(session, f"http://127.0.0.1:{port}", KEY)
        self.keeper = Keeper(LlamaCpp(setup, Store(Path(), "chat"), Path(), port), api)
        front = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.url = f"http://127.0.0.1:{front.getsockname()[1]}"
        await stack.enter_async_context(serve(self.keeper, KEY, front))
        await self.keeper.look()
        await self.keeper.catch_up()
        return self

    async def stop(self):
        await self._stack.aclose()

    async def _adapters(self, _):
        paths = (f"/store/adapters/{digest}/adapter.gguf" for digest in self.adapters)
        return web.json_response([{"id": id_, "path": path} for id_, path in enumerate(paths)])

    async def _chat(self, request):
        self.received.append(body := await request.json())
        try:
            await self.gate.wait()
            return await self._reply(request, body)
        except asyncio.CancelledError:
            self.abandoned.set()
            raise

    async def _render(self, request):
        messages = (await request.json())["messages"]
        return web.json_response({"prompt": "".join(each["content"] for each in messages)})

    async def _embed(self, request):
        """A vector is an input's first token, its last, and how many it has. Last input first."""
        inputs = (await request.json())["input"]
        rows = [
            {"index": index, "embedding": [tokens[0], tokens[-1], len(tokens)]}
            for index, tokens in enumerate(inputs)
        ]
        usage = {"prompt_tokens": sum(map(len, inputs))}
        return web.json_response({"data": rows[::-1], "usage": usage})

    async def _tokenize(self, request):
        return web.json_response({"tokens": list(map(ord, (await request.json())["content"]))})

    async def _continue(self, request):
        """Its log-probabilities have vLLM's form, which differs more from a chat's."""
        self.received.append(body := await request.json())
        choice = {"index": 0, "text": " and on", "finish_reason": "stop", "logprobs": None}
        if "logprobs" in body:
            tokens = {"tokens": [" and", " on"], "token_logprobs": [-0.5, -0.25]}
            choice["logprobs"] = tokens | {"top_logprobs": [{" and": -0.5, " or": -2}, None]}
        reply = {"id": f"cmpl-{secrets.token_hex(8)}", "model": "chat", "choices": [choice]}
        if not body.get("stream"):
            return web.json_response(reply)
        events = f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n"
        return web.Response(text=events, content_type="text/event-stream")

    def _logprobs(self, body, said):
        if not (body.get("logprobs") and body.get("top_logprobs", 20) and said.get("content")):
            return {}
        tokens = [{"token": each, "logprob": self.logprob(body, each)} for each in said["content"]]
        return {"logprobs": {"content": [each | {"top_logprobs": [each]} for each in tokens]}}

    async def _reply(self, request, body):
        if body.get("logprobs") and body.get("stream") and body.get("tools"):
            return error(400, "logprobs is not supported with tools + stream")
        (lora,) = body["lora"]
        said = self.say(body, self.adapters[lora["id"]] if lora["scale"] else None)
        if isinstance(said, web.Response):
            return said
        message = {"content": said} if isinstance(said, str) else dict(said)
        finish = {"finish_reason": message.pop("finish_reason", "stop")}
        head = {"id": f"chatcmpl-{secrets.token_hex(8)}", "model": body["model"]}
        indexes = range(body.get("n", 1))
        if not body.get("stream"):
            rest = finish | self._logprobs(body, message)
            choices = [{"index": index, "message": message} | rest for index in indexes]
            return web.json_response(head | {"choices": choices})

        deltas = [{name: letter} for name, text in message.items() for letter in text]
        pieces = [{"delta": delta} | self._logprobs(body, delta) for delta in deltas]
        choices = [{"index": index} | piece for piece in pieces for index in indexes]
        choices += [{"index": index, "delta": {}} | finish for index in indexes]
        chunks = [json.dumps(head | {"choices": [each]}, ensure_ascii=False) for each in choices]
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for piece in self.damage([f"data: {each}\n\n".encode() for each in (*chunks, "[DONE]")]):
            await (asyncio.sleep(60) if piece is None else response.write(piece))
            await asyncio.sleep(self.pause)
        return response
