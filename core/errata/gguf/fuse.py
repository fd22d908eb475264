"""Fusing a GGUF adapter into its base: `python -m errata.gguf.fuse BASE ADAPTER TARGET`."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import gguf
import numpy as np

from errata.gguf.file import Header, text_entry

# A and B, by the name of the matrix that they adapt.
_Pairs = dict[str, tuple[np.ndarray, np.ndarray]]


def fused_size(base: Path, adapter: Path) -> int:
    """Returns a little more than the size of the fused file."""
    pairs = _pairs(Header.read(adapter), adapter).values()
    return base.stat().st_size + sum(2 * len(b) * int(a.shape[1]) for a, b in pairs)


def fuse(base: Path, adapter: Path, target: Path, notes: Mapping[str, str] | None = None) -> None:
    """Writes the base with the adapter added to its weights.

    Adapted matrices become F16. Other tensors and all metadata are kept, and the notes are added.
    Raises ValueError for an adapter that does not fit. One of another checkpoint of the same shape
    does fit, so the caller must compare fingerprints.
    """
    model, lora = Header.read(base), Header.read(adapter)
    adapted = _pairs(lora, adapter)
    _require_fit(model, lora, adapted)
    alpha = lora.metadata[gguf.Keys.Adapter.LORA_ALPHA]
    try:
        with target.open("wb") as file:
            file.write(_header(model, adapted, notes or {}))
            for name in model.tensors:
                file.write(bytes(-file.tell() % model.alignment))
                if name in adapted:
                    a, b = adapted[name]
                    # To llama.cpp, an alpha of 0 means no scaling.
                    scale = alpha / len(a) or 1
                    file.writelines(_adapt(name, model.slices(base, name), a, b, scale))
                else:
                    file.writelines(rows.data for rows in model.stored(base, name))
            file.write(bytes(-file.tell() % model.alignment))
    except BaseException:
        target.unlink(missing_ok=True)
        raise


def _header(model: Header, adapted: _Pairs, notes: Mapping[str, str]) -> bytes:
    entries = model.entries | {key: text_entry(key, note) for key, note in notes.items()}
    half = gguf.GGMLQuantizationType.F16
    halved = {name: replace(model.tensors[name], quantisation=half) for name in adapted}
    return model.rearranged(entries, model.tensors | halved).packed()


def _pairs(lora: Header, path: Path) -> _Pairs:
    names = {name.rpartition(".")[0] for name in lora.tensors}
    whole = {f"{name}.lora_{side}" for name in names for side in "ab"}
    if not names or set(lora.tensors) != whole or gguf.Keys.Adapter.LORA_ALPHA not in lora.metadata:
        raise ValueError("That is not a LoRA adapter.")
    values = {name: lora.values(path, name) for name in lora.tensors}
    return {name: (values[f"{name}.lora_a"], values[f"{name}.lora_b"]) for name in names}


def _require_fit(model: Header, lora: Header, adapted: _Pairs) -> None:
    own, other = model.architecture, lora.architecture
    if own != other:
        raise ValueError(f"The adapter is for {other}, and the base is {own}.")
    for name, (a, b) in sorted(adapted.items()):
        if name not in model.tensors:
            raise ValueError(f"The base has no tensor {name}.")
        if model.tensors[name].shape != (len(b), a.shape[1]) or len(a) != b.shape[1]:
            raise ValueError(f"The adapter's {name} has another shape than the base's.")


def _adapt(
    name: str, slices: Iterator[np.ndarray], a: np.ndarray, b: np.ndarray, scale: float
) -> Iterator[bytes]:
    # In float64, so that replicas on different processors round to the same F16.
    scaled, done = a.astype(np.float64) * scale, 0
    for rows in slices:
        with np.errstate(over="ignore"):
            fused = (rows + b[done : done + len(rows)] @ scaled).astype(np.float16)
        if not np.isfinite(fused).all():
            raise ValueError(f"The adapted {name} does not fit in F16.")
        done += len(rows)
        yield fused.tobytes()


if __name__ == "__main__":
    try:
        fuse(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]))
    except (ValueError, OSError) as error:
        sys.exit(str(error))
