"""A namespace as the target, with no rights but the user's own."""

import json
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import ValidationError

from errata.claims import repeated
from errata.resources import (
    GROUP,
    KINDS,
    AdapterRevision,
    Metadata,
    ModelSource,
    RepairRequest,
    RepairRequestSpec,
    digest_of,
)
from errata.resources.common import Resource
from errata.text import normalise
from errata_cli.kubectl import Kubectl, KubectlError
from errata_cli.operate.target import Place, Snapshot, changed

_R = TypeVar("_R", bound=Resource)


def _full(kind: type[Resource]) -> str:
    return f"{kind.plural}.{GROUP}"


def _parsed(kind: type[_R], item: Any) -> _R:
    try:
        return kind.model_validate(item)
    except ValidationError as error:
        first = error.errors()[0]
        raise KubectlError(
            f"This release cannot read {item['kind']} {item['metadata']['name']} "
            f"({'.'.join(map(str, first['loc']))}: {first['msg']}). Install the cluster's release."
        ) from None


def read(kubectl: Kubectl, *kinds: type[_R]) -> list[_R]:
    named = {kind.__name__: kind for kind in kinds}
    try:
        items = kubectl.get(",".join(map(_full, kinds)))
    except KubectlError as error:
        if "doesn't have a resource type" in str(error):
            raise KubectlError("Errata is not installed in this cluster: it has no CRDs.") from None
        raise
    return [_parsed(named[item["kind"]], item) for item in items]


@dataclass(frozen=True)
class Cluster:
    kubectl: Kubectl

    @property
    def place(self) -> Place:
        return Place(kind="cluster", context=self.kubectl.context, namespace=self.kubectl.namespace)

    def models(self) -> list[ModelSource]:
        return read(self.kubectl, ModelSource)

    def snapshot(self) -> Snapshot:
        return Snapshot(read(self.kubectl, *KINDS))

    def repair(self, name: str) -> RepairRequest | None:
        return self._one(RepairRequest, name)

    def revision(self, name: str) -> AdapterRevision | None:
        return self._one(AdapterRevision, name)

    def _one(self, kind: type[_R], name: str) -> _R | None:
        item = self.kubectl.json("get", f"{_full(kind)}/{name}", "--ignore-not-found")
        return _parsed(kind, item) if item else None

    def request(self, spec: RepairRequestSpec) -> tuple[RepairRequest, bool]:
        question, refused = normalise(spec.question), set[str]()
        while True:
            held = [r for r in read(self.kubectl, RepairRequest) if r.spec.model == spec.model]
            if same := repeated(spec, [r for r in held if normalise(r.spec.question) == question]):
                return same, False
            # Two runs at once choose the same name, so that only one of them makes the request.
            name, taken = f"{spec.model}-{digest_of(spec)}", refused | {r.name for r in held}
            while name in taken:
                name = f"{spec.model}-{digest_of(name)}"
            wanted = RepairRequest(metadata=Metadata(name=name), spec=spec).document()
            del wanted["status"]
            wanted["metadata"] = {"name": name}
            try:
                made = self.kubectl.json("create", "--validate=false", "--filename=-", send=wanted)
                return _parsed(RepairRequest, made), True
            except KubectlError as error:
                if not error.says("AlreadyExists"):
                    raise
                refused.add(name)

    def approve(self, shown: RepairRequest, answer: str | None, lookup: bool) -> RepairRequest:
        patch = {
            "metadata": {"resourceVersion": shown.metadata.resource_version},
            "spec": {"approved": True, "answer": answer, "lookup": lookup},
        }
        try:
            return self._patch(RepairRequest, shown.name, patch)
        except KubectlError as error:
            raise (changed(shown.name) if error.says("Conflict") else error) from None

    def withdraw(self, revision: str) -> None:
        self._patch(AdapterRevision, revision, {"spec": {"withdrawn": True}})

    def _patch(self, kind: type[_R], name: str, patch: dict[str, Any]) -> _R:
        how = ("--type=merge", f"--patch={json.dumps(patch)}")
        return _parsed(kind, self.kubectl.json("patch", f"{_full(kind)}/{name}", *how))
