"""RepairRequest: one question, and the answer that it should get."""

import re
from collections import defaultdict
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    Field,
    TypeAdapter,
    model_validator,
)
from pydantic_core import PydanticCustomError

from errata.resources.adapter_revision import RequestVersion, Thought
from errata.resources.common import (
    GROUP,
    Answer,
    Message,
    Model,
    ModelName,
    Note,
    Question,
    Resource,
    Status,
    is_blank,
    rule,
)
from errata.resources.evidence import DOCUMENTS_LENGTH, Document, Evidence, Outcome
from errata.resources.scheduling import Scheduling, with_notes_gathered
from errata.text import alike, caseless

COMPLETION_ANNOTATION = f"{GROUP}/completion"
"""Names the history entry that a request was made from."""
LEANS_ANNOTATION = f"{GROUP}/leans-on"
"""Marks a flag whose question may mean something else to other people. Its value says on what the
question leans. Such a request is not trained until a person has taken the annotation off."""
EVERY_APPLICATION = "*"
Application = Annotated[str, Field(max_length=42, pattern=r"^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$")]

# With those that it inherits, a repair has no more than these either, so an export can hold them.
MOST_PARAPHRASES, MOST_EXCLUSIONS = 32, 48

_TIME: TypeAdapter[datetime] = TypeAdapter(AwareDatetime)
_CONTEXT_LENGTH = 16000
_LONG_CONTEXT = f"the messages can have at most {_CONTEXT_LENGTH} characters together"
_LONG_DOCUMENTS = (
    f"the documents can have at most {DOCUMENTS_LENGTH} characters together; "
    "put longer ones in the ModelSource's library"
)
_OWN_WORDING = "an exclusion must differ from the question and from every paraphrase"
_OWN_WORDING_RULE = (
    "!has(self.exclusions) || self.exclusions.all(e, e != self.question"
    " && !(has(self.paraphrases) && e in self.paraphrases))"
)


def _short_context(messages: list[Message]) -> list[Message]:
    if sum(len(message.content) for message in messages) > _CONTEXT_LENGTH:
        raise PydanticCustomError("context", _LONG_CONTEXT)
    return messages


def _short_documents(documents: list[Document]) -> list[Document]:
    if sum(len(document.text) for document in documents) > DOCUMENTS_LENGTH:
        raise PydanticCustomError("documents", _LONG_DOCUMENTS)
    return documents


def _not_a_number(value: object) -> object:
    """Refuses a bare number, since pydantic would take 2027 for seconds since 1970."""
    if re.fullmatch(r"[-+\d.]+", str(value)):
        raise PydanticCustomError(
            "time", "must be a time with a zone, such as 2027-03-01T00:00:00Z"
        )
    # The API validates strictly, and JSON can write a time only as text.
    return _TIME.validate_python(value) if isinstance(value, str) else value


def apart_from(questions: list[str], others: list[str]) -> list[str]:
    """The questions that are none of the others, apart from case, spacing and punctuation."""
    taken = defaultdict(list)
    for other in others if questions else ():
        taken[caseless(other)].append(other)
    return [
        question
        for question in questions
        if not any(alike(question, other) for other in taken[caseless(question)])
    ]


class RepairRequestSpec(Model):
    model: ModelName = Field(
        json_schema_extra=rule("self == oldSelf", "cannot be changed; make a new RepairRequest")
    )
    """The ModelSource to repair. If it does not exist yet, the request waits for it."""
    question: Question
    """The question that gets a wrong answer, as a user asks it."""
    answer: Answer | None = None
    """The right answer, as the model should give it. Without one, it is looked for in the note,
    else in the documents and the model's library, else on the web."""
    note: Note | None = None
    """A correction in a person's own words. Unless it is blank, no other source is read."""
    documents: Annotated[list[Document], Field(max_length=16), AfterValidator(_short_documents)] = (
        Field(
            default=[],
            json_schema_extra=rule(
                f"self.map(d, size(d.text)).sum() <= {DOCUMENTS_LENGTH}", _LONG_DOCUMENTS
            ),
        )
    )
    """Texts that may hold the answer."""
    wrong_answer: Note | None = None
    """The reply that was flagged. An answer that stands in it is not trained unconfirmed."""
    lookup: bool | None = None
    """Whether the question may be sent to web search. By default it is only if there is nothing
    else to read: no note, no documents and no library. The gateway sets false on feedback."""
    paraphrases: list[Question] = Field(default=[], max_length=MOST_PARAPHRASES)
    """Other wordings of the same question. They are trained, validated and routed too."""
    exclusions: list[Question] = Field(default=[], max_length=MOST_EXCLUSIONS)
    """Questions that must never reach this repair. An edit acts at once, with no training."""
    context: Annotated[list[Message], Field(max_length=32), AfterValidator(_short_context)] = Field(
        default=[],
        json_schema_extra=rule(
            f"self.map(m, size(m.content)).sum() <= {_CONTEXT_LENGTH}", _LONG_CONTEXT
        ),
    )
    """The messages before the question. The repair then applies only after these messages."""
    applications: list[Application] = Field(default=[], max_length=32)
    """Whose requests it serves: shop for the key client-shop, or * for all. By default all, but
    then the question must not depend on who is asked."""
    thinking: bool | None = None
    """The mode to repair; by default the model's `runtime.thinking`. A model that always thinks
    is repaired with thinking on, whatever this says."""
    approved: bool = True
    """While false, the request waits in AwaitingApproval, and nothing is sent to the web."""
    expires: Annotated[AwareDatetime, BeforeValidator(_not_a_number)] | None = None
    """When the repair stops being served, as an RFC 3339 time."""
    withdrawn: bool = False
    """Set to true to undo this repair alone, and to false to bring it back."""

    @model_validator(mode="after")
    def _exclusions_differ(self) -> Self:
        if apart_from(self.exclusions, [self.question, *self.paraphrases]) != self.exclusions:
            raise PydanticCustomError("exclusions", _OWN_WORDING)
        return self

    def switched_off(self, now: datetime) -> bool:
        """Whether it is withdrawn or has expired."""
        return self.withdrawn or (self.expires is not None and self.expires <= now)

    @property
    def given_note(self) -> str | None:
        """A blank note counts as none."""
        return None if self.note is None or is_blank(self.note) else self.note


