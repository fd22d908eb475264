"""Disk space that is set aside, so that a repair can still be undone when the disk is full."""

import os
from contextlib import suppress
from pathlib import Path

from errata.store.directory import privately

BYTES = 4 * 2**20
_PORTION = 64 * 2**10


class Reserve:
    """A file whose only purpose is to be shrunk when the disk is full."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def fill(self) -> None:
        """Grows the file to its full size, as far as the disk has room."""
        with suppress(OSError), open(self._path, "ab", buffering=0, opener=privately) as file:
            while (missing := BYTES - file.tell()) > 0:
                file.write(os.urandom(min(missing, _PORTION)))  # Zeros may take no space.

    def release(self, *, leaving: int) -> bool:
        """Gives one portion back to the disk. False if no more than `leaving` bytes are left."""
        with suppress(OSError):
            if (size := self._path.stat().st_size) > leaving:
                os.truncate(self._path, max(leaving, size - _PORTION))
                return True
        return False
