"""The lifecycle's view of a Kubernetes namespace."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from errata.control import restoring
from errata.control.reconciler import Conflict
from errata.engines.state import EngineSpec, EngineState
from errata.kubernetes.api import MANAGED_LABEL, MANAGER, MODEL_LABEL, Api, ApiError, Json, Kind
from errata.kubernetes.mirror import Mirror
from errata.lifecycle.state import Job, Upcoming
from errata.resources import AdapterRevision, AnyResource, ModelSource, RepairRequest
from errata.resources.reasons import Reason
from errata.steps import Failure, Step, StepError
from errata_operator import deployments, diagnosis, jobs, placement, replicas
from errata_operator.deployments import engine_name
from errata_operator.disks import Disks
from errata_operator.events import EVENTS, record_event
from errata_operator.jobs import JOBS
from errata_operator.pods import BUILD_ANNOTATION, PODS, selector
from errata_operator.settings import Settings
from errata_operator.standby import Standby

log = logging.getLogger(__name__)

DEPLOYMENTS = Kind("apps/v1", "deployments")
SERVICES = Kind("v1", "services")
BUDGETS = Kind("policy/v1", "poddisruptionbudgets")
_SHARED_BY_ENGINES = {SERVICES: deployments.service, BUDGETS: deployments.budget}


class Namespace:
    """The `Platform` of a cluster: steps run as Jobs, and engines as Deployments.

    The protocol in the core says what each public method must do.
    """

    def __init__(self, api: Api, settings: Settings) -> None:
        self._api = api
        self._settings = settings
        self._disks = Disks(api, settings)
        self._standby = Standby(api, settings)
        self.on_change: Callable[[str], None] = lambda model: None
        self._requests = Mirror(api, RepairRequest, self._changed)
        self._revisions = Mirror(api, AdapterRevision, self._changed)
        self._built: dict[tuple[str, int], tuple[object, str]] = {}
        self._models: dict[str, ModelSource] = {}
        """Each ModelSource as it was last read or written."""
        self._restoring: set[str] = set()
        self._refused: dict[tuple[str, int], tuple[tuple[str, int], Failure]] = {}
        """By model and engine: the UID and generation whose Deployment was refused, and why."""

    def _changed(self, resource: AnyResource, gone: bool) -> None:
        self.on_change(resource.model_name)

    async def follow(self) -> None:
        await asyncio.gather(self._requests.follow(), self._revisions.follow())

    async def resources(
        self, model: str
    ) -> tuple[ModelSource | None, Sequence[AdapterRevision], Sequence[RepairRequest]]:
        found, source = await self._api.get(Kind.of(ModelSource), model), self._models.get(model)
        # Children made now would keep a foreground deletion waiting.
        if found is None or "deletionTimestamp" in found["metadata"]:
            self._models.pop(model, None)
            source = None
        elif not source or source.metadata.resource_version != found["metadata"]["resourceVersion"]:
            before, source = source, ModelSource.model_validate(found)
            if before and before.status != source.status:
                # Another operator or a restore wrote this status. It may also have written the
                # revisions and requests that the status names, so the mirrors must catch up.
                await self._revisions.catch_up()
                await self._requests.catch_up()
            self._models[model] = source
        await self._await_restore(model, source)
        return source, await self._revisions.of(model), await self._requests.of(model)

    async def model_source(self, name: str) -> ModelSource | None:
        found = await self._api.get(Kind.of(ModelSource), name)
        gone = found is None or "deletionTimestamp" in found["metadata"]
        return None if gone else ModelSource.model_validate(found)

    async def _await_restore(self, name: str, model: ModelSource | None) -> None:
        """Raises Conflict while a restore is writing the model's resources.

        A pass over half of them would clean up the model's files, and train its requests again.
        """
        if model and restoring.is_held(model):
            self._restoring.add(name)
            # The restore waits for this status: it shows that no earlier pass is still running.
            if (status := restoring.held_status(model.status)) != model.status:
                await self.write_status(model.model_copy(update={"status": status}))
            await asyncio.sleep(1)
            raise Conflict
        if name in self._restoring:
            await self._revisions.catch_up()
            await self._requests.catch_up()
            self._restoring.remove(name)

    async def write_status(self, resource: AnyResource) -> None:
        mirror = self._requests if isinstance(resource, RepairRequest) else self._revisions
        try:
            written = await self._api.replace_status(Kind.of(type(resource)), resource.document())
        except ApiError as error:
            if isinstance(resource, RepairRequest) and _too_large(error):
                # A request can be so large that no status fits. Unless it is set aside, every pass
                # would fail at this write.
                self._requests.set_aside(resource.name)
                message = (
                    "The request is ignored, because it is so large that it leaves no room for a "
                    "status. Shorten it, or delete it."
                )
                await self.announce(resource, "Warning", Reason.TOO_LARGE, message)
                raise Conflict from error
            if error.status not in (404, 409):
                raise
            if not isinstance(resource, ModelSource):
                await mirror.reread(resource.name)
            raise Conflict from error
        if isinstance(resource, ModelSource):
            self._models[resource.name] = ModelSource.model_validate(written)
        else:
            mirror.written(written)

    async def announce(self, resource: AnyResource, kind: str, reason: str, message: str) -> None:
        about = {
            "apiVersion": resource.api_version,
            "kind": resource.kind,
            "name": resource.name,
            "uid": resource.metadata.uid,
        }
        log.info("%s %s: %s", resource.kind, resource.name, reason)
        await record_event(self._api, about, kind, reason, message)

    async def create_revision(self, revision: AdapterRevision) -> None:
        body = revision.document()
        body["metadata"] = {"name": revision.name, "labels": revision.metadata.labels}
        try:
            self._revisions.written(
                await self._create(Kind.of(AdapterRevision), body), created=True
            )
        except Conflict:
            await self._revisions.reread(revision.name)
            raise

    async def delete_revision(self, revision: AdapterRevision) -> None:
        await self._api.delete(Kind.of(AdapterRevision), revision.name)
        self._revisions.drop(revision.name)

    async def jobs(self, name: str, model: ModelSource | None) -> Mapping[str, Job]:
        found = self._standby.hide(name, await self._children(JOBS, name, "step"))
        pods = await self._children(PODS, name, "step") if found else []
        build = jobs.build(self._settings, model) if model else None
        return {job["metadata"]["name"]: await self._job(job, pods, build) for job in found}

    async def _job(self, job: Json, pods: list[Json], build: str | None) -> Job:
        """Describes a Job for the lifecycle: whether it has ended, and what holds it up."""
        settings = self._settings
        pod, failed = jobs.pod_of(job, pods), diagnosis.condition(job, "Failed")
        field = "resources for it in spec.steps"
        trouble = diagnosis.trouble(settings, pod, field) if pod else None
        # A pod ends a moment before its Job says so; only then has its cause been written.
        ended = bool(failed or diagnosis.condition(job, "Complete"))
        ended |= bool(pod and diagnosis.has_ended(pod))
        if failed and failed.get("reason") == Reason.DEADLINE_EXCEEDED:
            trouble = None
        elif failed and not trouble:
            trouble = Failure(
                reason=Reason.POD_LOST, message="The step's pod was deleted or evicted."
            )
        elif not ended and job["spec"].get("suspend"):
            trouble = Failure(
                reason=Reason.JOB_SUSPENDED,
                message="The step's Job waits to be admitted by a queue.",
            )
        elif not ended and not trouble and (not pod or pod["status"].get("phase") == "Pending"):
            trouble = await self._warning(pod or job)
        if pod and not ended and pod["status"].get("phase") == "Pending":
            name, model = job["metadata"]["name"], job["metadata"]["labels"][MODEL_LABEL]
            if self._disks.give_up(model, name, pod, trouble.message if trouble else ""):
                # The lifecycle starts a Job again that is outdated and in trouble.
                message = "The checkpoint's cache cannot be mounted, so the step starts without it."
                return Job(
                    False, Failure(reason=Reason.CACHE_UNAVAILABLE, message=message), outdated=True
                )
        return Job(
            ended,
            trouble,
            outdated=job["metadata"]["annotations"][BUILD_ANNOTATION] != build,
            gpu=placement.gpus(settings, job["spec"]["template"]["spec"]["containers"][0]) > 0,
            needs_gpu=bool(pod and diagnosis.needs_gpu(settings, pod)),
        )

    async def _warning(self, child: Json) -> Failure | None:
        """Looks in Events for why a pod does not start.

        A quota that refuses the pod, or a volume that will not mount, shows nowhere else.
        """
        about = f"involvedObject.uid={child['metadata']['uid']},type=Warning"
        for event in reversed(await self._api.items(EVENTS, fieldSelector=about)):
            if event["reason"] in (
                Reason.FAILED_CREATE,
                Reason.FAILED_MOUNT,
                Reason.FAILED_ATTACH_VOLUME,
            ):
                return Failure(reason=event["reason"], message=event["message"][:500])
        return None

    async def start_job(self, model: ModelSource, step: Step) -> None:
        if await self._standby.hand_over(model, step):
            return
        disk = await self._disks.for_step(model, step)
        try:
            await self._create(JOBS, jobs.job(self._settings, model, step, disk))
        except ApiError as error:
            if failure := _invalid(error):
                raise StepError(failure.reason, failure.message, permanent=True) from error
            # A waiting Job may be what fills the namespace's quota of Jobs.
            await self._standby.keep(model, ())
            raise

    async def stop_job(self, name: str) -> None:
        await self._api.delete(JOBS, name)

    async def stand_by(self, model: ModelSource, upcoming: Sequence[Upcoming]) -> None:
        await self._standby.keep(model, upcoming)

    async def engine(self, name: str, model: ModelSource | None, engine_index: int) -> EngineState:
        pods = await self._children(PODS, name, "engine", engine_index)
        deployment = next(
            iter(await self._children(DEPLOYMENTS, name, "engine", engine_index)), None
        )
        state = replicas.state(self._settings, deployment, pods)
        if model is None:
            return state
        state = replace(state, selector=selector(name, "engine", engine_index))
        version, refusal = self._refused.get((name, engine_index), (None, None))
        if version == (model.metadata.uid, model.metadata.generation):
            return replace(state, trouble=refusal, refused=True)
        if deployment is None or state.spec is None:
            return state
        # The digest is remembered, because a Deployment that names a thousand adapters is slow to
        # build.
        given = model.metadata.uid, model.metadata.generation, state.spec
        if (built := self._built.get((name, engine_index))) is None or built[0] != given:
            fresh = deployments.deployment(self._settings, model, state.spec, engine_index)
            built = self._built[name, engine_index] = given, _build_of(fresh)
        beside = [await self._api.get(kind, engine_name(name)) for kind in _SHARED_BY_ENGINES]
        return replace(state, outdated=built[1] != _build_of(deployment) or None in beside)

    async def run_engine(self, model: ModelSource, spec: EngineSpec, engine_index: int) -> None:
        name = engine_name(model.name)
        for kind, manifest in _SHARED_BY_ENGINES.items():
            if not await self._own(kind, name):
                await self._create(kind, manifest(model))
        running = await self._own(DEPLOYMENTS, engine_name(model.name, engine_index))
        self._refused.pop((model.name, engine_index), None)
        deployment = deployments.deployment(self._settings, model, spec, engine_index, running)
        try:
            await self._api.apply(DEPLOYMENTS, deployment)
        except ApiError as error:
            if not (failure := _invalid(error)):
                raise
            version = model.metadata.uid, model.metadata.generation
            self._refused[model.name, engine_index] = version, failure

    async def stop_engine(self, name: str, engine_index: int) -> None:
        self._built.pop((name, engine_index), None)
        last = len(await self._children(DEPLOYMENTS, name, "engine")) < 2
        shared = [(kind, engine_name(name)) for kind in _SHARED_BY_ENGINES if last]
        for kind, child in (*shared, (DEPLOYMENTS, engine_name(name, engine_index))):
            if await self._own(kind, child):
                await self._api.delete(kind, child)

    async def yield_gpu(self, name: str, engine_index: int) -> None:
        pods = await self._children(PODS, name, "engine", engine_index)
        running = [pod for pod in pods if not diagnosis.has_ended(pod)]
        if pod := min(running, key=diagnosis.is_ready, default=None):
            await self._api.delete(PODS, pod["metadata"]["name"])

    async def _children(
        self, kind: Kind, model: str, component: str, engine_index: int | None = None
    ) -> list[Json]:
        return await self._api.items(kind, labelSelector=selector(model, component, engine_index))

    async def _own(self, kind: Kind, name: str) -> Json | None:
        """Returns the object if it exists.

        Raises ApiError if Errata did not make it, so that somebody else's object is never taken
        over.
        """
        found = await self._api.get(kind, name)
        if found and found["metadata"].get("labels", {}).get(MANAGED_LABEL) != MANAGER:
            raise ApiError(409, f"{kind.plural}/{name} exists and was not made by Errata")
        return found

    async def _create(self, kind: Kind, body: Json) -> Json:
        try:
            return await self._api.create(kind, body)
        except ApiError as error:
            if error.status != 409:
                raise
            if kind in (JOBS, *_SHARED_BY_ENGINES):
                await self._own(kind, body["metadata"]["name"])
            raise Conflict from error


def _build_of(deployment: Json) -> str:
    return str(deployment["metadata"]["annotations"][BUILD_ANNOTATION])


def _too_large(error: ApiError) -> bool:
    # When it is etcd that refuses the size, the status is 500, and only the message tells.
    return error.status == 413 or any(
        words in str(error) for words in ("too large", "larger than max")
    )


def _invalid(error: ApiError) -> Failure | None:
    # Server-side apply answers a field that it does not know with 500.
    if error.status not in (400, 422) and "typed patch object" not in str(error):
        return None
    message = f"Kubernetes refuses the pod's settings: {str(error)[:500]}"
    return Failure(reason=Reason.INVALID_POD_SETTINGS, message=message)
