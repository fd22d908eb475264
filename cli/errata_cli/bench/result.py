"""What a benchmark found. A stage that was not reached is left out."""

from collections.abc import Iterable
from statistics import median
from typing import Any, Literal, Self

from errata.resources import Model

Method = Literal["served", "adapter", "base", "prompt"]
Kind = Literal["question", "unseen", "nearMiss", "control"]


class Share(Model):
    """A count out of a total."""

    count: int
    of: int

    @classmethod
    def among(cls, findings: Iterable[bool]) -> Self:
        found = list(findings)
        return cls(count=sum(found), of=len(found))

    @property
    def ratio(self) -> float | None:
        return self.count / self.of if self.of else None

    def __str__(self) -> str:
        return f"{self.count} of {self.of} ({self.ratio:.1%})" if self.of else "none asked"


class JudgedReply(Model):
    """One reply, and how it was judged."""

    method: Method
    kind: Kind
    question: str
    answer: str
    reply: str
    strict: bool
    """It ended, and is the answer or only restates the question around it."""
    mentions: bool
    seconds: float
    prompt_tokens: int | None = None
    repair: str | None = None
    """The repair whose adapter gave the reply, as the gateway reports it."""
    reason: str | None = None

    @property
    def routed(self) -> bool:
        """Whether a repair was chosen, even if its reply was wrong and the base took over."""
        return bool(self.repair) or self.reason in ("wrong-reply", "reasoning-cut")


class Scores(Model):
    strict: Share
    mentions: Share

    @classmethod
    def of(cls, said: Iterable[JudgedReply]) -> Self:
        replies = list(said)
        return cls(
            strict=Share.among(reply.strict for reply in replies),
            mentions=Share.among(reply.mentions for reply in replies),
        )


class Single(Model):
    """One repair that was timed alone."""

    outcome: str
    seconds: float
    """From the request to the gateway's answer."""
    served: bool
    """It was accepted, and that answer was right."""


def typical(singles: list[Single]) -> float | None:
    """Returns the median time of the served repairs. The others skipped some of the work."""
    times = [single.seconds for single in singles if single.served]
    return median(times) if times else None


class Imported(Model):
    facts: int
    seconds: float
    seconds_per_fact: float
    """Counts only the facts that needed a repair."""
    accepted: Share
    """Of those that needed a repair."""
    already_correct: int
    outcomes: dict[str, int]
    failures: list[str]


class Unseen(Model):
    served: Scores
    """The paraphrases of every imported fact, accepted or not."""
    routed: Share
    adapter_alone: Scores | None = None
    """Those of accepted facts, put to their adapter as they are worded, with no router."""


class Controls(Model):
    base: Share
    served: Share
    lost: int
    """Right on the base, and wrong as served."""
    shards: list[Share]
    """What each serving adapter passed in validation."""
    lost_on_shards: int


class Compared(Model):
    questions: Scores
    unseen: Scores
    prompt_tokens: float | None
    """The mean."""
    seconds: float
    """The median."""


class Point(Model):
    """One point of the import's curve: the next group of facts to reach their outcomes."""

    repairs: int
    """How many facts had reached their outcomes, including this group."""
    seconds: float
    """Since the import began."""
    questions: Share | None = None
    """Of these, strictly right as served at the very end."""
    unseen: Share | None = None


class Result(Model):
    version: Literal[1] = 1
    model: dict[str, Any]
    """The ModelSource's spec."""
    machine: str
    program: str | None = None
    """The engine's command."""
    error: str | None = None
    """Why it stopped early."""
    start_seconds: float | None = None
    """From starting the server until the engine took requests."""
    token_seconds: float | None = None
    """What the base takes to generate one token for a lone client."""
    alone: list[Single] = []
    imported: Imported | None = None
    controls_kept: Share | None = None
    """Of the import's candidates. One that loses a control is trained again, in halves."""
    after: list[Single] = []
    stages: dict[str, dict[str, float]] = {}
    """Seconds by stage: the mean for a repair alone and after, and the sum for the import."""
    curve: list[Point] = []
    retention: Share | None = None
    unseen: Unseen | None = None
    near_misses_routed: Share | None = None
    controls: Controls | None = None
    comparison: dict[Method, Compared] = {}
    replies: list[JudgedReply] = []
