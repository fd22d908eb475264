"""A namespace as a site: resources through kubectl, the rest through Errata's own pods."""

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
from errata_cli.backup.saved import Saved
from errata_cli.connect.choice import elsewhere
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
            raise CommandError(
                f"No operator pod is running in namespace {kubectl.namespace}, and the store is "
                f"reached through it. {elsewhere(kubectl) or '`errata doctor` says why.'}"
            )
        self._kubectl = kubectl
        self.place = f"namespace {kubectl.namespace}"

    def config_maps(self, names: Sequence[str]) -> list[ConfigMap]:
        found = (self._kubectl.json("get", "configmap", n, "--ignore-not-found") for n in names)
        return [ConfigMap.model_validate(each | each["metadata"]) for each in found if each]

    def applied(self) -> dict[str, Applied]:
        return {}

    def lacks(self, kind: str, names: Sequence[str]) -> list[str]:
        def found(name: str) -> bool:
            try:
                return bool(self._kubectl.run("get", kind, "--output=name", "--", name))
            except KubectlError:
                return False

        return [name for name in names if not found(name)]

    def admit(self, saved: Saved, there: Saved, backup: str) -> None:
        if there.model is None:
            self._create([_gate(saved, backup)], "--dry-run=server")

    def add_config_maps(self, config_maps: Sequence[ConfigMap]) -> None:
        head = {"apiVersion": "v1", "kind": "ConfigMap"}
        self._create(
            [
                head | {"metadata": {"name": each.name}} | each.model_dump(exclude={"name"})
                for each in config_maps
            ]
        )

    def add_applied(self, applied: Mapping[str, Applied]) -> None:
        """kubectl keeps its own account."""

    def hold(self, saved: Saved, there: Saved, backup: str) -> None:
        if there.model is None:
            self._create([_gate(saved, backup)])
        deadline = time.monotonic() + _OPERATOR_SECONDS
        while self._model(saved.name).status.reason != Reason.RESTORING:
            if time.monotonic() > deadline:
                raise CommandError(
                    f"The operator has not taken note of {saved.name} in {_OPERATOR_SECONDS} s. "
                    "See its log, then run this again."
                )
            time.sleep(0.5)

    def add_requests(self, requests: Sequence[RepairRequest]) -> Sequence[RepairRequest]:
        created = self._create([_new(each, {}) for each in requests])
        return [RepairRequest.model_validate(each) for each in created]

    def commit(self, saved: Saved, there: Saved, backup: str) -> None:
        """The gateway routes by the ModelSource's status, so that comes last."""
        self._write_statuses(saved.requests)
        # An interrupted restore has made them for requests that were deleted and made again since.
        ledgers = {each.name: each.spec.repairs for each in saved.revisions}
        made = {r.name: r for r in there.revisions if r.spec.repairs == ledgers.get(r.name)}
        for stale in (each for each in there.revisions if each.name not in made):
            self._kubectl.run("delete", f"{stale.plural}.{GROUP}", stale.name)
        missing = (each for each in saved.revisions if each.name not in made)
        created = self._create([_new(each, {RESTORED_FROM: backup}) for each in missing])
        added = (parse(AdapterRevision, item, exact=True) for item in created)
        current = {revision.name: revision for revision in (*made.values(), *added)}
        self._write_statuses(
            [
                current[each.name].model_copy(update={"status": each.status})
                for each in saved.revisions
            ]
        )
        gate = self._model(saved.name)
        if saved.model:
            status = restoring.held_status(saved.model.status)
            self._write_statuses([gate.model_copy(update={"status": status})])
        elif gate.metadata.generation == 1:
            self._kubectl.run("delete", _MODELS, saved.name)
            return
        self._kubectl.run("annotate", _MODELS, saved.name, f"{RESTORING}-")

    def _model(self, name: str) -> ModelSource:
        return ModelSource.model_validate(self._kubectl.json("get", _MODELS, name))

    def _create(self, documents: list[Json], *options: str) -> list[Json]:
        return self._each(documents, "create", *options)

    def _write_statuses(self, resources: Sequence[AnyResource]) -> None:
        """Each only if it is still at the version that was read."""
        documents = [each.document() for each in resources]
        for document in documents:
            document["metadata"].pop("annotations", None)
        self._each(documents, "replace", "--subresource=status")

    def _each(self, documents: list[Json], *command: str) -> list[Json]:
        written: list[Json] = []
        # Unlike `--output json`, it prints each on a line of its own.
        more = "--filename=-", r'--output=jsonpath={@}{"\n"}'
        for start in range(0, len(documents), _AT_ONCE):
            some = {"apiVersion": "v1", "kind": "List", "items": documents[start:][:_AT_ONCE]}
            sent = json.dumps(some).encode()
            printed = self._kubectl.run(*command, *more, send=sent, seconds=_BATCH_SECONDS)
            written += map(json.loads, printed.splitlines())
        return written


def _new(resource: AnyResource, marks: dict[str, str]) -> Json:
    metadata = resource.metadata
    annotations = {k: v for k, v in (metadata.annotations or {}).items() if k != _LAST_APPLIED}
    document = resource.document()
    del document["status"]
    named = {"name": metadata.name, "labels": metadata.labels, "annotations": annotations | marks}
    return document | {"metadata": named}


def _gate(saved: Saved, backup: str) -> Json:
    """Requests whose ModelSource is missing get one for as long as they are being restored."""
    placeholder = {"metadata": {"name": saved.name}, "spec": {"source": {"uri": "file:///none"}}}
    model = saved.model or ModelSource.model_validate(placeholder)
    return _new(model, {RESTORING: backup, RESTORED_FROM: backup})
