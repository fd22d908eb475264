"""ModelSource: a checkpoint, and how it is served and repaired."""

import re
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from pydantic_core import PydanticCustomError

from errata.engines.traits import DEFAULT_ENGINE, TRAITS, EngineName, Traits
from errata.resources.base import Base
from errata.resources.common import (
    MODEL_NAME_LENGTH,
    RETRY_ANNOTATION,
    Model,
    Name,
    Question,
    Recipe,
    Resource,
    Status,
    Text,
    rule,
)
from errata.resources.evidence import Sources
from errata.resources.pod import Fragment, Pod
from errata.resources.review import AUDITS_ONLY, Review
from errata.resources.routing import NO_JUDGE, OWN_BASE, ExamStatus, JudgeStatus, Routing
from errata.resources.tuning import Round, Tuning

_FUSED_SHARDS = 4
_URI = (
    r"^(hf://[A-Za-z0-9][A-Za-z0-9_.-]*/[A-Za-z0-9][A-Za-z0-9_.-]*(@[A-Za-z0-9_.-]+)?"
    r"((/[A-Za-z0-9_][A-Za-z0-9_.+-]*)+\.gguf|/)?"
    r"|pvc://[a-z0-9]([-a-z0-9.]*[a-z0-9])?(/.*)?|s3://[a-z0-9][-a-z0-9.]*(/.*)?|file:///.+)$"
)
_URI_FORMS = (
    "must be hf://OWNER/REPO[@REVISION][/FILE.gguf], pvc://CLAIM[/PATH], s3://BUCKET[/PATH] "
    "or file:///PATH"
)
_LOCAL_ONLY = [name for name, traits in TRAITS.items() if not traits.runs_in_pods]
_WITHOUT_ARGS = [name for name, traits in TRAITS.items() if not traits.takes_args]
_NO_ARGS = (
    f"{' or '.join(TRAITS[name].title for name in _WITHOUT_ARGS)} takes no args; "
    "use env, or ollama.parameters"
)
LONG_NAME = f"a ModelSource's name can have at most {MODEL_NAME_LENGTH} characters"


def _known_uri(uri: str) -> str:
    if not re.fullmatch(_URI, uri):
        raise PydanticCustomError("uri", _URI_FORMS)
    return uri


class Source(Model):
    uri: Annotated[str, Field(max_length=1024), AfterValidator(_known_uri)] = Field(
        json_schema_extra=rule(f"self.matches(r'{_URI}')", _URI_FORMS)
    )
    """A safetensors checkpoint or a GGUF file: hf://OWNER/REPO[@REVISION][/FILE.gguf],
    pvc://CLAIM[/PATH], s3://BUCKET[/PATH] or file:///PATH. It is copied into the store once."""
    token_secret: Name | None = None
    """A Secret whose key `token` holds a Hugging Face token, for gated or private models."""
    s3_secret: Name | None = Field(default=None, alias="s3Secret")
    """A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_ENDPOINT_URL and
    AWS_DEFAULT_REGION, for an s3:// source. Without it, the store's settings are used."""


class Ollama(Model):
    template: Annotated[str, Field(max_length=32_000)] | None = None
    """A Go template, instead of the one that is derived from the checkpoint's. Tool calls need
    one. It must render plain conversations as the checkpoint's does."""
    system: Annotated[str, Field(max_length=16_000)] | None = None
    """The system prompt of a request that has none. It must be the checkpoint's own."""
    parameters: Fragment | None = None
    """Modelfile parameters, such as `top_k`."""


class Serving(Model):
    """The settings that an engine process starts with."""

    engine: EngineName = Field(
        default=DEFAULT_ENGINE,
        json_schema_extra=rule(
            f"!(self in {_LOCAL_ONLY})", f"{' or '.join(_LOCAL_ONLY)} works only in local mode"
        ),
    )
    """The program that serves the model. After a change, every repair is trained and validated
    again."""
    args: list[Annotated[str, Field(max_length=4096)]] = Field(default=[], max_length=100)
    """More arguments for llama-server, vLLM or `lms load`, such as `--tensor-parallel-size=2`."""
    ollama: Ollama | None = None
    """What the base and every repaired model are created with, on Ollama."""
    context_size: int = Field(default=8192, ge=256, le=1_048_576)
    """The tokens of prompt and reply that one request can have."""
    slots: Annotated[int, Field(ge=1, le=1024)] | None = None
    """How many requests an engine runs at once; others queue. vLLM chooses for itself. On the
    others the default is 4, and each takes a context's memory."""
    thinking: bool = False
    """Whether a chat request that does not say otherwise gets thinking, if the model can think."""
    prompt_cache: bool = True
    """Reuse the start of an earlier prompt, so that a conversation is not read again on each turn.
    That rounds differently, so a base reply at temperature 0 can change with what was asked before.
    Repaired answers and validation do not depend on it."""

    @model_validator(mode="after")
    def _args_are_used(self) -> Self:
        if self.args and not self.traits.takes_args:
            raise PydanticCustomError("args", _NO_ARGS)
        return self

    @property
    def traits(self) -> Traits:
        return TRAITS[self.engine]

    @property
    def slot_count(self) -> int:
        return self.slots or self.traits.slots

    def context(self, limit: int | None) -> int:
        """The tokens of one request. The model's own limit may be the lower one."""
        return min(self.context_size, limit or self.context_size)

    def positions(self, base: Base) -> int | None:
        """Returns the base's context limit, if this engine refuses to start with a longer context.

        vLLM does, unless its arguments override the model's configuration.
        """
        extended = re.search("hf.overrides", " ".join(self.args))
        return base.positions if self.traits.caps_context and not extended else None

    @property
    def at_once(self) -> int:
        """How many questions a step asks together."""
        return self.traits.step_batch or self.slot_count

    @property
    def restarts_to_load(self) -> bool:
        return self.traits.adapters == "at start"


