"""The disk and memory that a model needs, estimated from its configuration and its files' sizes."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from errata.families import FAMILIES, Family, family_of, quantisation_of, text_config
from errata.resources.reasons import Reason
from errata.steps import StepError
from errata.store import URL_VARIABLE

if TYPE_CHECKING:
    from errata.gguf.file import Header

_Q8_0_BYTES = 34 / 32
# Python, PyTorch and the activations of one pass.
_WORKING_BYTES = 1 << 30
# About how many tokens of protected replies a base keeps the projection's input for.
_PROTECTED_TOKENS = 6000
# Some configurations leave the vocabulary's size to Transformers' default. This is the largest of
# any listed family.
_VOCABULARY = 262_208


@dataclass(frozen=True)
class Sizes:
    """A model's dimensions, and the space that they imply. Every amount of space is in bytes."""

    checkpoint: int
    """The safetensors, which vLLM serves and training reads."""
    gguf: int
    parameters: int
    vocabulary: int
    hidden: int
    blocks: int
    adapted_width: int
    """The width of the adapted projection's input. 0 if the model cannot be repaired."""
    cache_per_token: int

    @classmethod
    def of_checkpoint(cls, config: dict[str, Any], size: int, *, converted: bool) -> Self:
        """Estimates the sizes from config.json and the size of the safetensors."""
        text = text_config(config)
        hidden, blocks = _number(text, "hidden_size"), _number(text, "num_hidden_layers")
        heads = _number(text, "num_attention_heads") or 1
        head = _number(text, "head_dim") or hidden // heads
        kinds = text.get("layer_types")
        recurrent = sum(map(kinds.count, ("linear_attention", "mamba"))) if kinds else 0
        parameters = int(size / _bytes_per_weight(config))
        widths = {
            "o_proj": heads * head,
            "shared_expert": _number(text, "shared_expert_intermediate_size"),
            "shared_mlp": _number(text, "shared_intermediate_size"),
        }
        family = family_of(config) if converted else None
        return cls(
            checkpoint=size,
            gguf=int(parameters * _Q8_0_BYTES) if converted else 0,
            parameters=parameters,
            vocabulary=_number(text, "vocab_size") or _VOCABULARY,
            hidden=hidden,
            blocks=blocks,
            adapted_width=_adapted_width(family, widths, _number(text, "intermediate_size")),
            cache_per_token=_cache(
                blocks - recurrent, _number(text, "num_key_value_heads") or heads, head
            ),
        )

    @classmethod
    def of_gguf(cls, header: "Header", *, dequantised: bool) -> Self:
        prefix, tensors = f"{header.architecture}.", header.tensors
        metadata = {key.removeprefix(prefix): value for key, value in header.metadata.items()}
        hidden, blocks = _number(metadata, "embedding_length"), _number(metadata, "block_count")
        heads = _number(metadata, "attention.head_count") or 1
        head = _number(metadata, "attention.key_length") or hidden // heads
        recurrent = sum(name.endswith(".ssm_out.weight") for name in tensors)
        parameters = sum(math.prod(tensor.shape) for tensor in tensors.values())
        size = sum(tensor.size for tensor in tensors.values())
        shared = _number(metadata, "expert_shared_feed_forward_length")
        widths = {"o_proj": heads * head, "shared_expert": shared, "shared_mlp": shared}
        family = gguf_family(header.architecture) if dequantised else None
        return cls(
            # It is written in 16 bits, unless the file itself has 32.
            checkpoint=max(2 * parameters, size) if dequantised else 0,
            gguf=header.data_start + size,
            parameters=parameters,
            vocabulary=len(header.metadata.get("tokenizer.ggml.tokens", ())),
            hidden=hidden,
            blocks=blocks,
            adapted_width=_adapted_width(family, widths, _number(metadata, "feed_forward_length")),
            cache_per_token=_cache(
                blocks - recurrent, _number(metadata, "attention.head_count_kv") or heads, head
            ),
        )

    @property
    def store(self) -> int:
        """The space in the store: both forms of the weights, and what training reuses."""
        width = self.adapted_width
        reused = 4 * width**2 + 2 * _PROTECTED_TOKENS * width + 8 * self.hidden**2 if width else 0
        return self.checkpoint + self.gguf + reused

    @property
    def training(self) -> int:
        """The memory for training: one block and the head in float32, and two Cholesky factors.

        The other weights are only mapped.
        """
        head = self.vocabulary * self.hidden
        block = max(self.parameters - head, 0) // max(self.blocks, 1)
        return 4 * (block + head + 2 * self.adapted_width**2) + _WORKING_BYTES


def gguf_family(architecture: str) -> Family | None:
    return next((family for family in FAMILIES.values() if family.gguf == architecture), None)


def amount(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{math.ceil(size / 2**20)} MiB"


def require_room(directory: Path, sizes: Sizes) -> None:
    """Raises StepError unless the directory's file system has room for the prepared base."""
    found = os.statvfs(directory)
    # Some file systems that have no limit report no blocks at all.
    if found.f_blocks and (free := found.f_bavail * found.f_frsize) < sizes.store:
        place = "The step's own disk" if os.environ.get(URL_VARIABLE) else "The store"
        raise StepError(
            Reason.STORE_FULL,
            f"{place} has {amount(free)} free, and this model needs about {amount(sizes.store)}. "
            "Nothing was downloaded. Enlarge it, or delete something.",
        )


def _number(settings: dict[str, Any], name: str) -> int:
    """Reads a whole number from the settings: 0 if absent, the largest if each block has one."""
    value = settings.get(name)
    values = value if isinstance(value, list) else [value]
    return max([0, *(number for number in values if isinstance(number, int))])


def _bytes_per_weight(config: dict[str, Any]) -> float:
    text = text_config(config)
    if (method := quantisation_of(config)) is None:
        named = {str(part.get(key)) for part in (config, text) for key in ("dtype", "torch_dtype")}
        return 4 if "float32" in named else 2
    settings: Any = config.get("quantization_config") or text.get("quantization_config")
    try:
        first_group, *_ = settings["config_groups"].values()
        bits = _number(first_group["weights"], "num_bits")
    except (LookupError, TypeError, ValueError, AttributeError):
        bits = _number(settings, "bits") if isinstance(settings, dict) else 0
    # Scales, and the tensors that are left unquantised, add about a bit to each weight.
    return ((bits or (4 if "4" in method else 8)) + 1) / 8


def _adapted_width(family: Family | None, widths: dict[str, int], usual: int) -> int:
    if family is None:
        return 0
    return next((widths[part] for part in family.sites[0].split(".") if widths.get(part)), usual)


def _cache(blocks: int, heads: int, head_size: int) -> int:
    """Returns the bytes of one token's keys and values, in 16 bits. A sliding window keeps less."""
    return 2 * 2 * blocks * heads * head_size
