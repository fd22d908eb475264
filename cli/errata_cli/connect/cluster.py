"""The client for a cluster. It works through kubectl, with no rights but the user's own."""

import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import ValidationError

from errata.kubernetes.patch import repair_patch
from errata.repair import approving, edits, flags, identity, scopes, serving
from errata.repair.approving import Approval
from errata.repair.overview import Overview, overview
from errata.resources import (
    GROUP,
    KINDS,
    VERSION,
    AdapterRevision,
    AnyResource,
    Metadata,
    ModelSource,
    RepairRequest,
    RepairRequestSpec,
)
from errata.resources.common import Resource
from errata.text import same_question
from errata_cli.connect.kubectl import GATEWAY, Kubectl, KubectlError, Pipes, StreamTruncated
from errata_cli.connect.storage import (
    HANDOVER_PROGRAM,
    HISTORY_PROGRAM,
    STORE_PROGRAM,
    damaged,
    require_space,
)
from errata_cli.connect.target import Edit, Place, Snapshot, changed_meanwhile
from errata_cli.errors import CommandError

if TYPE_CHECKING:
    from errata.store import Area

_ATTEMPTS = 5
_R = TypeVar("_R", bound=Resource)


def _qualified(kind: type[Resource]) -> str:
    return f"{kind.plural}.{GROUP}"


def parse(kind: type[_R], item: Any, *, exact: bool = False) -> _R:
    """Reads an item of the API server's. With `exact`, an unknown field is an error."""
    try:
        if not exact:
            return kind.model_validate(item)
        metadata = Metadata.model_validate(item["metadata"])  # Kubernetes adds its own fields.
        return kind.model_validate(item | {"metadata": metadata}, extra="forbid")
    except ValidationError as error:
        from errata.inputs.manifests import explain  # Slow to import, and seldom needed.

        name = f"{item['kind']} {item['metadata']['name']}"
        raise KubectlError(
            f"This release cannot read {name} ({explain(error)}). Install the cluster's release."
        ) from None


def _leaning_of(flag: RepairRequest, question: str) -> flags.Leaning | None:
    """Says whether the answer to a flagged question may depend on who asks.

    Only a gateway has the dictionaries to tell "my order" from "today", so this errs on the side of
    asking the approver to name the applications.
    """
    marked = flags.leaning(flag) is flags.Leaning.ASKER
    if marked and same_question(question, flag.spec.question):
        return flags.Leaning.ASKER
    return flags.Leaning.ASKER if scopes.unsettled(question) else None


