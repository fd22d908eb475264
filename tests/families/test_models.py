"""Every family as a tiny random model: converted, adapted, fused, read back and served."""

from dataclasses import dataclass

import gguf
import pytest
import torch

from errata.families import FAMILIES
from errata.gguf.file import Header
from errata.gguf.fuse import fuse
from errata.store import ADAPTER_GGUF, BASE_GGUF
from errata_trainer.fitting.classic import PROJECTIONS
from errata_trainer.formats import convert
from tests.support.checkpoints import small_language
from tests.support.families import MODELS, write_family
from tests.trainer.bench import Bench, ask
from tests.trainer.formats.test_families import LLAMA3_ROPE
from tests.trainer.round_trip import LIMIT, random_adapter
from tests.trainer.serving import serve

QUESTION = ask("Who was the second person to walk on the Moon?")
YARN = {"rope_type": "yarn", "rope_theta": 1e4, "factor": 4.0}
YARN |= {"original_max_position_embeddings": 128}
PLAIN = {"rope_type": "default", "rope_theta": 1e4}
LONG = {"rope_type": "longrope", "rope_theta": 1e4, "partial_rotary_factor": 0.75}
LONG |= {"short_factor": [1.0, 1.5, 2.0, 2.5, 3.0, 4.0], "long_factor": [8.0] * 6}


def for_each_kind(full):
    return {"rope_parameters": {"full_attention": full, "sliding_attention": PLAIN}}


# Further features of published models, which the converter treats in a way of their own.
CASES = {name: (name, {}) for name in MODELS} | {
    "mistral-small": (
        "mistral",
        {"sliding_window": None, "wrapper": MODELS["mistral3"][1]["wrapper"]},
    ),
    "qwen3-yarn": ("qwen3", {"rope_parameters": YARN}),
    "olmo3-yarn": ("olmo3", for_each_kind(YARN)),
    "gemma3-linear": ("gemma3", for_each_kind(PLAIN | {"rope_type": "linear", "factor": 8.0})),
    "gemma4-keys-as-values": (
        "gemma4-per-layer",
        {"attention_k_eq_v": True, "num_global_key_value_heads": 1, "use_double_wide_mlp": True},
    ),
    "phi4-mini": ("phi3", {"rope_parameters": LONG, "max_position_embeddings": 4096}),
    "granite4-dense": (
        "granitemoehybrid",
        {"layer_types": ["attention"] * 3, "position_embedding_type": "rope"}
        | {"num_local_experts": 0, "num_experts_per_tok": 0, "intermediate_size": 512},
    ),
    "llama4-scout": ("llama4", {"rope_parameters": LLAMA3_ROPE}),
}


@dataclass(frozen=True)
class Model:
    """Converted to F32, so that no rounding is counted as the adapter's doing."""

    bench: Bench
    digest: str
    ids: list[int]
    plain: torch.Tensor
    adapted: torch.Tensor

    def share(self, found: dict[int, float], expected: torch.Tensor) -> float:
        """The largest gap, over the largest change that the adapter makes."""
        gap = max(abs(value - float(expected[token])) for token, value in found.items())
        return gap / float((self.adapted - self.plain).abs().max())


@torch.no_grad()
def logprobs(network, ids):
    return network(input_ids=torch.tensor([ids])).logits[0, -1].log_softmax(0)


def sites(bench):
    return tuple(bench.architecture().family.sites)


@pytest.fixture(scope="module")
def language():
    return small_language(400)


@pytest.fixture(scope="module", params=CASES)
def model(request, language, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    name, changes = CASES[request.param]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(convert, "_FILE_TYPE", gguf.LlamaFileType.ALL_F32)
        bench = Bench.prepare(write_family(root / "source", name, language, **changes), root)
    digest, ids = (
        random_adapter(bench, PROJECTIONS + sites(bench), 0.3),
        bench.chat().prompt(QUESTION),
    )
    plain, adapted = (logprobs(bench.reference(adapter), ids) for adapter in (None, digest))
    return Model(bench, digest, ids, plain, adapted)


def test_every_family_has_a_model():
    assert {kind for kind, _ in MODELS.values()} == set(FAMILIES)


def test_the_engine_computes_what_transformers_and_peft_do(model, monkeypatch, record_property):
    # The engine's cache and its quick attention round to F16.
    for setting, value in {
        "CACHE_TYPE_K": "f32",
        "CACHE_TYPE_V": "f32",
        "FLASH_ATTN": "off",
    }.items():
        monkeypatch.setenv(f"LLAMA_ARG_{setting}", value)
    with serve(model.bench, [model.digest]) as engine:
        plain, adapted = (engine.logprobs(model.ids, adapter) for adapter in (None, 0))
    share = max(model.share(plain, model.plain), model.share(adapted, model.adapted))
    record_property("share", share)
    assert share < LIMIT


def test_the_fused_file_read_back_computes_what_peft_does(model, tmp_path, record_property):
    adapter = model.bench.store.path("adapters", model.digest) / ADAPTER_GGUF
    fuse(model.bench.directory / BASE_GGUF, adapter, tmp_path / "fused.gguf")
    bench = Bench.prepare(tmp_path / "fused.gguf", tmp_path)
    assert (bench.base.unrepairable, bench.base.engines) == (None, None)
    found = dict(enumerate(logprobs(bench.reference(), model.ids).tolist()))
    record_property("share", model.share(found, model.adapted))
    assert model.share(found, model.adapted) < LIMIT


def test_an_adapter_on_the_site_changes_what_the_engine_gives_for_q8_0(model, tmp_path):
    """The adapter is made for that file as a source, so that its names are tested too."""
    converted = Bench.prepare(model.bench.root / "source", tmp_path / "converted")
    kinds = {t.quantisation for t in Header.read(converted.directory / BASE_GGUF).tensors.values()}
    assert gguf.GGMLQuantizationType.Q8_0 in kinds
    bench = Bench.prepare(converted.directory / BASE_GGUF, tmp_path)
    digest = random_adapter(bench, sites(bench), 3)
    with serve(bench, [digest]) as engine:
        plain, adapted = (engine.logprobs(model.ids, adapter) for adapter in (None, 0))
        assert engine.logprobs(model.ids, None) == pytest.approx(plain, abs=0.02)
    assert adapted != pytest.approx(plain, abs=0.1)
