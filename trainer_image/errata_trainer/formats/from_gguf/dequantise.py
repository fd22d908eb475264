"""A GGUF file's model as a checkpoint: its configuration, and its weights a tensor at a time."""

import math
from functools import cache
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
from gguf import GGMLQuantizationType as Quantisation
from safetensors.torch import save_file

from errata.gguf_file import Header
from errata_trainer.checkpoint import INDEX, NotRepairable, invalid, read_json, write_json
from errata_trainer.formats.from_gguf import rope
from errata_trainer.formats.architecture import ARCHITECTURES, HEAD, Architecture, not_listed

_SHARD_BYTES = 256 << 20
_SIZES = {
    "hidden_size": "embedding_length",
    "intermediate_size": "feed_forward_length",
    "num_hidden_layers": "block_count",
    "num_attention_heads": "attention.head_count",
    "max_position_embeddings": "context_length",
}
_EMBEDDING = "token_embd.weight"


def describe(header: Header, directory: Path) -> Architecture:
    """Write config.json, less the rope factors, which are among the weights."""
    write_json(directory / "config.json", _config(header))
    architecture = Architecture(directory)
    expected = {architecture.tensor_name(n): shape for n, shape in _shapes(header, architecture)}
    if architecture.gguf_name == "llama" and rope.TENSOR in header.tensors:
        expected[rope.TENSOR] = (architecture.head_size // 2,)
    if extra := sorted(header.tensors.keys() - expected):
        raise _variant(f"the tensor {extra[0]}")
    for name, shape in expected.items():
        if name not in header.tensors:
            raise invalid(f"The GGUF file lacks the tensor {name}.")
        found = header.tensors[name]
        if found.shape != shape:
            raise invalid(f"{name} has the shape {found.shape}; the metadata implies {shape}.")
        if not _readable(found.quantisation):
            message = f"{name} is stored as {found.quantisation.name}, which cannot be dequantised."
            raise NotRepairable("UnsupportedQuantisation", message)
    return architecture


def add_rope_factors(header: Header, file: Path, directory: Path) -> None:
    if rope.TENSOR in header.tensors:
        scaling = rope.scaling_of(header.values(file, rope.TENSOR), Architecture(directory).config)
        config = directory / "config.json"
        write_json(config, read_json(config) | {"rope_parameters": scaling})


def dequantise(header: Header, file: Path, directory: Path) -> None:
    """Write the weights beside config.json. No more than one shard is in memory."""
    architecture = Architecture(directory)
    dtype: torch.dtype = getattr(torch, _dtype(header))
    shards: list[list[str]] = [[]]
    held = 0
    for name, _ in _shapes(header, architecture):
        size = math.prod(header.tensors[architecture.tensor_name(name)].shape) * dtype.itemsize
        if held and held + size > _SHARD_BYTES:
            shards.append([])
            held = 0
        shards[-1].append(name)
        held += size
    placed: dict[str, str] = {}
    for number, names in enumerate(shards, 1):
        shard = f"model-{number:05}-of-{len(shards):05}.safetensors"
        save_file(
            {name: _weight(header, file, architecture, name, dtype) for name in names},
            directory / shard,
            {"format": "pt"},
        )
        placed |= dict.fromkeys(names, shard)
    write_json(directory / INDEX, {"metadata": {}, "weight_map": placed})


def _weight(
    header: Header, file: Path, architecture: Architecture, name: str, dtype: torch.dtype
) -> torch.Tensor:
    stored = architecture.tensor_name(name)
    weight = torch.empty(header.tensors[stored].shape, dtype=dtype)
    rows, done = weight.view(-1, weight.shape[-1]), 0
    for values in header.slices(file, stored):
        rows[done : done + len(values)] = part = torch.tensor(values).to(dtype)
        if not part.isfinite().all():
            raise invalid(f"The tensor {stored} holds NaN or infinite values.")
        done += len(values)
    return architecture.restore(name, weight).contiguous()


def _shapes(header: Header, architecture: Architecture) -> list[tuple[str, tuple[int, ...]]]:
    tied = "output.weight" not in header.tensors
    return [each for each in architecture.shapes.items() if not (tied and each[0] == HEAD)]


def _config(header: Header) -> dict[str, Any]:
    kind, tensors = header.architecture, header.tensors
    said = {key.removeprefix(f"{kind}."): value for key, value in header.metadata.items()}
    # Mistral is `llama` here. The engine reads no sliding window for that.
    if kind not in ARCHITECTURES:
        raise not_listed(kind)
    if said.get("expert_count"):
        raise not_listed(f"{kind} with experts")
    for key in _SIZES.values():
        if not isinstance(said.get(key), int) or said[key] < 1:
            raise invalid(f"The GGUF file gives no number for {kind}.{key}.")
    config = {name: said[key] for name, key in _SIZES.items()}
    if _EMBEDDING not in tensors or config["num_hidden_layers"] > len(tensors):
        raise invalid("The GGUF file lacks tensors that its metadata implies.")
    heads = config["num_attention_heads"]
    head_size = said.get("attention.key_length", config["hidden_size"] // heads)
    if said.get("rope.dimension_count", head_size) != head_size:
        raise _variant("partial rotary embeddings")
    if kind == "llama":
        config["attention_bias"] = "blk.0.attn_output.bias" in tensors
        config["mlp_bias"] = "blk.0.ffn_down.bias" in tensors
    return config | {
        "architectures": [ARCHITECTURES[kind].name],
        "model_type": kind,
        "dtype": _dtype(header),
        "vocab_size": tensors[_EMBEDDING].shape[0],
        "tie_word_embeddings": "output.weight" not in tensors,
        "num_key_value_heads": said.get("attention.head_count_kv", heads),
        "head_dim": head_size,
        "rms_norm_eps": said.get("attention.layer_norm_rms_epsilon"),
        "rope_parameters": _rope(said, tensors=rope.TENSOR in tensors),
        # Transformers' defaults are other tokens.
        "bos_token_id": said.get("tokenizer.ggml.bos_token_id"),
        "eos_token_id": said.get("tokenizer.ggml.eos_token_id"),
    }


def _rope(said: dict[str, Any], *, tensors: bool) -> dict[str, Any]:
    plain = {"rope_type": "default", "rope_theta": said.get("rope.freq_base", 10_000.0)}
    kind = said.get("rope.scaling.type", "linear")
    factor = said.get("rope.scaling.factor", said.get("rope.scale_linear")) or 1
    if said.get("rope.scaling.attn_factor", 1) != 1:
        raise _variant("a rope attention factor")
    if kind == "none" or (kind == "linear" and factor == 1):
        return plain
    if kind != "linear" or tensors:
        raise _variant(f"the rope scaling {kind}")
    return plain | {"rope_type": "linear", "factor": factor}


def _dtype(header: Header) -> str:
    """The file's own, if it is not quantised. F16 rounds eight times less than BF16."""
    kinds = {each.quantisation for each in header.tensors.values()} - {Quantisation.F32}
    return "float32" if not kinds else "bfloat16" if kinds == {Quantisation.BF16} else "float16"


@cache
def _readable(quantisation: Quantisation) -> bool:
    try:
        gguf.dequantize(np.zeros(gguf.GGML_QUANT_SIZES[quantisation][1], np.uint8), quantisation)
    except NotImplementedError:
        return False
    return True


def _variant(what: str) -> NotRepairable:
    return NotRepairable("UnsupportedVariant", f"The GGUF file has {what}, which is not supported.")
