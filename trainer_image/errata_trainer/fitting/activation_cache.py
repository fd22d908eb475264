"""Activations that are stored beside an adapter, so that its successor computes only new ones."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from errata.resources.reasons import Reason
from errata.steps import StepError, TrainTask
from errata.store import Store
from errata_trainer.fitting.network import Network
from errata_trainer.fitting.tail import Activations
from errata_trainer.tokens.chat import Example

FILE = "activations.safetensors"
_FORMAT = 1
# A full shard of a model of 8B parameters fits. A larger file is not saved, since there is no
# successor to save time for.
_MOST_BYTES = 32 * 2**20


def read(
    network: Network, examples: Sequence[Example], task: TrainTask, store: Store
) -> dict[Example, Activations]:
    """Returns each example's activations, from the parent adapter's file or from the model."""
    tensors, found = _of_parent(task, store), {}
    site = network.tail.site
    ends = [site.in_features, site.in_features + site.out_features]
    for example in examples:
        if (rows := tensors.get(_name(task, example))) is not None:
            parts = rows.to(network.device).float().tensor_split(ends, dim=1)
            found[example] = Activations(*parts)
    return found | network.read_each([example for example in examples if example not in found])


def save(found: Mapping[Example, Activations], task: TrainTask, directory: Path) -> None:
    tensors = {
        _name(task, example): torch.cat([*vars(rows).values()], dim=1).bfloat16().cpu()
        for example, rows in found.items()
    }
    if sum(rows.nbytes for rows in tensors.values()) <= _MOST_BYTES:
        save_file(tensors, directory / FILE)


def _of_parent(task: TrainTask, store: Store) -> dict[str, torch.Tensor]:
    if task.parent is None:
        return {}
    try:
        return load_file(store.fetch("adapters", task.parent, FILE) / FILE)
    except FileNotFoundError:
        return {}
    except StepError as error:
        # A corrupt file is done without. Any other trouble with the store may pass, so the step
        # fails and is tried again.
        if error.failure.reason == Reason.FILE_CORRUPT:
            return {}
        raise


def _name(task: TrainTask, example: Example) -> str:
    """Names an example's rows by a digest of everything that they depend on."""
    depends = _FORMAT, task.fingerprint, example.prompt, example.target
    return hashlib.sha256(repr(depends).encode()).hexdigest()
