"""Puts the reader's two models in a folder: `python -m errata_trainer.reading.fetch FOLDER`.

An image runs it with only `errata.pinned` and `errata.errors`, before the source is copied.
"""

import sys
from pathlib import Path
from typing import Any

from errata import pinned


def folder(model: pinned.Pinned, root: Path) -> Path:
    return root / f"{model.repository.partition('/')[2]}-{model.commit[:12]}"


def ensure(root: Path) -> None:
    """Download whichever model is not there."""
    for model in (pinned.EXTRACTOR, pinned.ENTAILMENT):
        if not (target := folder(model, root) / pinned.WEIGHTS).exists():
            model.install(target, _halve, "the weights are stored as 16-bit floats")


def _halve(weights: dict[str, Any], target: Path) -> None:
    """Saves the weights in 16 bits, to halve their size in an image.

    They are widened again on loading, so any CPU will do.
    """
    from safetensors.numpy import save_file

    halved = {k: v.astype("float16") for k, v in weights.items() if v.dtype.kind == "f"}
    save_file(halved, target, metadata={"format": "pt"})


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -m errata_trainer.reading.fetch FOLDER")
    try:
        ensure(Path(sys.argv[1]))
    except pinned.CannotFetch as error:
        sys.exit(str(error))
