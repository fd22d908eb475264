"""Files of the store as one stream: `python -m errata.handover STORE MODEL AREA NAME PATTERN...`.

`errata export-model` runs it in the operator's pod. The first line is their manifest, and their
bytes follow in its order.
"""

import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast

from errata.steps import StepError
from errata.store import Area, Store, open_store
from errata.store.manifest import MANIFEST, Manifest, parse


def listing(directory: Path, patterns: Sequence[str]) -> Manifest:
    """As they were published or, with no manifest, as they are."""
    path = directory / MANIFEST
    whole = parse(Manifest, path.read_bytes(), path) if path.exists() else Manifest.of(directory)
    directory.stat()  # Removed meanwhile is absent, not empty.
    return Manifest(files=whole.matching(patterns))


def send(store: Store, area: Area, name: str, patterns: Sequence[str], stream: IO[bytes]) -> None:
    with ExitStack() as stack:
        # Released once they are open, so that a broken connection leaves no copy in the pod.
        try:
            directory = store.fetch(area, name, *patterns)
            listed = listing(directory, patterns)
            files = [stack.enter_context((directory / f).open("rb")) for f in listed.files]
        finally:
            store.release(area, name)
        stream.write(listed.model_dump_json().encode() + b"\n")
        for file in files:
            shutil.copyfileobj(file, stream, 2**20)


if __name__ == "__main__":
    root, model, area, name, *patterns = sys.argv[1:]
    try:
        send(open_store(Path(root), model), cast(Area, area), name, patterns, sys.stdout.buffer)
    except FileNotFoundError:
        sys.exit(f"The store does not hold {area}/{name[:12]}.")
    except (StepError, OSError) as error:
        sys.exit(str(error))
