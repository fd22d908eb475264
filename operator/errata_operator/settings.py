"""What the Helm chart tells the operator."""

from typing import Any

from errata.resources import Model


class Settings(Model):
    trainer_image: str
    engine_image: str
    image_pull_policy: str = "IfNotPresent"
    image_pull_secrets: list[dict[str, str]] = []
    store_claim: str
    keys_secret: str
    pod_security_context: dict[str, Any] = {}
    step_env: list[dict[str, Any]] = []
    same_node: bool = True
    """The store's volume attaches to one node, so every pod that mounts it must run there."""
