"""Safetensors checkpoints that can be served but not repaired."""

import shutil

import pytest

from errata.engines.state import EngineFiles, Setup
from errata.engines.vllm import Vllm
from errata.resources import Serving
from errata.store import BASE_GGUF, CHECKPOINT, Store
from errata_trainer.checkpoint import WEIGHTS
from errata_trainer.fitting import protected
from tests.trainer.bench import Bench
from tests.trainer.steps.test_prepare import (
    OWN_CODE,
    config,
    refusal,
    rename,
    tokenizer,
    truncate,
)

GEMMA = config(model_type="gemma", architectures=["GemmaForCausalLM"])
MISTRAL = {"model_type": "mistral", "architectures": ["MistralForCausalLM"]}
YARN = {"rope_type": "yarn", "rope_theta": 1e4, "factor": 2.0}
ARCHITECTURE, VARIANT, TOKENIZER = (
    f"Unsupported{what}" for what in ("Architecture", "Variant", "Tokenizer")
)
ONLY_VLLM = {
    "other architecture": (GEMMA, ARCHITECTURE, "GemmaForCausalLM cannot be repaired"),
    "code that is built in by now": (
        config(model_type="phi", architectures=["PhiForCausalLM"], auto_map=OWN_CODE),
        ARCHITECTURE,
        "Qwen3",
    ),
    "quantised": (
        config(quantization_config={"quant_method": "bitsandbytes"}),
        "Quantised",
        "quantised",
    ),
    "other activation": (config(hidden_act="gelu"), VARIANT, "gelu"),
    "other rope": (config(rope_parameters=YARN), VARIANT, "yarn"),
    "short window": (config(**MISTRAL, sliding_window=64), VARIANT, "window of 64"),
    "other splitting": (tokenizer(pre_tokenizer={"type": "Whitespace"}), TOKENIZER, "split"),
    "lower-casing": (tokenizer(normalizer={"type": "Lowercase"}), TOKENIZER, "normalizer"),
    "old tokenizer": (rename("tokenizer.json", "tokenizer.model"), TOKENIZER, "no tokenizer.json"),
}


@pytest.mark.parametrize("case", ONLY_VLLM)
def test_vllm_alone_gets_it_with_the_reason(case, source, tmp_path):
    change, reason, words = ONLY_VLLM[case]
    change(source)
    message = refusal(source, tmp_path, engine="ollama").message
    assert words in message
    assert "Set runtime.engine to vllm" in message
    base = Bench.prepare(source, tmp_path, engine="vllm").base
    assert (base.unrepairable.reason, base.engines) == (reason, ["vllm"])
    assert words in base.unrepairable.message
    assert Bench.prepare(source, tmp_path, engine="vllm").base == base


def test_it_keeps_what_vllm_needs_and_neither_code_nor_pickles(source, tmp_path):
    GEMMA(source)
    needed = {"preprocessor_config.json", "tokenizer.model"}
    kept = {path.name for path in source.iterdir()} | needed
    for name in (*needed, "modeling.py", "pytorch_model.bin", "training_args.bin"):
        (source / name).write_text("{}")
    bench = Bench.prepare(source, tmp_path, engine="vllm")
    assert {path.name for path in bench.checkpoint.iterdir()} == kept


@pytest.mark.parametrize(
    ("damage", "words"), [(truncate, "damaged"), (rename(WEIGHTS, "pytorch_model.bin"), "pickled")]
)
def test_its_weights_must_be_whole_safetensors(damage, words, source, tmp_path):
    GEMMA(source)
    damage(source)
    assert words in refusal(source, tmp_path, engine="vllm").message


def test_a_base_that_an_earlier_release_only_served_gets_the_files_that_it_lacks(source, tmp_path):
    base = Bench.prepare(source, tmp_path / "new").base
    store = Store(tmp_path, "chat")
    shutil.copytree(source, tmp_path / "old" / CHECKPOINT)
    store.publish(tmp_path / "old", "bases", base.fingerprint)

    bench = Bench.prepare(source, tmp_path)
    assert bench.base == base
    assert {BASE_GGUF, protected.FILE} <= store.manifest("bases", base.fingerprint).files.keys()
    stamps = store.stamps("bases")
    Bench.prepare(source, tmp_path)
    assert store.stamps("bases") == stamps


def test_vllm_gets_only_the_lora_flags_that_its_adapters_need(bench):
    def flags(**fields):
        files = EngineFiles(fingerprint=bench.base.fingerprint, **fields)
        setup = Setup(model="chat", files=files, serving=Serving(engine="vllm"))
        arguments = Vllm(setup, bench.store, bench.root, 8000).arguments()
        return {each for each in arguments if each.startswith("--") and "lora" in each}

    assert flags(repairable=False) == set()
    assert flags() - flags(all_modules=True) == {"--lora-target-modules"}
    assert "--enable-lora" in flags(all_modules=True)
