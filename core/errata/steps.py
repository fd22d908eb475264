"""The files that a step reads and writes: its task, and its output or failure."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from errata.engines.traits import DEFAULT_ENGINE
from errata.errors import ErrataError
from errata.resources import (
    Adapter,
    Base,
    Control,
    Digest,
    Document,
    EngineName,
    Evidence,
    ExamResult,
    Library,
    Message,
    Model,
    Recipe,
    Repair,
    Thought,
    TrainingFigures,
    Verdict,
    Web,
)
from errata.resources.reasons import Outlook, outlook_of
from errata.resources.tuning import Comparison, TuningFigures, TuningSettings

# Where a prepare Job finds the claim of a pvc:// source.
SOURCE_MOUNT = "/source"
# Where an evidence Job finds the library's ConfigMaps, each in a directory of its name.
LIBRARY_MOUNT = "/library"
# Where the tune and compare steps find the gateway, and their key to its decisions.
GATEWAY_VARIABLE = "ERRATA_GATEWAY_URL"
TUNING_KEY_VARIABLE = "ERRATA_TUNING_KEY"
# Set for a step whose pod holds a GPU, which it must then use.
GPU_VARIABLE = "ERRATA_HOLDS_GPU"
# Set for a prepare step that leaves the protected replies to be measured once the engine serves.
PROTECT_LATER_VARIABLE = "ERRATA_PROTECT_LATER"


class Failure(Model):
    reason: str
    message: str
    permanent: bool = False
    """Trying again unchanged would fail the same way."""


class StepError(ErrataError):
    """A step cannot finish, for a cause that its user can act on.

    The step is not attempted again if the reason is one that stalls, or if `permanent` is set.
    """

    def __init__(self, reason: str, message: str, *, permanent: bool = False) -> None:
        super().__init__(message)
        permanent = permanent or outlook_of(reason) is Outlook.STALL
        self.failure = Failure(reason=reason, message=message, permanent=permanent)


class PrepareTask(Model):
    kind: Literal["prepare"] = "prepare"
    uri: str
    engine: EngineName = DEFAULT_ENGINE
    thinking: bool | None = None
    """Only in the first release's files. It has no effect."""
    commit: str | None = None
    """What this hf:// source resolved to before its files were lost. It is fetched again."""


class Prepared(Model):
    kind: Literal["prepare"] = "prepare"
    base: Base


class Inquiry(Model):
    """A request that gives no answer."""

    name: str
    question: str
    note: str | None = None
    """The person's correction, which is never blank."""
    wrong_answer: str | None = None
    """The reply that was flagged, or the words of it that the note repeats."""
    flagged: bool = False
    """Whether a person has seen a wrong reply, even if it is not at hand."""
    documents: list[Document] = []
    web: bool = False
    """Whether the question may leave the cluster."""


class EvidenceTask(Model):
    kind: Literal["evidence"] = "evidence"
    engines: list[str]
    fingerprint: Digest
    context_size: int
    library: Library = Library()
    web: Web = Web()
    inquiries: list[Inquiry]


class Gathered(Model):
    kind: Literal["evidence"] = "evidence"
    evidence: list[Evidence]
    """What was found for each inquiry, in order."""


class Ask(Model):
    """A wording, with the adapter that the gateway sends it to now (none: the base)."""

    wording: str
    served_by: Digest | None = None
    passed: bool | None = None
    """Whether those weights answer it rightly, if an earlier step has asked them."""


class Trial(Model):
    """A new repair, and the wordings to try it with. Its own question comes first."""

    repair: Repair
    asks: list[Ask]
    needed: bool = False
    """Whether it is trained even if the served reply is right, as when a person has flagged it."""


class Judge(Model):
    """A model that has passed the exam, for widening new repairs' scopes."""

    engines: list[str]
    fingerprint: Digest
    exam: ExamResult
    seconds: float
    """How long widening may take for the whole batch."""


class GroundTask(Model):
    kind: Literal["ground"] = "ground"
    engines: list[str]
    fingerprint: Digest
    context_size: int
    max_tokens: int
    trials: list[Trial]
    at_once: int = 1
    """How many questions the engine is asked together."""
    judge: Judge | None = None


class Grounding(Model):
    """What the ground step found for one request. With `skip` set, it is not trained."""

    name: str
    before: str | None = None
    passed: bool | None = None
    """Whether that reply counts as right in validation's baseline."""
    thoughts: list[Thought] = []
    rewordings: list[str] = []
    near_misses: list[str] = []
    skip: Failure | None = None


