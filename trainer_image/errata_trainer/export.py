"""An adapter's two forms: PEFT for Transformers, and GGUF for llama.cpp."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import gguf
from safetensors.torch import save_file
from torch import Tensor

from errata.resources import Adapter
from errata.store import ADAPTER_GGUF, ADAPTER_PEFT, sha256
from errata_trainer.formats.architecture import Architecture

FINGERPRINT_KEY = "errata.base_fingerprint"


@dataclass(frozen=True)
class Lora:
    """A low-rank change (LoRA) to one projection: `b @ a` is added to its weight, unscaled.

    A has one row for each unit of rank, and reads the projection's input. B has one column for
    each, and turns what A read into a push on the projection's output.
    """

    a: Tensor
    b: Tensor

    @property
    def rank(self) -> int:
        return len(self.a)


def export(
    loras: Mapping[str, Lora],
    architecture: Architecture,
    fingerprint: str,
    directory: Path,
    notes: Mapping[str, str] | None = None,
) -> Adapter:
    """Write LoRAs of one rank, given by module, such as `model.layers.0.self_attn.q_proj`.

    `notes` go into the GGUF file, and so into the adapter's digest.
    """
    # Both formats scale by alpha / rank, and GGUF has one alpha for the whole file.
    (rank,) = {lora.rank for lora in loras.values()}
    _write_peft(loras, rank, fingerprint, directory)
    # The engine would load the adapter onto any checkpoint of the same shape.
    strings = {FINGERPRINT_KEY: fingerprint, **(notes or {})}
    _write_gguf(loras, rank, architecture, strings, directory / ADAPTER_GGUF)
    return Adapter(
        digest=sha256(directory / ADAPTER_GGUF), peft_digest=sha256(directory / ADAPTER_PEFT)
    )


def _write_peft(loras: Mapping[str, Lora], rank: int, fingerprint: str, directory: Path) -> None:
    # The configuration is written by hand, because importing PEFT takes longer than training does.
    config = {
        "peft_type": "LORA",
        "task_type": "CAUSAL_LM",
        "base_model_name_or_path": fingerprint,
        "target_modules": list(loras),
        "r": rank,
        "lora_alpha": rank,
        "bias": "none",
        "inference_mode": True,
    }
    (directory / "adapter_config.json").write_text(json.dumps(config, indent=2))
    tensors = {
        f"base_model.model.{module}.lora_{side}.weight": _plain(tensor)
        for module, lora in loras.items()
        for side, tensor in (("A", lora.a), ("B", lora.b))
    }
    # One key only: safetensors writes several in any order, which would change the digest.
    save_file(tensors, directory / ADAPTER_PEFT, metadata={FINGERPRINT_KEY: fingerprint})


def _write_gguf(
    loras: Mapping[str, Lora],
    rank: int,
    architecture: Architecture,
    strings: Mapping[str, str],
    path: Path,
) -> None:
    writer = gguf.GGUFWriter(path, architecture.gguf_name)
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, rank)
    for key, value in strings.items():
        writer.add_string(key, value)
    for module, lora in loras.items():
        weight = f"{module}.weight"
        name = architecture.tensor_name(weight)
        writer.add_tensor(f"{name}.lora_a", _plain(lora.a).numpy())
        writer.add_tensor(f"{name}.lora_b", _plain(architecture.arrange(weight, lora.b)).numpy())
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _plain(tensor: Tensor) -> Tensor:
    return tensor.detach().float().cpu().contiguous()
