"""Runs the gateway in a cluster: `python -m errata_gateway`."""

import asyncio
import os
import sys

import uvloop

from errata import logs
from errata.engines.state import KEY_VARIABLE
from errata.kubernetes.api import connect
from errata.listening import listener
from errata_gateway import services
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.resources.cluster import ClusterResources
from errata_gateway.routing import Checker, fetch
from errata_gateway.server import Server
from errata_gateway.settings import BadSetting, Settings

# The Service goes on sending requests for a moment after the pod is told to stop.
_LINGER_SECONDS = 5


async def main() -> None:
    settings, cache = Settings.read(), ResourceCache()
    engine_key, checker = os.environ[KEY_VARIABLE], Checker.load(fetch.folder())
    async with (
        connect(os.environ["ERRATA_NAMESPACE"]) as api,
        services.start(
            settings, cache, cluster := ClusterResources(api, cache), checker, engine_key
        ) as running,
        asyncio.TaskGroup() as tasks,
    ):
        running.metrics.stale.set_function(api.stale_seconds)
        following = tasks.create_task(cluster.follow())
        host = os.environ.get("ERRATA_LISTEN_HOST")
        port = int(os.environ.get("ERRATA_LISTEN_PORT", "8080"))
        await Server(running, timeout_lame_duck=_LINGER_SECONDS).serve([listener(host, port)])
        following.cancel()


if __name__ == "__main__":
    logs.configure()
    try:
        uvloop.run(main())
    except BadSetting as error:
        sys.exit(str(error))
