"""A checkpoint as a Q8_0 GGUF file, written a tensor at a time."""

import math
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Quantisation
from safetensors import SafetensorError, safe_open

from errata_trainer.checkpoint import invalid, unsupported, weight_files
from errata_trainer.formats import rope
from errata_trainer.formats.architecture import HEAD, Architecture
from errata_trainer.tokens.chat import Chat

# Quantising makes several float32 copies of its input, so a large tensor goes in slices.
_SLICE_ELEMENTS = 1 << 18


@dataclass(frozen=True)
class _Stored:
    file: Path
    shape: tuple[int, ...]
    dtype: str

    @property
    def quantisation(self) -> Quantisation:
        if len(self.shape) == 1:
            return Quantisation.F32
        block, _ = gguf.GGML_QUANT_SIZES[Quantisation.Q8_0]
        return Quantisation.F16 if self.shape[-1] % block else Quantisation.Q8_0


def convert(directory: Path, architecture: Architecture, chat: Chat, target: Path) -> None:
    tensors = _survey(directory, architecture)
    scaled = architecture.rope["rope_type"] == "llama3"
    factors = rope.factors_of(architecture.config) if scaled else None
    writer = gguf.GGUFWriter(target, architecture.gguf_name)
    _describe(writer, architecture)
    chat.write(writer, architecture.config.vocab_size)
    if factors is not None:
        writer.add_tensor_info(rope.TENSOR, factors.shape, factors.dtype, factors.nbytes)
    for name, stored in tensors.items():
        size = math.prod(gguf.quant_shape_to_byte_shape(stored.shape, stored.quantisation))
        writer.add_tensor_info(
            architecture.tensor_name(name),
            stored.shape,
            np.dtype(np.float32),
            size,
            raw_dtype=stored.quantisation,
        )
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        if factors is not None:
            writer.write_tensor_data(factors)
        for name, stored in tensors.items():
            writer.write_tensor_data(_quantise(name, stored, architecture))
    finally:
        writer.close()


def _quantise(name: str, stored: _Stored, architecture: Architecture) -> np.ndarray:
    # Opened for each tensor, so that the pages of those before it do not stay mapped.
    with safe_open(stored.file, "pt") as file:
        tensor = architecture.arrange(name, file.get_tensor(name))
        slices = []
        for rows in tensor.split(max(1, _SLICE_ELEMENTS // stored.shape[-1])):
            values = rows.float().numpy()
            if not np.isfinite(values).all():
                raise invalid(f"The tensor {name} holds NaN or infinite values.")
            slices.append(gguf.quantize(values, stored.quantisation))
        return np.concatenate(slices)


def _survey(directory: Path, architecture: Architecture) -> dict[str, _Stored]:
    """Where each tensor is. Transformers would fill a missing one with random numbers."""
    found, expected = stored_tensors(directory), dict(architecture.shapes)
    for name, stored in found.items():
        if stored.dtype not in ("F32", "F16", "BF16"):
            raise unsupported(
                f"The tensor {name} is stored as {stored.dtype}, "
                "and config.json does not say how it was quantised."
            )
    if architecture.config.tie_word_embeddings and HEAD not in found:
        del expected[HEAD]
    for name, shape in expected.items():
        if name not in found:
            raise invalid(f"The weights lack the tensor {name}.")
        if found[name].shape != shape:
            raise invalid(f"{name} has the shape {found[name].shape}; config.json implies {shape}.")
    # Older checkpoints saved the rotary frequencies, which every loader computes again.
    extra = sorted(name for name in found.keys() - expected if not name.endswith(".inv_freq"))
    if extra:
        raise unsupported(f"The tensor {extra[0]} has no place in a {architecture.name} model.")
    return {name: found[name] for name in expected}


def stored_tensors(directory: Path) -> dict[str, _Stored]:
    found = {}
    for file_name in weight_files(directory):
        try:
            with safe_open(directory / file_name, "pt") as file:
                for name in file.offset_keys():
                    view = file.get_slice(name)
                    shape = tuple(view.get_shape())
                    found[name] = _Stored(directory / file_name, shape, view.get_dtype())
        except SafetensorError as error:
            raise invalid(
                f"{file_name} is damaged, incomplete or a Git LFS pointer: {error}"
            ) from error
    return found


def _describe(writer: gguf.GGUFWriter, architecture: Architecture) -> None:
    config = architecture.config
    writer.add_type(gguf.GGUFType.MODEL)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config.vocab_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(architecture.head_size)
    writer.add_value_length(architecture.head_size)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_dimension_count(architecture.head_size)
    writer.add_rope_freq_base(architecture.rope["rope_theta"])
    if architecture.rope["rope_type"] == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(architecture.rope["factor"])
