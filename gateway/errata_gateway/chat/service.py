"""The way of one chat request: find its repair, ask the engine, review and record the reply."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace

from starlette.datastructures import Headers

from errata.resources import ModelSource
from errata_gateway.chat import delivery, review_headers
from errata_gateway.chat.checked_reply import Departures, checked_reply
from errata_gateway.chat.conversation import standalone_question
from errata_gateway.chat.current_route import CurrentRoute
from errata_gateway.chat.holds import Hold, Holds
from errata_gateway.chat.reply import ModelClient, Reply
from errata_gateway.history import History
from errata_gateway.monitoring.exchange import Exchange
from errata_gateway.protocols.events import Output
from errata_gateway.protocols.request import ChatRequest
from errata_gateway.resources.engines import BaseChanged, Engines
from errata_gateway.routing.routers import ModelRouters
from errata_gateway.scoring.answer import Answer
from errata_gateway.scoring.scorer import Scorer
from errata_gateway.web.bodies import MemoryReservation
from errata_gateway.web.keys import Caller


@dataclass(frozen=True)
class ChatCall:
    """A client's chat request, with what the gateway knows about it beside its body."""

    request: ChatRequest
    model: ModelSource
    caller: Caller
    headers: Headers
    exchange: Exchange
    reservation: MemoryReservation


@dataclass(frozen=True)
class ChatService:
    """Answers chat requests, whichever protocol they came in."""

    routers: ModelRouters
    engines: Engines
    scorer: Scorer
    holds: Holds
    history: History | None
    _departures: Departures = field(default_factory=set)

    @asynccontextmanager
    async def serve(self, call: ChatCall) -> AsyncIterator[Reply]:
        """Gives the reply to send to a client. Leave the block once that is done, or has failed."""
        review = call.model.review
        scored = not review_headers.background(call.headers, call.caller, review)
        if scored and review.holds.enabled:
            async with aclosing(await self._review_first(call)) as reply:
                yield reply
            return
        # With the history off there is no review queue, so a score would not be used.
        with_logprobs = scored and review.logprobs and self.history is not None
        reply = await self.answer(
            call.request,
            call.model,
            application=call.caller.application,
            with_logprobs=with_logprobs,
        )
        call.exchange.answered(reply.decision, reply.transcript)
        try:
            with call.reservation:
                async with aclosing(reply):
                    yield reply
        finally:
            # A client that left early is recorded too, or leaving would be a way round review.
            self._record(call, reply, scored=scored)

    async def answer(
        self,
        request: ChatRequest,
        model: ModelSource,
        *,
        application: str | None = None,
        with_logprobs: bool = False,
    ) -> Reply:
        """The model's reply, before any review. A change of base routes the request again."""
        while True:
            model = self.engines.cache.models.get(model.name, model)
            with suppress(BaseChanged):
                route = CurrentRoute(self.routers, self.engines.cache, request, model, application)
                client = ModelClient(self.engines, model, application, with_logprobs)
                return await _answer(request, client, route, self._departures)

    def _record(self, call: ChatCall, reply: Reply, *, scored: bool) -> None:
        if reply.transcript.id and self.history:
            answer = _for_scoring(call, reply)
            self.history.record(answer.entry)
            if scored:
                self.scorer.after_release(answer)

    async def _review_first(self, call: ChatCall) -> Reply:
        """Asks for a whole reply, so that nothing of it is sent or recorded before its score."""
        request, review = call.request, call.model.review
        timeout = review_headers.HoldTimeout(
            call.headers, review.holds.wait_seconds, request.stream
        )
        with call.reservation:
            whole = request.unstreamed()
            draft = await self.answer(
                whole,
                call.model,
                application=call.caller.application,
                with_logprobs=review.logprobs,
            )
            call.exchange.answered(draft.decision, draft.transcript)
            if not isinstance(draft.content, Output):
                return replace(draft, content=delivery.without_draft(draft.content, request))
            verdict = await self.holds.admit(_for_scoring(call, draft), draft.content)
        if isinstance(verdict, Hold):
            call.exchange.held = True
            if request.stream:
                events = self.holds.stream(verdict, timeout, with_usage=request.wants_usage)
                headers = delivery.hold_headers(verdict.ticket, "held")
                return replace(draft, content=events, headers=headers)
            verdict = await self.holds.wait(verdict, timeout.left())
        return verdict.in_place_of(draft, request)


async def _answer(
    request: ChatRequest, client: ModelClient, route: CurrentRoute, departures: Departures
) -> Reply:
    """Returns the adapter's checked reply if a repair applies, and otherwise the base's reply.

    `checked_reply` gives a reply that equals the approved answer, or else the decision to leave
    the request to the base. The loop runs again only if the repair has changed meanwhile.
    """
    decision = await route.decision()
    while decision.route:
        asked, checked = decision, await checked_reply(client, request, decision, departures)
        # The stack closes the engine's connection unless this reply is the one that is returned.
        async with AsyncExitStack() as unsent:
            if isinstance(checked, Reply):
                unsent.push_async_callback(checked.aclose)
            # A request can wait long in the engine, and its repair may have changed since.
            decision = await route.decision()
            if (decision.route, decision.reason) == (asked.route, asked.reason):
                if isinstance(checked, Reply):
                    unsent.pop_all()
                    return checked
                decision = checked
    return await client.ask(request.for_base(client.model), decision)


def _for_scoring(call: ChatCall, reply: Reply) -> Answer:
    return Answer(
        request_id=call.exchange.request_id,
        caller=call.caller,
        model=reply.model,
        request=call.request,
        sent=reply.sent,
        size=call.reservation.size,
        decision=reply.decision,
        transcript=reply.transcript,
        question=standalone_question(call.request, reply.model),
    )
