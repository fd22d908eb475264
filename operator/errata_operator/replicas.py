"""An engine's Deployment and pods, as the lifecycle sees them."""

import re
from decimal import Decimal

from kubernetes.utils.quantity import parse_quantity
from yarl import URL

from errata.engines.state import EngineSpec, EngineState, Replica
from errata.kubernetes.api import Json
from errata.resources.reasons import Reason
from errata.steps import Failure
from errata_operator import diagnosis, placement
from errata_operator.deployments import PORT, SPEC_ANNOTATION, files_of
from errata_operator.settings import Settings


def state(settings: Settings, deployment: Json | None, pods: list[Json]) -> EngineState:
    """Describes an engine for the lifecycle, from its Deployment and its pods."""
    pods = [pod for pod in pods if not diagnosis.has_ended(pod)]
    replicas = tuple(_replica(settings, pod) for pod in pods)
    if deployment is None:
        return EngineState(replicas=replicas)

    metadata, status = deployment["metadata"], deployment.get("status", {})
    spec = EngineSpec.model_validate_json(metadata["annotations"][SPEC_ANNOTATION])
    spec.files = files_of(deployment["spec"]["template"])
    ready = [replica for replica in replicas if replica.url]
    rolling = status.get("updatedReplicas") != status.get("replicas")
    rolled_out = status.get("observedGeneration") == metadata["generation"] and not rolling
    refusal = (diagnosis.condition(deployment, "ReplicaFailure") or {}).get("message")
    new = deployment["spec"]["template"]["spec"]["containers"][0]
    return EngineState(
        spec=spec,
        replicas=replicas,
        settled=rolled_out
        and bool(ready)
        and all(replica.files == spec.files for replica in ready),
        trouble=Failure(reason=Reason.FAILED_CREATE, message=refusal) if refusal else None,
        gpu=placement.gpus(settings, new) > 0,
        crowded=rolling and _crowded(new, pods, refusal or ""),
    )


def _replica(settings: Settings, pod: Json) -> Replica:
    files = files_of(pod)
    if diagnosis.is_ready(pod):
        address = URL.build(scheme="http", host=pod["status"]["podIP"], port=PORT)
        return Replica(files, url=str(address))
    placed = bool(pod["spec"].get("nodeName"))
    if "deletionTimestamp" in pod["metadata"]:
        return Replica(files, placed=placed, leaving=True)
    trouble = diagnosis.trouble(settings, pod, "spec.runtime.resources")
    return Replica(files, None, trouble, placed, needs_gpu=diagnosis.needs_gpu(settings, pod))


def _crowded(new: Json, pods: list[Json], refusal: str) -> bool:
    """Returns whether a new pod waits only for the room that an old one takes up.

    It must fit in that pod's place, or a typo in its resources would have the old pod stopped for
    nothing.
    """
    causes = " ".join([refusal, *(diagnosis.unschedulable(pod) or "" for pod in pods)])
    short = set(re.findall(r"Insufficient (\S*\w)", causes))
    wanted = _requested(new)
    if "exceeded quota" in refusal:
        short |= set(wanted)
    elif not short and "anti-affinity" not in causes:
        return False
    old = (_requested(pod["spec"]["containers"][0]) for pod in pods if pod["spec"].get("nodeName"))
    return any(all(wanted.get(name, 0) <= asked.get(name, 0) for name in short) for asked in old)


def _requested(container: Json) -> dict[str, Decimal]:
    """Returns the resources that a container asks for.

    Limits stand in for missing requests, which Kubernetes fills in for a pod but not for a
    template.
    """
    resources = container.get("resources", {})
    amounts = resources.get("limits", {}) | resources.get("requests", {})
    return {name: parse_quantity(amount) for name, amount in amounts.items()}
