"""Why a pod is not running, in words that its owner can act on."""

from errata.engines.state import ON_THE_CPU
from errata.kubernetes.api import Json
from errata.resources.reasons import Reason
from errata.steps import Failure
from errata.text import last_lines
from errata_operator.settings import Settings

_IMAGE = {"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}
_CONTAINER = {"CreateContainerConfigError", "CreateContainerError", "RunContainerError"}
# The last words of the sidecar and of llama-server when they cannot use their GPU.
_NO_GPU = (ON_THE_CPU, "invalid device: CUDA")
_ONE_NODE = " The store is ReadWriteOnce, so the pod must run on the operator's node."


def trouble(settings: Settings, pod: Json, resources_field: str) -> Failure | None:
    """Returns what keeps a pod from running, if anything does.

    `resources_field` is where in the ModelSource this pod's resources are set.
    """
    status = pod.get("status", {})
    if status.get("phase") == "Failed" and status.get("reason"):
        return Failure(reason=status["reason"], message=status.get("message", "The pod failed."))
    if (cause := unschedulable(pod)) is not None:
        message = f"No node can run the pod: {cause}{_ONE_NODE if settings.same_node else ''}"
        return Failure(reason=Reason.UNSCHEDULABLE, message=message)
    for container in (
        *status.get("initContainerStatuses", []),
        *status.get("containerStatuses", []),
    ):
        field = (
            "the chart's sidecar.resources"
            if container["name"] == "sidecar"
            else f"the ModelSource's {resources_field}"
        )
        if not container.get("ready") and (found := _container(container, field)):
            return found
    return None


def unschedulable(pod: Json) -> str | None:
    """Returns the scheduler's message, if it has found no node for the pod."""
    for found in pod.get("status", {}).get("conditions", []):
        if (found["type"], found.get("reason")) == ("PodScheduled", Reason.UNSCHEDULABLE):
            return str(found.get("message", ""))
    return None


def needs_gpu(settings: Settings, pod: Json) -> bool:
    return f"Insufficient {settings.gpu.resource}" in (unschedulable(pod) or "")


def has_ended(pod: Json) -> bool:
    return pod.get("status", {}).get("phase") in ("Succeeded", "Failed")


def _container(container: Json, resources_field: str) -> Failure | None:
    state = container.get("state", {})
    waiting = state.get("waiting", {})
    if waiting.get("reason") in _IMAGE:
        # The kubelet's message is left out. It changes with each back-off, and the status would
        # flap.
        message = f"The image {container['image']} cannot be pulled. The pod's Events say why."
        return Failure(reason=Reason.IMAGE_PULL_FAILED, message=message)
    if waiting.get("reason") in _CONTAINER:
        message = f"The container cannot start: {waiting.get('message', '')}"
        return Failure(reason=Reason.CONTAINER_CANNOT_START, message=message)

    ended = state.get("terminated") or container.get("lastState", {}).get("terminated")
    if not ended or ended["exitCode"] == 0:
        return None
    # A container that is running again may be loading well this time.
    again = container.get("restartCount", 0) >= 2 and "running" not in state
    if ended.get("reason") == "OOMKilled":
        message = f"The pod ran out of memory. Raise {resources_field}."
        return Failure(reason=Reason.OUT_OF_MEMORY, message=message, permanent=again)
    if any(words in ended.get("message", "") for words in _NO_GPU):
        message = (
            "The pod holds a GPU and cannot use it. Check that its image is a build for GPUs, as "
            "in values-nvidia.yaml, and that the node's driver is new enough for it."
        )
        return Failure(reason=Reason.GPU_UNUSABLE, message=message, permanent=again)
    last_words = last_lines(ended.get("message", ""))
    message = f"The container exited with code {ended['exitCode']}. {last_words}"
    return Failure(reason=Reason.CRASHED, message=message.strip(), permanent=again)


def is_ready(pod: Json) -> bool:
    return bool(condition(pod, "Ready")) and "deletionTimestamp" not in pod["metadata"]


def condition(resource: Json, kind: str) -> Json | None:
    """Returns the resource's condition of this type, if that condition is true."""
    conditions = resource.get("status", {}).get("conditions", [])
    return next((c for c in conditions if (c["type"], c["status"]) == (kind, "True")), None)
