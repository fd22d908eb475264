"""`ModelSource.spec.routing`: how questions are found and compared, and the judge's status."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from errata.resources.common import Digest, Model, ModelName

OWN_BASE, NO_JUDGE = "auto", "none"
QUESTION = "{question}"

# The API server runs these patterns too, so they keep to what Go and Python read alike.
_PLACEHOLDER = r"\{(?:\.\.\.|[A-Za-z_][A-Za-z0-9_]*)\}"
_ONLY_PLACEHOLDERS = rf"^(?:{_PLACEHOLDER}|[ \t\r\n])*$"
_UNBOUNDED_QUESTION = rf"{_PLACEHOLDER}\{{question\}}|\{{question\}}{_PLACEHOLDER}"

_ONE_QUESTION = "must contain {question} exactly once"
_NO_TEXT = "must contain some text besides its placeholders, or it would match every message"
_NO_BOUNDARY = "must have text or a line break between {question} and any other placeholder"
_WRAPPER_RULES = [
    {"rule": f"size(self.split('{QUESTION}')) == 2", "message": _ONE_QUESTION},
    {"rule": f"!self.matches(r'{_ONLY_PLACEHOLDERS}')", "message": _NO_TEXT},
    {"rule": f"!self.matches(r'{_UNBOUNDED_QUESTION}')", "message": _NO_BOUNDARY},
]


@dataclass(frozen=True)
class WrapperPart:
    """A piece of a prompt template: literal text, the question's place, or other text's place."""

    kind: Literal["literal", "question", "other"]
    text: str


def split_wrapper(template: str) -> list[WrapperPart]:
    """Splits a prompt template into its literals and placeholders, in order.

    Braces around anything but a name or three dots are literal text, as in a JSON example.
    """
    parts = []
    for index, text in enumerate(re.split(f"({_PLACEHOLDER})", template)):
        if index % 2:
            parts.append(WrapperPart("question" if text == QUESTION else "other", text))
        elif text:
            parts.append(WrapperPart("literal", text))
    return parts


def _usable_wrapper(template: str) -> str:
    if template.count(QUESTION) != 1:
        raise PydanticCustomError("wrapper", _ONE_QUESTION)
    if re.fullmatch(_ONLY_PLACEHOLDERS, template):
        raise PydanticCustomError("wrapper", _NO_TEXT)
    if re.search(_UNBOUNDED_QUESTION, template):
        raise PydanticCustomError("wrapper", _NO_BOUNDARY)
    return template


Wrapper = Annotated[
    str,
    Field(max_length=8000, json_schema_extra={"x-kubernetes-validations": [*_WRAPPER_RULES]}),
    AfterValidator(_usable_wrapper),
]


class Routing(Model):
    wrappers: list[Wrapper] = Field(default=[], max_length=16)
    """The prompt templates that your applications put around a user's question. Each has
    {question} once, and {...} or {name} wherever other text is filled in."""
    judge: ModelName = OWN_BASE
    """The model that is asked whether two questions ask the same. auto: this model's base. none:
    no model. Otherwise the name of another ModelSource. It must have passed the exam."""
    when_unsure: Literal["base", "quote"] = "base"
    """What a likely but uncertain match gets. base: the base's reply. quote: the repaired answer,
    in a reply that first names the question that it answers."""


class ExamResult(Model):
    """How a model did in the judge's exam."""

    passed: bool
    """Whether it may judge."""
    threshold: float = 0.0
    """The log-odds that few near misses exceed."""
    spread: float = 1.0
    """The unit of its log-odds: dividing by it puts any judge's on one scale."""
    right: int = 0
    """How many items it judged rightly."""
    total: int = 0
    """How many items it was asked. The exam ends early for a model that cannot pass."""
    message: str = ""
    """The result in a sentence."""

    def margin(self, log_odds: float) -> float:
        """How far a verdict is above the threshold, on the scale that all judges share."""
        return (log_odds - self.threshold) / self.spread


class ExamStatus(ExamResult):
    fingerprint: Digest
    """The base that took the exam. The result holds for no other."""
    basis: str
    """Identifies the exam's edition and the engine. When they change, it is taken again."""


class JudgeStatus(Model):
    model: str | None = None
    """The ModelSource whose base judges for this model, if there is one."""
    reason: str
    """Judging, Disabled, AwaitingExam, ExamFailed, JudgeNotFound, EmbeddingModel or
    AlwaysThinks."""
    message: str
    """Which model judges, or why none does, in a sentence."""
