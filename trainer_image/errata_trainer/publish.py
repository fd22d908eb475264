"""Putting a step's files into the store so that the engine can read them."""

from pathlib import Path

from errata.store import Area, Store


def publish(store: Store, staged: Path, area: Area, name: str) -> None:
    # safetensors writes its files for their owner alone, and the engine may be another user.
    for path in (staged, *staged.rglob("*")):
        path.chmod(path.stat().st_mode | (0o055 if path.is_dir() else 0o044))
    store.publish(staged, area, name)
