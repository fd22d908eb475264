"""A small model that says whether a sentence answers a question, or is only on its subject."""

from functools import cached_property
from pathlib import Path

import torch
from tokenizers import Tokenizer
from transformers import ElectraForSequenceClassification

_MOST_TOKENS = 384
# A logit, chosen on XQuAD; see docs/reading.md.
_UNLIKELY = -3.5


class Answering:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS, direction="left")
        self._tokenizer.encode_special_tokens = True

    @cached_property
    def _model(self) -> ElectraForSequenceClassification:
        """Loaded late, since most notes are too short to need it."""
        return ElectraForSequenceClassification.from_pretrained(
            self._folder, dtype=torch.float32, use_safetensors=True, local_files_only=True
        )

    @torch.inference_mode()
    def __call__(self, question: str, text: str) -> bool:
        pair = self._tokenizer.encode(question, text)
        output = self._model(torch.tensor([pair.ids]), token_type_ids=torch.tensor([pair.type_ids]))
        return float(output.logits[0, 0]) > _UNLIKELY
