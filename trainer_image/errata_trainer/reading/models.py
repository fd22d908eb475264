"""The two small models, loaded when the first text needs them."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from errata import pinned
from errata.cache import cache_directory
from errata.resources.reasons import Reason
from errata.steps import StepError

if TYPE_CHECKING:
    from errata_trainer.reading.notes.weighing import Notes
    from errata_trainer.reading.prose import Prose

VARIABLE = "ERRATA_READER_MODELS"


@dataclass(frozen=True)
class SmallReaders:
    notes: "Notes"
    prose: "Prose"


def folder() -> Path:
    """The folder that the environment names, or the user's cache."""
    return Path(os.environ.get(VARIABLE) or cache_directory() / "reader")


@cache
def load(root: Path) -> SmallReaders:
    # Imported late: `fetch` also runs as a program, and Python warns if its package has loaded it.
    from errata_trainer.reading import fetch

    try:
        fetch.ensure(root)
    except pinned.CannotFetch as error:
        raise StepError(
            Reason.READER_UNAVAILABLE,
            f"Evidence cannot be read: {error}. Let this machine reach the model hub, or set "
            f"{VARIABLE} to a folder that `python -m errata_trainer.reading.fetch` has filled.",
        ) from error
    # Imported late: torch takes seconds, and a note such as "that's wrong" does not need it.
    from transformers.utils import logging

    from errata_trainer.reading.entailment import Entailment
    from errata_trainer.reading.extractor import Extractor
    from errata_trainer.reading.notes.weighing import Notes
    from errata_trainer.reading.prose import Prose

    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    extractor = Extractor(fetch.folder(pinned.EXTRACTOR, root))
    entailment = Entailment(fetch.folder(pinned.ENTAILMENT, root))
    return SmallReaders(Notes(extractor, entailment), Prose(extractor, entailment))
