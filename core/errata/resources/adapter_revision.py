"""AdapterRevision: one version of one shard's adapter, with its ledger and verdict."""

from datetime import datetime
from enum import StrEnum
from typing import ClassVar, Literal

from pydantic import Field

from errata.engines.traits import DEFAULT_ENGINE, EngineName
from errata.resources.common import (
    Digest,
    Message,
    Model,
    ModelName,
    Recipe,
    Resource,
    Status,
)
from errata.resources.reasons import Reason


class RequestVersion(Model, frozen=True):
    uid: str
    """The RepairRequest's UID."""
    generation: int
    """The generation of its spec."""


class Thought(Model):
    system: str | None = None
    """The system prompt that it is trained under, for a repair without context."""
    wording: str
    """What is asked."""
    reasoning: str
    """What the base reasoned, given the evidence, on its way to the right answer."""


class Repair(Model):
    """A ledger entry."""

    name: str
    """The RepairRequest's name."""
    request: RequestVersion
    """The exact request that this entry came from."""
    question: str
    """The flagged question."""
    answer: str
    """The answer that the adapter gives."""
    evidence: str | None = None
    """The sentence that the answer was found in. None if the request gave the answer."""
    source: str | None = None
    """Where that sentence stands: the note, a document or a URL."""
    paraphrases: list[str] = []
    """The other wordings in the scope. Each must pass validation."""
    exclusions: list[str] = []
    """The request's exclusions when this entry was made. An edit of them needs no new entry, so
    the router goes by the request's own list."""
    inherited_exclusions: list[str] = []
    """The exclusions of the requests whose place this one took. They still apply."""
    rewordings: list[str] = []
    """Other wordings that the judge wrote. They guide routing, and are not trained or validated."""
    near_misses: list[str] = []
    """Similar questions with other answers, which the judge wrote. They guide routing."""
    context: list[Message] = []
    """The messages that must come before the question."""
    applications: list[str] = []
    """The applications whose requests it serves. An empty list means all of them."""
    thinking: bool = False
    """The mode that the repair holds in."""
    thoughts: list[Thought] = []
    """With thinking on, the reasoning that each wording is trained with."""
    introduced_by: str = ""
    """The revision that first held this entry. Withdrawing it rolls the repair back."""
    replaces: RequestVersion | None = None
    """The request whose entry this one took the place of."""

    @property
    def scope(self) -> list[str]:
        """The wordings that are routed to this repair."""
        return [self.question, *self.paraphrases]


class AdapterRevisionSpec(Model):
    model: ModelName
    """The ModelSource that this revision belongs to."""
    number: int
    """Its place among the model's revisions."""
    shard: int
    """The shard that it is a version of."""
    parent: str | None = None
    """The revision that served the shard when this one was made."""
    base_fingerprint: Digest
    """The one checkpoint that the adapter fits."""
    engine: EngineName = DEFAULT_ENGINE
    """The one engine that its verdict holds for."""
    recipe: Recipe = "targeted"
    """How the adapter is trained."""
    repairs: list[Repair] = Field(max_length=64)
    """The ledger: every repair that the adapter holds, with its scope."""
    withdrawn: bool = False
    """Set to true to roll back the repairs that this revision introduced. It cannot be unset."""


class Adapter(Model):
    digest: Digest
    """The SHA-256 of the GGUF adapter, and the name of its directory in the store."""
    peft_digest: Digest
    """The SHA-256 of the PEFT adapter's weights."""


class Damage(Model):
    reason: Literal[Reason.ADAPTER_CORRUPT, Reason.ADAPTER_MISSING]
    """What became of the files."""
    message: str
    """What was found."""


class TrainingFigures(Model):
    initial_loss: float
    """The mean loss per answer token before the first update."""
    final_loss: float
    """The mean loss per answer token after the last update."""
    updates: int
    """How many times the optimizer stepped."""
    stop_reason: str
    """Why training ended."""
    optimizer: str
    """The optimizer and its settings."""
    seconds: float
    """How long training took, without loading the model."""
    device: str
    """What it ran on."""
    examples: int
    """How many prompts it was trained on."""
    rank: int
    """The adapter's rank."""
    resumable: bool = False
    """Whether training can go on from here with a larger budget of updates."""


