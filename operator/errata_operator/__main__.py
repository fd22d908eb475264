"""The operator: kopf watches, and every change wakes the worker of the model that it concerns."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import kopf
from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from errata import logs
from errata.control.reconciler import Reconciler
from errata.kubernetes.api import MANAGED_LABEL, MANAGER, MODEL_LABEL, Api, Kind, connect
from errata.resources import ModelSource
from errata_operator.home import ClusterHome
from errata_operator.jobs import JOBS
from errata_operator.lease import FAULTS, Lease
from errata_operator.namespace import DEPLOYMENTS, Namespace
from errata_operator.pods import PODS, STORE_MOUNT
from errata_operator.settings import Settings

log = logging.getLogger("errata_operator")

_CHILDREN = (JOBS, PODS, DEPLOYMENTS)


def _registry(notice: Callable[[str], None], holding: asyncio.Task[None]) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()
    kopf.on.login(registry=registry)(kopf.login_via_client)

    # Event handlers store nothing on the object and add no finalizer. Their bodies can be stale,
    # so they only say where to look.
    async def changed(body: kopf.Body, resource: kopf.Resource, **_: Any) -> None:
        if resource.plural == ModelSource.plural:
            notice(body["metadata"]["name"])
        elif model := body.metadata.labels.get(MODEL_LABEL):
            notice(model)

    # Requests and revisions are not watched here, because kopf would list thousands at once and
    # start a task for each. `Namespace` keeps its own mirror of them.
    for kind in (Kind.of(ModelSource), *_CHILDREN):
        kopf.on.event(kind.api_version, kind.plural, registry=registry, id=kind.plural)(changed)

    # Without this, kopf would wait at shutdown for the reconciler's tasks, which it takes for hung
    # tasks of its own.
    @kopf.on.cleanup(registry=registry)
    async def stop(**_: Any) -> None:
        holding.cancel()
        await asyncio.wait([holding])

    return registry


def _kopf_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True  # Discovery would need a ClusterRole.
    settings.posting.enabled = False
    settings.watching.server_timeout = 300
    settings.watching.client_timeout = 330
    settings.networking.connect_timeout = 10
    settings.networking.request_timeout = 30
    for kind in _CHILDREN:
        selector = f"{MANAGED_LABEL}={MANAGER}"
        settings.watching.label_selectors[kind.api_version, kind.plural] = selector
    return settings


class _Work:
    """The work of the operator that holds the Lease. Each term as leader starts with no state."""

    def __init__(self, api: Api, settings: Settings, store: Path) -> None:
        self._api, self._settings, self._store = api, settings, store
        self._reconciler: Reconciler | None = None

    def notice(self, model: str) -> None:
        """Wakes the model's worker, if this operator is the leader."""
        if self._reconciler:
            self._reconciler.notice(model)

    async def run(self) -> None:
        home = await ClusterHome.enter(self._api)
        platform = Namespace(self._api, self._settings)
        platform.on_change = self.notice
        self._reconciler = Reconciler(platform, self._store, home)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(platform.follow())
                tasks.create_task(self._reconciler.run())
                tasks.create_task(self._notice_all())
        finally:
            self._reconciler = None

    async def _notice_all(self) -> None:
        """Wakes every model's worker.

        kopf reported the models when it started, which may have been long before this operator
        became the leader.
        """
        while True:
            try:
                for item in await self._api.items(Kind.of(ModelSource)):
                    self.notice(item["metadata"]["name"])
                return
            except FAULTS as error:
                log.warning("Cannot list the models yet: %r", error)
                await asyncio.sleep(1)


@asynccontextmanager
async def _listening(host: str | None, port: int) -> AsyncIterator[None]:
    """Serves `/healthz` and `/metrics` while the block runs."""

    async def healthy(_: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    application = web.Application()
    application.add_routes(
        [web.get("/healthz", healthy), web.get("/metrics", make_aiohttp_handler())]
    )
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        yield
    finally:
        await runner.cleanup()


async def main() -> None:
    namespace = os.environ["ERRATA_NAMESPACE"]
    settings = Settings.model_validate_json(os.environ["ERRATA_SETTINGS"])
    store = Path(os.environ.get("ERRATA_STORE", STORE_MOUNT))
    host, port = os.environ.get("ERRATA_LISTEN_HOST"), os.environ.get("ERRATA_LISTEN_PORT", "8081")
    # The identity stays the same when the container restarts, so that the operator need not wait
    # for its own Lease to expire.
    identity = os.environ.get("ERRATA_IDENTITY", f"{socket.gethostname()}_{os.getpid()}")
    async with (
        _listening(host, int(port)),
        connect(namespace) as api,
        # The tasks share one group, so that the process ends if either does. Otherwise it could
        # report itself healthy while it does no work.
        asyncio.TaskGroup() as tasks,
    ):
        work = _Work(api, settings, store)
        holding = tasks.create_task(Lease(api, identity).hold(work.run))
        await kopf.operator(
            registry=_registry(work.notice, holding),
            settings=_kopf_settings(),
            namespaces=[namespace],
            standalone=True,
        )


if __name__ == "__main__":
    logs.configure()
    asyncio.run(main())
