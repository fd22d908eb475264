"""A gateway as the target: `errata serve`, or a cluster's."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

from errata.repair.approving import Approval
from errata.repair.overview import Overview
from errata.repair.serving import Serving
from errata.resources import (
    AdapterRevision,
    AnyResource,
    Model,
    ModelSource,
    RepairRequest,
    RepairRequestSpec,
)
from errata.resources.common import NAME_PATTERN
from errata_cli.operate.connection import Connection, Refused
from errata_cli.operate.target import Edit, Place, Snapshot, changed, parse_name

__all__ = ["Gateway", "Refused"]

_M = TypeVar("_M", bound=Model)
_R = TypeVar("_R", RepairRequest, AdapterRevision)
_PATHS = {RepairRequest: "/repairs", AdapterRevision: "/revisions"}


class _Listing(Model, Generic[_M]):
    data: list[_M]


class Gateway:
    def __init__(self, url: str, key: str | None, seconds: int) -> None:
        self._http = Connection(url, key, seconds)
        self.place = Place(kind="gateway", url=self._http.url)

    def close(self) -> None:
        self._http.close()

    def read(self, kind: type[_M], path: str, **query: str | int | None) -> _M:
        with self._http.reading():
            return kind.model_validate_json(self._http.get(path, **query).content)

    def listed(self, kind: type[_M], path: str, **query: str | int | None) -> list[_M]:
        return self.read(_Listing[kind], path, **query).data  # type: ignore[valid-type]

    def release(self) -> str:
        with self._http.reading():
            return str(self._http.get("/modelsources").json()["release"])

    def history_state(self) -> str:
        with self._http.reading():
            return str(self._http.get("../readyz").json()["history"])

    def local_state(self) -> Any:
        """What `errata serve` says of its state directory."""
        with self._http.reading():
            return self._http.get("/local").json()

    def models(self) -> list[ModelSource]:
        return self.listed(ModelSource, "/modelsources")

    def revisions(self, model: str | None) -> list[AdapterRevision]:
        return list(self._all(AdapterRevision, model))

    def snapshot(self) -> Snapshot:
        return Snapshot([*self.models(), *self._all(AdapterRevision), *self._all(RepairRequest)])

    def _all(self, kind: type[_R], model: str | None = None) -> Iterator[_R]:
        after = None
        with self._http.reading():
            while True:
                page = self._http.get(_PATHS[kind], model=model, after=after).json()
                yield from map(kind.model_validate, page["data"])
                if not page["has_more"]:
                    return
                after = page["data"][-1]["metadata"]["name"]

    def overview(self, model: str | None, limit: int | None) -> Overview:
        return self.read(Overview, "/status", model=model, limit=limit)

    def find(self, what: str, name: str | None = None) -> AnyResource:
        kind, bare = parse_name(what, name)
        found: list[AnyResource | None] = [*self.models()]
        if kind in (None, RepairRequest):
            found.append(self.repair(bare))
        if kind in (None, AdapterRevision):
            found.append(self.revision(bare))
        return Snapshot(filter(None, found)).find(what, name)

    def repair(self, name: str) -> RepairRequest | None:
        return self._one(RepairRequest, name)

    def repairs(self, names: Sequence[str]) -> dict[str, RepairRequest]:
        return {each.name: each for each in map(self.repair, names) if each}

    def revision(self, name: str) -> AdapterRevision | None:
        return self._one(AdapterRevision, name)

    def _one(self, kind: type[_R], name: str) -> _R | None:
        # Anything else, such as "a?b" or "..", would be read as part of the address.
        if len(name) > 253 or not re.fullmatch(NAME_PATTERN, name):
            return None
        try:
            return self.read(kind, f"{_PATHS[kind]}/{name}")
        except Refused as error:
            if error.code not in ("repair_not_found", "revision_not_found"):
                raise
            return None

    def serving(self, repair: RepairRequest, deleted: Sequence[str] = ()) -> Serving:
        path, others = f"/repairs/{repair.name}/serving", ",".join(deleted)
        return self.read(Serving, path, deleted=bool(deleted), alongWith=others)

    def request(self, spec: RepairRequestSpec) -> tuple[RepairRequest, bool]:
        reply = self._http.send("POST", "/repairs", spec.document())
        with self._http.reading():
            return RepairRequest.model_validate_json(reply.content), reply.status_code == 201

    def approve(self, shown: RepairRequest, given: Approval) -> RepairRequest:
        body = given.document() | {"version": shown.metadata.resource_version}
        return self._write(shown, "/approve", body)

    def decline(self, shown: RepairRequest) -> RepairRequest:
        return self._write(shown, "/decline", {"version": shown.metadata.resource_version})

    def edit(self, repair: RepairRequest, edit: Edit) -> RepairRequest:
        if changes := edit.changes(repair.spec):
            # Lists are sent whole, so they must not have changed since they were read.
            version = repair.metadata.resource_version if edit.removed else None
            repair = self._write(repair, "", changes | {"version": version}, "PATCH")
        for path, questions in (("/wordings", edit.wordings), ("/exclusions", edit.barred)):
            for question in questions:
                repair = self._write(repair, path, {"question": question})
        return repair

    def withdraw(self, repair: RepairRequest) -> RepairRequest:
        return self._write(repair, "/withdraw", {})

    def restore(self, repair: RepairRequest) -> RepairRequest:
        return self._write(repair, "/restore", {})

    def _write(
        self, repair: RepairRequest, action: str, body: dict[str, Any], method: str = "POST"
    ) -> RepairRequest:
        try:
            reply = self._http.send(method, f"/repairs/{repair.name}{action}", body)
        except Refused as error:
            raise (changed(repair.name) if error.code == "repair_changed" else error) from None
        with self._http.reading():
            return RepairRequest.model_validate_json(reply.content)

    def delete(self, repair: RepairRequest) -> None:
        self._http.send("DELETE", f"/repairs/{repair.name}")

    def delete_model(self, name: str, *, cascade: bool) -> None:
        self._http.send("DELETE", f"/models/{name}", cascade=cascade)

    def withdraw_revision(self, name: str) -> None:
        self._http.send("POST", f"/revisions/{name}/withdraw")
