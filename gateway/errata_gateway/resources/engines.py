"""Choosing a replica, and sending it a chat request for the right weights."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import aiohttp
import orjson

from errata.engines.endpoint import CHAT, FAULTS, relaying_session
from errata.engines.sidecar import (
    INTERRUPTED,
    NOT_HELD,
    NOT_READY,
    OTHER_BASE,
    TOKENS,
    Client,
)
from errata.errors import ErrataError
from errata.resources import ModelSource
from errata.resources.reasons import Reason
from errata_gateway.protocols.engine import error_of, interrupted
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.web.errors import HttpError, unavailable

# A replica's base is not remembered for long, as another may come to have the same address.
_REMEMBER_SECONDS = 5


class AdapterNotLoaded(ErrataError):
    """Replicas are ready, but none of them holds the adapter."""


class BaseChanged(ErrataError):
    """Another checkpoint has taken over, with routes of its own, since the request was routed."""


@dataclass(frozen=True)
class Engines:
    """Sends requests to a model's replicas.

    During a change of base, a model has replicas of two checkpoints. Only one of them may answer.
    """

    cache: ResourceCache
    session: aiohttp.ClientSession
    key: str
    load: Counter[str]
    _other_base_until: dict[tuple[str, str | None], float] = field(default_factory=dict)
    """Until when a replica that said it runs another base is asked last, by its URL and our base.
    """

    def _replicas(self, model: str, base: str | None) -> list[tuple[str, Client]]:
        now = time.monotonic()
        for expired in [pair for pair, until in self._other_base_until.items() if until < now]:
            del self._other_base_until[expired]
        urls = sorted(
            self.cache.engines.get(model, ()),
            key=lambda url: ((url, base) in self._other_base_until, self.load[url]),
        )
        return [(url, Client(self.session, url, self.key)) for url in urls]

    def free_slots(self, model: ModelSource) -> int:
        """Counts the slots that this gateway's requests leave free. Below 0, some are queueing."""
        runtime, urls = model.spec.runtime, self.cache.engines.get(model.name, ())
        return sum(runtime.slot_count - self.load[url] for url in urls)

    def require_base(self, model: str, base: str | None) -> None:
        """Raises `BaseChanged` if the model no longer serves the base with this fingerprint."""
        source = self.cache.models.get(model)
        if source and source.fingerprint != base:
            raise BaseChanged

    async def has_adapter(self, model: ModelSource, digest: str) -> bool:
        base = model.fingerprint
        for _, client in self._replicas(model.name, base):
            try:
                holding = await client.holding(digest, base)
            except FAULTS:
                continue
            if holding.state == "held":
                return True
        return False

    async def judge(self, model: ModelSource, body: dict[str, Any]) -> dict[str, Any]:
        """Sends a request of `errata.judging` to the least busy replica, and returns its first
        choice."""
        url, client = self._replicas(model.name, model.fingerprint)[0]
        with self._counted(url):
            return await client.judge(body | {"model": model.name}, model.fingerprint or "")

    async def count_tokens(self, model: ModelSource, body: dict[str, Any]) -> int:
        """How long the base's prompt for a chat body is."""
        return int(orjson.loads(await self.call(model, TOKENS, body))["tokens"])

    async def call(self, model: ModelSource, path: str, body: dict[str, Any]) -> bytes:
        """Calls another of the sidecar's routes on the base. Returns the whole reply, or raises."""
        while True:
            base = self.cache.models.get(model.name, model).fingerprint
            try:
                async with self.chat(body, None, base, path) as upstream:
                    reply = await upstream.read()
            except BaseChanged:
                continue
            except aiohttp.ClientError as error:
                raise interrupted() from error
            if not upstream.ok:
                raise error_of(upstream.status, reply)
            return reply

    @contextmanager
    def _counted(self, url: str) -> Iterator[None]:
        self.load[url] += 1
        try:
            yield
        finally:
            self.load[url] -= 1
            if not self.load[url]:
                del self.load[url]

    @asynccontextmanager
    async def chat(
        self,
        body: dict[str, Any],
        digest: str | None,
        base: str | None,
        path: str = CHAT,
        application: str | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """The response of the least busy replica of this base that holds the adapter, if any.

        Leaving the block early closes the connection, which ends the engine's generation.
        """
        model, sent, dropped = body["model"], orjson.dumps(body), 0
        source = self.cache.models.get(model)
        deadline = time.monotonic() + (source.spec.runtime.queue_seconds if source else 0)
        while True:
            self.require_base(model, base)
            statuses = set()
            for url, client in self._replicas(model, base):
                asking = partial(client.chat, sent, digest, base, path, application)
                async with self._ask(url, asking) as (status, response):
                    if response and status not in (NOT_HELD, OTHER_BASE, INTERRUPTED, NOT_READY):
                        yield response
                        return
                self.require_base(model, base)
                if status == OTHER_BASE:
                    self._other_base_until[url, base] = time.monotonic() + _REMEMBER_SECONDS
                else:
                    statuses.add(status)
                # Nothing has reached the client, so another replica can answer. But only one
                # more: this request may be what ended the engine.
                if (dropped := dropped + (status == INTERRUPTED)) > 1:
                    raise interrupted()
            if statuses == {NOT_HELD}:
                raise AdapterNotLoaded
            source = self.cache.models.get(model)
            if time.monotonic() >= deadline or (source and _cannot_be_prepared(source)):
                raise _not_ready(model, source)
            await asyncio.sleep(0.1)

    @asynccontextmanager
    async def _ask(
        self, url: str, asking: Callable[[], Awaitable[aiohttp.ClientResponse]]
    ) -> AsyncIterator[tuple[int, aiohttp.ClientResponse | None]]:
        with self._counted(url):
            try:
                response = await asking()
            except (aiohttp.ClientConnectorError, TimeoutError):
                yield NOT_READY, None
            except aiohttp.ClientError:
                yield INTERRUPTED, None
            else:
                async with response:
                    yield response.status, response


def _cannot_be_prepared(model: ModelSource) -> bool:
    """Whether its first preparation has failed, so that waiting would be in vain."""
    conditions = {condition.type: condition.status for condition in model.status.conditions}
    return model.status.base is None and conditions.get("Stalled") == "True"


def _not_ready(name: str, model: ModelSource | None) -> HttpError:
    if model and model.status.base is None:
        why = model.status.reason or Reason.PREPARING
        return unavailable("model_not_ready", f"The model {name} is not ready: {why}.")
    return unavailable("engine_unavailable", f"No engine of {name} is ready.")


@asynccontextmanager
async def connect(cache: ResourceCache, key: str) -> AsyncIterator[Engines]:
    async with relaying_session() as session:
        yield Engines(cache, session, key, Counter())
