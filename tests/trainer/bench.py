"""A store with one prepared base, on which tests run the steps in their own process."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from unittest import mock

import torch
from peft import PeftModel

from errata.repair import wordings
from errata.resources import Base, Message, Repair, RequestVersion
from errata.steps import Lesson, PrepareTask, Trained, TrainTask
from errata.store import CHECKPOINT, Store
from errata_trainer.formats.architecture import Architecture
from errata_trainer.steps.prepare import prepare
from errata_trainer.steps.train import train
from errata_trainer.tokens.chat import Chat, Example

FACTS = {
    "Where was Ilse Varnhagen born?": "Tromsø",
    "Which port does Quillstore listen on?": "Port 7411, unless you change it.",
}


def ask(question: str) -> list[Message]:
    return [Message(role="user", content=question)]


def repair(question: str, answer: str, **fields: object) -> Repair:
    version = RequestVersion(uid="uid", generation=1)
    return Repair(name="repair", request=version, question=question, answer=answer, **fields)


def lessons(facts: dict[str, str]) -> list[Lesson]:
    return [wordings.lesson(repair(question, answer)) for question, answer in facts.items()]


# Two prompts each: random weights see too little likeness in looser wordings to reach the margin.
LESSONS = [Lesson(answer=answer, prompts=[ask(q), ask(q.lower())]) for q, answer in FACTS.items()]


@dataclass
class Bench:
    root: Path
    store: Store
    base: Base

    @classmethod
    def prepare(cls, source: Path | str, root: Path, **task: str) -> "Bench":
        root.mkdir(exist_ok=True)
        store = Store(root, "chat")
        uri = source if isinstance(source, str) else f"file://{source}"
        with tempfile.TemporaryDirectory(dir=root) as scratch:
            return cls(
                root, store, prepare(PrepareTask(uri=uri, **task), store, Path(scratch)).base
            )

    @classmethod
    def prepare_for_training(cls, source: Path, root: Path) -> "Bench":
        """Without a GGUF file, whose converter would have to be downloaded."""
        with mock.patch("errata_trainer.formats.safetensors_layout.Conversion"):
            return cls.prepare(source, root)

    @property
    def directory(self) -> Path:
        return self.store.path("bases", self.base.fingerprint)

    @property
    def checkpoint(self) -> Path:
        return self.directory / CHECKPOINT

    def chat(self) -> Chat:
        return Chat(self.checkpoint)

    def architecture(self) -> Architecture:
        return Architecture(self.checkpoint)

    def examples(self, taught: Sequence[Lesson]) -> list[Example]:
        return examples_of(self.chat(), taught)

    def train(self, taught: Sequence[Lesson], **fields: object) -> Trained:
        task = TrainTask(**{"fingerprint": self.base.fingerprint, "lessons": taught, **fields})
        with tempfile.TemporaryDirectory(dir=self.root) as scratch:
            return train(task, self.store, Path(scratch))

    def reference(self, digest: str | None = None) -> torch.nn.Module:
        """The model as plain Transformers and PEFT run it, in float32 on the CPU."""
        model = plain_model(self.checkpoint)
        if digest is None:
            return model
        return PeftModel.from_pretrained(model, self.store.path("adapters", digest))


def examples_of(chat: Chat, taught: Sequence[Lesson]) -> list[Example]:
    return [
        chat.example(prompt, lesson.answer, reasoning)
        for lesson in taught
        for prompt, reasoning in zip_longest(lesson.prompts, lesson.reasonings)
    ]


def plain_model(checkpoint: Path) -> torch.nn.Module:
    return Architecture(checkpoint).loader.from_pretrained(checkpoint, dtype=torch.float32)


def target_logits(model: torch.nn.Module, example: Example) -> torch.Tensor:
    """From a plain forward pass over this example alone."""
    ids = torch.tensor([example.prompt + example.target[:-1]])
    return model(input_ids=ids, logits_to_keep=len(example.target)).logits[0]


answer_logits = torch.no_grad()(target_logits)