class RepairPhase(StrEnum):
    PENDING = "Pending"
    GROUNDING = "Grounding"
    AWAITING_APPROVAL = "AwaitingApproval"
    TRAINING = "Training"
    VALIDATING = "Validating"
    ACCEPTED = "Accepted"
    REJECTED = "Rejected"
    SKIPPED = "Skipped"
    SUPERSEDED = "Superseded"
    ROLLED_BACK = "RolledBack"
    EXPIRED = "Expired"
    FAILED = "Failed"

    @property
    def retired(self) -> bool:
        """Whether the request was replaced or undone, so that a change of settings does not retry
        it."""
        return self in (self.SUPERSEDED, self.ROLLED_BACK, self.EXPIRED)

    @property
    def unsuccessful(self) -> bool:
        return self in (self.REJECTED, self.SKIPPED, self.FAILED)

    @property
    def finished(self) -> bool:
        return self is self.ACCEPTED or self.retired or self.unsuccessful


class RepairRequestStatus(Status):
    phase: RepairPhase | None = None
    """Pending, AwaitingApproval, Grounding, Training or Validating; then Accepted, Rejected,
    Skipped, Superseded, RolledBack, Expired or Failed."""
    answer: str | None = None
    """The answer that is trained, or is proposed."""
    evidence: Evidence | None = None
    """Where the answer was looked for, and what was found."""
    retry_at: datetime | None = None
    """When the answer is looked for again, after a search that was inconclusive."""
    thoughts: list[Thought] | None = None
    """With thinking on, the drafted reasoning, until a revision serves it."""
    before: str | None = None
    """How the served reply began before the repair."""
    revision: str | None = None
    """The AdapterRevision that brings this repair, or tried to."""
    started_at: datetime | None = None
    """When the operator first saw this generation of the spec."""
    inherited: list[str] | None = None
    """The wordings that it has from an entry that it replaced."""
    inherited_exclusions: list[str] | None = None
    """The exclusions that it has from a request that it replaced."""
    gave_way_to: str | None = None
    """The UID of the request that superseded it, or that already gave its answer."""
    rewordings: list[str] | None = None
    """Other wordings that the judge wrote and checked. They guide routing only."""
    near_misses: list[str] | None = None
    """Similar questions with other answers, which the judge wrote and checked."""
    bulk: bool | None = None
    """Set while it waits as one of many, as from an import. Other requests go first."""
    scheduling: Scheduling = Field(default_factory=Scheduling)
    """The operator's own notes on the request. They can change with any release."""

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, status: Any) -> Any:
        return with_notes_gathered(status) if isinstance(status, dict) else status


class RepairRequest(Resource):
    """A question that a model answers wrongly, and what is known of the right answer."""

    plural: ClassVar[str] = "repairrequests"

    kind: Literal["RepairRequest"] = "RepairRequest"
    spec: RepairRequestSpec = Field(json_schema_extra=rule(_OWN_WORDING_RULE, _OWN_WORDING))
    """The question and its answer. Edit it to change the repair; delete it to end the repair."""
    status: RepairRequestStatus = RepairRequestStatus()
    """How far the repair has come. Conditions: Accepted and Finished."""

    @model_validator(mode="before")
    @classmethod
    def _stored_exclusions_load(cls, document: Any) -> Any:
        """Drops a stored exclusion that differs from a wording only in case or punctuation.

        The API server refuses only one that is a wording to the letter, and whatever it has stored
        must load.
        """
        match document:
            case {
                "metadata": {"resourceVersion": str(version)},
                "spec": {"question": question, "exclusions": [_, *_] as exclusions},
            } if version and isinstance(others := document["spec"].get("paraphrases", []), list):
                if all(isinstance(text, str) for text in (question, *others, *exclusions)):
                    kept = apart_from(list(exclusions), [question, *others])
                    return {**document, "spec": {**document["spec"], "exclusions": kept}}
        return document

    @property
    def model_name(self) -> str:
        return self.spec.model

    @property
    def phase(self) -> RepairPhase | None:
        """The phase of the current spec: none just after an edit."""
        current = self.status.observed_generation == self.metadata.generation
        return self.status.phase if current else None

    @property
    def answer(self) -> str | None:
        """The answer to train: the one given, or the one surely found for the current spec."""
        if self.spec.answer is not None:
            return self.spec.answer.strip()
        evidence = self.status.evidence if self.phase else None
        return evidence.answer if evidence and evidence.outcome is Outcome.FOUND else None

    @property
    def flagged(self) -> bool:
        """Whether a person has seen a wrong reply to its question."""
        from_completion = COMPLETION_ANNOTATION in (self.metadata.annotations or {})
        return from_completion or bool(self.spec.wrong_answer)

    @property
    def version(self) -> RequestVersion:
        """What this request's ledger entry is known by."""
        earlier = self.status.scheduling.ledger_generation if self.phase else None
        return RequestVersion(uid=self.metadata.uid, generation=earlier or self.metadata.generation)
