"""What a platform is told to serve, and what it reports back."""

from dataclasses import dataclass

from errata.resources import Digest, Model, Runtime
from errata.steps import Failure

# Where steps and the gateway find the key that engines ask for.
KEY_VARIABLE = "ERRATA_ENGINE_KEY"


class EngineFiles(Model):
    """What one engine process loads."""

    fingerprint: Digest
    adapters: list[Digest] = []


class EngineSpec(Model):
    files: EngineFiles
    runtime: Runtime


@dataclass(frozen=True)
class Replica:
    files: EngineFiles
    url: str | None = None
    """Set while the replica takes requests: not while it starts or drains."""
    trouble: Failure | None = None
    """Why it is not starting. Permanent if it has started and died more than once."""


@dataclass(frozen=True)
class EngineState:
    spec: EngineSpec | None = None
    """What the platform was last told."""
    replicas: tuple[Replica, ...] = ()
    settled: bool = False
    """Some replica takes requests, and all that do run the current spec."""
    outdated: bool = False
    """The platform would run the same spec differently now, as after an upgrade."""
    trouble: Failure | None = None
    """Why the platform cannot make replicas at all."""

    @property
    def urls(self) -> list[str]:
        return [replica.url for replica in self.replicas if replica.url]