class Runtime(Pod, Serving):
    replicas: int = Field(default=1, ge=0, le=1000)
    """How many engine pods serve the model. The scale subresource sets it."""
    max_tokens: int = Field(default=2048, ge=1, le=1_048_576)
    """The longest reply, in tokens. A client can ask for less."""
    queue_seconds: int = Field(default=120, ge=0, le=3600)
    """How long a request waits while no engine is ready, before it gets 503 with Retry-After."""


class Training(Model):
    device: Literal["auto", "cpu", "gpu", "yield"] = "auto"
    """Where the train step runs. auto: on a GPU if its resources name one and one is free, else on
    the CPU. gpu: it waits for a free one. yield: if none is free, an engine gives up its own."""
    recipe: Recipe = "targeted"
    """targeted: one projection, kept away from other questions; it takes seconds. classic: rank 8
    on every projection of the last 8 blocks, by AdamW."""
    deadline_seconds: int = Field(default=3600, ge=10, le=604_800)
    """How long one attempt at a step, or loading a candidate into the engine, may take."""
    shard_size: int = Field(default=16, ge=1, le=64)
    """How many repairs one adapter takes before the next one opens."""
    parallel: int = Field(default=1, ge=1, le=32)
    """How many shards are worked on at once. Raise it where steps and engines do not share their
    cores. An urgent repair gets a place beyond them. With device yield, it is one at a time."""
    max_shards: Annotated[int, Field(ge=1)] | None = None
    """The most shards. On Ollama and LM Studio each costs a whole model, and the default is 4."""


class Steps(Model):
    prepare: Pod | None = None
    """The pod that fetches and converts the checkpoint."""
    evidence: Pod | None = None
    """The pod that looks for the answer to a request that gives none."""
    ground: Pod | None = None
    """The pod that asks the engine what it answers now, and the one that gives the exam."""
    train: Pod | None = None
    """The pod that trains an adapter."""
    validate_: Pod | None = Field(default=None, alias="validate")
    """The pod that puts questions to the candidate."""
    tune: Pod | None = None
    """The pod that tunes a new base on reviewers' decisions."""
    compare: Pod | None = None
    """The pod that puts held-out prompts to the current base and the tuned one."""

    def of(self, kind: str) -> Pod | None:
        field = {"validate": "validate_", "exam": "ground"}.get(kind, kind)
        pod: Pod | None = getattr(self, field)
        return pod


class Control(Model):
    question: Question
    """A question that the model already answers rightly."""
    answer: Annotated[Text, Field(max_length=1000)]
    """Whole words that a right reply contains."""


class Validation(Model):
    controls: list[Control] = Field(default=[], max_length=100)
    """Questions that no adapter may break, asked beside the built-in ones."""


class ModelSourceSpec(Model):
    source: Source
    """Where the checkpoint comes from."""
    runtime: Runtime = Field(
        default=Runtime(),
        json_schema_extra=rule(
            f"!(self.engine in {_WITHOUT_ARGS}) || !has(self.args) || size(self.args) == 0",
            _NO_ARGS,
        ),
    )
    """How the model is served."""
    training: Training = Training()
    """How its adapters are trained."""
    steps: Steps = Steps()
    """The pods of each step, over the chart's settings."""
    validation: Validation = Validation()
    """What a candidate must not break."""
    evidence: Sources = Sources()
    """Where to look for the answer to a request that gives none."""
    routing: Routing = Routing()
    """How the gateway finds a question, and decides whether it is a repaired one."""
    review: Review | None = None
    """How answers are scored and sent to reviewers. Without it nothing is scored or held, and
    0.5% of answers are audited."""
    base_change: Literal["overlap", "replace"] = "overlap"
    """What a new source.uri does. overlap: the old base serves until the repairs are retrained on
    the new one, which takes room for both engines. replace: the old one ends at once; requests
    wait for the new engine, and get no repair until it is retrained."""
    tuning: Tuning = Tuning()
    """Tuning the base itself on reviewers' decisions. Nothing starts by default."""
    suspend: bool = False
    """Start no training and promote nothing. Serving, deleting and withdrawing go on."""


