"""Backing up and restoring a namespace."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

from errata.control import restoring
from errata.control.restoring import RESTORED_FROM, RESTORING
from errata.resources import (
    GROUP,
    AdapterRevision,
    AnyResource,
    ModelSource,
    RepairRequest,
)
from errata.resources.reasons import Reason
from errata_cli.backup.archive import ConfigMap
from errata_cli.backup.saved import SavedModel
from errata_cli.connect.choice import other_namespaces_hint
from errata_cli.connect.cluster import Cluster, parse
from errata_cli.connect.kubectl import OPERATOR, KubectlError
from errata_cli.errors import CommandError
from errata_cli.local.applied import Applied

Json = dict[str, Any]

_MODELS = f"{ModelSource.plural}.{GROUP}"
# kubectl would rewrite it with every default, and the next `apply` would then count as an edit.
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_OPERATOR_SECONDS = 120
_AT_ONCE, _BATCH_SECONDS = 250, 600


class ClusterInstallation:
    """A namespace as an `Installation`."""

    def __init__(self, cluster: Cluster) -> None:
        self.storage, kubectl = cluster, cluster.kubectl
        if kubectl.running_pod(OPERATOR) is None:
            hint = other_namespaces_hint(kubectl) or "`errata doctor` says why."
            raise CommandError(
                f"No operator pod is running in namespace {kubectl.namespace}, and the store is "
                f"reached through it. {hint}"
            )
        self._kubectl = kubectl
        self.place = f"namespace {kubectl.namespace}"

    def config_maps(self, names: Sequence[str]) -> list[ConfigMap]:
        found = (self._kubectl.json("get", "configmap", n, "--ignore-not-found") for n in names)
        return [ConfigMap.model_validate(item | item["metadata"]) for item in found if item]

    def applied(self) -> dict[str, Applied]:
        return {}

    def missing(self, kind: str, names: Sequence[str]) -> list[str]:
        def found(name: str) -> bool:
            try:
                return bool(self._kubectl.run("get", kind, "--output=name", "--", name))
            except KubectlError:
                return False

        return [name for name in names if not found(name)]

    def check_restorable(self, saved: SavedModel, present: SavedModel, backup: str) -> None:
        if present.model is None:
            self._create([_paused_model(saved, backup)], "--dry-run=server")

    def add_config_maps(self, config_maps: Sequence[ConfigMap]) -> None:
        head = {"apiVersion": "v1", "kind": "ConfigMap"}
        self._create(
            [
                head
                | {"metadata": {"name": config_map.name}}
                | config_map.model_dump(exclude={"name"})
                for config_map in config_maps
            ]
        )

    def add_applied(self, applied: Mapping[str, Applied]) -> None:
        """Does nothing, since kubectl keeps its own record of what was applied."""

    def pause_operator(self, saved: SavedModel, present: SavedModel, backup: str) -> None:
        if present.model is None:
            self._create([_paused_model(saved, backup)])
        deadline = time.monotonic() + _OPERATOR_SECONDS
        while self._model(saved.name).status.reason != Reason.RESTORING:
            if time.monotonic() > deadline:
                raise CommandError(
                    f"The operator has not taken note of {saved.name} in {_OPERATOR_SECONDS} s. "
                    "See its log, then run this again."
                )
            time.sleep(0.5)

    def add_requests(self, requests: Sequence[RepairRequest]) -> Sequence[RepairRequest]:
        created = self._create([_for_creation(request, {}) for request in requests])
        return [RepairRequest.model_validate(item) for item in created]

    def commit(self, saved: SavedModel, present: SavedModel, backup: str) -> None:
        """Writes the model's status last, since the gateway starts routing by it."""
        self._write_statuses(saved.requests)
        # An interrupted restore may have made revisions that name requests which were since deleted
        # and made again. Those are stale, and are made anew.
        ledgers = {revision.name: revision.spec.repairs for revision in saved.revisions}
        made = {r.name: r for r in present.revisions if r.spec.repairs == ledgers.get(r.name)}
        for stale in (revision for revision in present.revisions if revision.name not in made):
            self._kubectl.run("delete", f"{stale.plural}.{GROUP}", stale.name)
        missing = (revision for revision in saved.revisions if revision.name not in made)
        created = self._create(
            [_for_creation(revision, {RESTORED_FROM: backup}) for revision in missing]
        )
        added = (parse(AdapterRevision, item, exact=True) for item in created)
        current = {revision.name: revision for revision in (*made.values(), *added)}
        self._write_statuses(
            [
                current[revision.name].model_copy(update={"status": revision.status})
                for revision in saved.revisions
            ]
        )
        paused = self._model(saved.name)
        if saved.model:
            status = restoring.held_status(saved.model.status)
            self._write_statuses([paused.model_copy(update={"status": status})])
        elif paused.metadata.generation == 1:
            self._kubectl.run("delete", _MODELS, saved.name)
            return
        self._kubectl.run("annotate", _MODELS, saved.name, f"{RESTORING}-")

    def _model(self, name: str) -> ModelSource:
        return ModelSource.model_validate(self._kubectl.json("get", _MODELS, name))

    def _create(self, documents: list[Json], *options: str) -> list[Json]:
        return self._in_batches(documents, "create", *options)

    def _write_statuses(self, resources: Sequence[AnyResource]) -> None:
        """Writes each status, but only if the resource is still at the version that was read."""
        documents = [resource.document() for resource in resources]
        for document in documents:
            document["metadata"].pop("annotations", None)
        self._in_batches(documents, "replace", "--subresource=status")

    def _in_batches(self, documents: list[Json], *command: str) -> list[Json]:
        written: list[Json] = []
        # Unlike `--output json`, this prints each item on a line of its own.
        more = "--filename=-", r'--output=jsonpath={@}{"\n"}'
        for start in range(0, len(documents), _AT_ONCE):
            some = {"apiVersion": "v1", "kind": "List", "items": documents[start:][:_AT_ONCE]}
            sent = json.dumps(some).encode()
            printed = self._kubectl.run(*command, *more, send=sent, seconds=_BATCH_SECONDS)
            written += map(json.loads, printed.splitlines())
        return written


def _for_creation(resource: AnyResource, marks: dict[str, str]) -> Json:
    """Makes the document that creates this resource anew, with `marks` as more annotations."""
    metadata = resource.metadata
    annotations = {k: v for k, v in (metadata.annotations or {}).items() if k != _LAST_APPLIED}
    document = resource.document()
    del document["status"]
    named = {"name": metadata.name, "labels": metadata.labels, "annotations": annotations | marks}
    return document | {"metadata": named}


def _paused_model(saved: SavedModel, backup: str) -> Json:
    """Makes the ModelSource with the annotation that keeps the operator away during a restore.

    Requests whose ModelSource is missing get a placeholder for as long as the restore lasts.
    """
    placeholder = {"metadata": {"name": saved.name}, "spec": {"source": {"uri": "file:///none"}}}
    model = saved.model or ModelSource.model_validate(placeholder)
    return _for_creation(model, {RESTORING: backup, RESTORED_FROM: backup})
