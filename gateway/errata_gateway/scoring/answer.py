"""One answer, as scoring sees it."""

from dataclasses import dataclass, replace
from functools import cached_property

from errata.repair.scopes import Decision
from errata.resources import ModelSource
from errata_gateway.history.entry import Entry, entry
from errata_gateway.protocols.quotation import quotation
from errata_gateway.protocols.request import ChatRequest, Json
from errata_gateway.protocols.transcript import Transcript
from errata_gateway.repairs.usage_questions import match_of
from errata_gateway.scoring.versions import Version, version
from errata_gateway.web.keys import Caller


@dataclass(frozen=True)
class Answer:
    """A finished reply, with the request and the routing decision that led to it."""

    request_id: str
    caller: Caller
    model: ModelSource
    request: ChatRequest
    sent: Json
    """The body that the engine answered. For a routed request, it has the validated wording."""
    size: int
    """The memory that the request can take, in bytes."""
    decision: Decision
    transcript: Transcript
    question: str | None = None
    """The end user's own words, without a wrapper."""

    @cached_property
    def entry(self) -> Entry:
        said = self.decision, self.transcript
        made = entry(self.caller, self.model, self.request, *said, self.request_id, self.question)
        return replace(made, match=match_of(self.decision, self.question))

    @cached_property
    def version(self) -> Version:
        thinking = self.request.mode(self.model).thinking
        # An adapter is always asked at temperature 0, so its answers are all of one kind.
        greedy = self.decision.route is None and self.sent.get("temperature") == 0
        return version(self.model, self.decision.route, thinking=thinking, greedy=greedy)

    @cached_property
    def weakest(self) -> int:
        """The choice that the model was least sure of. It is scored, and stands for them all."""
        means = {
            n: sum(tokens) / len(tokens) for n, tokens in self.transcript.logprobs.items() if tokens
        }
        return min(self.transcript.choices, key=lambda index: means.get(index, 0), default=0)

    @property
    def text(self) -> str:
        choice = self.transcript.choices.get(self.weakest)
        return choice.answer if choice else ""

    @property
    def generated(self) -> str:
        """The text as the model wrote it, without a quotation that the gateway put before it."""
        return self.text.removeprefix(quotation(self.decision))
