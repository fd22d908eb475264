"""One answer, as scoring sees it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from errata.resources import ModelSource
from errata.scopes import Decision
from errata_gateway.history.entry import Entry, entry
from errata_gateway.protocols import conversation
from errata_gateway.protocols.replies import Transcript
from errata_gateway.scoring.versions import Version, version
from errata_gateway.web.keys import Caller


@dataclass(frozen=True)
class Answer:
    request_id: str
    caller: Caller
    model: ModelSource
    body: dict[str, Any]
    size: int
    """The memory that the request can take, in bytes."""
    decision: Decision
    transcript: Transcript

    @cached_property
    def entry(self) -> Entry:
        said = self.decision, self.transcript
        return entry(self.caller, self.model, self.body, *said, self.request_id)

    @cached_property
    def version(self) -> Version:
        thinking = conversation.mode(self.body, self.model).thinking
        greedy = self.body.get("temperature") == 0
        return version(self.model, self.decision.route, thinking=thinking, greedy=greedy)

    @cached_property
    def weakest(self) -> int:
        """The choice that the model was least sure of. It is scored, and stands for them all."""
        means = {n: sum(each) / len(each) for n, each in self.transcript.logprobs.items() if each}
        return min(self.transcript.choices, key=lambda index: means.get(index, 0), default=0)

    @property
    def text(self) -> str:
        choice = self.transcript.choices.get(self.weakest)
        return choice.answer if choice else ""
