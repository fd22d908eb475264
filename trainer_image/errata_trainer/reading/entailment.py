"""A second small model, which says whether one statement follows from another."""

from dataclasses import dataclass
from pathlib import Path

import torch
from tokenizers import Tokenizer
from transformers import DebertaV2ForSequenceClassification

_MOST_TOKENS = 384


@dataclass(frozen=True)
class Judgement:
    """The chances that a statement is contradicted by a premise, and that it follows from it."""

    contradicted: float
    follows: float


class Entailment:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS, direction="left")
        self._tokenizer.encode_special_tokens = True
        self._model = DebertaV2ForSequenceClassification.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, local_files_only=True
        )

    def __call__(self, premise: str, hypothesis: str) -> Judgement:
        chances = self._logits(self._tokenizer.encode(premise, hypothesis).ids).softmax(dim=0)
        return Judgement(*chances[:2].tolist())

    @torch.inference_mode()
    def _logits(self, ids: list[int]) -> torch.Tensor:
        logits: torch.Tensor = self._model(input_ids=torch.tensor([ids])).logits[0]
        return logits
