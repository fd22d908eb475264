"""A GGUF file's header, read within limits, and its tensors a few rows at a time.

The gguf package's reader takes ten seconds over a real vocabulary, needs the whole file, and
follows a damaged count until memory runs out.
"""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Quantisation
from gguf import GGUFValueType as Kind

# The largest vocabularies take about 16 MiB and 1,300,000 values.
MOST_HEADER_BYTES = 64 << 20
_MOST_VALUES = 4_000_000
_MOST_ENTRIES = 100_000
# Dequantising makes several float32 copies of its input.
_SLICE_ELEMENTS = 1 << 18


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    """The shape in NumPy's order, which is the reverse of the file's."""
    quantisation: Quantisation
    offset: int
    """Where it starts, counted from the start of the data."""

    @property
    def size(self) -> int:
        return math.prod(gguf.quant_shape_to_byte_shape(self.shape, self.quantisation))

    def packed(self) -> bytes:
        count, shape = len(self.shape), reversed(self.shape)
        return struct.pack(f"<I{count}QIQ", count, *shape, self.quantisation, self.offset)


@dataclass(frozen=True)
class Header:
    metadata: dict[str, Any]
    entries: dict[str, bytes]
    """Each key and its value, as the file spells them."""
    tensors: dict[str, Tensor]
    alignment: int
    data_start: int

    @property
    def architecture(self) -> str:
        return str(self.metadata.get(gguf.Keys.General.ARCHITECTURE, ""))

    @classmethod
    def read(cls, path: Path) -> Self:
        with path.open("rb") as file:
            return cls.parse(file.read(MOST_HEADER_BYTES), path.stat().st_size)

    @classmethod
    def parse(cls, start: bytes, size: int) -> Self:
        """Parses the start of a file of this size. A ValueError says what is wrong with it."""
        if start.startswith(b"version "):
            raise ValueError("It is a Git LFS pointer, and not the file itself.")
        if not start.startswith(b"GGUF"):
            raise ValueError("It is not a GGUF file.")
        cursor = _Cursor(start)
        _, version = cursor.numbers("II")
        if version not in (2, 3):
            raise ValueError("It is not a little-endian GGUF file of version 2 or 3.")
        tensor_count, key_count = cursor.count(_MOST_ENTRIES), cursor.count(_MOST_ENTRIES)
        metadata, entries = {}, {}
        for _ in range(key_count):
            first, key = cursor.position, cursor.string()
            metadata[key] = cursor.value()
            entries[key] = start[first : cursor.position]
        tensors = {cursor.string(): cursor.tensor() for _ in range(tensor_count)}
        alignment = metadata.get(gguf.Keys.General.ALIGNMENT, gguf.GGUF_DEFAULT_ALIGNMENT)
        repeats = (len(metadata), len(tensors)) != (key_count, tensor_count)
        if repeats or not isinstance(alignment, int) or alignment < 1:
            raise _damaged()
        data_start = cursor.position + -cursor.position % alignment
        end = max(
            (data_start + tensor.offset + tensor.size for tensor in tensors.values()), default=0
        )
        if end > size:
            raise ValueError(f"It is incomplete: it has {size:,} bytes of at least {end:,}.")
        return cls(metadata, entries, tensors, alignment, data_start)

    def same_as(self, other: Self) -> bool:
        return (self.entries, self.tensors) == (other.entries, other.tensors)

    def rearranged(self, entries: dict[str, bytes], tensors: dict[str, Tensor]) -> Self:
        """The header of a file with these entries, in which these tensors follow one another."""
        placed, offset = {}, 0
        for name, tensor in tensors.items():
            placed[name] = replace(tensor, offset=offset)
            offset += tensor.size + -tensor.size % self.alignment
        metadata = {key: value for key, value in self.metadata.items() if key in entries}
        header = replace(self, metadata=metadata, entries=entries, tensors=placed)
        size = len(header.packed())
        return replace(header, data_start=size + -size % self.alignment)

    def packed(self) -> bytes:
        """Returns the header's bytes. Entries are copied, as gguf's writer refuses values such as
        []."""
        counts = struct.pack("<IQQ", gguf.GGUF_VERSION, len(self.tensors), len(self.entries))
        tensors = (_string(name) + tensor.packed() for name, tensor in self.tensors.items())
        return b"".join([b"GGUF", counts, *self.entries.values(), *tensors])

    def stored(self, path: Path, name: str) -> Iterator[np.ndarray]:
        """A tensor's rows as bytes, in slices."""
        tensor = self.tensors[name]
        rows = math.prod(tensor.shape[:-1])
        step, width = max(1, _SLICE_ELEMENTS // tensor.shape[-1]), tensor.size // rows
        with path.open("rb") as file:
            file.seek(self.data_start + tensor.offset)
            for first in range(0, rows, step):
                content = file.read(min(step, rows - first) * width)
                yield np.frombuffer(content, np.uint8).reshape(-1, width)

    def slices(self, path: Path, name: str) -> Iterator[np.ndarray]:
        """A tensor's rows as float32."""
        for rows in self.stored(path, name):
            # A damaged block's scale can be infinite. Callers look at the result.
            with np.errstate(all="ignore"):
                values = gguf.dequantize(rows, self.tensors[name].quantisation)
            yield values

    def values(self, path: Path, name: str) -> np.ndarray:
        return np.concatenate([*self.slices(path, name)]).reshape(self.tensors[name].shape)


def text_entry(key: str, text: str) -> bytes:
    return _string(key) + struct.pack("<I", Kind.STRING) + _string(text)


def _string(text: str) -> bytes:
    return struct.pack("<Q", len(text.encode())) + text.encode()


def _damaged() -> ValueError:
    return ValueError(
        f"Its header is damaged, cut short or larger than {MOST_HEADER_BYTES >> 20} MiB."
    )


class _Cursor:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._values_left = _MOST_VALUES
        self.position = 0

    def take(self, size: int) -> bytes:
        self.position += size
        if self.position > len(self._content):
            raise _damaged()
        return self._content[self.position - size : self.position]

    def numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(f"<{layout}", self.take(struct.calcsize(f"<{layout}")))

    def count(self, most: int) -> int:
        if (count := int.from_bytes(self.take(8), "little")) > most:
            raise _damaged()
        return count

    def string(self) -> str:
        return self.take(int.from_bytes(self.take(8), "little")).decode(errors="replace")

    def value(self) -> Any:
        (kind,) = self.numbers("I")
        if kind != Kind.ARRAY:
            return self._several(kind, 1)[0]
        (kind,), count = self.numbers("I"), self.count(self._values_left)
        self._values_left -= count
        return self._several(kind, count)

    def _several(self, kind: int, count: int) -> list[Any]:
        if kind == Kind.STRING:
            return [self.string() for _ in range(count)]
        # Not an array of arrays, which llama.cpp does not read either.
        if kind not in gguf.GGUFReader.gguf_scalar_to_np:
            raise _damaged()
        scalar = np.dtype(gguf.GGUFReader.gguf_scalar_to_np[Kind(kind)]).newbyteorder("<")
        return list(np.frombuffer(self.take(count * scalar.itemsize), scalar).tolist())

    def tensor(self) -> Tensor:
        (dimensions,) = self.numbers("I")
        if not 1 <= dimensions <= 4:
            raise _damaged()
        *shape, kind, offset = self.numbers(f"{dimensions}QIQ")
        if kind not in gguf.GGML_QUANT_SIZES:
            raise ValueError(f"It has a tensor of the unknown type {kind}.")
        if not all(shape) or shape[0] % gguf.GGML_QUANT_SIZES[Quantisation(kind)][0]:
            raise _damaged()
        return Tensor(tuple(reversed(shape)), Quantisation(kind), offset)
