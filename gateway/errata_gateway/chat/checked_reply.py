"""Getting a routed request its repair's answer from the adapter, and nothing else.

Validation saw the scope's own wordings at temperature 0. Under another wording, system prompt or
temperature an adapter can say anything, including another repair's answer. So its reply is held
back until it has been checked.
"""

from dataclasses import dataclass, replace
from typing import Any

from errata import judge, wordings
from errata.judge import Reply
from errata.ledgers import Route
from errata.resources import Repair
from errata.scopes import Decision
from errata.text import fold
from errata_gateway.protocols import replies
from errata_gateway.protocols.replies import Choice, InjectedLogprobs, Transcript
from errata_gateway.resources.engines import AdapterNotLoaded, Engines
from errata_gateway.web.errors import HttpError

# The fields that shape a reply without steering what it says.
_SHAPE = ("model", "stream", "stream_options", "n", "stop", "logprobs", "top_logprobs")
_CLOSING_TOKENS = 6
# For the tags and the blank lines around a thought, and for one that runs longer than its draft.
_SPARE_THOUGHT_TOKENS = 256


@dataclass(frozen=True)
class Checked:
    decision: Decision
    transcript: Transcript
    streamed: bool
    content: bytes


async def answer(
    engines: Engines,
    body: dict[str, Any],
    decision: Decision,
    route: Route,
    base: str | None,
    unasked: InjectedLogprobs = None,
) -> Checked | Decision:
    """A right reply to the request, or else to the validated wording; or why there is none."""
    repair, most = route.repair, body["max_tokens"]
    validated = wordings.conversation(repair, decision.wording or repair.question)
    limit = min(most, _tokens_needed(repair))
    fallback = {name: body[name] for name in _SHAPE if name in body} | {
        "messages": [message.document() for message in validated],
        "chat_template_kwargs": {"enable_thinking": repair.thinking},
        "temperature": 0,
        # Validation saw this reasoning end, but may have let it run longer than any draft.
        "max_tokens": most if repair.thinking else limit,
    }
    attempts = {
        decision.reason: body | {"max_tokens": limit},
        f"{decision.reason}-fallback": fallback,
    }
    for reason, attempt in attempts.items():
        transcript = Transcript(unasked=unasked)
        try:
            async with engines.chat(attempt, route.digest, base) as upstream:
                if streamed := replies.is_stream(upstream):
                    content = b"".join(
                        [each async for each in replies.events(upstream, transcript)]
                    )
                else:
                    content = await replies.whole(upstream, transcript)
        except AdapterNotLoaded:
            return Decision("adapter-not-loaded")
        except HttpError as refusal:
            if refusal.status != 500:
                raise
        choices, own_limit = transcript.choices.values(), attempt["max_tokens"] == most
        if (
            transcript.complete
            and not transcript.malformed
            and choices
            and all(_right(choice, repair, body.get("stop"), own_limit) for choice in choices)
        ):
            return Checked(replace(decision, reason=reason), transcript, streamed, content)
    unanswered = repair.thinking and any(not choice.answer.strip() for choice in choices)
    return Decision("reasoning-cut" if unanswered else "wrong-reply")


def _tokens_needed(repair: Repair) -> int:
    """No token is shorter than a byte, so a longer answer is wrong."""
    needed = max(len(text.encode()) for text in (repair.answer, repair.evidence or ""))
    if repair.thinking:
        drafts = (len(thought.reasoning.encode()) for thought in repair.thoughts)
        needed += max(drafts, default=0) + _SPARE_THOUGHT_TOKENS
    return needed + _CLOSING_TOKENS


def _right(choice: Choice, repair: Repair, stop: object, own_limit: bool) -> bool:
    """The client's own limit or `stop` may cut the answer short, but never the reasoning."""
    reply = Reply(choice.answer, choice.finish_reason == "stop", choice.reasoning)
    if judge.passes(reply, repair.answer, repair.evidence, thinking=repair.thinking):
        return True
    if repair.thinking and not judge.reasoned(reply):
        return False
    # The start of the evidence can say something else, as in "Sydney, unlike Canberra, ...".
    quoting = repair.evidence and judge.mentions(reply.text, repair.answer)
    whole = (repair.answer, repair.evidence or "") if quoting else (repair.answer,)
    expected = [_up_to_stop(text, stop) for text in whole]
    if choice.finish_reason == "length" and own_limit:
        return any(fold(text).startswith(fold(reply.text)) for text in expected)
    return any(judge.passes(reply, text) for text in expected)


def _up_to_stop(answer: str, stop: object) -> str:
    stops = stop if isinstance(stop, list) else [stop]
    cuts = (answer.partition(each)[0] for each in stops if each and isinstance(each, str))
    return min(cuts, key=len, default=answer)
