"""`GET /v1/local`: what `errata doctor` cannot know of a local server from outside."""

import shutil
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI

from errata.control.custody import Home
from errata_gateway.api.guards import Guards
from errata_gateway.services import Services


def add_route(app: FastAPI, gateway: Services, state: Path, store: Path, home: Home) -> None:
    guards = Guards(gateway.keys, gateway.cache, gateway.settings.requests_per_minute)

    @app.get("/v1/local", dependencies=[Depends(guards.reviewer)])
    async def about() -> dict[str, Any]:
        # The store may be a link to another disk.
        disks = {path.stat().st_dev: path for path in (store, state)}
        return {
            "free_bytes": {str(path): shutil.disk_usage(path).free for path in disks.values()},
            "store": str(store),
            "unexplained": sorted(home.unexplained.values()),
        }
