"""Files of the store as one stream: `python -m errata.handover STORE MODEL AREA NAME PATTERN...`.

`errata export-model` runs it in the operator's pod. The first line is their manifest, and their
bytes follow in its order.

This module must keep its name and its place at the top of the package: the command runs it by name
in pods that may be of another release.
"""

import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast

from errata.steps import StepError
from errata.store import Area, Store, open_store
from errata.store.manifest import Manifest


def listing(directory: Path, patterns: Sequence[str]) -> Manifest:
    """Returns the part of a directory's manifest that matches the patterns."""
    return Manifest(files=Manifest.read(directory).matching(patterns))


def send(store: Store, area: Area, name: str, patterns: Sequence[str], stream: IO[bytes]) -> None:
    with ExitStack() as stack:
        # The files are released once they are open, so that a broken connection leaves no copy in
        # the pod.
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
