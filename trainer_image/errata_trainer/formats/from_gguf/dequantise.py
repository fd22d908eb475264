"""A GGUF file's model as a checkpoint, by running llama.cpp's converter backwards.

The converter only moves a matrix's elements: it permutes, splits and stacks. The inverse of such a
move is its transpose, which is what back-propagation computes. So no family needs code here.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
from gguf import GGMLQuantizationType as Quantisation
from safetensors.torch import save_file
from torch import Tensor
from transformers.core_model_loading import revert_weight_conversion

from errata.gguf.file import Header
from errata.resources.reasons import Reason
from errata.steps import StepError
from errata_trainer.checkpoint import INDEX, NotRepairable, invalid, read_json, write_json
from errata_trainer.formats import convert
from errata_trainer.formats.architecture import HEAD, Architecture
from errata_trainer.formats.from_gguf import rope
from errata_trainer.formats.from_gguf.config import config_of, dtype_of, variant

_SHARD_BYTES = 256 << 20
# These architectures' metadata leaves nothing to infer, so a file that contradicts it is damaged.
_PLAIN_ARCHITECTURES = ("llama", "qwen2", "qwen3")


def describe(header: Header, directory: Path) -> Architecture:
    """Write config.json, less the rope factors, and check that it implies the file's tensors."""
    try:
        write_json(directory / "config.json", config_of(header))
        architecture = Architecture(directory)
        _check(header, architecture, directory)
    except StepError as error:
        doubtful = header.architecture not in _PLAIN_ARCHITECTURES
        if doubtful and error.failure.permanent and not isinstance(error, NotRepairable):
            raise NotRepairable(Reason.UNSUPPORTED_VARIANT, error.failure.message) from error
        raise
    return architecture


def _check(header: Header, architecture: Architecture, directory: Path) -> None:
    expected = {
        name: tuple(tensor.shape)
        for _, _, made in _converted(header, architecture, directory, "meta")
        for name, tensor in made.items()
    }
    for name in sorted(header.tensors.keys() - expected):
        if not _is_spare(name, architecture):
            raise variant(f"the tensor {name}")
    for name, shape in expected.items():
        if name not in header.tensors:
            raise invalid(f"The GGUF file lacks the tensor {name}.")
        found = header.tensors[name]
        if found.shape != shape:
            raise invalid(f"{name} has the shape {found.shape}; the metadata implies {shape}.")
        if not _readable(found.quantisation):
            message = f"{name} is stored as {found.quantisation.name}, which cannot be dequantised."
            raise NotRepairable(Reason.UNSUPPORTED_QUANTISATION, message)


def _is_spare(name: str, architecture: Architecture) -> bool:
    """Whether a tensor is rope factors, or one that the engine does not use for a reply."""
    if not (found := re.fullmatch(r"blk\.(\d+)\.(\w+)\..+", name)):
        return name in rope.TENSORS.get(architecture.family.rope or "", ())
    config = architecture.config
    from_the_end = config.num_hidden_layers - int(found[1])
    if from_the_end <= 0:  # A block for speculative decoding.
        return architecture.family.recurrent is not None
    shares_keys = from_the_end <= getattr(config, "num_kv_shared_layers", 0)
    return shares_keys and found[2] in ("attn_k", "attn_v", "attn_k_norm")


def add_rope_factors(header: Header, file: Path, directory: Path) -> None:
    """Adds to config.json the rope scaling that the file stores as tensors."""
    architecture = Architecture(directory)
    kind = architecture.family.rope or ""
    if (names := rope.TENSORS.get(kind)) and all(name in header.tensors for name in names):
        factors = [header.values(file, name) for name in names]
        parameters = rope.parameters_of(kind, factors, architecture.config)
        config = directory / "config.json"
        write_json(config, read_json(config) | {"rope_parameters": parameters})


def dequantise(header: Header, file: Path, directory: Path) -> None:
    """Write the weights beside config.json. No more than one shard is kept in memory."""
    placed: dict[str, str] = {}
    for number, shard in enumerate(_shards(_weights(header, file, directory)), 1):
        name = f"model-{number:05}.safetensors"
        save_file(shard, directory / name, {"format": "pt"})
        placed |= dict.fromkeys(shard, name)
    write_json(directory / INDEX, {"metadata": {}, "weight_map": placed})


def _shards(weights: Iterator[tuple[str, Tensor]]) -> Iterator[dict[str, Tensor]]:
    shard: dict[str, Tensor] = {}
    held = 0
    for name, weight in weights:
        shard[name], held = weight, held + weight.nbytes
        if held >= _SHARD_BYTES:
            yield shard
            shard.clear()
            held = 0
    if shard:
        yield shard


def _weights(header: Header, file: Path, directory: Path) -> Iterator[tuple[str, Tensor]]:
    dtype: torch.dtype = getattr(torch, dtype_of(header))
    waiting: dict[str, Tensor] = {}  # The converter holds experts back until it has a block's.
    for name, zeros, made in _converted(header, Architecture(directory), directory, "cpu"):
        waiting[name] = zeros
        if not made:
            continue
        values = [_values(header, file, stored, tensor.dtype) for stored, tensor in made.items()]
        if name.endswith(".A_log"):  # Stored as -exp(A_log), whose slope at zero is -1.
            values = [-(-value).log() for value in values]
        elif zeros.ndim == 1:  # Some norms' gains are stored with 1 added.
            values = [a - b.detach() for a, b in zip(values, made.values(), strict=True)]
        found = torch.autograd.grad(
            [*made.values()], [*waiting.values()], values, allow_unused=True
        )
        for own, weight in zip(list(waiting), found, strict=True):
            if weight is not None:
                del waiting[own]
                yield own, weight.to(dtype).contiguous()


def _converted(
    header: Header, architecture: Architecture, directory: Path, device: str
) -> Iterator[tuple[str, Tensor, dict[str, Tensor]]]:
    """Each of the checkpoint's tensors as zeros, and the GGUF tensors that it completes."""
    skeleton = architecture.skeleton()
    tensors = revert_weight_conversion(skeleton, skeleton.state_dict())
    if architecture.config.tie_word_embeddings:
        del tensors[HEAD]
    fused = any("ffn_gate_up_exps" in name for name in header.tensors)
    with convert.explained():
        converter: Any = convert.converter_for(directory, fuse_gate_up_exps=fused)
        for name, tensor in tensors.items():
            dtype = torch.float32 if tensor.ndim == 1 else getattr(torch, dtype_of(header))
            zeros = torch.zeros((), dtype=dtype, device=device).expand(tensor.shape)
            own, _ = converter.filter_tensors((name, None))
            block = next((int(part) for part in own.split(".") if part.isdecimal()), None)
            with torch.enable_grad():
                made = dict(converter.modify_tensors(zeros.requires_grad_(), own, block))
            yield name, zeros, made


def _values(header: Header, file: Path, name: str, dtype: torch.dtype) -> Tensor:
    tensor = torch.empty(header.tensors[name].shape, dtype=dtype)
    rows, done = tensor.view(-1, tensor.shape[-1]), 0
    for values in header.slices(file, name):
        rows[done : done + len(values)] = part = torch.tensor(values).to(dtype)
        if not part.isfinite().all():
            raise invalid(f"The tensor {name} holds NaN or infinite values.")
        done += len(values)
    return tensor


@cache
def _readable(quantisation: Quantisation) -> bool:
    try:
        gguf.dequantize(np.zeros(gguf.GGML_QUANT_SIZES[quantisation][1], np.uint8), quantisation)
    except NotImplementedError:
        return False
    return True
