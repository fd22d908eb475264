"""An engine's Deployment, Service and disruption budget."""

from pathlib import Path

from errata.engines.drivers import ENGINES
from errata.engines.state import KEY_VARIABLE, SETUP_VARIABLE, EngineFiles, EngineSpec, Setup
from errata.kubernetes.api import Json
from errata.resources import GROUP, ModelSource, Pod, digest_of
from errata.store import Store
from errata_operator import gpu_env, placement, pods, sidecar_build
from errata_operator.pods import BUILD_ANNOTATION, STORE_MOUNT
from errata_operator.settings import Settings

PORT = 8080
SPEC_ANNOTATION = f"{GROUP}/engine"
FILES_ANNOTATION = f"{GROUP}/files"
_POD_ANNOTATION = f"{GROUP}/pod"

_ENGINE_PORT = 8000
_WORKSPACE = Path("/tmp")
# The longest that a replaced engine may go on with the replies that it has begun.
_DRAIN_SECONDS = 900
_START_SECONDS = 3600
# The adapters follow these in the sidecar's arguments. Thousands would overfill a variable or an
# annotation.
_SIDECAR_ARGUMENTS = [str(argument) for argument in (STORE_MOUNT, _WORKSPACE, PORT, _ENGINE_PORT)]
_WITHOUT_ADAPTERS = {"files": {"adapters"}}


def engine_name(model: str, engine_index: int = 0) -> str:
    """Returns the name of a model's engine Deployment.

    A model has two places (0 and 1), so that an engine on a new base can run beside the old one.
    The Service and the disruption budget cover both, under the name of the first.
    """
    # A Service's name cannot hold a dot; the digest keeps a.b and a-b apart.
    stem = model if "." not in model else f"{model.replace('.', '-')}-{digest_of(model)}"
    return f"errata-engine{engine_index + 1 if engine_index else ''}-{stem}"


def deployment(
    settings: Settings,
    model: ModelSource,
    spec: EngineSpec,
    engine_index: int,
    running: Json | None = None,
) -> Json:
    """Builds the Deployment of an engine and its sidecar.

    `running` is the Deployment that exists now. If only the sidecar's image differs from it, and
    the sidecar's code is the same, the old image stays until the pod's next restart.
    """
    wanted, setup = placement.of_engine(settings, spec.runtime), spec.setup(model.name)
    setup.gpu = gpu_env.must_use_gpu(settings, wanted)
    pod = pods.template(settings, model, wanted, _engine(settings, setup, wanted))
    labels = pods.labels(model.name, "engine", engine_index)
    pod["metadata"]["labels"] |= labels
    pod["metadata"]["annotations"][FILES_ANNOTATION] = spec.files.model_dump_json(
        exclude={"adapters"}
    )
    pod["spec"]["terminationGracePeriodSeconds"] = _DRAIN_SECONDS
    sidecar = _sidecar(settings, setup)
    if not settings.sidecar_pinned:
        # This stands in for the image only in the digests below.
        sidecar["image"] = sidecar_build.own_build()
    pod["spec"]["initContainers"] = [sidecar]
    _share_processes(settings, pod["spec"], sidecar)
    # vLLM's processes talk through shared memory, of which a container gets only 64 MiB.
    pod["spec"]["volumes"].append({"name": "shm", "emptyDir": {"medium": "Memory"}})
    if settings.gpu.compile_cache_claim and placement.gpus(settings, wanted.document()):
        _keep_compiled(pod["spec"], settings.gpu.compile_cache_claim, model.name)
    body = {
        "replicas": spec.runtime.replicas,
        "revisionHistoryLimit": 1,
        "selector": {"matchLabels": labels},
        "strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": spec.unavailable}},
        "template": pod,
    }
    annotations = {
        SPEC_ANNOTATION: spec.model_dump_json(exclude=_WITHOUT_ADAPTERS),
        BUILD_ANNOTATION: digest_of(body, model.metadata.uid),
        _POD_ANNOTATION: digest_of(pod),
    }
    sidecar["image"] = settings.sidecar_image
    if (
        running
        and running["metadata"]["annotations"].get(_POD_ANNOTATION) == annotations[_POD_ANNOTATION]
    ):
        sidecar["image"] = _sidecar_of(running["spec"]["template"])["image"]
    metadata = pods.metadata(model, engine_name(model.name, engine_index), "engine", wanted)
    metadata["labels"] |= labels
    metadata["annotations"] = annotations
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": body}


def _keep_compiled(pod: Json, claim: str, model: str) -> None:
    """Mounts a claim on the folders of HOME in which CUDA and vLLM keep what they compile.

    Otherwise that work would be lost with the pod.
    """
    pod["volumes"].append({"name": "compiled", "persistentVolumeClaim": {"claimName": claim}})
    pod["containers"][0]["volumeMounts"] += [
        {"name": "compiled", "mountPath": str(_WORKSPACE / folder), "subPath": f"{model}/{folder}"}
        for folder in (".nv", ".cache")
    ]


