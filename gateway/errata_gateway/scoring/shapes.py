"""What a model with holds sends its client: a completion, whole or as a stream, or an error."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson

from errata_gateway.protocols.replies import EngineError
from errata_gateway.review import Outcome
from errata_gateway.web.errors import HttpError

Json = dict[str, Any]

_POLL_SECONDS = 5
# OpenAI's libraries obey it. Asking again would only make another draft, and another hold.
_FINAL = {"x-should-retry": "false"}
_REFUSALS = {
    "rejected": ("answer_rejected", "A reviewer rejected this answer, so it is withheld."),
    "expired": ("review_timed_out", "This answer needed review, and did not get it in time."),
}
_REASONING = ("reasoning_content", "reasoning")


@dataclass(frozen=True)
class Delivery:
    completion: Json
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)

    def whole(self) -> bytes:
        return orjson.dumps(self.completion)

    def events(self, options: object) -> bytes:
        """With the request's `stream_options`."""
        head = {name: v for name, v in self.completion.items() if name not in ("choices", "usage")}
        head["object"] = "chat.completion.chunk"
        pieces = (piece for choice in self.completion["choices"] for piece in _pieces(choice))
        chunks = [head | {"choices": [piece]} for piece in pieces]
        if isinstance(options, dict) and options.get("include_usage"):
            chunks.append(head | {"choices": [], "usage": self.completion.get("usage")})
        return b"".join(b"data: %b\n\n" % each for each in (*map(orjson.dumps, chunks), b"[DONE]"))


def _pieces(choice: Json) -> Iterator[Json]:
    said = {name: value for name, value in (choice.get("message") or {}).items() if value}
    if calls := said.get("tool_calls"):
        said["tool_calls"] = [{"index": index} | call for index, call in enumerate(calls)]
    opening = {"role": said.pop("role", "assistant")}
    opening |= {name: said.pop(name) for name in _REASONING if name in said}
    going = {"index": choice["index"], "finish_reason": None}
    yield going | {"delta": opening}
    yield going | {"delta": said} | {name: choice[name] for name in ("logprobs",) if name in choice}
    rest = {name: value for name, value in choice.items() if name not in ("message", "logprobs")}
    yield rest | {"delta": {}}


def hold_headers(ticket: str, status: str) -> dict[str, str]:
    return {"x-errata-review": status, "x-errata-ticket": ticket}


def delivery(outcome: Outcome) -> Delivery:
    """Raises the refusal, if that is what the client gets."""
    ticket = outcome.completion
    status = "held" if outcome.given == "waiting" else outcome.given
    headers, review = hold_headers(ticket, status), {"status": status, "ticket": ticket}
    if outcome.given in _REFUSALS:
        raise HttpError(422, *_REFUSALS[outcome.given], headers=headers | _FINAL)
    if outcome.given == "edited":
        labelled = review | {"author": "reviewer"}
        return Delivery(_written(outcome, outcome.text, "stop", labelled), 200, headers)
    if outcome.given == "waiting":
        url = f"/v1/tickets/{ticket}"
        notice = f"This answer is waiting for a reviewer. Collect it from GET {url}"
        about: Json = review | {"url": url, "expires": int(outcome.deadline)}
        headers |= {"location": url, "retry-after": str(_POLL_SECONDS)}
        # A completion, so that a chat window shows the notice and no library asks again.
        return Delivery(_written(outcome, notice, "content_filter", about), 202, headers)
    assert outcome.reply
    return Delivery(orjson.loads(outcome.reply) | {"review": review}, 200, headers)


def _written(outcome: Outcome, text: str | None, finish_reason: str, review: Json) -> Json:
    """A completion that takes nothing from the draft, not even its length."""
    message = {"role": "assistant", "content": text}
    return {
        "id": outcome.completion,
        "object": "chat.completion",
        "created": int(outcome.created),
        "model": outcome.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
        "review": review,
    }


def not_stored(why: str) -> HttpError:
    message = f"This answer needs review, and is withheld because it cannot be queued. {why}"
    return HttpError(503, "review_unavailable", message, headers=_FINAL)


def no_ticket() -> HttpError:
    message = "This key has no such ticket. It may have expired, or been erased."
    return HttpError(404, "ticket_not_found", message)


def without_draft(refusal: EngineError, body: Json) -> HttpError:
    """An engine that cannot parse what the model wrote may quote it.

    That is a server's error, whatever status the sidecar gives it. For a forced tool call, it can
    be a validation error too.
    """
    forced = body.get("tool_choice") not in (None, "auto", "none")
    if refusal.status < 500 and refusal.code != "server_error" and not forced:
        return refusal
    message = f"The engine answered with HTTP {refusal.status}. Its message is withheld, "
    return HttpError(
        refusal.status, "engine_error", message + "as it may quote an unscored answer."
    )
