"""A local copy of some files of a base or an adapter, which threads and processes may share."""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from errata.steps import StepError
from errata.store.directory import flush, read_file, write_file
from errata.store.manifest import MANIFEST, Entry, Manifest, parse


class Mirror:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def holds(self, patterns: Sequence[str], manifest: Manifest | None = None) -> bool:
        """Whether it has those files, of this manifest if one is given."""
        held = self._manifest()
        if held is None or manifest not in (None, held):
            return False
        return all((self._directory / name).exists() for name in held.matching(patterns))

    def fill(
        self,
        patterns: Sequence[str],
        manifest: Manifest,
        download: Callable[[str, Entry, Path], None],
    ) -> None:
        """Adds the files that it lacks. `download` must raise unless what it wrote is right."""
        if self.holds(patterns, manifest):
            return
        # Every download uses this one name, under the lock, so that killed ones cannot fill the
        # disk.
        partial = self._directory.with_name(".partial")
        with self._lock():
            if self._manifest() != manifest:
                # A name that was removed and published again may hold other bytes.
                self._clear()
                self._directory.mkdir()
                write_file(self._directory / MANIFEST, manifest)
            for name, entry in manifest.matching(patterns).items():
                target = self._directory / name
                if target.exists():
                    continue
                try:
                    download(name, entry, partial)
                    flush(partial)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    partial.replace(target)
                finally:
                    partial.unlink(missing_ok=True)
            # As in a directory store, a file that is newer than the manifest is then suspect.
            (self._directory / MANIFEST).touch()

    def drop_damaged(self) -> None:
        """Removes the files that have changed since an earlier process checked them.

        Only a file that is newer than the manifest is hashed again, as in a directory store.
        """
        with self._lock():
            try:
                held = self._manifest()
            except StepError:
                held = None
                self._clear()
            for name, entry in held.files.items() if held else ():
                with suppress(FileNotFoundError):
                    found = (path := self._directory / name).stat()
                    old = found.st_mtime_ns <= (self._directory / MANIFEST).stat().st_mtime_ns
                    if found.st_size != entry.size or not (old or entry.describes(path)):
                        path.unlink()

    def drop(self) -> None:
        if self._directory.exists():
            with self._lock():
                self._clear()

    def _clear(self) -> None:
        if self._directory.exists():
            (self._directory / MANIFEST).unlink(missing_ok=True)
            shutil.rmtree(self._directory)

    def _manifest(self) -> Manifest | None:
        path = self._directory / MANIFEST
        content = read_file(path)
        return None if content is None else parse(Manifest, content, path)

    @contextmanager
    def _lock(self) -> Iterator[None]:
        area = self._directory.parent
        area.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(area, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
