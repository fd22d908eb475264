"""Results that are slow to work out, kept in a base's directory of the store and removed with it.

They are not in the base's manifest, so whatever cannot be read or written is worked out again.
"""

import fcntl
import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from errata.steps import StepError
from errata.store import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CachedFile:
    """One cached file of a base."""

    store: Store
    fingerprint: str
    entry: str
    """Its directory within the base's. The name holds a digest of all that the file depends on."""
    name: str

    def fetch(self) -> Path | None:
        """Returns the file's local path, or None if the store does not have it."""
        try:
            return self.store.fetch("bases", self._directory) / self.name
        except (OSError, StepError):
            return None

    def write(self, save: Callable[[Path], object]) -> None:
        """Replaces the file with what `save` writes to the path that it is given."""
        store = self.store
        try:
            with tempfile.TemporaryDirectory(dir=store.path("bases", self.fingerprint)) as top:
                (staged := Path(top, "entry")).mkdir()
                save(staged / self.name)
                store.remove("bases", self._directory)
                store.publish(staged, "bases", self._directory)
        except (OSError, StepError) as error:
            log.warning("%s is not kept for later steps: %s", self.entry, error)

    @contextmanager
    def one_writer(self) -> Iterator[None]:
        """Waits for any process that is working the file out, where the file system has locks."""
        with ExitStack() as stack:
            with suppress(OSError):
                base = os.open(self.store.path("bases", self.fingerprint), os.O_RDONLY)
                stack.callback(os.close, base)
                fcntl.flock(base, fcntl.LOCK_EX)
            yield

    @property
    def _directory(self) -> str:
        return f"{self.fingerprint}/{self.entry}"
