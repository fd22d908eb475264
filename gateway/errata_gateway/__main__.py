"""The gateway in a cluster."""

import asyncio
import logging
import os

import uvicorn
import uvloop

from errata import kube
from errata.engine import KEY_VARIABLE
from errata_gateway import app, engines
from errata_gateway.catalog import Catalog
from errata_gateway.cluster import Cluster
from errata_gateway.keys import Keys


async def main() -> None:
    keys = Keys(admin=os.environ["ERRATA_API_KEY"], client=os.environ.get("ERRATA_CLIENT_KEY"))
    catalog = Catalog()
    async with (
        kube.connect(os.environ["ERRATA_NAMESPACE"]) as api,
        engines.connect(catalog, os.environ[KEY_VARIABLE]) as replicas,
        asyncio.TaskGroup() as tasks,
    ):
        cluster = Cluster(api, catalog)
        following = tasks.create_task(cluster.follow())
        config = uvicorn.Config(
            app.create(catalog, cluster, replicas, keys),
            host=os.environ.get("ERRATA_LISTEN_HOST", "0.0.0.0"),
            port=int(os.environ.get("ERRATA_LISTEN_PORT", "8080")),
            access_log=False,
            # Above a load balancer's usual 60 s, so that it never reuses a closing connection.
            timeout_keep_alive=75,
        )
        await uvicorn.Server(config).serve()
        following.cancel()


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s %(message)s")
    uvloop.run(main())
