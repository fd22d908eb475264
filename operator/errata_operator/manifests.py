"""The Jobs, Deployments and Services that the operator makes."""

import re
from pathlib import Path

from errata import llama_cpp
from errata.engine import KEY_VARIABLE, EngineSpec
from errata.kube import MANAGED_LABEL, MANAGER, MODEL_LABEL, Json
from errata.resources import GROUP, ModelSource, Resources, digest_of
from errata.steps import SOURCE_MOUNT, GroundTask, PrepareTask, Step, ValidateTask
from errata.store import Store
from errata_operator.settings import Settings

STORE_MOUNT = Path("/store")
ENGINE_PORT = 8080
COMPONENT_LABEL = "app.kubernetes.io/component"
SPEC_ANNOTATION = f"{GROUP}/engine"
FILES_ANNOTATION = f"{GROUP}/files"
BUILD_ANNOTATION = f"{GROUP}/build"

# The longest that a replaced engine may go on with the replies that it has begun.
_DRAIN_SECONDS = 900
# llama-server cuts its streams on SIGTERM, so that is held back until it is idle. The first
# pause lets gateways learn that the pod is going.
_DRAIN = (
    f'sleep 3; while curl -sf -m 60 -H "Authorization: Bearer ${llama_cpp.KEY_VARIABLE}" '
    f"http://127.0.0.1:{ENGINE_PORT}/metrics | grep -Eq '{llama_cpp.BUSY_PATTERN}'; "
    "do sleep 1; done; sleep 1"
)
_ASKING = Resources(requests={"cpu": "100m", "memory": "128Mi"})


def labels(model: str, component: str) -> dict[str, str]:
    return {MANAGED_LABEL: MANAGER, MODEL_LABEL: model, COMPONENT_LABEL: component}


def engine_name(model: str) -> str:
    # A Service's name cannot hold a dot; the digest keeps a.b and a-b apart.
    stem = model if "." not in model else f"{model.replace('.', '-')}-{digest_of(model)}"
    return f"errata-engine-{stem}"


def job_build(settings: Settings, model: ModelSource) -> str:
    """Changes when a Job that cannot start is worth making again."""
    return digest_of(settings, model.spec.source, model.spec.training.resources)


def job(settings: Settings, model: ModelSource, step: Step) -> Json:
    asks = isinstance(step.task, GroundTask | ValidateTask)
    pod = _pod(settings, model, "step", settings.trainer_image)
    container = pod["spec"]["containers"][0]
    container["args"] = [str(STORE_MOUNT), model.name, step.name]
    _size(container, _ASKING if asks else model.spec.training.resources, "OMP_NUM_THREADS")
    pod["spec"]["restartPolicy"] = "Never"
    pod["spec"]["terminationGracePeriodSeconds"] = 1
    if asks:
        container["env"].append(_from_secret(KEY_VARIABLE, settings.keys_secret, "engine-key"))
    if isinstance(step.task, PrepareTask):
        _add_source(pod["spec"], model, step.name)
    container["env"] += settings.step_env
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": _metadata(model, step.name, "step")
        | {"annotations": {BUILD_ANNOTATION: job_build(settings, model)}},
        # The lifecycle retries, with a fresh input and a Job of its own for each attempt.
        "spec": {"backoffLimit": 0, "template": pod},
    }


def _add_source(pod: Json, model: ModelSource, step: str) -> None:
    container, source = pod["containers"][0], model.spec.source
    downloads = Store(STORE_MOUNT, model.name).scratch(step) / "hub"
    container["env"].append({"name": "HF_HOME", "value": str(downloads)})
    if source.token_secret:
        container["env"].append(_from_secret("HF_TOKEN", source.token_secret, "token"))
    if claim := re.match(r"pvc://([^/]+)", source.uri):
        # One claim cannot be two volumes of a pod: the kubelet would wait for ever.
        volume = "store"
        if claim[1] != pod["volumes"][0]["persistentVolumeClaim"]["claimName"]:
            volume = "source"
            reference = {"claimName": claim[1], "readOnly": True}
            pod["volumes"].append({"name": volume, "persistentVolumeClaim": reference})
        mount = {"name": volume, "mountPath": SOURCE_MOUNT, "readOnly": True}
        container["volumeMounts"].append(mount)


