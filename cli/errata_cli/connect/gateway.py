"""The client for a gateway, whether that of `errata serve` or of a cluster."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar
from urllib.parse import quote

import httpx2

from errata.repair.approving import Approval
from errata.repair.overview import Overview
from errata.repair.serving import Serving
from errata.resources import (
    AdapterRevision,
    AnyResource,
    Model,
    ModelSource,
    ModelSourceStatus,
    RepairRequest,
    RepairRequestSpec,
)
from errata.resources.common import NAME_PATTERN
from errata_cli.connect.http import Connection, GatewayError
from errata_cli.connect.target import Edit, Place, Snapshot, changed_meanwhile, parse_name
from errata_cli.errors import CommandError

if TYPE_CHECKING:
    import openai

_M = TypeVar("_M", bound=Model)
_R = TypeVar("_R", RepairRequest, AdapterRevision)
_PAGE = 500
_PATIENT_SECONDS = 600
# An import can be repeated, so it waits out a rate limit or a gateway's restart.
_IMPORT_RETRIES = 10
_PATHS = {RepairRequest: "/repairs", AdapterRevision: "/revisions"}


class _Listing(Model, Generic[_M]):
    data: list[_M]


class Gateway:
    """The client for all of a gateway's own routes. It is a `Target`."""

    def __init__(
        self,
        url: str,
        key: str | None,
        seconds: int,
        *,
        patient: bool = False,
        use_proxy: bool = True,
    ) -> None:
        self._http = Connection(url, key, seconds, patient=patient, use_proxy=use_proxy)
        self._use_proxy = use_proxy
        self.place = Place(kind="gateway", url=self._http.url)

    @classmethod
    def patient(cls, url: str, key: str, *, use_proxy: bool = True) -> Self:
        """Makes a client for long work, which waits for slow replies and obeys Retry-After."""
        return cls(url, key, _PATIENT_SECONDS, patient=True, use_proxy=use_proxy)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def get_json(self, path: str) -> Any:
        with self._http.reading():
            return self._http.get(path).json()

    def read(self, kind: type[_M], path: str, **query: str | int | None) -> _M:
        with self._http.reading():
            return kind.model_validate_json(self._http.get(path, **query).content)

    def listed(self, kind: type[_M], path: str, **query: str | int | None) -> list[_M]:
        """Reads a reply whose `data` is a list of `kind`."""
        return self.read(_Listing[kind], path, **query).data  # type: ignore[valid-type]

    # What `errata doctor` asks.

    def release(self) -> str:
        with self._http.reading():
            return str(self.get_json("/modelsources")["release"])

    def history_state(self) -> str:
        with self._http.reading():
            return str(self.get_json("../readyz")["history"])

    def local_state(self) -> Any:
        """Returns what `errata serve` says of its state directory."""
        return self.get_json("/local")

    # What any key may ask, a client's too.

    def model_names(self) -> list[str]:
        with self._http.reading():
            return [model["id"] for model in self.get_json("/models")["data"]]

    def only_model(self) -> str:
        """Returns the name of the gateway's one model, and raises if there is not exactly one."""
        if len(names := self.model_names()) != 1:
            known = ", ".join(names) or "none"
            raise CommandError(f"choose a model with --model; there are: {known}")
        return names[0]

    def require_model(self, name: str) -> None:
        self._http.get(_model_path(name))

    def send_feedback(self, completion: str, rating: str, **more: str) -> Any:
        body = {"completion_id": completion, "rating": rating, **more}
        with self._http.reading():
            return self._http.post_repeatable("/feedback", body).json()

    def chat_client(self) -> "openai.OpenAI":
        """Makes OpenAI's own client, which is used for chat completions and nothing else."""
        import openai  # It takes most of a second.

        http = openai.DefaultHttpxClient(trust_env=self._use_proxy)
        return openai.OpenAI(base_url=self._http.address, api_key=self._http.key, http_client=http)

    def refuse_web_page(self, reply: httpx2.Response) -> None:
        """Raises if a reply that `chat_client` got is a proxy's sign-in page."""
        self._http.refuse_web_page(reply)

    # Imports.

    def submit_rows(self, rows: list[dict[str, Any]], *, dry_run: bool) -> list[Any]:
        """Requests a repair for each row, and returns a receipt for each."""
        body = {"rows": rows, "dryRun": dry_run}
        reply = self._http.post_repeatable("/repairs/batch", body, _IMPORT_RETRIES)
        with self._http.reading():
            return list(reply.json()["data"])

    def progress(self, names: list[str]) -> Any:
        """Returns which of these repairs have settled, are still waiting, or are missing."""
        reply = self._http.post_repeatable("/repairs/progress", {"names": names}, _IMPORT_RETRIES)
        with self._http.reading():
            return reply.json()

    # Tuning.

    def tuning_status(self, model: str) -> ModelSourceStatus:
        with self._http.reading():
            status = self.get_json(f"{_model_path(model)}/tuning")["status"]
            return ModelSourceStatus.model_validate(status)

    def change_tuning(self, model: str, verb: str, **body: object) -> str:
        """Starts, approves, cancels or undoes a round, and returns the run that the spec names."""
        # It is not retried, since a second undo would go back further.
        reply = self._http.send("POST", f"{_model_path(model)}/tuning/{verb}", body)
        with self._http.reading():
            return str(reply.json()["spec"].get("run", ""))

    # The `Target` protocol.

    def models(self) -> list[ModelSource]:
        return self.listed(ModelSource, "/modelsources")

    def revisions(self, model: str | None) -> list[AdapterRevision]:
        return list(self._all(AdapterRevision, model))

    def all_repairs(self, model: str | None) -> list[RepairRequest]:
        return list(self._all(RepairRequest, model))

    def snapshot(self) -> Snapshot:
        return Snapshot([*self.models(), *self._all(AdapterRevision), *self._all(RepairRequest)])

    def _all(self, kind: type[_R], model: str | None = None) -> Iterator[_R]:
        after = None
        with self._http.reading():
            while True:
                page = self._http.get(_PATHS[kind], model=model, after=after, limit=_PAGE).json()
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
        return {repair.name: repair for repair in map(self.repair, names) if repair}

    def revision(self, name: str) -> AdapterRevision | None:
        return self._one(AdapterRevision, name)

    def _one(self, kind: type[_R], name: str) -> _R | None:
        # Anything else, such as "a?b" or "..", would be read as part of the address.
        if len(name) > 253 or not re.fullmatch(NAME_PATTERN, name):
            return None
        try:
            return self.read(kind, f"{_PATHS[kind]}/{name}")
        except GatewayError as error:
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
        except GatewayError as error:
            raise (
                changed_meanwhile(repair.name) if error.code == "repair_changed" else error
            ) from None
        with self._http.reading():
            return RepairRequest.model_validate_json(reply.content)

    def delete(self, repair: RepairRequest) -> None:
        self._http.send("DELETE", f"/repairs/{repair.name}")

    def delete_model(self, name: str, *, cascade: bool) -> None:
        self._http.send("DELETE", f"/models/{name}", cascade=cascade)

    def withdraw_revision(self, name: str) -> None:
        self._http.send("POST", f"/revisions/{name}/withdraw")


def _model_path(name: str) -> str:
    return f"/models/{quote(name, safe='')}"