class Grounded(Model):
    kind: Literal["ground"] = "ground"
    groundings: list[Grounding]


class Lesson(Model):
    """An answer, and the conversations that must get it."""

    answer: str
    prompts: list[list[Message]]
    reasonings: list[str] = []
    """With thinking on, one for each prompt, without the tags around it. Otherwise none."""


class TrainTask(Model):
    kind: Literal["train"] = "train"
    fingerprint: Digest
    lessons: list[Lesson]
    recipe: Recipe = "targeted"
    parent: Digest | None = None
    """The adapter that serves the shard now."""
    full: bool = False
    """Whether the shard takes no more repairs, so that nothing is kept to speed up the next."""
    resume: Digest | None = None
    """An adapter that this same task made, to go on from."""


class Trained(Model):
    kind: Literal["train"] = "train"
    adapter: Adapter
    figures: TrainingFigures


class ValidateTask(Model):
    kind: Literal["validate"] = "validate"
    engines: list[str]
    fingerprint: Digest
    adapter: Adapter
    trials: list[Trial]
    earlier: list[Repair]
    parent: Digest | None = None
    """The adapter that serves the earlier repairs now. What it gets wrong cannot be lost."""
    controls: list[Control]
    """The user's own; the step adds the built-in ones."""
    context_size: int = 8192
    max_tokens: int = 2048
    """With `context_size`, what bounds a reply that thinks."""
    at_once: int = 1
    """How many questions the engine is asked together."""
    fused: str | None = None
    """An engine whose base has the adapter fused into it. It is asked in the adapter's place."""


class Validated(Model):
    kind: Literal["validate"] = "validate"
    verdict: Verdict


class TuneTask(Model):
    """Tunes a base. It holds none of the decisions, so that users' text is never in the store."""

    kind: Literal["tune"] = "tune"
    model: str
    fingerprint: Digest
    until: datetime
    settings: TuningSettings
    context_size: int
    thinking: bool | None = None
    """Only in the first release's files. It has no effect."""


class Tuned(Model):
    kind: Literal["tune"] = "tune"
    fingerprint: Digest
    figures: TuningFigures


class CompareTask(Model):
    kind: Literal["compare"] = "compare"
    model: str
    engines: list[str]
    fingerprint: Digest
    """The tuned base, which `engines` serve."""
    parent_engines: list[str]
    parent: Digest
    held_out_from: datetime
    until: datetime
    min_held_out: int
    controls: list[Control]
    """The user's own; the step adds the built-in ones."""
    max_tokens: int
    can_think: bool = False
    thinking: bool = False
    """The mode of a plain chat request."""
    at_once: int = 1
    """How many questions each engine is asked together."""


class Compared(Model):
    kind: Literal["compare"] = "compare"
    comparison: Comparison
    objection: Failure | None
    """Why the tuned base must not be promoted."""


class ExamTask(Model):
    kind: Literal["exam"] = "exam"
    engines: list[str]
    fingerprint: Digest


class Examined(Model):
    kind: Literal["exam"] = "exam"
    result: ExamResult


Task = (
    PrepareTask
    | EvidenceTask
    | GroundTask
    | TrainTask
    | ValidateTask
    | TuneTask
    | CompareTask
    | ExamTask
)
Output = Prepared | Gathered | Grounded | Trained | Validated | Tuned | Compared | Examined


UpcomingKind = Literal["train", "validate"]
"""The kinds of step whose process can be started before their input is known."""


class Step(Model):
    """One attempt at a task: the content of `input.json`."""

    version: Literal[1] = 1
    name: str
    deadline: datetime
    started_at: datetime
    holds: list[str] = []
    """The UIDs of the requests whose text is in the task, so that deleting one purges it."""
    gpu: bool = False
    """Whether it may use a GPU."""
    yields: int = 0
    """How many times an engine has given up its GPU for it."""
    engine: str | None = None
    """Identifies the engine's spec when it started, if it asks the engine."""
    task: Annotated[Task, Field(discriminator="kind")]


class Result(Model):
    """The content of `result.json`. Exactly one of output and failure is set."""

    version: Literal[1] = 1
    finished_at: datetime
    output: Annotated[Output, Field(discriminator="kind")] | None = None
    failure: Failure | None = None