def _share_processes(settings: Settings, pod: Json, sidecar: Json) -> None:
    """Shares the pod's process namespace, so that the engine is not process 1.

    Process 1 ignores SIGTERM until it has a handler, which an engine sets late in its start. A pod
    that is stopped before then would keep its GPU for the whole time to drain.
    """
    if not settings.store_claim:
        # An engine that ran as the sidecar's user could read the store's keys in /proc.
        if (user := settings.pod_security_context.get("runAsUser")) is None:
            return
        sidecar["securityContext"]["runAsUser"] = user + 1
    pod["shareProcessNamespace"] = True


def _engine(settings: Settings, setup: Setup, wanted: Pod) -> Json:
    name = setup.serving.engine
    engine = ENGINES[name](setup, Store(STORE_MOUNT, setup.model), _WORKSPACE, _ENGINE_PORT)
    threads = setup.serving.traits.threads_variable
    env = [*pods.threads(threads, wanted.resources)] if threads else []
    variables = engine.environment() | gpu_env.of_engine(settings, wanted, setup.serving)
    env += [*pods.variables(variables), *wanted.variables]
    if engine.key_variable:
        env.append(pods.engine_key(settings, engine.key_variable))
    image = wanted.image or settings.engine_images[name]
    container = pods.container(settings, "engine", image, wanted.resources, *env)
    container["volumeMounts"][0]["readOnly"] = True
    container["volumeMounts"].append({"name": "shm", "mountPath": "/dev/shm"})

    def probe(path: str, period: int, **more: int) -> Json:
        return {
            "httpGet": {"path": path, "port": PORT},
            "periodSeconds": period,
            "timeoutSeconds": 5,
            **more,
        }

    return container | {
        "args": [pods.literal(argument) for argument in engine.arguments()],
        "startupProbe": probe("/alive", 1, failureThreshold=_START_SECONDS),
        "readinessProbe": probe("/ready", 1),
        # A hung engine has nothing to drain.
        "livenessProbe": probe("/alive", 10, failureThreshold=6, terminationGracePeriodSeconds=5),
        "lifecycle": {"preStop": {"httpGet": {"path": "/drain", "port": PORT}}},
    }


def _sidecar(settings: Settings, setup: Setup) -> Json:
    """Builds the sidecar as a native one, which starts before the engine and ends after it."""
    described = setup.model_dump_json(exclude=_WITHOUT_ADAPTERS)
    env = [*settings.store_env, *pods.variables({SETUP_VARIABLE: described})]
    env.append(pods.engine_key(settings, KEY_VARIABLE))
    image, resources = settings.sidecar_image, settings.sidecar_resources
    container = pods.container(settings, "sidecar", image, resources, *env)
    container |= {
        "restartPolicy": "Always",
        "command": ["python", "-m", "errata_sidecar"],
        "args": [*_SIDECAR_ARGUMENTS, *setup.files.adapters],
        "ports": [{"name": "http", "containerPort": PORT, "protocol": "TCP"}],
    }
    if settings.store_claim:
        container["volumeMounts"][0]["readOnly"] = True
    else:
        # It listens once it has fetched the engine's files.
        listening = {"tcpSocket": {"port": PORT}, "periodSeconds": 1}
        container["startupProbe"] = listening | {"failureThreshold": _START_SECONDS}
    return container


def files_of(pod: Json) -> EngineFiles:
    """Returns the base and the adapters that a pod, or a pod template, starts with."""
    files = EngineFiles.model_validate_json(pod["metadata"]["annotations"][FILES_ANNOTATION])
    adapters = _sidecar_of(pod)["args"][len(_SIDECAR_ARGUMENTS) :]
    return files.model_copy(update={"adapters": adapters})


def _sidecar_of(pod: Json) -> Json:
    containers: list[Json] = pod["spec"]["initContainers"]
    return next(container for container in containers if container["name"] == "sidecar")


def service(model: ModelSource) -> Json:
    """Builds the engine's Service.

    It is headless, because the gateway reads its endpoints and chooses a replica for each request.
    """
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": pods.metadata(model, engine_name(model.name), "engine"),
        "spec": {
            "clusterIP": "None",
            "selector": pods.labels(model.name, "engine"),
            "ports": [{"name": "http", "port": PORT}],
        },
    }


def budget(model: ModelSource) -> Json:
    """Builds the disruption budget.

    It lets one replica go at a time, so that a node with the only replica can still be drained.
    """
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": pods.metadata(model, engine_name(model.name), "engine"),
        "spec": {
            "maxUnavailable": 1,
            "unhealthyPodEvictionPolicy": "AlwaysAllow",
            "selector": {"matchLabels": pods.labels(model.name, "engine")},
        },
    }
