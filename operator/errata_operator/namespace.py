"""The lifecycle's view of a Kubernetes namespace."""

import logging
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from yarl import URL

from errata.engine import EngineFiles, EngineSpec, EngineState, Replica
from errata.kube import MANAGED_LABEL, MANAGER, Api, ApiError, Json, Kind
from errata.lifecycle.state import Job
from errata.reconciler import Conflict
from errata.resources import AdapterRevision, AnyResource, ModelSource, RepairRequest
from errata.steps import Failure, Step
from errata_operator import diagnosis, manifests
from errata_operator.manifests import BUILD_ANNOTATION, FILES_ANNOTATION, SPEC_ANNOTATION
from errata_operator.settings import Settings

log = logging.getLogger(__name__)

JOBS = Kind("batch/v1", "jobs")
PODS = Kind("v1", "pods")
DEPLOYMENTS = Kind("apps/v1", "deployments")
SERVICES = Kind("v1", "services")
EVENTS = Kind("v1", "events")


class Namespace:
    def __init__(self, api: Api, settings: Settings) -> None:
        self._api = api
        self._settings = settings

    async def resources(
        self, model: str
    ) -> tuple[ModelSource | None, Sequence[AdapterRevision], Sequence[RepairRequest]]:
        async def of_model(kind: type[AnyResource]) -> list[Json]:
            items = await self._api.items(Kind.of(kind))
            return [item for item in items if item["spec"]["model"] == model]

        source = await self._api.get(Kind.of(ModelSource), model)
        if source and "deletionTimestamp" in source["metadata"]:
            source = None  # Children made now would keep a foreground deletion waiting.
        return (
            ModelSource.model_validate(source) if source else None,
            [AdapterRevision.model_validate(item) for item in await of_model(AdapterRevision)],
            [RepairRequest.model_validate(item) for item in await of_model(RepairRequest)],
        )

    async def write_status(self, resource: AnyResource) -> None:
        try:
            await self._api.replace_status(Kind.of(type(resource)), resource.document())
        except ApiError as error:
            if error.status in (404, 409):
                raise Conflict from error
            raise

    async def announce(self, resource: AnyResource, kind: str, reason: str, message: str) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        event = {
            "metadata": {"generateName": f"{resource.name[:200].rstrip('.-')}-"},
            "involvedObject": {
                "apiVersion": resource.api_version,
                "kind": resource.kind,
                "namespace": self._api.namespace,
                "name": resource.name,
                "uid": resource.metadata.uid,
            },
            "type": kind,
            "reason": reason,
            "message": message[:1000],
            "source": {"component": MANAGER},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        log.info("%s %s: %s", resource.kind, resource.name, reason)
        try:
            await self._api.create(EVENTS, event)
        except ApiError as error:
            log.warning("An Event was not recorded: %s", error)

    async def create_revision(self, revision: AdapterRevision) -> None:
        body = revision.document()
        body["metadata"] = {"name": revision.name, "labels": revision.metadata.labels}
        await self._create(Kind.of(AdapterRevision), body)

    async def delete_revision(self, revision: AdapterRevision) -> None:
        await self._api.delete(Kind.of(AdapterRevision), revision.name)

    async def jobs(self, name: str, model: ModelSource | None) -> Mapping[str, Job]:
        jobs = await self._children(JOBS, name, "step")
        pods = await self._children(PODS, name, "step") if jobs else []
        build = manifests.job_build(self._settings, model) if model else None
        return {job["metadata"]["name"]: await self._job(job, pods, build) for job in jobs}

    async def _job(self, job: Json, pods: list[Json], build: str | None) -> Job:
        uid = job["metadata"]["uid"]
        owned = (
            p for p in pods if uid in (o["uid"] for o in p["metadata"].get("ownerReferences", []))
        )
        pod, failed = next(owned, None), diagnosis.condition(job, "Failed")
        trouble = diagnosis.trouble(pod, "spec.training.resources") if pod else None
        # A pod ends a moment before its Job says so; only then has its cause been written.
        ended = bool(failed or diagnosis.condition(job, "Complete"))
        ended |= bool(pod and pod.get("status", {}).get("phase") in ("Succeeded", "Failed"))
        if failed and not trouble:
            trouble = Failure(reason="PodLost", message="The step's pod was deleted or evicted.")
        elif not ended and not trouble and (not pod or pod["status"].get("phase") == "Pending"):
            trouble = await self._warning(pod or job)
        return Job(ended, trouble, job["metadata"]["annotations"][BUILD_ANNOTATION] != build)

    async def _warning(self, child: Json) -> Failure | None:
        """A quota that refuses a pod, or a volume that will not mount, shows only in Events."""
        about = f"involvedObject.uid={child['metadata']['uid']},type=Warning"
        for event in reversed(await self._api.items(EVENTS, fieldSelector=about)):
            if event["reason"] in ("FailedCreate", "FailedMount", "FailedAttachVolume"):
                return Failure(reason=event["reason"], message=event["message"][:500])
        return None

    async def start_job(self, model: ModelSource, step: Step) -> None:
        await self._create(JOBS, manifests.job(self._settings, model, step))

    async def stop_job(self, name: str) -> None:
        await self._api.delete(JOBS, name)

    async def engine(self, name: str, model: ModelSource | None) -> EngineState:
        pods = await self._children(PODS, name, "engine")
        replicas = tuple(map(_replica, filter(_may_run, pods)))
        deployments = await self._children(DEPLOYMENTS, name, "engine")
        if not deployments:
            return EngineState(replicas=replicas)

        deployment = deployments[0]
        annotations, status = deployment["metadata"]["annotations"], deployment.get("status", {})
        spec = EngineSpec.model_validate_json(annotations[SPEC_ANNOTATION])
        ready = [replica for replica in replicas if replica.url]
        rolled_out = status.get("observedGeneration") == deployment["metadata"]["generation"] and (
            status.get("updatedReplicas") == status.get("replicas")
        )
        outdated = False
        if model:
            fresh = manifests.deployment(self._settings, model, spec)["metadata"]["annotations"]
            service = await self._api.get(SERVICES, manifests.engine_name(name))
            outdated = service is None or fresh[BUILD_ANNOTATION] != annotations[BUILD_ANNOTATION]
        refusal = diagnosis.condition(deployment, "ReplicaFailure")
        return EngineState(
            spec=spec,
            replicas=replicas,
            settled=rolled_out and bool(ready) and all(each.files == spec.files for each in ready),
            outdated=outdated,
            trouble=Failure(reason="FailedCreate", message=refusal["message"]) if refusal else None,
        )

    async def run_engine(self, model: ModelSource, spec: EngineSpec) -> None:
        name = manifests.engine_name(model.name)
        if not await self._own(SERVICES, name):
            await self._create(SERVICES, manifests.service(model))
        await self._own(DEPLOYMENTS, name)
        await self._api.apply(DEPLOYMENTS, manifests.deployment(self._settings, model, spec))

    async def stop_engine(self, name: str) -> None:
        for kind in (SERVICES, DEPLOYMENTS):
            if await self._own(kind, manifests.engine_name(name)):
                await self._api.delete(kind, manifests.engine_name(name))

    async def _children(self, kind: Kind, model: str, component: str) -> list[Json]:
        selector = ",".join(map("=".join, manifests.labels(model, component).items()))
        return await self._api.items(kind, labelSelector=selector)

    async def _own(self, kind: Kind, name: str) -> bool:
        """Whether the object exists. One that somebody else made is never taken over."""
        found = await self._api.get(kind, name)
        if found and found["metadata"].get("labels", {}).get(MANAGED_LABEL) != MANAGER:
            raise ApiError(409, f"{kind.plural}/{name} exists and was not made by Errata")
        return found is not None

    async def _create(self, kind: Kind, body: Json) -> None:
        try:
            await self._api.create(kind, body)
        except ApiError as error:
            if error.status != 409:
                raise
            if kind in (JOBS, SERVICES):
                await self._own(kind, body["metadata"]["name"])
            raise Conflict from error


def _may_run(pod: Json) -> bool:
    return pod.get("status", {}).get("phase") not in ("Succeeded", "Failed")


def _replica(pod: Json) -> Replica:
    files = EngineFiles.model_validate_json(pod["metadata"]["annotations"][FILES_ANNOTATION])
    if diagnosis.is_ready(pod):
        address = URL.build(scheme="http", host=pod["status"]["podIP"], port=manifests.ENGINE_PORT)
        return Replica(files, url=str(address))
    if "deletionTimestamp" in pod["metadata"]:
        return Replica(files)
    return Replica(files, trouble=diagnosis.trouble(pod, "spec.runtime.resources"))
