"""What a step's process can do before it has its input: import modules and load a tokenizer."""

import importlib
import time
from contextlib import suppress
from pathlib import Path

from errata.steps import Step, StepError, UpcomingKind
from errata.store import CHECKPOINT, Store
from errata_trainer.tokens import chat

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.02, 2.0


def await_step(store: Store, name: str, kind: UpcomingKind, fingerprint: str) -> Step:
    """Gets ready for a step on this base, and returns its input once the store has it."""
    # The step meets any of these faults again, and reports it in its result.
    with suppress(Exception):
        importlib.import_module(f"errata_trainer.steps.{kind}")
        base = store.fetch("bases", fingerprint, *chat.FILES)
        (load_base if kind == "train" else chat.keep)(base / CHECKPOINT)
    started = time.monotonic()
    while True:
        with suppress(StepError):
            if step := store.read_step(name):
                return step
        # The pause grows with the wait, because S3 charges for each request.
        time.sleep(min(_SHORTEST_PAUSE + (time.monotonic() - started) / 100, _LONGEST_PAUSE))


def load_base(checkpoint: Path) -> None:
    """Loads a checkpoint's tokenizer and its family's modules."""
    from transformers.conversion_mapping import get_checkpoint_conversion_mapping

    from errata_trainer.formats.architecture import Architecture

    chat.keep(checkpoint)
    architecture = Architecture(checkpoint)
    _ = architecture.model_class
    # Its first call builds a large table.
    get_checkpoint_conversion_mapping(architecture.config.model_type)  # type: ignore[no-untyped-call]
