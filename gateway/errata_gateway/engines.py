"""Choosing a replica, and sending it a chat request for the right weights."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp
import orjson

from errata import llama_cpp
from errata.llama_cpp import Client, EngineError
from errata_gateway.catalog import Catalog
from errata_gateway.errors import unavailable
from errata_gateway.replies import interrupted

# How long a request waits for an engine that is restarting.
WAIT_SECONDS = 20.0
_LOADING = 503


class AdapterNotLoaded(Exception):
    """Replicas are ready, but none of them holds the adapter."""


@dataclass(frozen=True)
class Engines:
    catalog: Catalog
    session: aiohttp.ClientSession
    key: str
    load: Counter[str]

    def _replicas(self, model: str) -> list[tuple[str, Client]]:
        urls = sorted(self.catalog.engines.get(model, ()), key=self.load.__getitem__)
        return [(url, Client(self.session, url, self.key)) for url in urls]

    async def hold(self, model: str, digest: str) -> bool:
        for _, client in self._replicas(model):
            try:
                if digest in await client.adapter_ids():
                    return True
            except (aiohttp.ClientError, EngineError, TimeoutError):
                continue
        return False

    @asynccontextmanager
    async def chat(
        self, body: dict[str, Any], digest: str | None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """The response of the least busy replica that holds these weights (None: the base).

        Leaving the block early closes the connection, which ends the engine's generation.
        """
        model, deadline = body["model"], time.monotonic() + WAIT_SECONDS
        dropped = 0
        while True:
            replicas, lacking = self._replicas(model), 0
            for url, client in replicas:
                self.load[url] += 1
                try:
                    try:
                        response = await _send(client, body, digest)
                    except AdapterNotLoaded:
                        lacking += 1
                        continue
                    except (aiohttp.ClientConnectorError, EngineError, TimeoutError):
                        continue
                    except aiohttp.ClientError as error:
                        # Nothing has reached the client, so another replica can answer. But only
                        # one more: this request may be what ended the engine.
                        if (dropped := dropped + 1) > 1:
                            raise interrupted() from error
                        continue
                    async with response:
                        if response.status != _LOADING:
                            yield response
                            return
                finally:
                    self.load[url] -= 1
                    if not self.load[url]:
                        del self.load[url]
            if replicas and lacking == len(replicas):
                raise AdapterNotLoaded
            if time.monotonic() >= deadline:
                raise unavailable("engine_unavailable", f"No engine of {model} is ready.")
            await asyncio.sleep(0.1)


async def _send(client: Client, body: dict[str, Any], digest: str | None) -> aiohttp.ClientResponse:
    try:
        adapter_id = (await client.adapter_ids()).get(digest) if digest else None
    except aiohttp.ClientError as error:
        raise EngineError(_LOADING, "It did not list its adapters.") from error
    if digest and adapter_id is None:
        raise AdapterNotLoaded
    return await client.post_chat(orjson.dumps({**body, "lora": llama_cpp.selection(adapter_id)}))


@asynccontextmanager
async def connect(catalog: Catalog, key: str) -> AsyncIterator[Engines]:
    async with aiohttp.ClientSession(
        # llama-server closes an idle connection after 5 s.
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=3),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=2),
        # Room for a whole reply: a slow reader must not keep its end in a pod that has drained.
        read_bufsize=2**20,
    ) as session:
        yield Engines(catalog, session, key, Counter())
