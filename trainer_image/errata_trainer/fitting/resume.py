"""Resuming an adapter's training: its budget of updates, and the state that is kept beside it.

The adapter's GGUF file names the manifest's digest, and the manifest names everything else. So the
adapter's own digest settles what is resumed, and two runs that differ never share a directory.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import gguf
from pydantic import ValidationError
from pydantic_core import to_json
from safetensors.torch import load_file, save_file
from torch import Tensor

from errata.resources import Digest, Model
from errata.resources.reasons import Reason
from errata.steps import StepError, TrainTask
from errata.store import ADAPTER_GGUF, Store, sha256

MOST_UPDATES = 64
MANIFEST = "resume.json"
WEIGHTS = "resume-weights.safetensors"
OPTIMIZER = "resume-optimizer.safetensors"
MANIFEST_KEY = "errata.resume_manifest"

_FILES = {
    ADAPTER_GGUF: "the adapter",
    MANIFEST: "the manifest",
    WEIGHTS: "the weights",
    OPTIMIZER: "the optimizer state",
}


@dataclass(frozen=True)
class Progress:
    """How far a run has got, with the weights and the optimizer's state that it ended with."""

    updates: int
    initial_loss: float
    weights: dict[str, Tensor]
    optimizer: dict[str, Tensor]


def budget(earlier: Progress | None) -> int:
    """Returns the most updates in all.

    A first run may stop sooner, but a resumed one uses them all.
    """
    return MOST_UPDATES if earlier is None else min(2 * earlier.updates, MOST_UPDATES)


class Binding(Model):
    """What a run and the one that resumes it must have in common."""

    base: Digest
    parent: Digest | None
    data: Digest
    options: Digest


class _Manifest(Model):
    version: Literal[1]
    binding: Binding
    weights: Digest
    optimizer: Digest
    updates: int
    initial_loss: float


def bind(task: TrainTask, options: object) -> Binding:
    # The lessons are hashed and not their tokens, because a template may print the date.
    data, settings = (
        hashlib.sha256(to_json(value)).hexdigest()
        for value in (task.lessons, [task.recipe, options])
    )
    return Binding(base=task.fingerprint, parent=task.parent, data=data, options=settings)


def save(progress: Progress, binding: Binding, directory: Path) -> dict[str, str]:
    """Saves the progress, and returns the metadata that names it in the adapter's GGUF file."""
    for name, tensors in (WEIGHTS, progress.weights), (OPTIMIZER, progress.optimizer):
        plain = {key: tensor.detach().cpu().contiguous() for key, tensor in tensors.items()}
        save_file(plain, directory / name)
    manifest = _Manifest(
        version=1,
        binding=binding,
        weights=sha256(directory / WEIGHTS),
        optimizer=sha256(directory / OPTIMIZER),
        updates=progress.updates,
        initial_loss=progress.initial_loss,
    )
    (directory / MANIFEST).write_text(manifest.model_dump_json(), encoding="utf-8")
    return {MANIFEST_KEY: sha256(directory / MANIFEST)}


def load(store: Store, digest: str, binding: Binding) -> Progress:
    """Loads an adapter's saved progress.

    Raises StepError unless it is intact and fits the binding.
    """
    adapter = _checked(store, digest, ADAPTER_GGUF, digest)
    named = gguf.GGUFReader(adapter).fields.get(MANIFEST_KEY)
    if named is None:
        raise _refused(digest, "its training was not resumable, or has had all its updates")
    try:
        content = _checked(store, digest, MANIFEST, named.contents()).read_bytes()
        manifest = _Manifest.model_validate_json(content)
    except ValidationError as error:
        raise _refused(digest, "the manifest is of another version") from error
    if differing := [name for name, value in binding if getattr(manifest.binding, name) != value]:
        raise _refused(digest, f"this task differs from its own in: {', '.join(differing)}")
    return Progress(
        manifest.updates,
        manifest.initial_loss,
        load_file(_checked(store, digest, WEIGHTS, manifest.weights)),
        load_file(_checked(store, digest, OPTIMIZER, manifest.optimizer)),
    )


def _checked(store: Store, digest: str, name: str, expected: str) -> Path:
    changed = _refused(digest, f"the store holds other bytes for {_FILES[name]} than were saved")
    try:
        path = store.fetch("adapters", digest, name) / name
        if sha256(path) != expected:
            raise changed
    except FileNotFoundError as error:
        raise _refused(digest, f"the store no longer holds {_FILES[name]}") from error
    except StepError as error:
        # Only a corrupt file rules resuming out. Any other trouble with the store may pass.
        if error.failure.reason == Reason.FILE_CORRUPT:
            raise changed from error
        raise
    return path


def _refused(digest: str, cause: str) -> StepError:
    message = f"Training cannot go on from the adapter {digest[:12]}: {cause}."
    return StepError(Reason.RESUME_REFUSED, message)
