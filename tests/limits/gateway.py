"""A gateway process under the chart's memory limit, and a client that sends it raw bytes."""

import asyncio
import os
import re
import resource
import socket
import sqlite3
import sys
from collections import Counter
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import orjson
import yaml
from kubernetes.utils import parse_quantity

from errata.resources import Review
from errata_cli.local.database import Database
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.routing import fetch
from tests.gateway.engine import Engine
from tests.limits.capped import MIB, Capped
from tests.support.asking import MOON, REWORDED, user
from tests.support.lifecycle.world import World

_ROOT = Path(__file__).parents[2]
_MALLOC = dict(re.findall(r"(MALLOC_\w+)=(\d+)", (_ROOT / "gateway/Dockerfile").read_text()))
_VALUES = yaml.safe_load((_ROOT / "charts/errata/values.yaml").read_text())
LIMIT = int(parse_quantity(_VALUES["gateway"]["resources"]["limits"]["memory"]))
# What 10,000 repairs add, by benchmarks/README.md. This gateway has one.
REPAIRS = 182 * 10**6
REVIEW = {
    "rules": [{"name": "held", "pattern": "^Hold", "where": "question"}],
    "holds": {"enabled": True, "waitSeconds": 600},
    **{"pilot": True, "seededShare": 0, "doubleReviewShare": 0, "logprobs": False},
}


@dataclass(frozen=True)
class Reply:
    status: int
    content: bytes
    headers: object

    @property
    def json(self):
        return orjson.loads(self.content)

    def refuses(self, status, cause):
        assert (self.status, cause in self.content.decode()) == (status, True), self.content[:300]


def chat(question="Hello", **more):
    return orjson.dumps({"model": "chat", "messages": user(question)} | more)


class Gateway:
    """Each role's key is its name."""

    def __init__(self, session, port, engine, capped, directory):
        self.session, self.port, self.engine = session, port, engine
        self.capped, self.directory = capped, directory

    async def call(self, path, body=None, key="admin", **headers):
        data = orjson.dumps(body) if isinstance(body, dict) else body
        if isinstance(data, bytes) and len(data) > MIB:
            headers["Content-Length"], data = str(len(data)), pieces(data)
        method, headers["Authorization"] = "GET" if body is None else "POST", f"Bearer {key}"
        url = f"http://127.0.0.1:{self.port}{path}"
        async with self.session.request(method, url, data=data, headers=headers) as response:
            return Reply(response.status, await response.read(), response.headers)

    async def ask(self, body, **more):
        return await self.call("/v1/chat/completions", body, **more)

    async def crowd(self, count, call):
        """All at once, while the engine answers none. Counts their statuses."""
        self.engine.received.clear()
        self.engine.gate.clear()
        calls = [asyncio.create_task(call()) for _ in range(count)]
        async with asyncio.timeout(200):
            while sum(each.done() for each in calls) + len(self.engine.received) < count:
                await asyncio.sleep(0.05)
        self.engine.gate.set()
        return Counter(reply.status for reply in await asyncio.gather(*calls))

    async def routes(self):
        assert (await self.ask(chat(REWORDED))).headers["x-errata-reason"] == "reworded"

    def log(self):
        return (self.directory / "log").read_text()

    def execute(self, statement):
        with closing(sqlite3.connect(self.directory / "history.db", timeout=60)) as file, file:
            return file.execute(statement).fetchall()

    def fill(self, table, count, row):
        """Each value is SQL, in which `i` counts the rows from 1."""
        numbers = f"n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})"
        select = f"WITH RECURSIVE {numbers} SELECT {', '.join(map(str, row.values()))} FROM n"
        self.execute(f"INSERT INTO errata_{table} ({', '.join(row)}) {select}")


async def pieces(data):
    for start in range(0, len(data), MIB // 4):
        yield data[start : start + MIB // 4]


@asynccontextmanager
async def running(directory, prefix=(), review=REVIEW, **settings):
    fetch.ensure()
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    world = World()
    world.apply_model()
    world.repair("moon", **MOON)
    world.model.spec.review = Review.model_validate(review)
    with closing(Database(directory / "resources.db", ResourceCache())) as writer:
        writer._save([world.model, *world.requests.values(), *world.revisions.values()], 0)
    # With a slot for each request of a crowd, or the sidecar would keep some from the engine.
    engine = await Engine(["0" * 64, world.revisions["chat-r1"].digest]).start(slots=2048)
    engine.say = lambda _, adapter: MOON["answer"] if adapter else "Base."

    keys = {"api_key": "admin", "reviewer_key": "reviewer", "client_key": "client"}
    settings = keys | {"history": f"sqlite:///{directory}/history.db"} | settings
    env = os.environ | _MALLOC
    env |= {f"ERRATA_{name.upper()}": str(value) for name, value in settings.items()}
    listener, log = socket.create_server(("127.0.0.1", 0), backlog=4096), directory / "log"
    port, number = listener.getsockname()[1], listener.fileno()
    command = [
        *prefix,
        sys.executable,
        "-m",
        "tests.gateway.process",
        directory,
        engine.url,
        number,
    ]
    options = {
        "connector": aiohttp.TCPConnector(limit=0),
        "cookie_jar": aiohttp.CookieJar(unsafe=True),
    }
    try:
        with (
            listener,
            log.open("w") as file,
            Capped(command, LIMIT - REPAIRS, env=env, pass_fds=[number], stderr=file) as capped,
        ):
            listener.close()
            async with aiohttp.ClientSession(**options) as session:
                gateway = Gateway(session, port, engine, capped, directory)
                await gateway.call("/v1/history")  # Its tables are then made.
                await gateway.routes()
                yield gateway
    finally:
        await options["connector"].close()
        await engine.stop()
    assert "Traceback" not in log.read_text(), log.read_text()[-3000:]
