"""The Kubernetes API as plain JSON, for the operator and the gateway.

Requests go through the official client, which supplies the credentials and TLS, but not through its
generated models. It has none for Errata's own kinds. And loading a pod's spec into them drops any
field that they do not know, so a misspelling in what a user wrote for a pod would vanish in
silence, where the API server refuses it.
"""

import asyncio
import json
import logging
import os
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client import ApiClient, Configuration

from errata.errors import ErrataError
from errata.resources import GROUP, VERSION, AnyResource

log = logging.getLogger(__name__)

Json = dict[str, Any]
_T = TypeVar("_T")

MODEL_LABEL = f"{GROUP}/model"
MANAGED_LABEL = "app.kubernetes.io/managed-by"
MANAGER = "errata-operator"

_REQUEST = aiohttp.ClientTimeout(total=30, sock_connect=10)
_WATCH_SECONDS = 120
# Longer than the server's own limit, so this ends only a connection that has silently died.
_WATCH = aiohttp.ClientTimeout(total=_WATCH_SECONDS + 15, sock_connect=10)
_PAGE = 250


@dataclass(frozen=True)
class Kind:
    api_version: str
    plural: str

    @classmethod
    def of(cls, kind: type[AnyResource]) -> Self:
        return cls(f"{GROUP}/{VERSION}", kind.plural)


