"""A ModelSource's tuning: what a person asks for, and how the round stands."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from errata.resources.common import NAME_PATTERN, Digest, Model


class TuningSettings(Model):
    held_out_percent: int = Field(default=20, ge=1, le=90)
    """The newest part of the decisions, which is kept out of training to judge the result."""
    min_held_out: int = Field(default=20, ge=5, le=500)
    """The fewest held-out prompts with an edited answer. With fewer, the round is rejected."""
    max_pairs: int = Field(default=10_000, ge=1, le=1_000_000)
    """The most pairs to train on. The newest are taken."""
    epochs: int = Field(default=3, ge=1, le=100)
    """How many times each pair is trained on, unless minUpdates needs more."""
    min_updates: int = Field(default=60, ge=1, le=100_000)
    """The fewest updates, of four pairs each. A few pairs get more epochs to make them up."""
    learning_rate: float = Field(default=2e-4, ge=1e-8, le=0.1)
    """AdamW's learning rate at the start. It falls to zero."""
    rank: int = Field(default=16, ge=1, le=256)
    """The rank of the LoRA, which covers every projection."""
    beta: float = Field(default=0.1, ge=0.001, le=10)
    """DPO's beta. A larger one keeps the model closer to what it was."""


class Tuning(Model):
    run: Annotated[str, Field(max_length=63, pattern=NAME_PATTERN)] | None = None
    """The name of a round of tuning. A new name starts one; removing it calls the round off."""
    approved: Digest | None = None
    """The fingerprint of the tuned base that clients are to get. An earlier one, or none, undoes
    the tuning since then."""
    settings: TuningSettings = TuningSettings()
    """The settings of the rounds that start from now on."""


class TuningPhase(StrEnum):
    PENDING = "Pending"
    TRAINING = "Training"
    COMPARING = "Comparing"
    RETRAINING = "Retraining"
    AWAITING_APPROVAL = "AwaitingApproval"
    PROMOTED = "Promoted"
    REJECTED = "Rejected"
    FAILED = "Failed"
    CANCELLED = "Cancelled"
    UNDONE = "Undone"

    @property
    def on_trial(self) -> bool:
        """Whether there is a tuned base that no client gets yet."""
        return self in (self.COMPARING, self.RETRAINING, self.AWAITING_APPROVAL)

    @property
    def under_way(self) -> bool:
        return self.on_trial or self is self.TRAINING

    @property
    def open(self) -> bool:
        return self.under_way or self is self.PENDING


class TuningFigures(Model):
    pairs: int
    """How many pairs it was trained on."""
    left_out: dict[str, int] = {}
    """How many decisions were not used, by cause."""
    held_out_from: datetime
    """Answers that were given from then on are held out."""
    updates: int
    """How many times the weights were changed."""
    final_loss: float
    """The mean loss of the last pass over the pairs."""
    seconds: float
    """How long training took."""


class Tally(Model):
    name: str
    """A reason code, or a decision."""
    prompts: int
    """How many held-out prompts have it."""
    better: int
    """On how many the tuned base did better."""
    worse: int
    """On how many it did worse."""
    before: float
    """The current base's mean score, from 0 to 1."""
    after: float
    """The tuned base's mean score, from 0 to 1."""


class Comparison(Model):
    decisions: list[Tally]
    """The held-out prompts, by what the reviewer decided."""
    reasons: list[Tally]
    """The held-out prompts, by the reviewer's reason code."""
    chance: float
    """How likely a base that is no better would win that often: a one-sided sign test."""
    refused: int = 0
    """Held-out prompts that an engine would not take."""
    controls: int
    """How many controls the current base answers rightly."""
    controls_kept: int
    """How many of those controls the tuned base answers rightly too."""


class Round(Model):
    run: str
    """The spec.tuning.run that started it."""
    phase: TuningPhase
    """Pending, Training, Comparing, Retraining, AwaitingApproval; then Promoted, Rejected, Failed,
    Cancelled or Undone."""
    reason: str
    """Why, in one word."""
    message: str
    """What is happening, or what happened and what to do about it."""
    since: datetime
    """When it entered this phase."""
    started_at: datetime | None = None
    """Decisions that were made after this are not used."""
    settings: TuningSettings | None = None
    """The settings that the round started with."""
    parent: Digest | None = None
    """The fingerprint of the base that it started from."""
    fingerprint: Digest | None = None
    """The tuned base's fingerprint. Put it in spec.tuning.approved to approve it."""
    training: TuningFigures | None = None
    """What training did."""
    comparison: Comparison | None = None
    """How the two bases answered on the serving engine."""
    compared_on: str | None = None
    """Identifies the engine and controls of that comparison. With others, it is made again."""
    repairs_kept: int | None = None
    """How many served repairs have passed on the tuned base."""
