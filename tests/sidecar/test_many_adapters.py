"""Starting with the adapters of many shards."""

import json

import pytest

from errata.engine import EngineFiles, Setup
from errata.engines import LlamaCpp
from errata.resources import Serving
from errata.steps import StepError
from errata.store import ADAPTER_GGUF, Store, manifest
from errata_sidecar.keeper import Keeper

FINGERPRINT, DIGEST = "f" * 64, "a" * 64


async def test_an_adapter_is_hashed_again_only_after_a_change(tmp_path, monkeypatch):
    store, staged, hashed = Store(tmp_path, "chat"), tmp_path / "staged", []
    store.path("bases", FINGERPRINT).mkdir(parents=True)
    staged.mkdir()
    (staged / "adapter_config.json").write_text(
        json.dumps({"base_model_name_or_path": FINGERPRINT})
    )
    (staged / ADAPTER_GGUF).write_text("weights")
    store.publish(staged, "adapters", DIGEST)
    sha256 = manifest.sha256
    monkeypatch.setattr(manifest, "sha256", lambda path: hashed.append(path.name) or sha256(path))
    files = EngineFiles(fingerprint=FINGERPRINT, adapters=[DIGEST])
    setup = Setup(model="chat", files=files, serving=Serving())
    keeper = Keeper(LlamaCpp(setup, store, tmp_path, 0), None)

    checked = await keeper.fetch(await keeper.fetch())
    assert hashed.count(ADAPTER_GGUF) == 1
    (tmp_path / "other").write_text("damaged")
    (tmp_path / "other").replace(store.path("adapters", DIGEST) / ADAPTER_GGUF)
    with pytest.raises(StepError, match="does not match"):
        await keeper.fetch(checked)
