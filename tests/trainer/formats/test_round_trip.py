"""The round trip by Transformers' own GGUF loader. tests/families has one for every family."""

import pytest
import torch
from transformers import AutoModelForCausalLM

from errata.families import FAMILIES
from errata.store import BASE_GGUF
from errata_trainer.formats.architecture import Architecture
from tests.support.checkpoints import small_language, write_checkpoint
from tests.support.services import llama_cpp
from tests.trainer import round_trip
from tests.trainer.bench import Bench

PROJECTIONS = ("q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj")


def reload(file):
    return AutoModelForCausalLM.from_pretrained(
        file.parent, gguf_file=file.name, dtype=torch.float32
    )


@pytest.fixture(scope="module", params=["llama", "mistral", "qwen2", "qwen3"])
def bench(request, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    bench = Bench.prepare(
        write_checkpoint(root / "source", request.param, small_language(400)), root
    )
    assert bench.base.architecture == FAMILIES[request.param].name
    return bench


def error(bench, base):
    return round_trip.error(bench, round_trip.random_adapter(bench, PROJECTIONS, 0.3), base, reload)


def test_from_safetensors(bench):
    # The base is read back too: Q8_0's rounding is not the adapter's doing.
    assert error(bench, reload(bench.directory / BASE_GGUF)) < round_trip.LIMIT


def test_from_a_quantised_gguf(bench, tmp_path):
    file = llama_cpp.quantise(bench.directory / BASE_GGUF, tmp_path / "q.gguf", "Q4_K_M")
    quantised = Bench.prepare(file, tmp_path)
    assert error(quantised, quantised.reference()) < round_trip.LIMIT


def test_without_the_permutation_it_fails_for_llama_and_mistral_alone(bench, monkeypatch):
    monkeypatch.setattr(Architecture, "arrange", lambda self, name, rows: rows)
    found = error(bench, reload(bench.directory / BASE_GGUF))
    permuted = bench.base.architecture in ("LlamaForCausalLM", "MistralForCausalLM")
    assert found > 10 * round_trip.LIMIT if permuted else found < round_trip.LIMIT
