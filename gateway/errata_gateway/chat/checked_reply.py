"""Getting a routed request its repair's answer from the adapter, and nothing else.

Validation saw the scope's own wordings at temperature 0. Under another wording, system prompt or
temperature an adapter can say anything, including another repair's answer. So the adapter is asked
exactly what was validated, and its reply is still held back until it has been checked against
the approved answer, to the letter. A long one is checked and sent piece by piece.
"""

from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from errata.repair import wordings
from errata.repair.scopes import Decision, Nearest
from errata.resources import ModelSource, Repair
from errata_gateway.chat.approved_answer import ApprovedAnswer
from errata_gateway.chat.long_answer import LONG_CHARACTERS, LongAnswer
from errata_gateway.chat.reply import ModelClient, Reply, at_once
from errata_gateway.protocols.events import Event, Failure, Output, WholeEvent
from errata_gateway.protocols.quotation import quotation, with_quotation
from errata_gateway.protocols.request import ChatRequest, Json
from errata_gateway.protocols.transcript import Transcript
from errata_gateway.resources.engines import AdapterNotLoaded
from errata_gateway.route_reasons import RouteReason

# The client's fields that shape a reply without steering what it says.
_SHAPE = ("model", "stream", "stream_options", "n", "stop", "logprobs", "top_logprobs", "n_probs")
_CLOSING_TOKENS = 6


Departures = set[tuple[str, str]]
"""Pairs of an adapter's digest and a repair's name, where the adapter once departed from the answer
after its opening was sent. It would do so again, so such replies are held back whole."""


async def checked_reply(
    client: ModelClient, request: ChatRequest, decision: Decision, departures: Departures
) -> Reply | Decision:
    """The adapter's reply if it is the repair's answer, or else why the base must answer."""
    assert decision.route
    model, route, repair = client.model, decision.route, decision.route.repair
    body = _validated_request(request, model, repair, decision.wording or repair.question)
    own_limit = body["max_tokens"] == request.token_limit(model)
    approved = ApprovedAnswer(repair, body.get("stop"), own_limit)
    pair = route.digest, repair.name
    try:
        reply = await client.ask(body, decision)
    except AdapterNotLoaded:
        return _left_to_base(RouteReason.ADAPTER_NOT_LOADED, decision, repair)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(reply.aclose)
        content = reply.content
        events: list[Event]
        if isinstance(content, WholeEvent):
            events = [content]
        elif _streams_early(approved, body) and pair not in departures:
            stands = partial(client.engines.cache.serves, model, repair)
            answer = LongAnswer(reply, content, approved, stands, partial(departures.add, pair))
            if await answer.opening_is_correct():
                client.engines.require_base(model.name, model.fingerprint)
                stack.pop_all()
                return answer.reply()
            events = answer.held
        else:
            events = [event async for arrived in content for event in arrived]
    client.engines.require_base(model.name, model.fingerprint)

    # A 500 may be the adapter's doing. Any other error is the request's, or the engine's.
    if isinstance(content, Failure) and content.error.status != 500:
        return reply
    if fault := approved.fault(reply.transcript):
        return _left_to_base(fault, decision, repair)
    if text := quotation(decision):
        events = _quote(text, events, reply.transcript)
    if isinstance(content, Output) and isinstance(events[0], Output):
        return replace(reply, content=events[0])
    return replace(reply, content=at_once(events), connection=None)


def _streams_early(approved: ApprovedAnswer, body: Json) -> bool:
    return len(approved.text) > LONG_CHARACTERS and body.get("n") in (None, 1)


def _validated_request(
    request: ChatRequest, model: ModelSource, repair: Repair, wording: str
) -> Json:
    """Builds the body that validation sent, with the client's fields that only shape the reply."""
    limit = request.token_limit(model)
    body = {name: request.fields[name] for name in _SHAPE if name in request.fields} | {
        "messages": [message.document() for message in wordings.conversation(repair, wording)],
        "chat_template_kwargs": {"enable_thinking": repair.thinking},
        "temperature": 0,
        # Validation saw the reasoning end, but put no bound on its length.
        "max_tokens": limit if repair.thinking else min(limit, _tokens_needed(repair)),
    }
    if not model.spec.runtime.traits.greedy_choices and body.get("n") not in (None, 1):
        # vLLM refuses several choices at temperature 0. This picks the same tokens.
        body |= {"temperature": 1, "top_k": 1}
    return body


def _left_to_base(reason: RouteReason, decision: Decision, repair: Repair) -> Decision:
    return Decision(reason, nearest=decision.nearest or Nearest(repair.name, repair.question, 1.0))


def _quote(text: str, events: list[Event], transcript: Transcript) -> list[Event]:
    """Puts the quotation before every choice's answer, in the events and in the transcript."""
    for choice in transcript.choices.values():
        choice.answer = text + choice.answer
    unquoted = set(transcript.choices)
    return [
        with_quotation(event, text, unquoted) if isinstance(event, Output) else event
        for event in events
    ]


def _tokens_needed(repair: Repair) -> int:
    """Returns the most tokens that a right answer can take. No token is shorter than a byte."""
    return len(repair.answer.encode()) + _CLOSING_TOKENS
