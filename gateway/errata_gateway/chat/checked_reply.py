"""Getting a routed request its repair's answer from the adapter, and nothing else.

Validation saw the scope's own wordings at temperature 0. Under another wording, system prompt or
temperature an adapter can say anything, including another repair's answer. So the adapter is asked
exactly what was validated, and its reply is still held back until it has been checked against
the approved answer, to the letter.
"""

import unicodedata
from contextlib import aclosing
from dataclasses import replace

from errata import judge, wordings
from errata.resources import ModelSource, Repair
from errata.scopes import Decision, Nearest
from errata.text import exact
from errata_gateway.chat.reply import ModelClient, Reply, at_once
from errata_gateway.protocols.events import Event, Failure, Output, WholeEvent
from errata_gateway.protocols.quotation import quotation, with_quotation
from errata_gateway.protocols.request import ChatRequest, Json
from errata_gateway.protocols.transcript import Choice, Transcript
from errata_gateway.resources.engines import AdapterNotLoaded

# The client's fields that shape a reply without steering what it says.
_SHAPE = ("model", "stream", "stream_options", "n", "stop", "logprobs", "top_logprobs", "n_probs")
_CLOSING_TOKENS = 6


async def checked_reply(
    client: ModelClient, request: ChatRequest, decision: Decision
) -> Reply | Decision:
    """The adapter's reply if it is the repair's answer, or else why the base must answer."""
    assert decision.route
    model, repair = client.model, decision.route.repair
    body = _validated_request(request, model, repair, decision.wording or repair.question)
    try:
        reply = await client.ask(body, decision)
    except AdapterNotLoaded:
        return _left_to_base("adapter-not-loaded", decision, repair)
    async with aclosing(reply):
        content = reply.content
        events: list[Event]
        if isinstance(content, WholeEvent):
            events = [content]
        else:
            events = [event async for arrived in content for event in arrived]
    client.engines.require_base(model.name, model.fingerprint)

    # A 500 may be the adapter's doing. Any other error is the request's, or the engine's.
    if isinstance(content, Failure) and content.error.status != 500:
        return reply
    own_limit = body["max_tokens"] == request.token_limit(model)
    if fault := _fault(reply.transcript, repair, body.get("stop"), own_limit):
        return _left_to_base(fault, decision, repair)
    if text := quotation(decision):
        events = _quote(text, events, reply.transcript)
    if isinstance(content, Output) and isinstance(events[0], Output):
        return replace(reply, content=events[0])
    return replace(reply, content=at_once(events), connection=None)


def _validated_request(
    request: ChatRequest, model: ModelSource, repair: Repair, wording: str
) -> Json:
    limit = request.token_limit(model)
    body = {name: request.fields[name] for name in _SHAPE if name in request.fields} | {
        "messages": [message.document() for message in wordings.conversation(repair, wording)],
        "chat_template_kwargs": {"enable_thinking": repair.thinking},
        "temperature": 0,
        # Validation saw the reasoning end, but put no bound on its length.
        "max_tokens": limit if repair.thinking else min(limit, _tokens_needed(repair)),
    }
    if model.spec.runtime.engine == "vllm" and body.get("n") not in (None, 1):
        # vLLM refuses several choices at temperature 0. This picks the same tokens.
        body |= {"temperature": 1, "top_k": 1}
    return body


def _left_to_base(reason: str, decision: Decision, repair: Repair) -> Decision:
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


def _fault(transcript: Transcript, repair: Repair, stop: object, own_limit: bool) -> str | None:
    """The reason why this reply cannot be sent, or None if it can."""
    choices = transcript.choices.values()
    whole = transcript.complete and not transcript.malformed and choices
    if whole and all(_right(choice, repair, stop, own_limit) for choice in choices):
        return None
    unanswered = repair.thinking and any(not choice.answer.strip() for choice in choices)
    return "reasoning-cut" if unanswered else "wrong-reply"


def _tokens_needed(repair: Repair) -> int:
    """No token is shorter than a byte, so a longer answer is wrong."""
    return len(repair.answer.encode()) + _CLOSING_TOKENS


def _right(choice: Choice, repair: Repair, stop: object, own_limit: bool) -> bool:
    """The client's own limit or `stop` may cut the answer short, but never the reasoning."""
    reply = judge.Reply(choice.answer, choice.finish_reason == "stop", choice.reasoning)
    if choice.tool_calls:
        return False
    if judge.passes(reply, repair.answer, thinking=repair.thinking):
        return True
    if repair.thinking and not judge.reasoned(reply):
        return False
    expected = _up_to_stop(repair.answer, stop)
    if choice.finish_reason == "length" and own_limit:
        return _begins(expected, reply.text)
    return judge.passes(reply, expected)


def _begins(answer: str, start: str) -> bool:
    """A limit may fall before a letter's accent, or inside a character, which is then replaced."""
    whole, cut = (unicodedata.normalize("NFD", exact(text)) for text in (answer, start))
    return whole.startswith(cut.rstrip("\N{REPLACEMENT CHARACTER}"))


def _up_to_stop(answer: str, stop: object) -> str:
    stops = stop if isinstance(stop, list) else [stop]
    cuts = (answer.partition(text)[0] for text in stops if text and isinstance(text, str))
    return min(cuts, key=len, default=answer)