def deployment(settings: Settings, model: ModelSource, spec: EngineSpec) -> Json:
    pod = _pod(settings, model, "engine", settings.engine_image)
    pod["metadata"]["annotations"] = {FILES_ANNOTATION: spec.files.model_dump_json()}
    pod["spec"]["terminationGracePeriodSeconds"] = _DRAIN_SECONDS
    container = pod["spec"]["containers"][0]
    container["volumeMounts"][0]["readOnly"] = True
    container["env"].append(
        _from_secret(llama_cpp.KEY_VARIABLE, settings.keys_secret, "engine-key")
    )
    _size(container, spec.runtime.resources, "LLAMA_ARG_THREADS")
    health = {"httpGet": {"path": "/health", "port": "http"}, "timeoutSeconds": 5}
    container |= {
        "args": [
            *llama_cpp.arguments(model.name, spec, Store(STORE_MOUNT, model.name)),
            *("--host", "0.0.0.0", "--port", str(ENGINE_PORT)),
        ],
        "ports": [{"name": "http", "containerPort": ENGINE_PORT, "protocol": "TCP"}],
        "startupProbe": health | {"periodSeconds": 1, "failureThreshold": 1800},
        "readinessProbe": health | {"periodSeconds": 2},
        "livenessProbe": health | {"periodSeconds": 10, "failureThreshold": 6},
        "lifecycle": {"preStop": {"exec": {"command": ["sh", "-c", _DRAIN]}}},
    }
    body = {
        "replicas": spec.runtime.replicas,
        "revisionHistoryLimit": 1,
        "selector": {"matchLabels": labels(model.name, "engine")},
        "strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}},
        "template": pod,
    }
    annotations = {
        SPEC_ANNOTATION: spec.model_dump_json(),
        BUILD_ANNOTATION: digest_of(body, model.metadata.uid),
    }
    metadata = _metadata(model, engine_name(model.name), "engine") | {"annotations": annotations}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": body}


def service(model: ModelSource) -> Json:
    """Headless: the gateway reads its endpoints, because adapter ids differ between processes."""
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": _metadata(model, engine_name(model.name), "engine"),
        "spec": {
            "clusterIP": "None",
            "selector": labels(model.name, "engine"),
            "ports": [{"name": "http", "port": ENGINE_PORT}],
        },
    }


def _metadata(model: ModelSource, name: str, component: str) -> Json:
    owner = {
        "apiVersion": model.api_version,
        "kind": model.kind,
        "name": model.name,
        "uid": model.metadata.uid,
        "controller": True,
    }
    return {"name": name, "labels": labels(model.name, component), "ownerReferences": [owner]}


def _pod(settings: Settings, model: ModelSource, component: str, image: str) -> Json:
    container = {
        "name": component,
        "image": image,
        "imagePullPolicy": settings.image_pull_policy,
        # USER, because torch looks up the user's name and the UID may have no passwd entry.
        "env": [{"name": "HOME", "value": "/tmp"}, {"name": "USER", "value": "errata"}],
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
    pod: Json = {
        "metadata": {"labels": labels(model.name, component)},
        "spec": {
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "imagePullSecrets": settings.image_pull_secrets,
            "securityContext": settings.pod_security_context,
            "containers": [container],
            "volumes": [
                {"name": "store", "persistentVolumeClaim": {"claimName": settings.store_claim}},
                {"name": "tmp", "emptyDir": {}},
            ],
        },
    }
    if settings.same_node:
        store = {f"{GROUP}/store": settings.store_claim}
        pod["metadata"]["labels"] |= store
        beside = {"labelSelector": {"matchLabels": store}, "topologyKey": "kubernetes.io/hostname"}
        pod["spec"]["affinity"] = {
            "podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [beside]}
        }
    return pod


def _size(container: Json, resources: Resources | None, threads_variable: str) -> None:
    container["resources"] = resources.document() if resources else {}
    if "cpu" in container["resources"].get("limits", {}):
        # Otherwise it starts a thread for each of the node's cores, all throttled together.
        limit = {"resourceFieldRef": {"resource": "limits.cpu"}}
        container["env"].append({"name": threads_variable, "valueFrom": limit})


def _from_secret(variable: str, secret: str, key: str) -> Json:
    return {"name": variable, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}}
