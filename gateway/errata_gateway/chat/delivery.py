"""What the client of a model with holds gets: the draft, an edit, a ticket or an error."""

from dataclasses import dataclass, field, replace

import orjson

from errata_gateway.chat.reply import Reply, at_once
from errata_gateway.protocols.engine import EngineError, unreadable
from errata_gateway.protocols.events import Event, Failure, Output, as_stream
from errata_gateway.protocols.request import ChatRequest, Json
from errata_gateway.review import Outcome
from errata_gateway.web.errors import HttpError

_POLL_SECONDS = 5
# OpenAI's libraries obey this header. A retry would only make another draft, and another hold.
_FINAL = {"x-should-retry": "false"}
_REFUSALS = {
    "rejected": ("answer_rejected", "A reviewer rejected this answer, so it is withheld."),
    "expired": ("review_timed_out", "This answer needed review, and did not get it in time."),
}


@dataclass(frozen=True)
class Delivery:
    """What the client is sent after review: a completion or an error, with its HTTP status."""

    content: Output | Failure
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)

    def events(self, *, with_usage: bool) -> list[Event]:
        if isinstance(self.content, Failure):
            return [self.content]
        return as_stream(self.content, with_usage=with_usage)

    def in_place_of(self, draft: Reply, request: ChatRequest) -> Reply:
        """The reply that delivers this, as a stream if the client asked for one."""
        if request.stream and isinstance(self.content, Output):
            stream = at_once(self.events(with_usage=request.wants_usage))
            return replace(draft, content=stream, headers=self.headers)
        return replace(draft, content=self.content, status=self.status, headers=self.headers)


def hold_headers(ticket: str, status: str) -> dict[str, str]:
    return {"x-errata-review": status, "x-errata-ticket": ticket}


def of(outcome: Outcome) -> Delivery:
    """Returns what the client gets for a held answer in its present state."""
    ticket = outcome.completion
    status = "held" if outcome.given == "waiting" else outcome.given
    headers, review = hold_headers(ticket, status), {"status": status, "ticket": ticket}
    if outcome.given in _REFUSALS:
        refusal = HttpError(422, *_REFUSALS[outcome.given], headers=headers | _FINAL)
        return Delivery(Failure(refusal))
    if outcome.given == "withdrawn":
        return Delivery(Failure(repair_undone(headers)))
    if outcome.given == "edited":
        labelled = review | {"author": "reviewer"}
        return Delivery(_written(outcome, outcome.text, "stop", labelled), 200, headers)
    if outcome.given == "waiting":
        url = f"/v1/tickets/{ticket}"
        notice = f"This answer is waiting for a reviewer. Collect it from GET {url}"
        about: Json = review | {"url": url, "expires": int(outcome.deadline)}
        headers |= {"location": url, "retry-after": str(_POLL_SECONDS)}
        # The notice is sent as a completion, so that a chat window shows it and no library retries.
        return Delivery(_written(outcome, notice, "content_filter", about), 202, headers)
    assert outcome.reply
    return Delivery(Output.of(orjson.loads(outcome.reply) | {"review": review}), 200, headers)


def _written(outcome: Outcome, text: str | None, finish_reason: str, review: Json) -> Output:
    """Builds a completion with this text. It reveals nothing of the draft, not even its length."""
    message = {"role": "assistant", "content": text}
    completion = {
        "id": outcome.completion,
        "object": "chat.completion",
        "created": int(outcome.created),
        "model": outcome.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
        "review": review,
    }
    return Output.of(completion)


def not_stored(why: str) -> HttpError:
    message = f"This answer needs review, and is withheld because it cannot be queued. {why}"
    return HttpError(503, "review_unavailable", message, headers=_FINAL)


def repair_undone(headers: dict[str, str]) -> HttpError:
    """Returns the error for a held answer whose repair was undone.

    Its status is 409, because OpenAI's libraries then send the request again.
    """
    message = "The repair that gave this answer was undone before its release. Ask again."
    return HttpError(409, "repair_withdrawn", message, headers=headers)


def no_ticket() -> HttpError:
    message = "This key has no such ticket. It may have expired, or been erased."
    return HttpError(404, "ticket_not_found", message)


def without_draft(content: object, request: ChatRequest) -> Failure:
    """The error for an engine's reply that is no completion. It must not show an unscored answer.

    An engine that cannot parse what the model wrote may quote it. That is a server's error,
    whatever status the sidecar gives it. For a forced tool call, it can be a validation error too.
    """
    if not isinstance(content, Failure):
        return Failure(unreadable())
    error, forced = content.error, request.fields.get("tool_choice") not in (None, "auto", "none")
    if not isinstance(error, EngineError):
        return content
    if error.status < 500 and error.code != "server_error" and not forced:
        return content
    message = f"The engine answered with HTTP {error.status}. Its message is withheld, "
    message += "as it may quote an unscored answer."
    return Failure(HttpError(error.status, "engine_error", message))
