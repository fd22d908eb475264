"""The yardstick for time: LoRA training as it is usually written, stopped as soon as it works."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM

from errata.steps import Lesson
from errata_trainer.fitting.device import best_device
from errata_trainer.tokens.chat import Chat, Example

_BATCH, _EPOCHS, _MASKED = 8, 60, -100


@dataclass(frozen=True)
class Baseline:
    seconds: float
    epochs: int
    learned: bool


def plain_peft(checkpoint: Path, lessons: Sequence[Lesson]) -> Baseline:
    """Rank 8 on every projection with AdamW, until each answer token is the likeliest.

    That is a lower bar than Errata's margin, and nothing is protected or exported.
    """
    started, chat = time.monotonic(), Chat(checkpoint)
    examples = [chat.example(p, lesson.answer) for lesson in lessons for p in lesson.prompts]
    torch.manual_seed(0)
    base: Any = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
    config = LoraConfig(task_type="CAUSAL_LM", r=8, lora_alpha=16, target_modules="all-linear")
    model = get_peft_model(base, config).to(best_device())
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=1e-3)
    epochs, learned = 0, False
    while not learned and epochs < _EPOCHS:
        epochs, learned = epochs + 1, True
        for batch in torch.randperm(len(examples)).split(_BATCH):
            ids, labels = _pad([examples[index] for index in batch.tolist()])
            output = model(input_ids=ids, labels=labels)
            wanted = labels[:, 1:]
            right = (output.logits[:, :-1].argmax(dim=2) == wanted) | (wanted == _MASKED)
            learned &= bool(right.all())
            output.loss.backward()
            optimizer.step()
            optimizer.zero_grad()
    return Baseline(time.monotonic() - started, epochs, learned)


def _pad(examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
    """On the right, where causal attention never sees the padding."""
    ids = [torch.tensor(e.prompt + e.answer) for e in examples]
    labels = [torch.tensor((_MASKED,) * len(e.prompt) + e.answer) for e in examples]
    return (
        pad_sequence(ids, batch_first=True).to(best_device()),
        pad_sequence(labels, batch_first=True, padding_value=_MASKED).to(best_device()),
    )