class ActiveRevision(Model):
    shard: int
    """The shard's number."""
    revision: str
    """The AdapterRevision that serves the shard."""
    previous: str | None = None
    """The revision that takes over if that one is withdrawn. The engine keeps it loaded."""


class Successor(Model):
    base: Base
    """The prepared checkpoint that is to take over."""
    active_revisions: list[ActiveRevision] = []
    """The revisions that have passed validation on it so far."""


class ModelSourceStatus(Status):
    base: Base | None = None
    """The prepared checkpoint that is being served."""
    active_revisions: list[ActiveRevision] | None = None
    """What the gateway routes to, one entry per shard. Changing it is the promotion."""
    successor: Successor | None = None
    """Set during a change of base. Nothing is routed to it."""
    tuning: Round | None = None
    """The latest round of tuning."""
    exam: ExamStatus | None = None
    """How the base did in the exam that decides whether it may judge questions."""
    judge: JudgeStatus | None = None
    """Which model judges questions for this one, or why none does."""
    last_revision: int = 0
    """The number of the newest revision, so that no name is used twice."""
    repairs: int = 0
    """How many repairs are being served."""
    replicas: int = 0
    """How many engine pods there are."""
    selector: str | None = None
    """The label selector of the engine pods, for autoscalers."""
    ready_replicas: int = 0
    """How many engine pods take requests."""
    failed_attempt: str | None = None
    """Identifies the spec whose preparation failed, so that it is not tried again unchanged."""


class ModelSource(Resource):
    """A language model that Errata serves and repairs. Its name is the OpenAI `model`."""

    plural: ClassVar[str] = "modelsources"

    kind: Literal["ModelSource"] = "ModelSource"
    spec: ModelSourceSpec
    """The checkpoint, and how it is served and repaired."""
    status: ModelSourceStatus = ModelSourceStatus()
    """What is being served. Conditions: Ready, Reconciling, Stalled and Repairable."""

    @model_validator(mode="after")
    def _short_name(self) -> Self:
        if len(self.name) > MODEL_NAME_LENGTH:
            raise PydanticCustomError("name", LONG_NAME)
        return self

    @property
    def model_name(self) -> str:
        return self.name

    @property
    def fingerprint(self) -> str | None:
        return self.status.base.fingerprint if self.status.base else None

    @model_validator(mode="after")
    def _patterns_compile(self) -> Self:
        # The API server checks them with another engine, and whatever it has stored must load.
        if not self.metadata.resource_version:
            self.review.check_patterns()
        return self

    @property
    def review(self) -> Review:
        return self.spec.review or AUDITS_ONLY

    @property
    def exam(self) -> ExamStatus | None:
        """The exam's result, if it is that of the base that is being served."""
        exam = self.status.exam
        return exam if exam and exam.fingerprint == self.fingerprint else None

    @property
    def judge_name(self) -> str | None:
        """The name of the ModelSource that is meant to judge for this one. It may be its own."""
        named = self.spec.routing.judge
        return None if named == NO_JUDGE else self.name if named == OWN_BASE else named

    @property
    def prepared(self) -> bool:
        """Whether `status.base` is the one that is asked for."""
        return self.status.base is not None and self.asks_for(self.status.base)

    @property
    def retry(self) -> str | None:
        return (self.metadata.annotations or {}).get(RETRY_ANNOTATION)

    def asks_for(self, base: Base) -> bool:
        """Whether the spec names this base, and nobody has asked to have it prepared again."""
        finding = base.outdated_finding
        doubted = finding is not None and self.retry not in (None, finding.retry)
        return base.uri == self.spec.source.uri and not doubted

    @property
    def max_shards(self) -> int | None:
        fused = self.spec.runtime.traits.adapters == "fused"
        return self.spec.training.max_shards or (_FUSED_SHARDS if fused else None)

    @property
    def always_thinks(self) -> bool:
        return self.status.base is not None and self.status.base.always_thinks

    def thinks(self, asked: bool | None) -> bool:
        """The mode that a request gets when it asks for this one, or does not say."""
        can_think = self.status.base is not None and self.status.base.can_think
        wanted = self.spec.runtime.thinking if asked is None else asked
        return self.always_thinks or (can_think and wanted)
