"""The store: each model's checkpoint, adapters, step files and record, in a directory or on S3."""

import os
from pathlib import Path

from errata.store.directory import (
    ADAPTER_PEFT,
    BASE_GGUF,
    CHECKPOINT,
    LAYOUT,
    Area,
    Stamp,
    Store,
    entries,
)
from errata.store.manifest import ADAPTER_GGUF, sha256

__all__ = [
    "ADAPTER_GGUF",
    "ADAPTER_PEFT",
    "BASE_GGUF",
    "CACHE_VARIABLE",
    "CHECKPOINT",
    "URL_VARIABLE",
    "Area",
    "Stamp",
    "Store",
    "open_store",
    "sha256",
    "stored_models",
]

URL_VARIABLE = "ERRATA_STORE_URL"
# A directory that outlives the process, for the bases that it fetches from S3.
CACHE_VARIABLE = "ERRATA_STORE_CACHE"


def open_store(root: Path, model: str) -> Store:
    """Opens a model's store, without any I/O. With S3, `root` is only this process's mirror."""
    if url := os.environ.get(URL_VARIABLE):
        from errata.store.bucket import BucketStore

        cache = os.environ.get(CACHE_VARIABLE)
        return BucketStore(root, model, url, Path(cache) if cache else None)
    return Store(root, model)


def stored_models(root: Path) -> list[str]:
    if url := os.environ.get(URL_VARIABLE):
        from errata.store.bucket import models

        return models(url)
    return [name for name in entries(root / LAYOUT) if (root / LAYOUT / name).is_dir()]
