"""Jobs that start before their step, and wait for its input.

Such a Job has the name that the step will have. Until the step takes it over, an annotation hides
it from the lifecycle.
"""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from errata.kubernetes.api import MANAGED_LABEL, MANAGER, MODEL_LABEL, Api, ApiError, Json
from errata.lifecycle.state import Upcoming
from errata.resources import GROUP, ModelSource, digest_of
from errata.steps import Step
from errata_operator import diagnosis, jobs, placement
from errata_operator.jobs import JOBS
from errata_operator.pods import PODS, selector
from errata_operator.settings import Settings

log = logging.getLogger(__name__)

ANNOTATION = f"{GROUP}/standby"


class Standby:
    """Starts, hands over and removes the Jobs of upcoming steps."""

    def __init__(self, api: Api, settings: Settings) -> None:
        self._api, self._settings = api, settings
        self._waiting: set[str] = set()
        """The models that had a waiting Job when they were last observed."""

    def hide(self, model: str, found: list[Json]) -> list[Json]:
        """Returns a model's Jobs without those that wait."""
        working = [job for job in found if not _is_waiting(job)]
        self._waiting.discard(model)
        if working != found:
            self._waiting.add(model)
        return working

    async def keep(self, model: ModelSource, upcoming: Sequence[Upcoming]) -> None:
        """Removes the waiting Jobs of any other steps, and starts those of these that have room."""
        wanted = {step.name: step for step in upcoming if self._is_cheap(model, step)}
        if not wanted and model.name not in self._waiting:
            return
        found = await self._jobs(model)
        for job in found:
            if wanted.pop(job["metadata"]["name"], None) is None and _is_waiting(job):
                await self._api.delete(JOBS, job["metadata"]["name"])
        if not wanted or not _all_placed(found, await self._pods(model)):
            return
        for step in wanted.values():
            job = jobs.job_ahead(self._settings, model, step)
            job["metadata"]["annotations"][ANNOTATION] = self._build(model, gpu=step.gpu)
            try:
                await self._api.create(JOBS, job)
            except ApiError as error:
                # If the step's own Job is refused too, its status says so.
                log.debug("The Job of %s cannot start early: %s", step.name, error)

    async def hand_over(self, model: ModelSource, step: Step) -> bool:
        """Gives a step the Job that waits for it, and returns whether there is one.

        A Job that is not fit to run the step is removed, which frees its name.
        """
        job = await self._api.get(JOBS, step.name) if model.name in self._waiting else None
        if job is None or not _is_waiting(job):
            return False
        current = job["metadata"]["annotations"][ANNOTATION] == self._build(model, gpu=step.gpu)
        pod = jobs.pod_of(job, await self._pods(model))
        started = job["status"].get("startTime")
        if current and started and not jobs.is_ending(job) and pod and _is_under_way(pod):
            # A Job's deadline counts from its own start.
            waited = datetime.now(UTC) - datetime.fromisoformat(started)
            seconds = (waited + step.deadline - step.started_at).total_seconds()
            patch = {
                "metadata": {"annotations": {ANNOTATION: None}},
                "spec": {"activeDeadlineSeconds": max(1, int(seconds))},
            }
            with suppress(ApiError):
                await self._api.merge(JOBS, step.name, patch)
                return True
        await self._api.delete(JOBS, step.name)
        return False

    def _is_cheap(self, model: ModelSource, step: Upcoming) -> bool:
        """Whether the step can wait without holding a GPU, or a disk for a checkpoint from S3."""
        pod = placement.of_step(self._settings, model, step.kind, gpu=step.gpu)
        needs_disk = step.kind == "train" and not self._settings.store_claim
        return not (needs_disk or placement.gpus(self._settings, pod.document()))

    def _build(self, model: ModelSource, *, gpu: bool) -> str:
        return digest_of(jobs.build(self._settings, model), model.spec.training.device, gpu)

    async def _jobs(self, model: ModelSource) -> list[Json]:
        return await self._api.items(JOBS, labelSelector=selector(model.name, "step"))

    async def _pods(self, model: ModelSource) -> list[Json]:
        own = f"{MANAGED_LABEL}={MANAGER},{MODEL_LABEL}={model.name}"
        return await self._api.items(PODS, labelSelector=own)


def _is_waiting(job: Json) -> bool:
    return ANNOTATION in job["metadata"].get("annotations", {})


def _all_placed(found: list[Json], pods: list[Json]) -> bool:
    """Whether every step and engine has its node, so that a waiting Job cannot take its place."""
    unfinished = (job for job in found if not jobs.is_ending(job))
    has_pods = all(jobs.pod_of(job, pods) for job in unfinished)
    return has_pods and all(diagnosis.has_ended(pod) or _is_placed(pod) for pod in pods)


def _is_placed(pod: Json) -> bool:
    return bool(pod["spec"].get("nodeName"))


def _is_under_way(pod: Json) -> bool:
    leaving = "deletionTimestamp" in pod["metadata"]
    return _is_placed(pod) and not (leaving or diagnosis.has_ended(pod))
