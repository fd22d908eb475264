"""Checks of Errata's Deployments, pods and claims."""

import json
from collections.abc import Iterator
from typing import Any

from errata.resources import GROUP
from errata_cli.connect.choice import other_namespaces_hint
from errata_cli.connect.kubectl import Kubectl, KubectlError
from errata_cli.doctor.findings import Finding, fault, history, ok, same_release, skipped, warning
from errata_cli.output.terminal import counted

_STARTING = ("ContainerCreating", "PodInitializing")
_PROXY_SECONDS = 10


def _labels(item: Any) -> dict[str, str]:
    return dict(item["metadata"].get("labels", {}))


def component_of(item: Any) -> str:
    return _labels(item).get("app.kubernetes.io/component", "")


def _is_ours(item: Any) -> bool:
    labels = _labels(item)
    return labels.get("app.kubernetes.io/name") == "errata" or f"{GROUP}/model" in labels


def _condition(item: Any, kind: str, status: str) -> str | None:
    """Returns the message of the item's condition, if the condition has that status."""
    for condition in item.get("status", {}).get("conditions", ()):
        if (condition["type"], condition["status"]) == (kind, status):
            return str(condition.get("message") or condition.get("reason", ""))
    return None


def components(kubectl: Kubectl, deployments: list[Any]) -> Iterator[Finding]:
    for component in ("operator", "gateway"):
        found = [deployment for deployment in deployments if component_of(deployment) == component]
        if not found:
            fix = (
                not deployments and other_namespaces_hint(kubectl)
            ) or "Install the chart: docs/install.md"
            yield fault(component, f"There is none in namespace {kubectl.namespace}.", fix)
        for deployment in found:
            yield _deployment(component, deployment, f"kubectl -n {kubectl.namespace}")
    releases = {_labels(deployment).get("app.kubernetes.io/version") for deployment in deployments}
    for release in sorted(filter(None, releases)):
        yield same_release("The installation", release)


def _deployment(component: str, deployment: Any, kubectl: str) -> Finding:
    name = f"deployment/{deployment['metadata']['name']}"
    wanted = deployment["spec"].get("replicas", 1)
    ready = deployment.get("status", {}).get("readyReplicas", 0)
    if not wanted:
        return fault(
            component, f"{name} is scaled to zero.", f"{kubectl} scale {name} --replicas 1"
        )
    message = f"{name} has {ready} of {wanted} ready."
    why = _condition(deployment, "ReplicaFailure", "True") or _condition(
        deployment, "Progressing", "False"
    )
    if ready >= wanted and not why:
        return ok(component, message)
    fix = f"See any pod below, and `{kubectl} logs {name}`."
    return (warning if ready and not why else fault)(
        component, f"{message} {why or ''}".strip(), fix
    )


def pods(kubectl: Kubectl) -> Iterator[Finding]:
    command, ours = f"kubectl -n {kubectl.namespace}", None
    try:
        ours = [
            pod
            for pod in kubectl.get("pods")
            if _is_ours(pod)
            and "deletionTimestamp" not in pod["metadata"]
            and pod["status"].get("phase") not in ("Succeeded", "Failed")
        ]
        found = [finding for pod in ours if (finding := _pod(pod, command))]
        yield from found or [ok("pods", f"{counted(len(ours), 'pod')}, none stuck or crashing.")]
    except KubectlError as error:
        yield skipped("pods", str(error))
    yield from _history(kubectl, ours or [])
    try:
        yield from _claims(kubectl.get("persistentvolumeclaims"), ours, command)
    except KubectlError as error:
        yield skipped("claims", str(error))


def _pod(pod: Any, kubectl: str) -> Finding | None:
    name, status = f"pod/{pod['metadata']['name']}", pod["status"]
    if (why := _condition(pod, "PodScheduled", "False")) is not None:
        fix = "Add a node that fits, or ask for less in its resources, nodeSelector or affinity."
        return fault("pods", f"{name} cannot be scheduled. {why}", fix)
    for container_status in (
        *status.get("initContainerStatuses", ()),
        *status.get("containerStatuses", ()),
    ):
        state, container = container_status.get("state", {}), container_status["name"]
        waiting = state.get("waiting", {})
        ended = state.get("terminated") or container_status.get("lastState", {}).get(
            "terminated", {}
        )
        reason = waiting.get("reason")
        # Between two back-offs, a crashing container is running or has just ended.
        if reason == "CrashLoopBackOff" or (
            not container_status.get("ready") and ended.get("exitCode")
        ):
            fix = f"{kubectl} logs {name} -c {container} --previous"
            if ended.get("reason") == "OOMKilled":
                fix = "Raise its memory limit."
            cause = f"{ended.get('reason', reason)}, exit code {ended.get('exitCode', 'unknown')}"
            return fault("pods", f"{name} crashes in {container} ({cause}).", fix)
        if reason and reason not in _STARTING:
            fix = f"{kubectl} describe {name}"
            if "Image" in reason:
                fix = "Check the chart's images and pull secrets."
            return fault(
                "pods", f"{name} cannot start ({reason}). {waiting.get('message', '')}", fix
            )
    return None


def _history(kubectl: Kubectl, pods: list[Any]) -> Iterator[Finding]:
    """Asks each ready gateway pod about the history, since each has its own connection.

    If none is ready, the gateway's own finding already says so.
    """
    states = set[str]()
    for pod in pods:
        if component_of(pod) == "gateway" and _condition(pod, "Ready", "True") is not None:
            name = f"{pod['metadata']['name']}:8080"
            path = f"/api/v1/namespaces/{kubectl.namespace}/pods/{name}/proxy/readyz"
            try:
                reply = kubectl.run("get", "--raw", path, seconds=_PROXY_SECONDS)
                states.add(json.loads(reply)["history"])
            except (KubectlError, ValueError, KeyError) as error:
                why = error if isinstance(error, KubectlError) else "Its reply cannot be read."
                yield skipped("history", f"The gateway could not be asked. {why}")
                break
    yield from map(history, sorted(states - {"ok"} or states))


def _claims(claims: list[Any], pods: list[Any] | None, kubectl: str) -> Iterator[Finding]:
    """Checks that the needed claims are bound. `pods` is None if they could not be listed."""
    phases = {claim["metadata"]["name"]: claim.get("status", {}).get("phase") for claim in claims}
    used = {
        volume["persistentVolumeClaim"]["claimName"]
        for pod in pods or ()
        for volume in pod["spec"].get("volumes", ())
        if "persistentVolumeClaim" in volume
    }
    needed = used | {claim["metadata"]["name"] for claim in claims if _is_ours(claim)}
    unbound = sorted(name for name in needed if phases.get(name) != "Bound")
    for name in unbound:
        if name not in phases:
            yield fault("claims", f"pvc/{name} does not exist.", "Create it, or correct its name.")
        elif phases[name] != "Pending" or name in used:
            fix = f"Name a StorageClass that exists; `{kubectl} describe pvc/{name}` says more."
            yield fault("claims", f"pvc/{name} is {phases[name]}, not Bound.", fix)
        elif pods is None:
            yield skipped("claims", f"pvc/{name} is Pending, perhaps only until a pod uses it.")
        else:  # Many StorageClasses bind a claim only for its first pod.
            yield ok("claims", f"pvc/{name} is Pending, and no pod uses it yet.")
    if not unbound:
        yield ok("claims", f"{counted(len(needed), 'claim')}, all bound.")
