"""What the Helm chart tells the operator."""

from typing import Any

from errata.resources import EngineName, Model, Pod, Resources, Steps


class Gpu(Model):
    resource: str = "nvidia.com/gpu"
    pod: Pod = Pod()
    """Settings for the pods that ask for a GPU, and for no others."""
    required: bool = True
    """A pod that holds a GPU fails if it cannot use it."""
    compile_cache_claim: str = ""
    """A claim in which engines on a GPU keep what they compile, for their next start."""


class StoreCache(Model):
    enabled: bool = True
    storage_class: str = ""


class Settings(Model):
    trainer_image: str
    sidecar_image: str
    sidecar_pinned: bool = False
    """Whether the user chose the sidecar's image. Otherwise it is the operator's own."""
    engine_images: dict[EngineName, str]
    image_pull_policy: str = "IfNotPresent"
    image_pull_secrets: list[dict[str, str]] = []
    keys_secret: str
    gateway_url: str = ""
    """Where the tune and compare steps get reviewers' decisions."""
    pod_security_context: dict[str, Any] = {}

    store_claim: str | None = None
    """The claim that holds the store. None with an S3 store."""
    store_env: list[dict[str, Any]] = []
    """What a container needs to reach an S3 store."""
    store_cache: StoreCache = StoreCache()
    """The claims in which train steps keep a checkpoint of an S3 store."""
    same_node: bool = True
    """Whether the store's volume attaches to one node, so that every pod with it must run there."""

    engines: Pod = Pod()
    sidecar_resources: Resources = Resources()
    all_steps: Pod = Pod()
    steps: Steps = Steps()
    gpu: Gpu = Gpu()
