"""Telling a full disk from a step's other failures."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from errata.steps import StepError
from errata.store import faults


@contextmanager
def reporting_full_disk(scratch: Path) -> Iterator[None]:
    """Raise OSError for a full disk, which safetensors and NumPy report in ways of their own."""
    try:
        yield
    except StepError:
        raise
    except Exception as error:
        for number in faults.NO_ROOM:
            if os.strerror(number) in str(error):
                raise OSError(number, os.strerror(number)) from error
        faults.try_writing(scratch)
        raise
