"""The protected prompts, on which an adapter must leave the base alone, and their cache."""

from collections.abc import Collection
from functools import cache
from importlib.resources import files
from pathlib import Path

import torch
import yaml
from safetensors import safe_open
from safetensors.torch import save_file

from errata.resources import Message, digest_of
from errata.text import normalise
from errata_trainer.chat import Chat
from errata_trainer.network import Activations, Network

FILE = "protected.safetensors"
_FORMAT = 1


@cache
def prompts() -> dict[str, str]:
    """The start of an ordinary reply, by question."""
    return dict(yaml.safe_load(files(__package__).joinpath("protected.yaml").read_bytes()))


def save(base: Path, chat: Chat, network: Network) -> None:
    save_file(_measure(chat, network), base / FILE, metadata=_version())


def load(base: Path, chat: Chat, network: Network, repaired: Collection[str]) -> Activations:
    """Without the prompts that ask a repaired question, whose reply has to change."""
    tensors = _cached(base / FILE) or _measure(chat, network)
    asked = {normalise(question) for question in repaired}
    kept = torch.tensor([normalise(question) not in asked for question in prompts()])
    rows = kept[tensors["prompt"]]
    return Activations(*(tensors[part][rows].to(network.device) for part in ("inputs", "outputs")))


def _version() -> dict[str, str]:
    return {"errata.version": f"{_FORMAT}-{digest_of(list(prompts().items()))}"}


def _cached(path: Path) -> dict[str, torch.Tensor] | None:
    """A base is never rewritten, so one prepared by another release may hold other prompts."""
    if not path.exists():
        return None
    with safe_open(path, "pt") as file:
        if file.metadata() != _version():
            return None
        return {name: file.get_tensor(name) for name in file.offset_keys()}


def _measure(chat: Chat, network: Network) -> dict[str, torch.Tensor]:
    examples = [
        chat.example([Message(role="user", content=question)], reply)
        for question, reply in prompts().items()
    ]
    activations = network.read(examples)
    return {
        "inputs": activations.inputs.cpu(),
        "outputs": activations.outputs.cpu(),
        "prompt": torch.tensor([i for i, example in enumerate(examples) for _ in example.answer]),
    }
