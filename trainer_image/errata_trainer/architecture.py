"""The supported architectures, and how their tensors are named and laid out in GGUF."""

from pathlib import Path

import gguf
import torch
from transformers import AutoConfig, PreTrainedConfig

from errata_trainer.checkpoint import invalid, read_json, unsupported

_ARCHITECTURES = {
    "llama": ("LlamaForCausalLM", gguf.MODEL_ARCH.LLAMA),
    "qwen2": ("Qwen2ForCausalLM", gguf.MODEL_ARCH.QWEN2),
    "qwen3": ("Qwen3ForCausalLM", gguf.MODEL_ARCH.QWEN3),
}


class Architecture:
    """A checkpoint's configuration, refused unless the engine would compute the same model."""

    def __init__(self, directory: Path) -> None:
        self.config = config = _read_config(directory)
        self.name, gguf_architecture = _ARCHITECTURES[config.model_type]
        self.gguf_name: str = gguf.MODEL_ARCH_NAMES[gguf_architecture]
        self.head_size: int = (
            getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        )
        self.rope = dict(config.rope_parameters or {})
        self._names = gguf.get_tensor_name_map(gguf_architecture, config.num_hidden_layers)
        self._refuse_variants()

    def tensor_name(self, name: str) -> str:
        mapped = self._names.get_name(name, try_suffixes=(".weight", ".bias"))
        if mapped is None:
            raise unsupported(f"The tensor {name} has no place in a {self.name} model.")
        return mapped

    def arrange(self, name: str, rows: torch.Tensor) -> torch.Tensor:
        """The output rows of a weight, a bias or a LoRA's B, in the engine's order.

        For Llama the engine rotates neighbouring pairs of Q and K, where Transformers pairs each
        element with the one half a head away.
        """
        if self.gguf_name != "llama" or name.split(".")[-2] not in ("q_proj", "k_proj"):
            return rows
        halves = rows.reshape(-1, 2, self.head_size // 2, *rows.shape[1:])
        return halves.transpose(1, 2).reshape(rows.shape)

    def _refuse_variants(self) -> None:
        config = self.config
        rope_types = ("default", "linear", *(["llama3"] if self.gguf_name == "llama" else []))
        if self.rope["rope_type"] not in rope_types:
            raise unsupported(
                f"The rope type {self.rope['rope_type']} is not supported for {self.name}; "
                f"these are: {', '.join(rope_types)}."
            )
        variants = {
            f"the activation {config.hidden_act}": config.hidden_act != "silu",
            "partial rotary embeddings": self.rope.get("partial_rotary_factor", 1) != 1,
            "sliding-window attention": "sliding_attention" in getattr(config, "layer_types", []),
            "attention biases": self.gguf_name == "qwen3" and config.attention_bias,
            "heads that do not add up to its width": self.gguf_name == "qwen2"
            and self.head_size * config.num_attention_heads != config.hidden_size,
        }
        for variant, used in variants.items():
            if used:
                raise unsupported(f"This {self.name} uses {variant}, which is not supported.")


def _read_config(directory: Path) -> PreTrainedConfig:
    raw = read_json(directory / "config.json")
    kind = str(raw.get("model_type"))
    if kind not in _ARCHITECTURES or raw.get("architectures") not in (
        None,
        [_ARCHITECTURES[kind][0]],
    ):
        raise unsupported(
            f"The architecture {raw.get('architectures') or kind} is not supported; these are: "
            f"{', '.join(name for name, _ in _ARCHITECTURES.values())}."
        )
    if raw.get("quantization_config") or raw.get("quantization"):
        raise unsupported("The checkpoint is quantised. Name the one that it was made from.")
    if "AutoModelForCausalLM" in (raw.get("auto_map") or {}):
        raise unsupported("The checkpoint brings its own model code, which Errata never runs.")
    try:
        config: PreTrainedConfig = AutoConfig.from_pretrained(directory, trust_remote_code=False)
    except Exception as error:
        raise invalid(f"config.json is not a valid {kind} configuration: {error}") from error
    return config
