"""`GET /v1/local`: what `errata doctor` cannot know of a local server from outside."""

import shutil
from pathlib import Path
from typing import Any

from fastapi import FastAPI

from errata.control.custody import Home
from errata_gateway.api.guards import Api


def add_route(app: FastAPI, state: Path, store: Path, home: Home) -> None:
    api: Api = app.state.api

    @api.reviewer.get("/v1/local")
    async def get_local() -> dict[str, Any]:
        """The disks and the store of a local server."""
        # The store may be a link to another disk.
        disks = {path.stat().st_dev: path for path in (store, state)}
        return {
            "free_bytes": {str(path): shutil.disk_usage(path).free for path in disks.values()},
            "store": str(store),
            "unexplained": sorted(home.unexplained.values()),
        }
