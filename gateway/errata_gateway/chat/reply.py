"""A reply on its way to the client, and the call to an engine that begins one."""

from collections.abc import AsyncGenerator, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from errata.repair.scopes import Decision
from errata.resources import ModelSource
from errata_gateway.protocols.engine import EngineError, InjectedLogprobs, ReplyReader, is_stream
from errata_gateway.protocols.events import Event, Failure, WholeEvent
from errata_gateway.protocols.request import Json
from errata_gateway.protocols.transcript import Transcript
from errata_gateway.resources.engines import Engines
from errata_gateway.scoring import logprobs
from errata_gateway.web.errors import HttpError

Stream = AsyncGenerator[list[Event]]
"""A stream's events, with those that can be sent together in one list."""


@dataclass(frozen=True)
class Reply:
    """The answer to a request, in no protocol yet. Close it to end the engine's generation."""

    model: ModelSource
    decision: Decision
    sent: Json
    """The body that the engine answered, without what the gateway added for its own use."""
    transcript: Transcript
    """What has been said so far. It grows as a stream is read."""
    content: WholeEvent | Stream
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    connection: AsyncExitStack | None = None
    """Holds the engine's connection open while a stream is being read."""

    async def aclose(self) -> None:
        try:
            if not isinstance(self.content, WholeEvent):
                await self.content.aclose()
        finally:
            if self.connection:
                await self.connection.aclose()


async def at_once(events: list[Event]) -> Stream:
    """Makes a stream of events that are all known already."""
    yield events


@dataclass(frozen=True)
class ModelClient:
    """Asks one model's engines for replies."""

    engines: Engines
    model: ModelSource
    application: str | None
    with_logprobs: bool
    """Whether scoring needs the log-probabilities of a reply's tokens."""

    async def ask(self, body: Json, decision: Decision) -> Reply:
        """The reply of the weights that the decision names. An error becomes its content."""
        fields, injected = logprobs.wanted(body, self.model) if self.with_logprobs else ({}, None)
        reply = await self._call(body, decision, fields, injected)
        error = reply.content.error if isinstance(reply.content, Failure) else None
        if fields and isinstance(error, EngineError) and logprobs.may_have_caused(error):
            return await self._call(body, decision, {}, None)
        return reply

    async def _call(
        self, body: Json, decision: Decision, added: Json, injected: InjectedLogprobs
    ) -> Reply:
        model, digest = self.model, decision.route.digest if decision.route else None
        reader = ReplyReader(injected, injected_usage=_lacks_usage(body, model))
        if reader.injected_usage:
            added = added | {"stream_options": {"include_usage": True}}
        content: WholeEvent | Stream
        connection = None
        try:
            async with AsyncExitStack() as stack:
                asking = self.engines.chat(
                    body | added, digest, model.fingerprint, application=self.application
                )
                upstream = await stack.enter_async_context(asking)
                if body.get("stream") and is_stream(upstream):
                    content, connection = reader.stream(upstream), stack.pop_all()
                else:
                    content = await reader.whole(upstream)
        except HttpError as error:
            content = Failure(error)
        return Reply(model, decision, body, reader.transcript, content, connection=connection)


def _lacks_usage(body: Json, model: ModelSource) -> bool:
    """Whether a stream would end without its token counts, which the metrics need."""
    # llama.cpp counts them in its timings, which asking for usage would move to another event.
    if not body.get("stream") or model.spec.runtime.traits.streams_usage:
        return False
    options = body.get("stream_options") or {}
    return isinstance(options, dict) and not options.get("include_usage")
