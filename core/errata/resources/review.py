"""`ModelSource.spec.review`: which answers people look at, and whether clients wait for them."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator
from pydantic_core import PydanticCustomError, SchemaError, SchemaValidator, core_schema

from errata.resources.common import Model, ModelName, Text, rule

Share = Annotated[float, Field(ge=0, le=1)]
Code = Annotated[str, Field(max_length=40, pattern=r"^[a-z0-9]([-_a-z0-9]*[a-z0-9])?$")]
KeyName = Annotated[str, Field(max_length=60, pattern=r"^(client|reviewer|admin)(-[-a-z0-9]+)?$")]

_ONE_TEST = "a rule needs a pattern or phrases, and not both"
_BAND = "band.low must not be above band.high"
# The API server tries it on the default, {}, before it has filled in the fields.
_BAND_RULE = "!has(self.low) || !has(self.high) || self.low <= self.high"
_PATTERN = "must be a regular expression without look-around or backreferences"

# The API server fails the rule if it cannot compile the pattern.
Pattern = Annotated[
    str,
    Field(min_length=1, max_length=1000, json_schema_extra=rule("''.find(self) == ''", _PATTERN)),
]


@lru_cache(maxsize=4096)
def searcher(pattern: str) -> Callable[[str], bool]:
    """Compiles a pattern with Rust's engine, which always takes linear time. Raises SchemaError."""
    schema = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
    return SchemaValidator(schema).isinstance_python


class Rule(Model):
    name: Code
    """What reviewers see as the reason."""
    pattern: Pattern | None = None
    """A regular expression, found anywhere in the text. It can have no look-around and no
    backreferences. Start it with (?i) to ignore case."""
    phrases: list[Annotated[Text, Field(max_length=200)]] = Field(default=[], max_length=200)
    """Whole words or phrases, in any case. One of them is enough."""
    where: Literal["answer", "question", "either"] = "answer"
    """The text to search. answer: all that the model wrote, with reasoning and tool calls.
    question: every one of the user's turns."""

    @model_validator(mode="after")
    def _one_test(self) -> Self:
        if (self.pattern is not None) == bool(self.phrases):
            raise PydanticCustomError("rule", _ONE_TEST)
        return self


class Band(Model):
    low: Share = 0.2
    """The least risk that is borderline."""
    high: Share = 0.8
    """The greatest risk that is borderline."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low > self.high:
            raise PydanticCustomError("band", _BAND)
        return self

    def __contains__(self, risk: float) -> bool:
        return self.low <= risk <= self.high


class Verifier(Model):
    model: ModelName
    """The ModelSource that is asked whether a borderline answer is right."""


class SelfConsistency(Model):
    samples: int = Field(default=3, ge=1, le=16)
    """How many more times the model is asked."""
    temperature: float = Field(default=0.8, ge=0.1, le=2)
    """The temperature of those requests."""


class Holds(Model):
    enabled: bool = False
    """Whether an answer that needs review is kept from the client until a reviewer decides. It
    also delays every other reply, streams too, until the whole of it has been scored."""
    wait_seconds: int = Field(default=120, ge=0, le=3600)
    """How long a client waits for the decision before it gets a ticket to poll. 0: a ticket at
    once."""
    on_time_limit: Literal["failClosed", "failOpen"] = "failClosed"
    """What happens to a hold that is past timeLimitSeconds, or cannot be stored. failClosed: the
    client is refused. failOpen: it gets the draft, which stays in the queue."""
    raised_audit_rate: Share = 0.05
    """The audit rate, if it is higher than auditRate, while holds are failing open."""


class Calibration(Model):
    method: Literal["logistic", "isotonic"] = "logistic"
    """How signals become a probability. isotonic can fit any rising curve, but needs about a
    thousand labels."""
    min_labels: int = Field(default=50, ge=10, le=100_000)
    """How many decisions a model version needs. Until then its risk is "uncalibrated"."""


class Review(Model):
    rules: list[
        Annotated[
            Rule,
            Field(
                json_schema_extra=rule(
                    "has(self.pattern) != (has(self.phrases) && size(self.phrases) > 0)", _ONE_TEST
                )
            ),
        ]
    ] = Field(default=[], max_length=50)
    """An answer that one of these matches needs review, whatever its risk."""
    logprobs: bool = True
    """Whether the engine is asked for log-probabilities, which give the first estimate of risk."""
    band: Band = Field(default=Band(), json_schema_extra=rule(_BAND_RULE, _BAND))
    """The risks that are borderline, and so worth the later stages."""
    verifier: Verifier | None = None
    """The second stage, for borderline answers."""
    self_consistency: SelfConsistency | None = None
    """The last stage, for answers that are still borderline: do other samples agree?"""
    calibration: Calibration = Calibration()
    """How risk is fitted to reviewers' decisions."""
    hold_threshold: Share = 0.8
    """An answer with this risk or more needs review. While risk is uncalibrated, the raw score
    stands in for it."""
    holds: Holds = Holds()
    """Whether, and how, clients wait for review. By default answers are released first."""
    time_limit_seconds: int = Field(default=900, ge=1, le=2_592_000)
    """How long a held answer waits for a reviewer. Any other item is overdue after this time, but
    stays in the queue."""
    pilot: bool = False
    """Queue every answer, to gather the first labels. It holds no more answers than before."""
    audit_rate: Share = 0.005
    """The share of the other answers that is reviewed after release."""
    double_review_share: Share = 0.05
    """The share of items that goes to two reviewers, to measure how well they agree."""
    seeded_share: float = Field(default=0.01, ge=0, le=0.5)
    """How often a reviewer is given a task that is known to be bad, to measure what they catch."""
    reason_codes: list[Code] = Field(
        default=["wrong-fact", "made-up", "incomplete", "off-topic", "unsafe", "style", "other"],
        min_length=1,
        max_length=30,
    )
    """What reviewers choose from when they edit or reject."""
    forbid_training: bool = False
    """Keep this model's traffic out of every exported dataset and all tuning."""
    background_keys: list[KeyName] = Field(default=[], max_length=100)
    """The names of keys, such as client-webui, that may mark a request as a background task with
    the header X-Errata-Task. Such a request is not scored, held or queued."""

    def check_patterns(self) -> None:
        for review_rule in self.rules:
            try:
                searcher(review_rule.pattern or "")
            except SchemaError as error:
                fault = str(error).splitlines()[-1].rpartition("rror: ")[2]
                message = f"the pattern of the review rule {review_rule.name} {_PATTERN}: {{fault}}"
                raise PydanticCustomError("pattern", message, {"fault": fault}) from None


AUDITS_ONLY = Review(logprobs=False)
"""What a model without `spec.review` gets: its requests reach the engine unchanged."""
