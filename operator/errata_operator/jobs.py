"""The Job of a step."""

import re

from errata.engines.state import KEY_VARIABLE
from errata.kubernetes.api import Json, Kind
from errata.lifecycle.state import Upcoming
from errata.resources import Library, ModelSource, digest_of
from errata.steps import (
    GATEWAY_VARIABLE,
    LIBRARY_MOUNT,
    SOURCE_MOUNT,
    TUNING_KEY_VARIABLE,
    EvidenceTask,
    PrepareTask,
    Step,
)
from errata.store import Store
from errata_operator import diagnosis, gpu_env, placement, pods
from errata_operator.disks import Disk
from errata_operator.pods import BUILD_ANNOTATION, STORE_MOUNT
from errata_operator.settings import Settings

JOBS = Kind("batch/v1", "jobs")


def build(settings: Settings, model: ModelSource) -> str:
    """Returns a digest of the settings that a Job is built from.

    When it changes, a Job that cannot start is worth making again.
    """
    return digest_of(settings, model.spec.source, model.spec.steps)


def job(settings: Settings, model: ModelSource, step: Step, disk: Disk | None = None) -> Json:
    """Builds the Job that runs one attempt at a step."""
    seconds = int((step.deadline - step.started_at).total_seconds())
    built = _job(settings, model, step.name, step.task.kind, seconds, gpu=step.gpu)
    pod = built["spec"]["template"]
    if isinstance(step.task, PrepareTask):
        _add_source(settings, pod["spec"], model)
    if isinstance(step.task, EvidenceTask):
        _add_library(pod["spec"], step.task.library)
    if disk:
        disk.add_to(pod)
    return built


def job_ahead(settings: Settings, model: ModelSource, step: Upcoming) -> Json:
    """Builds a Job that gets ready for a step, and runs it once the store has its input."""
    seconds = model.spec.training.deadline_seconds
    built = _job(settings, model, step.name, step.kind, seconds, gpu=step.gpu)
    (container,) = built["spec"]["template"]["spec"]["containers"]
    container["args"] += ["--ahead", step.kind, step.fingerprint]
    return built


def pod_of(job: Json, found: list[Json]) -> Json | None:
    """Picks a Job's pod by its owner, since an earlier Job of that name may have left one."""
    for pod in found:
        owners = pod["metadata"].get("ownerReferences", [])
        if any(owner["uid"] == job["metadata"]["uid"] for owner in owners):
            return pod
    return None


def is_ending(job: Json) -> bool:
    """Whether a Job has ended, or is about to once its pod has."""
    endings = "Complete", "Failed", "SuccessCriteriaMet", "FailureTarget"
    return any(diagnosis.condition(job, ending) for ending in endings)


def _job(
    settings: Settings, model: ModelSource, name: str, kind: str, seconds: int, *, gpu: bool
) -> Json:
    wanted = placement.of_step(settings, model, kind, gpu=gpu)
    resources = wanted.resources
    env = [*settings.store_env, *pods.threads("OMP_NUM_THREADS", resources)]
    env += pods.variables(gpu_env.of_step(settings, wanted))
    if not gpu:
        env += pods.variables({"CUDA_VISIBLE_DEVICES": ""})
    if kind in ("evidence", "ground", "validate", "compare", "exam"):
        env.append(pods.engine_key(settings, KEY_VARIABLE))
    if kind in ("tune", "compare"):
        key = pods.from_secret(TUNING_KEY_VARIABLE, settings.keys_secret, "tuning-key")
        # Optional, so that the step can say what is missing.
        key["valueFrom"]["secretKeyRef"]["optional"] = True
        env += [key, *pods.variables({GATEWAY_VARIABLE: settings.gateway_url})]
    if kind == "prepare":
        downloads = Store(STORE_MOUNT, model.name).scratch(name) / "hub"
        env += pods.variables({"HF_HOME": str(downloads)})
        if secret := model.spec.source.token_secret:
            env.append(pods.from_secret("HF_TOKEN", secret, "token"))

    image = wanted.image or settings.trainer_image
    container = pods.container(settings, "step", image, resources, *env, *wanted.variables)
    container["args"] = [str(STORE_MOUNT), model.name, name]
    pod = pods.template(settings, model, wanted, container)
    pod["spec"] |= {"restartPolicy": "Never", "terminationGracePeriodSeconds": 1}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": pods.metadata(model, name, "step", wanted)
        | {"annotations": {BUILD_ANNOTATION: build(settings, model)}},
        "spec": {
            # The lifecycle retries, with a fresh input and a Job of its own for each attempt.
            "backoffLimit": 0,
            # The lifecycle has the same deadline. This one frees the GPU if the operator is down.
            "activeDeadlineSeconds": seconds,
            "template": pod,
        },
    }


def _add_source(settings: Settings, pod: Json, model: ModelSource) -> None:
    """Gives a prepare step the credentials or the claim that its checkpoint's address needs."""
    container, source = pod["containers"][0], model.spec.source
    if source.s3_secret:
        container["envFrom"] = [
            {"prefix": "ERRATA_SOURCE_", "secretRef": {"name": source.s3_secret}}
        ]
    if claim := re.match(r"pvc://([^/]+)", source.uri):
        # One claim cannot be two volumes of a pod: the kubelet would wait for ever.
        volume = "store"
        if claim[1] != settings.store_claim:
            volume = "source"
            reference = {"claimName": claim[1], "readOnly": True}
            pod["volumes"].append({"name": volume, "persistentVolumeClaim": reference})
        mount = {"name": volume, "mountPath": SOURCE_MOUNT, "readOnly": True}
        container["volumeMounts"].append(mount)


def _add_library(pod: Json, library: Library) -> None:
    """Mounts the ConfigMaps of the model's document library for an evidence step."""
    for number, name in enumerate(dict.fromkeys(library.config_maps)):
        volume = f"library-{number}"
        # Optional, so that the step can say what is missing, and still read its notes.
        pod["volumes"].append({"name": volume, "configMap": {"name": name, "optional": True}})
        mount = {"name": volume, "mountPath": f"{LIBRARY_MOUNT}/{name}", "readOnly": True}
        pod["containers"][0]["volumeMounts"].append(mount)
