"""Keeps damaged files from being served, even if they are damaged after they were loaded.

An engine may read a file at any time: llama.cpp maps its base, vLLM reads an adapter again once its
cache has dropped it, and a container that restarts reads everything. So each request compares the
files' stamps with those from when they were last checked, which is far quicker than hashing.
"""

import json
import os
import weakref
from collections.abc import Callable
from contextlib import suppress

from errata.engines.interface import Engine
from errata.resources.reasons import Reason
from errata.steps import StepError
from errata.store import ADAPTER_GGUF, ADAPTER_PEFT, BASE_GGUF, Stamp, sha256
from errata.store.manifest import MANIFEST, Manifest, corrupt

OTHER_BASE = Reason.OTHER_BASE
_CONFIG = "adapter_config.json"

# By an adapter's digest or a base file's path: the stamps from when the files were found intact.
Checked = dict[str, object]


class Guard:
    """Fetches and checks an engine's files, and notices when they change afterwards."""

    def __init__(self, engine: Engine, checked: Checked) -> None:
        self._engine, self._store, self._checked = engine, engine.store, checked
        self._maps_base = engine.serving.traits.maps_base
        self._files = (_CONFIG, ADAPTER_GGUF, *(() if self._maps_base else (ADAPTER_PEFT,)))
        self._mapped: tuple[int, tuple[int, int]] | None = None
        self._close: Callable[[], object] = lambda: None

    def fetch_base(self) -> None:
        """Fetches the base, and raises StepError if it is damaged.

        A base is too large to hash at each start, so only the files that were written to since it
        was published are hashed.
        """
        engine = self._engine
        directory = self._store.fetch("bases", engine.files.fingerprint, *engine.base_files)
        if not (directory / MANIFEST).exists():
            return  # An export's fused base, which is no part of a store.
        published = Stamp.of((directory / MANIFEST).stat()).written
        for file, entry in Manifest.read(directory).matching(engine.base_files).items():
            path = directory / file
            stamp = Stamp.of(path.stat())
            trusted = stamp.written < published or self._checked.get(str(path)) == stamp
            if stamp.size != entry.size or not (trusted or entry.describes(path)):
                raise corrupt(path)
            self._checked[str(path)] = stamp

    def watch_base(self) -> None:
        """Starts to watch the base file that the engine has mapped.

        The file is held by its descriptor, because the engine keeps using it even if another file
        takes its name.
        """
        self.close()
        if self._maps_base:
            with suppress(FileNotFoundError):
                descriptor = os.open(self._engine.base / BASE_GGUF, os.O_RDONLY)
                self._close = weakref.finalize(self, os.close, descriptor)
                self._mapped = descriptor, _content(descriptor)

    def base_changed(self) -> bool:
        """Returns whether the watched base file has been written to."""
        with suppress(OSError):
            return bool(self._mapped and _content(self._mapped[0]) != self._mapped[1])
        return False

    def close(self) -> None:
        self._mapped = None
        self._close()

    def fetch_adapter(self, digest: str) -> None:
        """Fetches an adapter, and raises StepError if it is damaged or is for another base."""
        before = self._stamps(digest)
        if before and before == self._checked.get(digest):
            return
        if before and digest in self._checked:
            self._store.release("adapters", digest)  # It is this pod's own copy that has changed.
            before = self._stamps(digest)
        directory = self._store.fetch("adapters", digest, *self._files)
        Manifest.read(directory).require_adapter(digest, directory)
        # An engine would load it onto any checkpoint of the same shape.
        config = json.loads((directory / _CONFIG).read_bytes())
        if config["base_model_name_or_path"] != self._engine.files.fingerprint:
            raise StepError(OTHER_BASE, "The adapter belongs to another checkpoint.")
        self._checked[digest] = before or self._stamps(digest)

    def adapter_changed(self, digest: str) -> bool:
        """Returns whether an adapter's files have changed since they were checked.

        Files that are gone or unreadable do not count, because they cannot have reached the engine.
        """
        if digest not in self._checked:
            return False
        return self._stamps(digest) not in (None, self._checked[digest])

    def damaged_adapters(self) -> list[str]:
        """Returns those of the adapters that the engine reads at its start that are damaged now."""
        found = []
        for digest in filter(self.adapter_changed, self._engine.files.adapters):
            with suppress(OSError):
                if sha256(self._store.path("adapters", digest) / ADAPTER_GGUF) != digest:
                    found.append(digest)
        return found

    def _stamps(self, digest: str) -> tuple[Stamp, ...] | None:
        directory, found = self._store.path("adapters", digest), []
        for file in self._files:
            with suppress(OSError):
                found.append(Stamp.of((directory / file).stat()))
        return tuple(found) or None


def _content(descriptor: int) -> tuple[int, int]:
    """Returns a file's size and modification time.

    The time of its last change of status would not do, because deleting the file sets that too.
    """
    found = os.fstat(descriptor)
    return found.st_size, found.st_mtime_ns