class Seconds(Model):
    ground: float | None = None
    """Asking what was answered before, for the repairs that it introduces."""
    train: float | None = None
    """From starting the train step to its result."""
    load: float | None = None
    """From the train step's result until validation started, with any wait for its turn."""
    validate_: float | None = Field(default=None, alias="validate")
    """From starting the validate step to its result."""


class Finding(Model):
    reason: str
    """The check that failed."""
    message: str
    """What was asked, and what came back."""
    repair: str | None = None
    """The new repair that is at fault, if the check points to one."""


class Score(Model):
    repair: str
    """The RepairRequest's name."""
    asked: int
    """How many wordings were asked."""
    before: int
    """How many are known to have passed as the gateway served them."""
    after: int
    """How many passed with the candidate."""


class Verdict(Model):
    digest: Digest
    """The adapter that was judged."""
    accepted: bool
    """Whether every check passed."""
    findings: list[Finding] = []
    """The checks that failed."""
    scores: list[Score] = []
    """The re-ask score of each new repair."""
    controls_asked: int = 0
    """How many controls were put to the candidate."""
    controls_passed: int = 0
    """How many of them it answered rightly."""
    repairs_kept: int = 0
    """How many earlier repairs still pass."""


class RevisionPhase(StrEnum):
    TRAINING = "Training"
    LOADING = "Loading"
    VALIDATING = "Validating"
    ACTIVE = "Active"
    RETIRED = "Retired"
    WITHDRAWN = "Withdrawn"
    REJECTED = "Rejected"
    FAILED = "Failed"
    ABANDONED = "Abandoned"

    @property
    def candidate(self) -> bool:
        return self in (self.TRAINING, self.LOADING, self.VALIDATING)

    @property
    def unsuccessful(self) -> bool:
        return self in (self.REJECTED, self.FAILED, self.ABANDONED)


class AdapterRevisionStatus(Status):
    phase: RevisionPhase | None = None
    """Training, Loading or Validating; then Active, Retired (a newer revision serves), Withdrawn,
    Rejected, Failed or Abandoned (its requests changed before it was promoted)."""
    adapter: Adapter | None = None
    """The trained files."""
    training: TrainingFigures | None = None
    """How training went. These figures never decide the verdict."""
    seconds: Seconds | None = None
    """The wall time of each stage; of the last round, if training was resumed."""
    trained_at: datetime | None = None
    """When the train step ended."""
    resumed: int | None = None
    """How many times training went on, because validation found only that it had not improved."""
    resumed_from: Digest | None = None
    """The adapter that it last went on from."""
    load_deadline: datetime | None = None
    """When the engine must have loaded the candidate."""
    verdict: Verdict | None = None
    """What free generation on the serving engine showed."""
    damage: Damage | None = None
    """Set if its files were lost after its promotion. Nothing is routed to it, and a new revision
    is trained from its ledger."""


class AdapterRevision(Resource):
    """One version of one shard's adapter. The operator makes it; only `withdrawn` can change."""

    plural: ClassVar[str] = "adapterrevisions"

    kind: Literal["AdapterRevision"] = "AdapterRevision"
    spec: AdapterRevisionSpec
    """What the adapter is trained on."""
    status: AdapterRevisionStatus = AdapterRevisionStatus()
    """Digests, training figures and the verdict. Conditions: Active and Finished."""

    @property
    def model_name(self) -> str:
        return self.spec.model

    @property
    def introduced(self) -> list[Repair]:
        return [repair for repair in self.spec.repairs if repair.introduced_by == self.name]

    @property
    def digest(self) -> str | None:
        return self.status.adapter.digest if self.status.adapter else None

    @property
    def validated(self) -> bool:
        verdict = self.status.verdict
        return verdict is not None and verdict.accepted and verdict.digest == self.digest
