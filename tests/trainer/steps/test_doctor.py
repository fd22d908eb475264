"""`errata doctor hf://...` and prepare's check for room, against a stand-in for the hub."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from errata.steps import StepError
from errata.store import BASE_GGUF
from errata.store.manifest import Manifest
from errata_cli.doctor import checkup
from errata_trainer.checkpoint import WEIGHTS
from errata_trainer.sizing import Sizes
from tests.trainer.bench import Bench
from tests.trainer.steps.test_hub import URI, files, ggufs, hub
from tests.trainer.steps.test_prepare import refusal

__all__ = ["files", "ggufs", "hub"]

QWEN3_8B = {
    "model_type": "qwen3",
    "hidden_size": 4096,
    "intermediate_size": 12288,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "vocab_size": 151_936,
}
PLAIN_INSTALL = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "numpy", "gguf"]))
from errata_cli.main import app
app()
"""


def findings(uri=URI):
    return {finding.check: finding for finding in checkup.of_source(uri).findings}


def configured(files, **changes):
    return files | {"config.json": json.dumps(json.loads(files["config.json"]) | changes).encode()}


def test_the_command_needs_neither_torch_nor_the_weights(hub, files, tmp_path):
    hub.push(files)
    env = os.environ | {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path), "no_proxy": "127.0.0.1"}
    env |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "0"}
    command = [sys.executable, "-c", PLAIN_INSTALL, "doctor", URI]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "can be repaired on llama.cpp, vLLM" in done.stdout
    assert "config.json" in hub.downloads
    assert WEIGHTS not in str([hub.downloads, hub.ranges])


def test_a_gguf_file_is_judged_by_its_header(hub, ggufs):
    hub.push(ggufs)
    assert findings(f"{URI}/q8/model.gguf")["repairs"].level == "ok"
    assert not hub.downloads
    assert "q8/model.gguf" in findings(f"{URI}/other.gguf")["source"].message
    assert "q8/model.gguf" in findings()["source"].message


@pytest.mark.parametrize(
    "changes",
    [
        {"model_type": "falcon", "architectures": ["FalconForCausalLM"]},
        {"quantization_config": {"quant_method": "bitsandbytes"}},
        {"rope_parameters": {"rope_type": "dynamic", "rope_theta": 1e4, "factor": 2.0}},
    ],
)
def test_it_refuses_in_the_words_of_prepare(changes, hub, files, tmp_path):
    hub.push(configured(files, **changes))
    found = findings()["repairs"]
    assert (found.level, "vLLM" in found.fix) == ("fault", True)
    assert found.message in refusal(URI, tmp_path).message


@pytest.mark.parametrize("gated", [True, False])
def test_a_gated_or_missing_repository_is_a_fault(gated, hub, files):
    hub.push(files)
    hub.token = "not given"
    found = findings(URI if gated else "hf://owner/absent")["source"]
    assert found.level == "fault"
    assert all(words in found.message for words in ("HF_TOKEN", "401" if gated else "404"))


def test_the_estimates_are_near_what_prepare_stores(bench, files):
    stored = Manifest.read(bench.directory).files
    config = json.loads(files["config.json"])
    sizes = Sizes.of_checkpoint(config, len(files[WEIGHTS]), converted=True)
    assert sizes.gguf == pytest.approx(stored[BASE_GGUF].size, rel=0.25)
    assert sizes.store == pytest.approx(sum(entry.size for entry in stored.values()), rel=0.5)


def test_an_8b_model_does_not_fit_in_20_gib_and_trains_in_8():
    sizes = Sizes.of_checkpoint(QWEN3_8B, 16_381_470_720, converted=True)
    assert (sizes.store >> 30, sizes.training >> 30, sizes.cache_per_token) == (24, 5, 147_456)


@pytest.mark.parametrize("file", ["", "/q8/model.gguf"])
def test_prepare_downloads_no_weights_that_would_not_fit(
    file, hub, files, ggufs, tmp_path, monkeypatch
):
    hub.push(ggufs | files)
    little = SimpleNamespace(f_blocks=9, f_bavail=1, f_frsize=1 << 20)
    monkeypatch.setattr(
        "errata_trainer.sizing.os", SimpleNamespace(statvfs=lambda _: little, environ={})
    )
    with pytest.raises(StepError, match="has 1 MiB free") as raised:
        Bench.prepare(URI + file, tmp_path)
    assert (raised.value.failure.reason, raised.value.failure.permanent) == ("StoreFull", False)
    assert not {WEIGHTS, "q8/model.gguf"} & set(hub.downloads)
