"""Putting a step's files into the store so that the engine can read them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from errata.steps import StepError
from errata.store import Area, Store, faults


@contextmanager
def minding_space(scratch: Path) -> Iterator[None]:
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


def publish(store: Store, staged: Path, area: Area, name: str) -> None:
    # safetensors writes its files for their owner alone, and the engine may be another user.
    for path in (staged, *staged.rglob("*")):
        path.chmod(path.stat().st_mode | (0o055 if path.is_dir() else 0o044))
    store.publish(staged, area, name)
