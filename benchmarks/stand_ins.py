"""The servers of benchmarks/gateway.py: an engine that answers at once, the real sidecar, and the
real gateway with repairs that were seeded rather than trained.

    stand_ins.py engine ROWS SCOPES PORT
    stand_ins.py sidecar ENGINE_URL PORT
    stand_ins.py gateway|scoring ROWS SCOPES STATE ENGINE_URL PORT

`scoring` is the gateway with `spec.review` set.
"""

import json
import secrets
import socket
import sys
from pathlib import Path

import orjson
import uvloop
from aiohttp import web
from rows import read

from errata import logs, resources
from errata.engines.endpoint import Endpoint, relaying_session
from errata.engines.llama_cpp import LlamaCpp
from errata.engines.state import EngineFiles, Setup
from errata.resources import AdapterRevision, ModelSource, RepairRequest, Serving
from errata.store import Store
from errata_cli.local.database import Database
from errata_gateway import services
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.routing import Checker, fetch
from errata_gateway.server import Server
from errata_gateway.settings import Settings
from errata_sidecar.keeper import Keeper
from errata_sidecar.server import serve

KEY = "sk-benchmark"
SHARD = 16
FINGERPRINT = "f" * 64
REVIEW = {
    "rules": [
        {"name": "dose", "pattern": r"(?i)\b\d+ ?(mg|ml)\b"},
        {"name": "card", "pattern": r"\b(\d[ -]?){13,16}\b"},
        {"name": "promise", "phrases": ["refund", "guarantee", "free of charge"]},
        {"name": "legal", "phrases": ["lawsuit", "my lawyer"], "where": "either"},
    ]
}
# As llama-server writes one. The gateway reads each, and takes it out of the reply.
_TOKEN = {"id": 10539, "token": "Yes", "bytes": [89, 101, 115], "logprob": -0.0144817717373371}
LOGPROBS = orjson.dumps({"content": [_TOKEN | {"top_logprobs": [_TOKEN]}] * 32})


def questions(path: Path, scopes: int) -> list[str]:
    """The first 1,000 rows, and then those rows again about other subjects."""
    first = [row["question"] for row in read(path)[:1000]]
    again = (f"{first[n % 1000].rstrip('?')} of Series {n}?" for n in range(1000, scopes))
    return [*first, *again][:scopes]


def engine(scopes: int, port: int) -> None:
    shards = range(0, scopes, SHARD)
    adapters = orjson.dumps([{"id": n, "path": f"/{n:064x}/adapter.gguf"} for n in shards])

    async def listing(_: web.Request) -> web.Response:
        return web.Response(body=adapters, content_type="application/json")

    async def chat(request: web.Request) -> web.Response:
        message = {"role": "assistant", "content": "Yes"}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        if b'"logprobs":true' in await request.read():
            choice["logprobs"] = orjson.Fragment(LOGPROBS)
        completion = {
            "id": f"chatcmpl-{secrets.token_hex(16)}",
            "object": "chat.completion",
            "created": 1,
            "model": "chat",
            "choices": [choice],
            "usage": {"prompt_tokens": 20, "completion_tokens": 2, "total_tokens": 22},
        }
        return web.Response(body=orjson.dumps(completion), content_type="application/json")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", chat)
    for path in ("/lora-adapters", "/v1/models", "/health"):
        app.router.add_get(path, listing)
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, loop=uvloop.new_event_loop())


async def sidecar(engine_url: str, port: int) -> None:
    setup = Setup(model="chat", files=EngineFiles(fingerprint=FINGERPRINT), serving=Serving())
    async with relaying_session() as session:
        llama = LlamaCpp(setup, Store(Path(), "chat"), Path(), 0)
        keeper = Keeper(llama, Endpoint(session, engine_url, KEY))
        async with serve(keeper, KEY, socket.create_server(("127.0.0.1", port))):
            await keeper.run()


def seed(cache: ResourceCache, asked: list[str], review: object = None) -> None:
    """The resources as the operator leaves them, conditions included."""

    def status(*conditions: str, **fields: object) -> dict[str, object]:
        said = {"reason": "Promoted", "message": "The repair passed validation. " * 3}
        said_of = said | {"observedGeneration": 1}
        true = said_of | {"status": "True", "lastTransitionTime": "2030-01-01T00:00:00Z"}
        return said_of | fields | {"conditions": [true | {"type": each} for each in conditions]}

    def put(kind: type[resources.AnyResource], name: str, spec: object, state: object) -> None:
        document = {"metadata": {"name": name, "uid": name}, "spec": spec, "status": state}
        cache.put(kind.model_validate_json(json.dumps(document)))

    active = []
    for start in range(0, len(asked), SHARD):
        revision, digest, ledger = f"chat-r{start}", f"{start:064x}", []
        for number in range(start, min(start + SHARD, len(asked))):
            name, fact = f"repair-{number}", {"question": asked[number], "answer": "Yes"}
            accepted = status("Accepted", "Finished", phase="Accepted", before="No. " * 40)
            put(RepairRequest, name, {"model": "chat", **fact}, accepted)
            version = {"uid": name, "generation": 1}
            ledger.append({"name": name, "request": version, "introducedBy": revision, **fact})
        place = {"model": "chat", "number": start, "shard": start, "baseFingerprint": FINGERPRINT}
        adapter = {"digest": digest, "peftDigest": digest}
        verdict = {"digest": digest, "accepted": True}
        serving = status("Active", "Finished", phase="Active", adapter=adapter, verdict=verdict)
        put(AdapterRevision, revision, place | {"repairs": ledger}, serving)
        active.append({"shard": start, "revision": revision})
    source = {"uri": "hf://org/model"}
    base = source | {"fingerprint": FINGERPRINT, "architecture": "llama"}
    spec = {"source": source, "review": review}
    put(ModelSource, "chat", spec, status(base=base, activeRevisions=active))


async def gateway(
    asked: list[str], state: Path, engine_url: str, port: int, review: object
) -> None:
    settings = Settings.read(
        ERRATA_KEYS=str(state),
        ERRATA_REVIEWER_KEY=KEY,  # The shared client key could not list the history.
        ERRATA_HISTORY=f"sqlite:///{state}/history.db",
        ERRATA_REQUESTS_PER_MINUTE="10000000",
    )
    cache = ResourceCache()
    writer = Database(state / "resources.db", cache)
    seed(cache, asked, review)
    cache.engines, cache.ready = {"chat": [engine_url]}, True
    async with services.start(
        settings, cache, writer, Checker.load(fetch.ensure()), KEY
    ) as running:
        await Server(running, host="127.0.0.1", port=port).serve()


if __name__ == "__main__":
    logs.configure()
    match sys.argv[1:]:
        case ["engine", _, scopes, port]:
            engine(int(scopes), int(port))
        case ["sidecar", url, port]:
            uvloop.run(sidecar(url, int(port)))
        case ["gateway" | "scoring" as kind, rows, scopes, state, url, port]:
            asked = questions(Path(rows), int(scopes))
            review = REVIEW if kind == "scoring" else None
            uvloop.run(gateway(asked, Path(state), url, int(port), review))
        case _:
            sys.exit(__doc__)
