"""Where a step keeps the checkpoint that it fetches from an S3 store.

Each base gets a claim of its own size, so that only its first train Job downloads it. A Job that
cannot have the claim uses its node's disk, and asks the scheduler for that much of it.
"""

import asyncio
import logging
import re
from dataclasses import dataclass

from errata.kubernetes.api import Api, ApiError, Json, Kind
from errata.resources import GROUP, ModelSource, digest_of
from errata.steps import Step, StepError, TrainTask, TuneTask
from errata.store import BASE_GGUF, CACHE_VARIABLE, open_store
from errata_operator import pods
from errata_operator.settings import Settings

log = logging.getLogger(__name__)

CLAIMS = Kind("v1", "persistentvolumeclaims")
_VOLUME, _MOUNT = "cache", "/cache"
_LABEL = f"{GROUP}/cache"
# For the file system's own blocks, and the step's small files.
_SPARE, _GIB = 1.1, 1 << 30
# A tune step holds the old checkpoint, the merged one, and the new base that it prepares from that.
_TUNING_COPIES = 4
# A scheduling failure that names one of these is the claim's fault, because the scheduler names
# them only for a node that has passed its other checks.
_CLAIMS_FAULT = re.compile(r"volume|pod affinity", re.IGNORECASE)


@dataclass(frozen=True)
class Disk:
    """The space that a step gets for its checkpoint."""

    gibibytes: int
    claim: str | None = None
    """The claim that provides the space. Without one, the node's own disk does."""

    def add_to(self, pod: Json) -> None:
        """Adds the space to a step's pod template."""
        (container,) = pod["spec"]["containers"]
        if self.claim is None:
            resources = container["resources"]
            if not any("ephemeral-storage" in amounts for amounts in resources.values()):
                resources.setdefault("requests", {})["ephemeral-storage"] = f"{self.gibibytes}Gi"
            return
        reference = {"claimName": self.claim}
        pod["spec"]["volumes"].append({"name": _VOLUME, "persistentVolumeClaim": reference})
        container["volumeMounts"].append({"name": _VOLUME, "mountPath": _MOUNT})
        container["env"] += pods.variables({CACHE_VARIABLE: _MOUNT})
        pods.keep_together(pod, {_LABEL: self.claim})


class Disks:
    """Decides which disk each step gets, and creates and deletes the claims."""

    def __init__(self, api: Api, settings: Settings) -> None:
        self._api, self._settings = api, settings
        self._refused: dict[str, str] = {}
        """By model, the name of the step whose pod could not start with the claim."""

    async def for_step(self, model: ModelSource, step: Step) -> Disk | None:
        """Returns the step's disk, or None if the step needs no space of its own."""
        task = step.task
        if self._settings.store_claim or not isinstance(task, TrainTask | TuneTask):
            return None
        try:
            size = await asyncio.to_thread(_fetched_bytes, model.name, task.fingerprint)
        except (StepError, OSError):
            return None  # The step meets the same fault, and reports it.
        if isinstance(task, TuneTask):
            return Disk(_gibibytes(size * _TUNING_COPIES))
        claim = None
        if self._settings.store_cache.enabled and self._refused.get(model.name) != step.name:
            claim = await self._claim(model, task.fingerprint, _gibibytes(size))
        return Disk(_gibibytes(size), claim)

    def give_up(self, model: str, step: str, pod: Json, trouble: str) -> bool:
        """Gives up the claim if it keeps this pod from starting, and returns whether it did.

        The step's next Job then runs without the claim.
        """
        if all(volume["name"] != _VOLUME for volume in pod["spec"]["volumes"]):
            return False
        conditions = pod.get("status", {}).get("conditions", [])
        causes = [c.get("message", "") for c in conditions if c["type"] == "PodScheduled"]
        # Multi-Attach passes by itself: a volume takes a moment to leave the node that last used
        # it.
        if "Multi-Attach" not in trouble and _CLAIMS_FAULT.search(" ".join([*causes, trouble])):
            log.warning("%s cannot have its cache, and downloads the checkpoint: %s", step, trouble)
            self._refused[model] = step
            return True
        return False

    async def _claim(self, model: ModelSource, fingerprint: str, gibibytes: int) -> str | None:
        """Creates the claim for this base if it is missing, and returns its name.

        A claim is deleted with its model, or when another base of the model is trained.
        """
        name = f"errata-cache-{digest_of(model.metadata.uid, fingerprint)}"
        spec: Json = {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": f"{gibibytes}Gi"}},
        }
        if storage_class := self._settings.store_cache.storage_class:
            spec["storageClassName"] = storage_class
        body = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "spec": spec}
        try:
            own = await self._api.items(CLAIMS, labelSelector=pods.selector(model.name, _VOLUME))
            names = {claim["metadata"]["name"] for claim in own}
            for other in names - {name}:
                await self._api.delete(CLAIMS, other)
            if name not in names:
                metadata = pods.metadata(model, name, _VOLUME)
                await self._api.create(CLAIMS, body | {"metadata": metadata})
        except ApiError as error:
            log.warning("There is no cache for the checkpoint (HTTP %d): %s", error.status, error)
            return None
        return name


def _fetched_bytes(model: str, fingerprint: str) -> int:
    """Returns the size of what training downloads: all of a base but the engine's GGUF file."""
    files = open_store(pods.STORE_MOUNT, model).manifest("bases", fingerprint).files
    return sum(entry.size for name, entry in files.items() if name != BASE_GGUF)


def _gibibytes(size: int) -> int:
    return int(size * _SPARE / _GIB) + 2
