"""Putting questions to the serving engine, with the weights named by digest."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import aiohttp

from errata.engine import KEY_VARIABLE
from errata.llama_cpp import Client, EngineError, Reply
from errata.resources import Message
from errata.steps import StepError


class Asker:
    def __init__(self, engine: Client, adapter_ids: dict[str, int]) -> None:
        self.engine = engine
        self._ids = adapter_ids

    async def ask(self, messages: Sequence[Message], digest: str | None, max_tokens: int) -> Reply:
        """Ask an adapter, or the base if the digest is None."""
        if digest is not None and digest not in self._ids:
            raise StepError("AdapterNotLoaded", f"The engine does not hold adapter {digest[:12]}.")
        return await self.engine.generate(messages, self._ids.get(digest or ""), max_tokens)

    async def room_for(self, answer: str) -> int:
        """Enough tokens for this answer however it is cased or closed. A longer reply is wrong."""
        return 2 * len(await self.engine.tokenize(answer)) + 6


@asynccontextmanager
async def connect(urls: list[str]) -> AsyncIterator[Asker]:
    """To the first replica that answers. The step's own deadline bounds the wait for replies."""
    key = os.environ.get(KEY_VARIABLE, "")
    timeout = aiohttp.ClientTimeout(total=None, sock_connect=5)
    # A kept connection may be closed by the engine just as it is used again.
    connector = aiohttp.TCPConnector(force_close=True)
    async with aiohttp.ClientSession(timeout=timeout, connector=connector) as session:
        try:
            yield await _first_to_answer([Client(session, url, key) for url in urls])
        except (aiohttp.ClientError, TimeoutError) as error:
            raise StepError("EngineUnreachable", f"The engine did not answer: {error}") from error
        except EngineError as error:
            raise StepError("EngineError", f"The engine refused a question: {error}") from error


async def _first_to_answer(engines: list[Client]) -> Asker:
    for engine in engines[:-1]:
        try:
            return Asker(engine, await engine.adapter_ids())
        except aiohttp.ClientError:
            continue
    return Asker(engines[-1], await engines[-1].adapter_ids())
