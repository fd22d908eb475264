"""A gateway as the target: `errata serve`, or a cluster's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
import openai
from pydantic import ValidationError

from errata.resources import AdapterRevision, ModelSource, RepairRequest, RepairRequestSpec
from errata_cli import client
from errata_cli.operate.target import Cannot, Place, Snapshot, changed


class Refused(Cannot):
    def __init__(self, message: str, status: int | None = None, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        """None if nothing answered."""
        self.code = code


class Gateway:
    def __init__(self, url: str, key: str | None, seconds: int) -> None:
        self.has_key = bool(key and key.strip())
        try:
            # Even without a key, to learn whether anything is there.
            self._client = client.connect(url, key if key and self.has_key else "none")
        except ValueError as error:
            raise Cannot(str(error)) from None
        self._client.timeout = seconds
        address = str(self._client.base_url.copy_with(userinfo=b"")).removesuffix("/v1/")
        self.place = Place(kind="gateway", url=address)

    def close(self) -> None:
        self._client.close()

    def release(self) -> str:
        with self._asking():
            return str(self._get("/modelsources")["release"])

    def history_state(self) -> str:
        with self._asking():
            return str(self._get(str(self._client.base_url.join("../readyz")))["history"])

    def models(self) -> list[ModelSource]:
        with self._asking():
            return [ModelSource.model_validate(each) for each in self._get("/modelsources")["data"]]

    def snapshot(self) -> Snapshot:
        models = self.models()
        with self._asking():
            revisions = client.revisions(self._client)
            return Snapshot([*models, *revisions, *client.repairs(self._client)])

    def repair(self, name: str) -> RepairRequest | None:
        with self._asking():
            found = self._find(f"/repairs/{name}")
            return RepairRequest.model_validate(found) if found else None

    def revision(self, name: str) -> AdapterRevision | None:
        with self._asking():
            found = self._find(f"/revisions/{name}")
            return AdapterRevision.model_validate(found) if found else None

    def request(self, spec: RepairRequestSpec) -> tuple[RepairRequest, bool]:
        with self._asking():
            reply = self._client.post("/repairs", body=spec.document(), cast_to=httpx2.Response)
            return RepairRequest.model_validate_json(reply.content), reply.status_code == 201

    def approve(self, shown: RepairRequest, answer: str | None, lookup: bool) -> RepairRequest:
        body = {"answer": answer, "lookup": lookup, "version": shown.metadata.resource_version}
        once = self._client.with_options(max_retries=0)
        with self._asking():
            try:
                reply = once.post(f"/repairs/{shown.name}/approve", body=body, cast_to=object)
            except openai.ConflictError:
                raise changed(shown.name) from None
            return RepairRequest.model_validate(reply)

    def withdraw(self, revision: str) -> None:
        with self._asking():
            self._client.post(f"/revisions/{revision}/withdraw", cast_to=object)

    def _get(self, path: str) -> Any:
        return self._client.get(path, cast_to=object)

    def _find(self, path: str) -> Any:
        try:
            return self._get(path)
        except openai.NotFoundError as error:
            if error.code not in ("repair_not_found", "revision_not_found"):
                raise
            return None

    @contextmanager
    def _asking(self) -> Iterator[None]:
        url = self.place.url
        try:
            yield
        except openai.APIStatusError as error:
            message = client.explain(error)
            if error.status_code == 401:
                problem = "does not know this key" if self.has_key else "needs a key"
                message = f"{url} {problem}. Give one in ERRATA_API_KEY or --key."
            elif error.status_code == 404 and not (error.code or "").endswith("_not_found"):
                message = f"{url} answers, but not as an Errata gateway of this release."
            raise Refused(message, error.status_code, error.code) from error
        except openai.APIError as error:
            raise Refused(f"Nothing answers at {url}.") from error
        except (ValidationError, KeyError, TypeError) as error:
            raise Cannot(f"{url} answers, but not as an Errata gateway of this release.") from error
