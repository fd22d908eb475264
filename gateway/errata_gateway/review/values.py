"""What goes into review, and what comes out. Times are Unix seconds."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

import orjson
from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    StrictBool,
    StringConstraints,
    model_validator,
)
from pydantic_core import PydanticCustomError

from errata.resources import is_blank
from errata.resources.common import Answer, Message, ModelName
from errata_gateway.history.database import Json as Json
from errata_gateway.history.entry import Entry
from errata_gateway.history.erasures import digest
from errata_gateway.protocols.request import MOST_USER_CHARACTERS

Cause = Literal["rule", "risk", "pilot", "audit"]
Verdict = Literal["approve", "edit", "reject"]
Given = Literal["waiting", "released", "approved", "edited", "rejected", "expired", "withdrawn"]
"""What the client got. `released` is the draft without review, at once or at the time limit.
`expired` is nothing, at the time limit. `withdrawn` is nothing, since its repair was undone."""
Retention = Literal["review", "entry", "history"]
"""How long an item is kept: for review's days; as long as its entry, if its model has no
`spec.review`; or for the history's days, if it has no entry because of `store: false`."""
Word = Annotated[str, Field(max_length=253, pattern=r"^[A-Za-z0-9_.:-]+$")]
CompletionId = Annotated[Word, AfterValidator(lambda given: re.sub("^(resp|msg)_(?=.)", "", given))]
"""The Responses and Messages APIs put their own prefix before a completion's id."""
UserId = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MOST_USER_CHARACTERS)
]

