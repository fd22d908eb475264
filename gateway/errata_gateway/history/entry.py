"""What the history keeps of one completion."""

import time
from dataclasses import dataclass
from typing import Any

import orjson

from errata.engines.thinking import UNREADABLE, Mode
from errata.repair.scopes import Decision
from errata.resources import ModelSource
from errata.text import THINK_TAGS
from errata_gateway.history import questions
from errata_gateway.protocols.request import ChatRequest
from errata_gateway.protocols.transcript import Choice, Transcript
from errata_gateway.web.keys import Caller

MOST_MESSAGE_BYTES = 2**20
TRUNCATED = "truncated"


@dataclass(frozen=True)
class Match:
    """A question that came near a repair, or reached it in other words: a row of `matches`."""

    request: str
    routed: bool
    question: str
    document: str


@dataclass(frozen=True)
class Entry:
    """A completion as the history stores it: the columns to filter by, and the whole as JSON."""

    id: str
    created: float
    owner: str
    model: str
    weights: str
    repair: str | None
    reason: str
    document: str
    match: Match | None = None
    stored: bool = True
    """False if its client sent `store: false`. The history then never holds it."""


def entry(
    caller: Caller,
    model: ModelSource,
    request: ChatRequest,
    decision: Decision,
    transcript: Transcript,
    request_id: str | None = None,
    question: str | None = None,
) -> Entry:
    """Builds the history's entry for a completion."""
    assert transcript.id is not None
    route, created = decision.route, time.time()
    mode = request.mode(model)
    nearest = None if route else decision.nearest
    effective = None if mode.obstacle == UNREADABLE else mode.thinking
    first, *others = [choice for _, choice in sorted(transcript.choices.items())] or [Choice()]
    messages = orjson.dumps([_without_files(message) for message in request.messages])
    tools = orjson.dumps(request.fields.get("tools"))
    # The messages and the tools are kept together or not at all. Without its tools, a conversation
    # would teach calls that nothing offered.
    kept = len(messages) + len(tools) <= MOST_MESSAGE_BYTES
    columns: dict[str, Any] = {
        "id": transcript.id,
        "owner": caller.name,
        "model": model.name,
        "weights": route.revision if route else "base",
        "repair": route.repair.name if route else None,
        "reason": str(decision.reason),
    }
    document = {
        **columns,
        "request_id": request_id,
        "created": int(created),
        "user": request.user,
        "safety_identifier": request.safety_identifier,
        "question": questions.kept(question),
        "scope": (decision.wording or route.repair.question) if route else None,
        "nearest": {"repair": nearest.repair, "score": float(nearest.score)} if nearest else None,
        "messages": orjson.Fragment(messages) if kept else None,
        "tools": orjson.Fragment(tools) if kept else None,
        "thinking": {"requested": mode.requested, "effective": effective},
        **vars(first),
        "other_choices": others,
        "usage": transcript.usage,
        "unfit": _unfit(request, mode, transcript, kept),
    }
    if request.instructed:
        document["instructed"] = True
    if not request.store:
        document["store"] = False
    text = orjson.dumps(document).decode()
    return Entry(**columns, created=created, document=text, stored=request.store)


def _without_files(message: dict[str, Any]) -> dict[str, Any]:
    """Returns the message with only the type of each image, sound or file."""
    if not isinstance(parts := message.get("content"), list):
        return message
    content = [
        {"type": part.get("type")} if isinstance(part, dict) and "text" not in part else part
        for part in parts
    ]
    return message | {"content": content}


def _unfit(request: ChatRequest, mode: Mode, transcript: Transcript, kept: bool) -> str | None:
    """Why this completion cannot be flagged for training, if it cannot."""
    choices = transcript.choices.values()
    # A repair's context cannot hold a tool's call or its result.
    if request.has_tool_turns or any(choice.tool_calls for choice in choices):
        return "tool-turn"
    if obstacle := request.obstacle or mode.obstacle:
        return obstacle
    if not kept:
        return "too-long"
    # This comes after the faults of the question, since it is the only one that a reviewer's edit
    # overcomes.
    if not transcript.complete or any(choice.finish_reason == "length" for choice in choices):
        return TRUNCATED
    if transcript.malformed or not choices or any(map(_malformed, choices)):
        return "malformed"
    return None


def _malformed(choice: Choice) -> bool:
    tagged = any(tag in choice.answer for tag in THINK_TAGS)
    return choice.finish_reason != "stop" or not choice.answer.strip() or tagged
