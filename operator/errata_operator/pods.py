"""What the pods of steps and engines have in common."""

from pathlib import Path

from errata.kubernetes.api import MANAGED_LABEL, MANAGER, MODEL_LABEL, Json, Kind
from errata.resources import GROUP, ModelSource, Pod, Resources
from errata_operator.settings import Settings

PODS = Kind("v1", "pods")
STORE_MOUNT = Path("/store")
COMPONENT_LABEL = "app.kubernetes.io/component"
PLACE_LABEL = f"{GROUP}/place"
BUILD_ANNOTATION = f"{GROUP}/build"

_POD_SPEC_FIELDS = {
    *("node_selector", "tolerations", "affinity"),
    *("runtime_class_name", "priority_class_name", "service_account_name"),
}


def labels(model: str, component: str, engine_index: int | None = None) -> dict[str, str]:
    placed = {} if engine_index is None else {PLACE_LABEL: str(engine_index)}
    return {MANAGED_LABEL: MANAGER, MODEL_LABEL: model, COMPONENT_LABEL: component} | placed


def selector(model: str, component: str, engine_index: int | None = None) -> str:
    return ",".join(map("=".join, labels(model, component, engine_index).items()))


def metadata(model: ModelSource, name: str, component: str, wanted: Pod | None = None) -> Json:
    owner = {
        "apiVersion": model.api_version,
        "kind": model.kind,
        "name": model.name,
        "uid": model.metadata.uid,
        "controller": True,
    }
    own = ((wanted and wanted.labels) or {}) | labels(model.name, component)
    return {"name": name, "labels": own, "ownerReferences": [owner]}


def container(
    settings: Settings, name: str, image: str, resources: Resources | None, *env: Json
) -> Json:
    # USER, because torch looks up the user's name and the UID may have no passwd entry.
    defaults = variables({"HOME": "/tmp", "USER": "errata"})
    return {
        "name": name,
        "image": image,
        "imagePullPolicy": settings.image_pull_policy,
        "resources": resources.document() if resources else {},
        # Only the last variable of each name is kept, because server-side apply refuses duplicates.
        "env": list({variable["name"]: variable for variable in (*defaults, *env)}.values()),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [
            {"name": "store", "mountPath": str(STORE_MOUNT)},
            {"name": "tmp", "mountPath": "/tmp"},
        ],
    }


def template(settings: Settings, model: ModelSource, wanted: Pod, main: Json) -> Json:
    """Builds a pod template around its main container, whose name is the pod's component label."""
    claim = settings.store_claim
    # With an S3 store, the volume is the pod's own copy of the files that it needs.
    store = {"persistentVolumeClaim": {"claimName": claim}} if claim else {"emptyDir": {}}
    secrets = [
        *settings.image_pull_secrets,
        *(s.document() for s in wanted.image_pull_secrets or ()),
    ]
    pod: Json = {
        "metadata": {
            "labels": (wanted.labels or {}) | labels(model.name, main["name"]),
            "annotations": dict(wanted.annotations or {}),
        },
        "spec": {
            "automountServiceAccountToken": False,
            # A Service named vllm would set VLLM_PORT, which vLLM then fails to read.
            "enableServiceLinks": False,
            "imagePullSecrets": list({secret["name"]: secret for secret in secrets}.values()),
            "securityContext": settings.pod_security_context,
            "containers": [main],
            "volumes": [{"name": "store", **store}, {"name": "tmp", "emptyDir": {}}],
            **wanted.model_dump(include=_POD_SPEC_FIELDS, exclude_none=True),
        },
    }
    if claim and settings.same_node:
        keep_together(pod, {f"{GROUP}/store": claim})
    return pod


def keep_together(pod: Json, mark: dict[str, str]) -> None:
    """Hold the pods that have this label to one node, as a ReadWriteOnce claim needs."""
    pod["metadata"]["labels"] |= mark
    beside = {"labelSelector": {"matchLabels": mark}, "topologyKey": "kubernetes.io/hostname"}
    terms = pod["spec"].setdefault("affinity", {}).setdefault("podAffinity", {})
    terms.setdefault("requiredDuringSchedulingIgnoredDuringExecution", []).append(beside)


def variables(values: dict[str, str]) -> list[Json]:
    return [{"name": name, "value": literal(value)} for name, value in values.items()]


def literal(text: str) -> str:
    """Escapes a text, or the kubelet would replace $(NAME) in it with a variable, such as a key."""
    return text.replace("$", "$$")


def threads(variable: str, resources: Resources | None) -> list[Json]:
    """Sets a container's thread count to its CPU limit.

    Otherwise it would start a thread for each of the node's cores, and all of them would be
    throttled together.
    """
    if not (resources and "cpu" in (resources.limits or {})):
        return []
    return [{"name": variable, "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}]


def from_secret(variable: str, secret: str, key: str) -> Json:
    return {"name": variable, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}


def engine_key(settings: Settings, variable: str) -> Json:
    return from_secret(variable, settings.keys_secret, "engine-key")