_Time = Annotated[float, Field(allow_inf_nan=False)]
_Reason = Annotated[str, Field(max_length=40, pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
_LongText = Annotated[str, Field(max_length=200_000)]


@dataclass(frozen=True)
class Item:
    """An answer that was chosen for review."""

    entry: Entry
    """The history's entry for it, with the draft. Its id names the item."""
    request_id: str
    version: str
    cause: Cause
    probability: float
    """The probability with which this answer was chosen: 1 for every cause but an audit."""
    risk: float | None = None
    calibrated: bool = False
    features: dict[str, float] = field(default_factory=dict)
    rules: tuple[str, ...] = ()
    """The names of the rules that it hit."""
    trainable: bool = True
    double_share: float = 0.05
    seed_share: float = 0.01
    retention: Retention = "review"
    repair: str | None = None
    """Identifies the repair that gave the answer, if one did. See `held_repair.mark`."""


@dataclass(frozen=True)
class Outcome:
    """What the client of a held answer may have. It holds no text that the client may not."""

    completion: str
    owner: str
    model: str
    weights: str
    created: float
    deadline: float
    given: Given
    text: str | None = None
    """The draft if `approved` or `released`, and the reviewer's text if `edited`."""
    reply: bytes | None = None
    """What was stored with the hold, if `approved` or `released`."""
    repair: str | None = None
    """The item's `repair`, which identifies the repair that gave the answer."""


@dataclass(frozen=True)
class Task:
    """A review that is yet to be done.

    Nothing in it reveals whether it is seeded, or a second one.
    """

    id: str
    model: str
    cause: Cause
    rules: list[str]
    risk: float | None
    calibrated: bool
    created: float
    deadline: float | None
    """When its client stops waiting. It is None if no client waits for it."""
    reviewer: str | None
    """Who has it now."""
    question: str | None
    """The start of what was asked."""


@dataclass(frozen=True)
class Lease(Task):
    """A task that one reviewer has taken for a while, with the text to review."""

    token: str
    leased: float
    expires: float
    messages: list[Json] | None
    """The conversation, or None if it was too long to keep."""
    draft: str
    reasoning: str
    tool_calls: list[Any]
    other_drafts: list[str]
    """The other choices, where the client asked for several, with their reasoning and calls."""
    unfit: str | None
    """Why an edit cannot become a repair, if it cannot."""
    application: str | None
    """The application that asked, if it has a key of its own."""


class Decision(BaseModel):
    """A reviewer's verdict on a draft."""

    verdict: Verdict
    text: _LongText | None = None
    """With `edit`: what the answer should have been."""
    reasons: Annotated[
        list[_Reason], Field(max_length=16), AfterValidator(lambda codes: sorted(set(codes)))
    ] = []
    seconds: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """Time spent. It counts as at most the time since the lease began, which is the default."""
    repair: StrictBool = False
    """With `edit`: also make a RepairRequest."""
    answer: Answer | None = None
    """The repair's answer, if that is not the whole text."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.verdict == "edit" and is_blank(self.text or ""):
            raise PydanticCustomError("text", "an edit needs `text`")
        if self.verdict != "edit" and (self.text is not None or self.repair):
            raise PydanticCustomError("text", "only an edit has `text` or `repair`")
        if self.answer is not None and not self.repair:
            raise PydanticCustomError("answer", "`answer` needs `repair: true`")
        return self


@dataclass(frozen=True)
class Receipt:
    """Confirms a decision.

    It is the same for a seeded task as for a real one, and on every retry.
    """

    id: str
    verdict: Verdict
    seconds: float
    repair: bool
    """Whether a repair was asked for."""
    late: bool
    """Whether its client had stopped waiting for it, and so does not get the decision."""


@dataclass(frozen=True)
class Record:
    """A reviewed answer, with its first decision. Seeded tasks have no record."""

    number: int
    """It rises with the time of the decision. Pass the last one as `after` for the next page."""
    completion: str
    request_id: str
    owner: str
    model: str
    version: str
    weights: str
    route_repair: str | None
    route_reason: str
    cause: Cause
    probability: float
    risk: float | None
    created: float
    decided: float
    messages: list[Json] | None
    thinking: bool | None
    draft: str
    reasoning: str
    unfit: str | None
    """Why it cannot be trained on, as in the history: a tool call, a truncated answer or the like.
    """
    verdict: Verdict
    final: str | None
    """The draft if approved, the reviewer's text if edited, and None if rejected."""
    reasons: list[str]
    reviewer: str
    seconds: float
    given: Given
    trainable: bool
    """Whether its model and its client allowed training on it at the time."""
    disputed: bool
    """Whether one of two reviewers approved the draft and the other did not. If so, it is not
    trained on."""
    second_reviewer: str | None
    second_verdict: Verdict | None
    repair: str | None
    """The RepairRequest that its edit went into."""


@dataclass(frozen=True)
class Label:
    """An answer's features with a reviewer's verdict, from which a calibration is fitted."""

    version: str
    created: float
    features: dict[str, float]
    risk: float | None
    cause: Cause
    probability: float
    wrong: bool
    """Whether the answer was edited or rejected."""


@dataclass(frozen=True)
class Calibration:
    """A stored fit of risk for one version of a model."""

    model: str
    version: str
    created: float
    numbers: Json


class Seed(BaseModel):
    """A conversation with an answer that is known to be bad."""

    model: ModelName | None = None
    """The model whose queue it may appear in, or None for every model."""
    messages: list[Message] = Field(min_length=1, max_length=32)
    draft: _LongText = Field(min_length=1)
    rules: list[_Reason] = Field(default=[], max_length=16)
    """The rules that it would hit. It then stands in for their hits."""

    @model_validator(mode="after")
    def _asks(self) -> Self:
        if self.messages[-1].role != "user":
            raise PydanticCustomError("messages", "the last message must be the user's")
        return self


class AddedSeed(Seed):
    id: str


def pseudonym(user: str) -> str:
    """Stands for an end user in the access log, which outlives their erasure."""
    return f"sha256:{digest(user)[:12]}"


def _for_log(given: Json) -> str:
    if "user" in given:
        given["user"] = pseudonym(given["user"])
    return orjson.dumps(given).decode()


class Erasure(BaseModel):
    """Names the conversations to erase."""

    completion: CompletionId | None = None
    completions: Annotated[list[CompletionId], Field(min_length=1, max_length=1000)] | None = None
    request_id: Word | None = None
    owner: Word | None = None
    """Everything of this key; or, beside `user`, only that user's conversations under this key."""
    user: UserId | None = None
    keep_repairs: StrictBool = False
    """Leave the RepairRequests that were made from these conversations."""

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        named = self.completion, self.completions, self.request_id, self.user or self.owner
        if sum(map(bool, named)) != 1:
            message = "give one of `completion`, `completions`, `request_id`, `owner` and `user`"
            raise PydanticCustomError("one", f"{message}; `user` can have an `owner` beside it")
        return self

    @property
    def ids(self) -> list[str]:
        return [self.completion] if self.completion else self.completions or []

    @property
    def whole_owner(self) -> bool:
        return bool(self.owner and not self.user)

    def for_log(self) -> str:
        given = self.model_dump(exclude_defaults=True)
        return _for_log(given | ({"completions": len(self.ids)} if self.completions else {}))


@dataclass(frozen=True)
class Erased:
    """What an erasure deleted, or would delete."""

    entries: int
    items: int
    repairs: list[str]

    def for_log(self) -> str:
        counts = (
            (self.entries, "entry", "entries"),
            (self.items, "review item", "review items"),
            (len(self.repairs), "repair", "repairs"),
        )
        return ", ".join(f"{count:,} {one if count == 1 else many}" for count, one, many in counts)


class Search(BaseModel):
    """The filters of a search for conversations.

    A conversation must pass every one that is given.
    """

    user: UserId | None = None
    owner: Word | None = None
    completion: CompletionId | None = None
    text: Annotated[str, Field(max_length=200)] | None = None
    """Words that must all occur, in any case, in what was said or in feedback on it."""
    since: _Time | None = None
    until: _Time | None = None
    after: Annotated[str, Field(pattern=r"^(entries|items):[0-9]{1,18}$")] | None = None
    """The `next` of the page before."""
    limit: int = Field(default=50, ge=1, le=1000)

    def for_log(self) -> str:
        given = self.model_dump(exclude_defaults=True)
        return _for_log(given | ({"text": True} if "text" in given else {}))


@dataclass(frozen=True)
class Conversation:
    """A conversation that a search found."""

    completion: str
    created: float
    owner: str
    model: str
    user: str | None
    question: str | None
    answer: str
    """The start of the answer. The question is cut short too."""


@dataclass(frozen=True)
class Found:
    """One page of a search's results."""

    data: list[Conversation]
    next: str | None
    """The cursor of the next page. It is set while there is more to search, even if this page is
    empty."""