@dataclass(frozen=True)
class Cluster:
    """The client for one namespace. It is both a `Target` and a `Storage`."""

    kubectl: Kubectl

    @property
    def place(self) -> Place:
        return Place(kind="cluster", context=self.kubectl.context, namespace=self.kubectl.namespace)

    @cached_property
    def _seen(self) -> Snapshot:
        """Every resource, read only once, since each call of kubectl is slow."""
        return Snapshot(self._list(*KINDS))

    def _list(self, *kinds: type[_R]) -> list[_R]:
        named = {kind.__name__: kind for kind in kinds}
        try:
            items = self.kubectl.get(",".join(map(_qualified, kinds)))
        except KubectlError as error:
            if "doesn't have a resource type" in str(error):
                message = "Errata is not installed in this cluster: it has no CRDs."
                raise KubectlError(message) from None
            raise
        return [parse(named[item["kind"]], item) for item in items]

    # The `Target` protocol.

    def models(self) -> list[ModelSource]:
        return self._list(ModelSource)

    def revisions(self, model: str | None) -> list[AdapterRevision]:
        return [one for one in self._seen.revisions.values() if model in (None, one.spec.model)]

    def snapshot(self) -> Snapshot:
        return self._seen

    def overview(self, model: str | None, limit: int | None) -> Overview:
        held = (one for one in self._seen.repairs.values() if model in (None, one.spec.model))
        return overview(held, self._is_served, limit)

    def _is_served(self, repair: RepairRequest) -> bool:
        return repair.metadata.uid in self._seen.routes

    def find(self, what: str, name: str | None = None) -> AnyResource:
        return self._seen.find(what, name)

    def serving(self, repair: RepairRequest, deleted: Sequence[str] = ()) -> serving.Serving:
        spec, route = repair.spec, self._seen.routes.get(repair.metadata.uid)
        others = [
            one for one in self._seen.asking(spec.model, spec.question) if one.name not in deleted
        ]
        model, revisions = self._seen.models.get(spec.model), self.revisions(spec.model)
        return serving.Serving(
            answer=route.repair.answer if route else None,
            instead=serving.instead(repair, model, revisions, others, deleted=bool(deleted)),
        )

    def repair(self, name: str) -> RepairRequest | None:
        return self._one(RepairRequest, name)

    def repairs(self, names: Sequence[str]) -> dict[str, RepairRequest]:
        return {name: repair for name in names if (repair := self._seen.repairs.get(name))}

    def revision(self, name: str) -> AdapterRevision | None:
        return self._one(AdapterRevision, name)

    def _one(self, kind: type[_R], name: str) -> _R | None:
        item = self.kubectl.json("get", f"{_qualified(kind)}/{name}", "--ignore-not-found")
        return parse(kind, item) if item else None

    def request(
        self, spec: RepairRequestSpec, annotations: dict[str, str] | None = None
    ) -> tuple[RepairRequest, bool]:
        model, refused = self._model_if_allowed(spec.model), set[str]()
        while True:
            held = self._list(RepairRequest)
            if same := identity.repeated(spec, held, model):
                return same, False
            # Two runs at once choose the same name, so that only one of them makes the request.
            taken = refused | {repair.name for repair in held}
            name = identity.free_name(identity.stable_name(spec), taken)
            wanted = RepairRequest(metadata=Metadata(name=name), spec=spec).document()
            del wanted["status"]
            wanted["metadata"] = {"name": name, "annotations": annotations or {}}
            try:
                made = self.kubectl.json("create", "--validate=false", "--filename=-", send=wanted)
                return parse(RepairRequest, made), True
            except KubectlError as error:
                if not error.has_reason("AlreadyExists"):
                    raise
                refused.add(name)

    def _model_if_allowed(self, name: str) -> ModelSource | None:
        try:
            return self._one(ModelSource, name)
        except KubectlError as error:
            if not error.has_reason("Forbidden"):
                raise
            return None

    def approve(self, shown: RepairRequest, given: Approval) -> RepairRequest:
        if given.keep_context and not shown.spec.context:
            raise CommandError(
                "Its conversation is in the gateway's history. To keep it, approve it there, "
                "with --url and --key, or in the console."
            )
        approved, model = shown.model_copy(deep=True), self._seen.models.get(shown.spec.model)
        approving.approve(approved, given, model, None, partial(_leaning_of, shown))
        return self._write_as_shown(shown, approved)

    def decline(self, shown: RepairRequest) -> RepairRequest:
        edits.decline(declined := shown.model_copy(deep=True))
        return self._write_as_shown(shown, declined)

    def _write_as_shown(self, shown: RepairRequest, wanted: RepairRequest) -> RepairRequest:
        if written := self._write(shown, wanted):
            return written
        raise changed_meanwhile(shown.name)

    def edit(self, repair: RepairRequest, edit: Edit) -> RepairRequest:
        model = repair.spec.model

        def change(request: RepairRequest) -> None:
            approving.edit(request, edit.fields, partial(_leaning_of, repair))
            edit.apply(request)
            for wording in edit.wordings:
                served = filter(self._is_served, self._seen.asking(model, wording))
                edits.require_unclaimed(request, wording, served, self._seen.models.get(model))

        return self._change(repair, change)

    def withdraw(self, repair: RepairRequest) -> RepairRequest:
        return self._change(repair, partial(edits.respecify, changes={"withdrawn": True}))

    def restore(self, repair: RepairRequest) -> RepairRequest:
        if again := edits.anew(repair):
            return self.request(*again)[0]
        return self._change(repair, edits.restore)

    def _change(
        self, held: RepairRequest, change: Callable[[RepairRequest], None]
    ) -> RepairRequest:
        """Changes a request, starting again if it was written meanwhile, as its status often is."""
        for _ in range(_ATTEMPTS):
            change(wanted := held.model_copy(deep=True))
            if written := self._write(held, wanted):
                return written
            latest = self.repair(held.name)
            if latest is None or latest.metadata.uid != held.metadata.uid:
                break
            held = latest
        raise changed_meanwhile(held.name)

    def _write(self, held: RepairRequest, wanted: RepairRequest) -> RepairRequest | None:
        """Patches a request. Returns None if it has changed since it was read."""
        if wanted == held:
            return held
        edits.complete(held, wanted)
        try:
            return self._patch(RepairRequest, held.name, repair_patch(held, wanted))
        except KubectlError as error:
            if not error.has_reason("Conflict"):
                raise
            return None

    def delete(self, repair: RepairRequest) -> None:
        name = f"{_qualified(RepairRequest)}/{repair.name}"
        self.kubectl.run("delete", name, "--wait=false", "--ignore-not-found")

    def delete_model(self, name: str, *, cascade: bool) -> None:
        raise CommandError(f"On a cluster, use `kubectl delete modelsource {name}`.")

    def withdraw_revision(self, name: str) -> None:
        self._patch(AdapterRevision, name, {"spec": {"withdrawn": True}})

    def _patch(self, kind: type[_R], name: str, patch: dict[str, Any]) -> _R:
        how = ("--type=merge", f"--patch={json.dumps(patch)}")
        return parse(kind, self.kubectl.json("patch", f"{_qualified(kind)}/{name}", *how))

    # The `Storage` protocol. Files are reached through Errata's own pods.

    def resources(self, *, exact: bool = False) -> Sequence[AnyResource]:
        if not exact:
            # Requests come last, so that a deletion between the lists is noticed.
            kinds = ModelSource, AdapterRevision, RepairRequest
            return self._list(*kinds)
        found: list[AnyResource] = []
        root, moment = f"/apis/{GROUP}/{VERSION}/namespaces/{self.kubectl.namespace}", ""
        for kind in KINDS:
            listed = json.loads(self.kubectl.run("get", "--raw", f"{root}/{kind.plural}{moment}"))
            # All custom resources share one etcd, so the first list's version is a moment for all.
            version = listed["metadata"]["resourceVersion"]
            moment = moment or f"?resourceVersionMatch=Exact&resourceVersion={version}"
            found += (parse(kind, item, exact=True) for item in listed["items"])
        return found

    def store(self, *arguments: str) -> AbstractContextManager[Pipes]:
        command = "python", "-m", STORE_PROGRAM, "/store", *arguments
        return self.kubectl.in_operator(*command, stdin=arguments[0] != "contents")

    def history(self, *arguments: str) -> AbstractContextManager[Pipes]:
        if (pod := self.kubectl.running_pod(GATEWAY)) is None:
            raise CommandError(
                "No gateway pod is running, and the history is reached through it. "
                "Wait for one, or pass --no-history."
            )
        command = "python", "-m", HISTORY_PROGRAM, *arguments
        stdin = arguments[0] in ("load", "erased")
        return self.kubectl.inside(pod, "gateway", *command, stdin=stdin)

    def fetch(
        self, model: str, area: "Area", name: str, patterns: Sequence[str], work: Path
    ) -> Path:
        # Imported here, so that `errata status` and the like do not wait for the store's modules.
        from errata import transfer
        from errata.steps import StepError
        from errata.store.manifest import Manifest

        command = ("python", "-m", HANDOVER_PROGRAM, "/store", model, area, name, *patterns)
        with self.kubectl.in_operator(*command) as pipes:
            try:
                files = Manifest.model_validate_json(pipes.stdout.readline(transfer.CHUNK)).files
            except ValidationError:
                raise StreamTruncated from None
            require_space(work, sum(entry.size for entry in files.values()))
            for file, entry in files.items():
                (target := work / area / file).parent.mkdir(parents=True, exist_ok=True)
                try:
                    with target.open("xb") as copy:
                        transfer.copy(pipes.stdout, copy, entry, file)
                except EOFError:
                    raise StreamTruncated from None
                except StepError:
                    raise damaged(target.name) from None
        return work / area
