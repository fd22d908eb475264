"""The three kinds of resource. The CRDs are generated from these models."""

from errata.resources.adapter_revision import (
    Adapter,
    AdapterRevision,
    AdapterRevisionSpec,
    AdapterRevisionStatus,
    Finding,
    Repair,
    RequestVersion,
    RevisionPhase,
    Score,
    TrainingFigures,
    Verdict,
)
from errata.resources.common import (
    GROUP,
    RETRY_ANNOTATION,
    VERSION,
    Condition,
    Digest,
    Message,
    Metadata,
    Model,
    Status,
    digest_of,
)
from errata.resources.model_source import (
    ActiveRevision,
    Base,
    Control,
    ModelSource,
    ModelSourceStatus,
    Resources,
    Runtime,
)
from errata.resources.repair_request import (
    RepairPhase,
    RepairRequest,
    RepairRequestSpec,
    RepairRequestStatus,
)

AnyResource = ModelSource | RepairRequest | AdapterRevision
KINDS: tuple[type[AnyResource], ...] = (ModelSource, RepairRequest, AdapterRevision)

__all__ = [
    "GROUP",
    "KINDS",
    "RETRY_ANNOTATION",
    "VERSION",
    "ActiveRevision",
    "Adapter",
    "AdapterRevision",
    "AdapterRevisionSpec",
    "AdapterRevisionStatus",
    "AnyResource",
    "Base",
    "Condition",
    "Control",
    "Digest",
    "Finding",
    "Message",
    "Metadata",
    "Model",
    "ModelSource",
    "ModelSourceStatus",
    "Repair",
    "RepairPhase",
    "RepairRequest",
    "RepairRequestSpec",
    "RepairRequestStatus",
    "RequestVersion",
    "Resources",
    "RevisionPhase",
    "Runtime",
    "Score",
    "Status",
    "TrainingFigures",
    "Verdict",
    "digest_of",
]
