import shutil
from dataclasses import replace

import gguf
import numpy as np
import pytest

from errata.gguf.fuse import fuse, fused_size
from errata.repair.acceptance import Reply
from errata.store import ADAPTER_GGUF, BASE_GGUF, Store
from tests.export.tiny import FACTS
from tests.trainer.bench import ask
from tests.trainer.serving import serve

# 512 rows, which is more than are fused at once.
UP = "blk.0.ffn_up.weight"


def write_adapter(path, tensors, architecture="llama", alpha=6.0):
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, alpha)
    for name, values in tensors.items():
        writer.add_tensor(name, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def pair(name=UP, rows=512, columns=64, size=0.1):
    random = np.random.default_rng(0)
    return {
        f"{name}.lora_a": random.normal(0, size, (4, columns)).astype(np.float32),
        f"{name}.lora_b": random.normal(0, size, (rows, 4)).astype(np.float32),
    }


def metadata(file):
    fields = (field for field in file.fields.values() if field.name != "GGUF.kv_count")
    return {field.name: b"".join(part.tobytes() for part in field.parts) for field in fields}


@pytest.mark.parametrize(("alpha", "scale"), [(6, 1.5), (0, 1)])
def test_only_the_adapted_matrices_change(bench, tmp_path, alpha, scale):
    base, target = bench.directory / BASE_GGUF, tmp_path / "fused"
    adapter = write_adapter(tmp_path / "adapter", pair(), alpha=alpha)
    fuse(base, adapter, target, {"errata.note": "Tromsø"})

    before, after = gguf.GGUFReader(base), gguf.GGUFReader(target)
    assert after.fields.pop("errata.note").contents() == "Tromsø"
    assert list(metadata(after).items()) == list(metadata(before).items())
    changed = []
    for old, new in zip(before.tensors, after.tensors, strict=True):
        assert (new.name, list(new.shape)) == (old.name, list(old.shape))
        if (new.tensor_type, new.data.tobytes()) != (old.tensor_type, old.data.tobytes()):
            changed.append((old, new))
    ((old, new),) = changed
    assert (new.name, new.tensor_type) == (UP, gguf.GGMLQuantizationType.F16)
    a, b = pair().values()
    expected = gguf.dequantize(old.data, old.tensor_type) + scale * b @ a
    np.testing.assert_allclose(new.data, expected, rtol=1e-3, atol=1e-6)
    assert target.stat().st_size <= fused_size(base, adapter)


@pytest.mark.parametrize(
    ("tensors", "architecture", "complaint"),
    [
        (pair(), "qwen3", "is for qwen3"),
        (pair("blk.9.ffn_up.weight"), "llama", "no tensor blk.9"),
        (pair(rows=256), "llama", "another shape"),
        (pair(columns=1), "llama", "another shape"),
        (dict([pair().popitem()]), "llama", "not a LoRA adapter"),
        ({}, "llama", "not a LoRA adapter"),
        (pair(size=1000), "llama", "does not fit in F16"),
    ],
)
def test_a_wrong_adapter_is_refused(bench, tmp_path, tensors, architecture, complaint):
    adapter = write_adapter(tmp_path / "adapter", tensors, architecture)
    with pytest.raises(ValueError, match=complaint):
        fuse(bench.directory / BASE_GGUF, adapter, tmp_path / "fused")
    assert not (tmp_path / "fused").exists()


def test_llama_server_runs_the_fused_file_like_the_base_with_the_adapter(bench, adapters, tmp_path):
    # The trained one, and one with an alpha that is not its rank.
    digests = [adapters[0].digest, "1" * 64]
    root = shutil.copytree(bench.root, tmp_path / "store")
    bench = replace(bench, root=root, store=Store(root, "chat"))
    bench.store.path("adapters", digests[1]).mkdir()
    tensors = pair(size=0.3) | pair("blk.1.attn_k.weight", rows=32, size=0.3)
    write_adapter(bench.store.path("adapters", digests[1]) / ADAPTER_GGUF, tensors)
    prompts = [bench.chat().prompt(ask(question)) for question in ("Why?", *FACTS)]
    with serve(bench, digests) as engine:
        plain, *adapted = ([engine.logprobs(p, index) for p in prompts] for index in (None, 0, 1))

    for digest, expected in zip(digests, adapted, strict=True):
        fused = replace(bench, base=bench.base.model_copy(update={"fingerprint": digest}))
        fused.directory.mkdir()
        adapter = bench.store.path("adapters", digest) / ADAPTER_GGUF
        fuse(bench.directory / BASE_GGUF, adapter, fused.directory / BASE_GGUF)
        with serve(fused, []) as engine:
            found = [engine.logprobs(prompt, None) for prompt in prompts]
            if digest == adapters[0].digest:
                for question, answer in FACTS.items():
                    assert engine.generate(ask(question), None) == Reply(answer, finished=True)
        assert gap(found, expected) < 0.3 < 1.5 < gap(plain, expected)


def gap(found, expected):
    """On the likeliest tokens. One that is not listed is at most as likely as the last that is."""
    return max(
        abs(one.get(token, min(one.values())) - logprob)
        for one, other in zip(found, expected, strict=True)
        for token, logprob in list(other.items())[:5]
    )
