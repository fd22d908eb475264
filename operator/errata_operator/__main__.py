"""The operator: kopf watches, and every change wakes the worker of the model that it concerns."""

import asyncio
import logging
import os
from pathlib import Path
from typing import Any

import kopf

from errata import kube
from errata.kube import MANAGED_LABEL, MANAGER, MODEL_LABEL, Kind
from errata.reconciler import Reconciler
from errata.resources import ModelSource
from errata_operator.namespace import DEPLOYMENTS, JOBS, PODS, Namespace
from errata_operator.pods import STORE_MOUNT
from errata_operator.settings import Settings

_CHILDREN = (JOBS, PODS, DEPLOYMENTS)


def _registry(reconciler: Reconciler) -> kopf.OperatorRegistry:
    registry = kopf.OperatorRegistry()
    kopf.on.login(registry=registry)(kopf.login_via_client)

    # Event handlers store nothing on the object and add no finalizer. Their bodies can be stale,
    # so they only say where to look.
    async def changed(body: kopf.Body, resource: kopf.Resource, **_: Any) -> None:
        if resource.plural == ModelSource.plural:
            reconciler.notice(body["metadata"]["name"])
        elif model := body.metadata.labels.get(MODEL_LABEL):
            reconciler.notice(model)

    # Not the requests and revisions: kopf would list thousands at once, and start a task for each.
    for kind in (Kind.of(ModelSource), *_CHILDREN):
        kopf.on.event(kind.api_version, kind.plural, registry=registry, id=kind.plural)(changed)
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


async def main() -> None:
    namespace = os.environ["ERRATA_NAMESPACE"]
    settings = Settings.model_validate_json(os.environ["ERRATA_SETTINGS"])
    store = Path(os.environ.get("ERRATA_STORE", STORE_MOUNT))
    health = os.environ.get("ERRATA_HEALTH_URL", "http://0.0.0.0:8081/healthz")
    async with kube.connect(namespace) as api, asyncio.TaskGroup() as tasks:
        platform = Namespace(api, settings)
        reconciler = Reconciler(platform, store)
        platform.on_change = reconciler.notice
        # In one group, so that the process ends if any does, and is never healthy but idle.
        working = [tasks.create_task(each) for each in (reconciler.run(), platform.follow())]
        await kopf.operator(
            registry=_registry(reconciler),
            settings=_kopf_settings(),
            namespaces=[namespace],
            standalone=True,
            liveness_endpoint=health,
        )
        for task in working:
            task.cancel()


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s %(message)s")
    for noisy in ("kopf.objects", "aiohttp.access"):
        logging.getLogger(noisy).setLevel(logging.WARNING)
    asyncio.run(main())
