"""The protected prompts, on which an adapter must leave the base alone, and their cache."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

import torch
import yaml
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from errata.resources import Message, digest_of
from errata.text import normalise
from errata_trainer.chat import Chat
from errata_trainer.network import Network

FILE = "protected.safetensors"
_FORMAT = 3
# How many times a reply's first token counts. A small model often chooses between answering and
# refusing there by a hair, and that choice settles the whole reply.
_OPENING = 6.0
_LIKELIEST = 32
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Protection:
    inputs: Tensor
    """What the adapted projection reads along the replies, one weighted row for each token."""
    sensitivity: Tensor
    """The Fisher information of the replies' next tokens, with a mean diagonal of 1.

    A small push `p` on the residual stream changes them in proportion to `p @ sensitivity @ p`.
    """


@cache
def prompts() -> dict[str, str]:
    """The start of an ordinary reply, by question."""
    return dict(yaml.safe_load(files(__package__).joinpath("protected.yaml").read_bytes()))


def save(base: Path, chat: Chat, network: Network) -> None:
    save_file(_measure(chat, network), base / FILE, metadata=_version())


def load(base: Path, chat: Chat, network: Network, repaired: Collection[str]) -> Protection:
    """Without the prompts that ask a repaired question, whose reply has to change."""
    tensors = _cached(base / FILE) or _measure(chat, network)
    asked = {normalise(question) for question in repaired}
    kept = torch.tensor([normalise(question) not in asked for question in prompts()])
    inputs = tensors["inputs"][kept[tensors["prompt"]]]
    return Protection(inputs.to(network.device), tensors["sensitivity"].to(network.device))


def _version() -> dict[str, str]:
    return {"errata.version": f"{_FORMAT}-{digest_of(list(prompts().items()))}"}


def _cached(path: Path) -> dict[str, Tensor] | None:
    """A base is never rewritten, so one prepared by another release may hold other prompts."""
    if not path.exists():
        return None
    with safe_open(path, "pt") as file:
        if file.metadata() != _version():
            return None
        return {name: file.get_tensor(name) for name in file.offset_keys()}


def _measure(chat: Chat, network: Network) -> dict[str, Tensor]:
    examples = [
        chat.example([Message(role="user", content=question)], reply)
        for question, reply in prompts().items()
    ]
    activations = network.read(examples)
    counts = [1 if place else _OPENING for e in examples for place in range(len(e.answer))]
    weights = torch.tensor(counts, device=network.device)[:, None]
    return {
        "inputs": (weights.sqrt() * activations.inputs).cpu(),
        "sensitivity": _sensitivity(network, activations.outputs, weights).cpu(),
        "prompt": torch.tensor([i for i, example in enumerate(examples) for _ in example.answer]),
    }


def _sensitivity(network: Network, outputs: Tensor, weights: Tensor) -> Tensor:
    total = outputs.new_zeros(outputs.shape[1], outputs.shape[1])
    for rows, weight in zip(
        outputs.split(_ROWS_AT_ONCE), weights.split(_ROWS_AT_ONCE), strict=True
    ):
        logits, tokens = network.logits(rows).topk(_LIKELIEST)
        chances, directions = logits.softmax(dim=1)[..., None], network.directions(tokens)
        spread = directions - (chances * directions).sum(dim=1, keepdim=True)
        weighted = ((weight[..., None] * chances).sqrt() * spread).flatten(0, 1)
        total += weighted.T @ weighted
    return total / total.diagonal().mean()