class ApiError(ErrataError):
    """The API server answered with an error."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        # The messages of these two statuses quote the refused values, which may be users' text.
        self.loggable = status not in (400, 422)


class Api:
    """A client for the objects in one namespace."""

    def __init__(self, client: ApiClient, namespace: str) -> None:
        self._client = client
        self.namespace = namespace
        self._lost: dict[Kind, float] = {}
        """For each kind whose watch is failing, the time since when."""

    def stale_seconds(self) -> float:
        """Returns how long the watch that failed first has been down, or 0 if none is."""
        now = time.monotonic()
        return now - min(self._lost.values(), default=now)

    async def get(self, kind: Kind, name: str) -> Json | None:
        try:
            return await self._call("GET", kind, name)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def snapshot(
        self, kind: Kind, parse: Callable[[Json], _T], **query: str
    ) -> tuple[list[_T], str]:
        """Lists every object, and the version to watch from. Only one page is ever held as JSON."""
        items: list[_T] = []
        paging = {"limit": str(_PAGE)}
        while True:
            page = await self._call("GET", kind, query=query | paging)
            items += map(parse, page["items"])
            if not page["metadata"].get("continue"):
                return items, page["metadata"]["resourceVersion"]
            paging["continue"] = page["metadata"]["continue"]

    async def items(self, kind: Kind, **query: str) -> list[Json]:
        return (await self.snapshot(kind, lambda item: item, **query))[0]

    async def follow(
        self,
        kind: Kind,
        parse: Callable[[Json], _T],
        replace: Callable[[list[_T], str], None],
        change: Callable[[_T, bool], None],
        **query: str,
    ) -> None:
        """Lists and then watches a kind until it is cancelled, starting again after any failure.

        `replace` is given all objects and their version. `change` is given each later change, and
        whether the object is gone.
        """
        while True:
            try:
                items, version = await self.snapshot(kind, parse, **query)
                replace(items, version)
                del items
                if self._lost.pop(kind, None):
                    log.info("Following %s again", kind.plural)
                async for event, item in self.watch(kind, version, **query):
                    change(parse(item), event == "DELETED")
            except Exception as error:
                level = logging.DEBUG if kind in self._lost else logging.WARNING
                log.log(level, "Cannot follow %s; keeping what is known: %s", kind.plural, error)
                self._lost.setdefault(kind, time.monotonic())
                await asyncio.sleep(1)

    async def watch(self, kind: Kind, since: str, **query: str) -> AsyncIterator[tuple[str, Json]]:
        """Yields the changes after a snapshot. Raises ApiError once that is too long ago."""
        query |= {"watch": "1", "allowWatchBookmarks": "1", "timeoutSeconds": str(_WATCH_SECONDS)}
        while True:
            position = query | {"resourceVersion": since}
            async with await self._send("GET", kind, "", position, None, {}, _WATCH) as response:
                async for line in response.content:
                    event = json.loads(line)
                    if event["type"] == "ERROR":
                        raise ApiError(event["object"]["code"], event["object"]["message"])
                    since = event["object"]["metadata"]["resourceVersion"]
                    if event["type"] != "BOOKMARK":
                        yield event["type"], event["object"]

    async def create(self, kind: Kind, body: Json, **query: str) -> Json:
        # Otherwise a misspelt field in what a user wrote for a pod would be dropped in silence.
        return await self._call(
            "POST", kind, query={"fieldValidation": "Strict"} | query, body=body
        )

    async def verbs(self, api_version: str) -> dict[str, list[str]]:
        """What the server offers for each kind of a group, by its plural. Any account may ask."""
        async with await self._request(
            "GET", f"/apis/{api_version}", {}, None, {}, _REQUEST
        ) as reply:
            return {kind["name"]: kind["verbs"] for kind in (await reply.json())["resources"]}

    async def replace_status(self, kind: Kind, body: Json) -> Json:
        """Writes a status. This fails with 409 unless the body's resourceVersion is current."""
        return await self._call("PUT", kind, f"{body['metadata']['name']}/status", body=body)

    async def merge(self, kind: Kind, name: str, patch: Json) -> Json:
        headers = {"Content-Type": "application/merge-patch+json"}
        return await self._call("PATCH", kind, name, body=patch, headers=headers)

    async def apply(self, kind: Kind, body: Json) -> Json:
        headers = {"Content-Type": "application/apply-patch+yaml"}
        query = {"fieldManager": MANAGER, "force": "true"}
        return await self._call("PATCH", kind, body["metadata"]["name"], query, body, headers)

    async def delete(self, kind: Kind, name: str, version: str | None = None) -> None:
        """Deletes an object, if it exists. Given a version that is not current, this fails with
        409."""
        options: Json = {"preconditions": {"resourceVersion": version}} if version else {}
        try:
            # Without a policy a Job's pods are orphaned, and keep the store's claim in use.
            await self._call(
                "DELETE", kind, name, body=options | {"propagationPolicy": "Background"}
            )
        except ApiError as error:
            if error.status != 404:
                raise

    async def _call(
        self,
        method: str,
        kind: Kind,
        name: str = "",
        query: Mapping[str, str] | None = None,
        body: Json | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Json:
        sending = self._send(method, kind, name, query or {}, body, headers or {}, _REQUEST)
        async with await sending as response:
            return dict(await response.json())

    async def _send(
        self,
        method: str,
        kind: Kind,
        name: str,
        query: Mapping[str, str],
        body: Json | None,
        headers: Mapping[str, str],
        limit: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse:
        root = "apis" if "/" in kind.api_version else "api"
        path = f"/{root}/{kind.api_version}/namespaces/{self.namespace}/{kind.plural}/{name}"
        return await self._request(method, path.rstrip("/"), query, body, headers, limit)

    async def _request(
        self,
        method: str,
        path: str,
        query: Mapping[str, str],
        body: Json | None,
        headers: Mapping[str, str],
        limit: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse:
        request = await self._client.param_serialize(
            method,
            path,
            query_params=list(query.items()),
            header_params={"Accept": "application/json", **headers},
            body=body,
            auth_settings=["BearerToken"],
        )
        sent = await self._client.call_api(*request, _request_timeout=limit)
        response: aiohttp.ClientResponse = sent.response
        if not response.ok:
            is_json = response.content_type == "application/json"
            message = (await response.json())["message"] if is_json else await response.text()
            raise ApiError(response.status, message)
        return response


@asynccontextmanager
async def connect(namespace: str) -> AsyncIterator[Api]:
    """Connects with the pod's service account or, outside a cluster, with the kubeconfig."""
    configuration = Configuration()
    if "KUBERNETES_SERVICE_HOST" in os.environ:
        config.load_incluster_config(client_configuration=configuration)
    else:
        await config.load_kube_config(
            os.environ.get("KUBECONFIG"), client_configuration=configuration
        )
    async with ApiClient(configuration) as client:
        yield Api(client, namespace)
