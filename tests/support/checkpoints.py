"""Tiny checkpoints with random weights."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

from errata.gguf.file import Header
from errata_trainer import checkpoint
from errata_trainer.fitting import protected
from tests.support.services import llama_cpp

TINY = {
    "hidden_size": 64,
    "intermediate_size": 512,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
}
TEMPLATE = (
    "{% for turn in messages %}<|turn|>{{ turn.role }}\n{{ turn.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)


@dataclass(frozen=True)
class Language:
    """A tokenizer, with what its checkpoint says about it."""

    tokenizer: Tokenizer
    template: str
    special: dict[str, str] = field(default_factory=dict)


def small_language(size: int = 1000) -> Language:
    """Needs no download."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        special_tokens=["<|turn|>", "<|end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(map(" ".join, protected.prompts().items()), trainer)
    return Language(tokenizer, TEMPLATE, {"eos_token": "<|end|>"})


def write_checkpoint(
    directory: Path,
    kind: str,
    language: Language,
    *,
    shard_size: str = "5GB",
    wrapper: dict[str, Any] | None = None,
    **settings: Any,
) -> Path:
    """`wrapper` is the configuration of a vision model to put the text model into."""
    tokenizer = language.tokenizer
    defaults = TINY | {"vocab_size": tokenizer.get_vocab_size()}
    ids = {
        f"{role}_id": tokenizer.token_to_id(language.special.get(role, "no such token"))
        for role in ("bos_token", "eos_token")
    }
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **defaults | ids | {"pad_token_id": None} | settings)
    if wrapper:
        tied = {"tie_word_embeddings": config.tie_word_embeddings}
        config = AutoConfig.for_model(**wrapper | tied, text_config=config.to_dict())
    model = (AutoModelForImageTextToText if wrapper else AutoModelForCausalLM).from_config(config)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            randomise(name, weight)
            weight.data = weight.data.bfloat16()
    model.save_pretrained(directory, max_shard_size=shard_size)
    tokenizer.save(str(directory / "tokenizer.json"))
    described = {"chat_template": language.template, **language.special}
    (directory / "tokenizer_config.json").write_text(json.dumps(described))
    return directory


def randomise(name: str, weight: torch.Tensor) -> None:
    """Larger than the usual start, at which attention is flat and a misplaced row hardly shows."""
    if name.endswith("bias"):
        weight.normal_(std=0.3)
    elif weight.dim() < 2:
        weight.add_(torch.empty_like(weight).normal_(std=0.1))  # A norm's gains start at 0 or 1.
    else:
        gain = 4 if "embed_tokens" in name or "lm_head" in name else 1
        weight.normal_(std=gain * weight.shape[-1] ** -0.5)


def smollm2_gguf(kind: str = "Q4_K_M") -> Path:
    """SmolLM2-135M-Instruct, by llama.cpp's converter and llama-quantize. Read-only."""

    def make(scratch: Path) -> Path:
        files = [*checkpoint.DESCRIPTIONS, checkpoint.WEIGHTS]
        source = snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=files)
        llama_cpp.convert({Path(source): scratch / "f16.gguf"})
        return llama_cpp.quantise(scratch / "f16.gguf", scratch / "small.gguf", kind)

    return llama_cpp.cached(f"SmolLM2-135M-Instruct-{kind}.gguf", make)


def edit_gguf(source: Path, target: Path, changes: dict[str, Any]) -> Path:
    """A copy with other metadata or, for an array, another tensor. None removes either."""
    header = Header.read(source)
    writer = gguf.GGUFWriter(target, changes.get("general.architecture", header.architecture))
    for name, value in (header.metadata | changes).items():
        if isinstance(value, np.ndarray):
            writer.add_tensor(name, value)
        elif value is not None and name != "general.architecture":
            kind = gguf.GGUFValueType.get_type(value)
            unsigned = kind == gguf.GGUFValueType.INT32
            writer.add_key_value(name, value, gguf.GGUFValueType.UINT32 if unsigned else kind)
    for name, tensor in header.tensors.items():
        if name not in changes:
            rows = np.concatenate([*header.stored(source, name)]).reshape(*tensor.shape[:-1], -1)
            writer.add_tensor(name, rows, raw_dtype=tensor.quantisation)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return target


def edit_json(path: Path, **changes: Any) -> None:
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
