"""A step's connection to the serving engine, with the weights named by digest."""

import asyncio
import os
from collections.abc import AsyncIterator, Coroutine, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar

import aiohttp

from errata.engines.endpoint import EngineError, Json
from errata.engines.sidecar import NOT_HELD, Client, Holding, reply_of
from errata.engines.state import KEY_VARIABLE
from errata.repair.acceptance import Reply
from errata.resources import Message, Repair
from errata.resources.reasons import Reason
from errata.steps import GroundTask, StepError, ValidateTask
from errata.store import CHECKPOINT, Store
from errata_trainer.tokens.chat import FILES, Chat

# The tasks that know the engine's context size and its limit on a reply.
Limits = GroundTask | ValidateTask
# Left free in the context, for an engine that counts the prompt a little differently.
_SLACK_TOKENS = 8

_T = TypeVar("_T")


class Asker:
    """Asks the engine's base or one of its adapters, with at most `at_once` questions in flight."""

    def __init__(
        self, replicas: list[Client], chat: Chat, at_once: int = 1, settings: str = ""
    ) -> None:
        self.replicas = replicas
        self.engine = replicas[0]
        self.chat = chat
        self.at_once = at_once
        self.settings = settings
        """A digest of what the engine was started with."""
        self.turns = asyncio.Semaphore(at_once)
        self._clearing = asyncio.Lock()

    async def ask(
        self,
        messages: Sequence[Message],
        digest: str | None,
        max_tokens: int,
        *,
        thinking: bool = False,
        **options: Any,
    ) -> Reply:
        return reply_of(await self.choice(messages, digest, max_tokens, thinking, **options))

    async def choice(
        self,
        messages: Sequence[Message],
        digest: str | None,
        max_tokens: int,
        thinking: bool,
        *,
        alone: bool = False,
        **options: Any,
    ) -> Json:
        """Asks an adapter, or the base if the digest is None, and returns the reply's first choice.

        The reply is greedy unless `options` say otherwise, and an option that is None is left to
        the engine. A question that is `alone` waits for the others to end, so that it is not
        batched.
        """
        options = {"temperature": 0, "max_tokens": max_tokens, "thinking": thinking} | options
        options = {name: value for name, value in options.items() if value is not None}
        alone = alone or self.at_once == 1
        try:
            async with AsyncExitStack() as stack:
                async with self._clearing:
                    for _ in range(self.at_once if alone else 1):
                        await stack.enter_async_context(self.turns)
                return await self.engine.complete(messages, digest, alone=alone, **options)
        except EngineError as error:
            if digest and error.status == NOT_HELD:
                raise _not_loaded(digest) from error
            raise

    def room_for(self, answer: str) -> int:
        """Returns enough tokens for this answer, however it is split. A longer reply is wrong."""
        return 2 * len(self.chat.vocabulary.encode_answer(answer)) + 6

    def room_left(self, messages: Sequence[Message], limits: Limits, *, thinking: bool) -> int:
        """Returns as many tokens as a client would get for its reply to these messages."""
        prompt = self.chat.prompt(messages, thinking=thinking)
        return max(1, min(limits.max_tokens, limits.context_size - len(prompt) - _SLACK_TOKENS))

    def room_to_think(self, messages: Sequence[Message], limits: Limits) -> int:
        return self.room_left(messages, limits, thinking=True)

    def room(self, repair: Repair, messages: Sequence[Message], limits: Limits) -> int:
        """Returns enough tokens for a right reply, in the repair's thinking mode."""
        if repair.thinking:
            return self.room_to_think(messages, limits)
        return self.room_for(repair.answer)


class _ReplicaWithFused(Client):
    """A replica of the base, whose adapter is merged into a whole model on another engine."""

    def __init__(self, session: aiohttp.ClientSession, url: str, key: str, fused: str) -> None:
        super().__init__(session, url, key)
        self._fused = Client(session, fused, key)

    async def holding(self, digest: str, fingerprint: str | None = None) -> Holding:
        return await self._fused.holding("base")

    async def complete(
        self, messages: Sequence[Message], digest: str | None, **options: Any
    ) -> Json:
        complete = self._fused.complete if digest else super().complete
        return await complete(messages, None, **options)


async def together(questions: Iterable[Coroutine[Any, Any, _T]]) -> list[_T]:
    """Runs the questions at once, and returns their results in order. An error cancels the rest."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(question) for question in questions]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]


def tokens_of(choice: Json) -> list[Json]:
    """Returns a reply's tokens with their log-probabilities, or nothing if the engine gave none."""
    return (choice.get("logprobs") or {}).get("content") or []


def open_session() -> aiohttp.ClientSession:
    # Connections are not reused, because the other side may close one just as it is used again.
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True))


def _not_loaded(digest: str) -> StepError:
    return StepError(Reason.ADAPTER_NOT_LOADED, f"The engine does not hold adapter {digest[:12]}.")


@asynccontextmanager
async def connect(
    urls: list[str],
    store: Store,
    fingerprint: str,
    digest: str | None = None,
    fused: str | None = None,
    at_once: int = 1,
) -> AsyncIterator[Asker]:
    """Connects to the replicas that answer, and waits until each of them holds the adapter.

    Only the step's deadline limits that wait.
    """
    base = store.fetch("bases", fingerprint, *FILES)
    chat, key = Chat(base / CHECKPOINT), os.environ.get(KEY_VARIABLE, "")
    async with open_session() as session:
        replicas = [
            _ReplicaWithFused(session, url, key, fused) if fused else Client(session, url, key)
            for url in urls
        ]
        try:
            holding = await _holding(replicas, digest)
            yield Asker(list(holding), chat, at_once, next(iter(holding.values())).settings)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise StepError(
                Reason.ENGINE_UNREACHABLE, f"The engine did not answer: {error}"
            ) from error
        except EngineError as error:
            raise StepError(
                Reason.ENGINE_ERROR, f"The engine refused a question: {error}"
            ) from error


async def _holding(replicas: list[Client], digest: str | None) -> dict[Client, Holding]:
    holding, gone = {}, None
    for replica in replicas:
        try:
            while (found := await replica.holding(digest or "base")).state == "loading":  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        except (aiohttp.ClientError, TimeoutError) as error:
            # Skipping the replica is safe: its successor is not ready until it has loaded the
            # store's adapters.
            gone = error
            continue
        if found.state == "failed":
            raise StepError(found.reason, f"An engine did not load the candidate. {found.message}")
        if found.state == "absent":
            raise _not_loaded(digest or "")
        holding[replica] = found
    if gone and not holding:
        raise gone
    return holding
