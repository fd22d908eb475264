"""`errata doctor` asks a local server about its state directory."""

import asyncio
import json
import shutil

import openai
import pytest

from errata.control.custody import Home
from errata_cli.local import about
from tests.gateway.gateway import get
from tests.support.backups import errata
from tests.support.lifecycle.installed import HERE


async def test_it_names_the_server_s_disk_and_files_from_anywhere(gateway, tmp_path, monkeypatch):
    (store := tmp_path / "state/store").mkdir(parents=True)
    await (home := Home(HERE)).report("old", "No resource explains v1/old.")
    about.add_route(gateway.server.config.app, store.parent, store, home)
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(
        shutil, "disk_usage", lambda path: usage._replace(free=9 if path == store.parent else 2**40)
    )
    words = "doctor", "-o", "json", "--url", gateway.url, "--key", gateway.reviewer.api_key
    result = await asyncio.to_thread(errata, *words, program="errata")
    found = {f["check"]: (f["level"], f["message"]) for f in json.loads(result.stdout)["findings"]}
    assert found["disk"] == ("fault", f"0.0 GiB are free for {store.parent}.")
    assert found["store"] == ("warning", "No resource explains v1/old.")
    with pytest.raises(openai.PermissionDeniedError):
        await get(gateway.client, "/local")
