"""What a platform is told to serve, and what it reports back."""

from dataclasses import dataclass
from typing import Self

from errata.engines.tools import UNKNOWN_FORMAT, format_of
from errata.resources import Base, Digest, Model, Runtime, Serving
from errata.steps import Failure

# Where steps, the gateway and the sidecar find the key that engines ask for.
KEY_VARIABLE = "ERRATA_ENGINE_KEY"
SETUP_VARIABLE = "ERRATA_ENGINE"
# A model can have two engines. Each new base takes the one that the base before it does not use.
ENGINE_INDEXES = (0, 1)
# The last line of the sidecar's log, from which the operator knows why it has exited.
ON_THE_CPU = "The engine has loaded the model on the CPU."


class EngineFiles(Model):
    """What one engine process starts with."""

    fingerprint: Digest
    can_think: bool = False
    always_thinks: bool = False
    reasoning_format: str | None = None
    tool_format: str = UNKNOWN_FORMAT
    embedding_tokens: int | None = None
    positions: int | None = None
    """The longest context that the engine starts with, if it has such a limit."""
    repairable: bool = True
    adapted_projection: str | None = None
    all_modules: bool = False
    """Whether some adapter may touch more than the targeted recipe's projection."""
    adapters: list[Digest] = []
    """The adapters to load, for an engine that restarts to do so. Others follow the store."""

    @classmethod
    def of(cls, base: Base) -> Self:
        """Describes a base without any adapters."""
        return cls(
            fingerprint=base.fingerprint,
            can_think=base.can_think,
            always_thinks=base.always_thinks,
            reasoning_format=base.reasoning_format,
            tool_format=format_of(base),
            embedding_tokens=base.embedding_tokens,
            repairable=base.unrepairable is None,
            adapted_projection=base.adapted_projection,
        )


class Setup(Model):
    """All that an engine process and its sidecar depend on. Any change needs new ones."""

    model: str
    files: EngineFiles
    serving: Serving
    gpu: bool = False
    """Whether its pod holds a GPU, so that it must not serve from the CPU."""


class EngineSpec(Model):
    """What the lifecycle tells a platform to run as one of a model's engines."""

    files: EngineFiles
    runtime: Runtime
    unavailable: int = 0
    """How many replicas may be down during a rollout. With none, each old one serves until its
    successor is ready."""

    def setup(self, model: str) -> Setup:
        serving = Serving.model_validate(self.runtime.document())
        return Setup(model=model, files=self.files, serving=serving)


@dataclass(frozen=True)
class Replica:
    """One pod or process of an engine, as the platform reports it."""

    files: EngineFiles
    url: str | None = None
    """Its address while it takes requests. It has none while it starts or drains."""
    trouble: Failure | None = None
    """Why it is not starting. Permanent if it has started and died more than once."""
    placed: bool = True
    """Whether it has a node, and with that its GPU."""
    leaving: bool = False
    needs_gpu: bool = False
    """Whether it has no node because no GPU is free."""


@dataclass(frozen=True)
class EngineState:
    """One of a model's engines, as the platform reports it."""

    spec: EngineSpec | None = None
    """What the platform was last told."""
    replicas: tuple[Replica, ...] = ()
    settled: bool = False
    """Whether some replica takes requests, and all that do run the current spec."""
    outdated: bool = False
    """Whether the platform would run the same spec differently now, as after an upgrade."""
    trouble: Failure | None = None
    """Why the platform cannot make replicas at all."""
    refused: bool = False
    """Whether the platform refuses the ModelSource's settings, so that asking again is no use."""
    gpu: bool = False
    """Whether each replica takes a GPU."""
    crowded: bool = False
    """Whether a new replica waits for room that an old one holds."""
    selector: str | None = None
    """How an autoscaler finds the replicas."""

    @property
    def first_trouble(self) -> Failure | None:
        return self.trouble or next(
            filter(None, (replica.trouble for replica in self.replicas)), None
        )

    @property
    def urls(self) -> list[str]:
        return [replica.url for replica in self.replicas if replica.url]
