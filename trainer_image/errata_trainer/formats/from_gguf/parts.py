"""A GGUF source's files. The parts of a split one are joined, since only llama.cpp reads parts."""

import re
from pathlib import Path

import gguf

from errata.gguf.file import MOST_HEADER_BYTES, Header
from errata.resources.reasons import Reason
from errata.steps import StepError
from errata_trainer import checkpoint
from errata_trainer.checkpoint import invalid
from errata_trainer.sources.source import Source, not_found

_PART = re.compile(r"(.*)-\d{5}-of-(\d{5})(\.gguf)", re.IGNORECASE)
_SPLIT = gguf.Keys.Split
# Only the first part has the vocabulary. The others list their tensors.
_MOST_LATER_BYTES = 4 << 20


class Parts:
    """The one or more files of a GGUF model. The constructor reads only their headers."""

    def __init__(self, source: Source, name: str) -> None:
        self._source, self._present = source, source.listing()
        self._headers = {name: self._read(name, MOST_HEADER_BYTES)}
        self.header = self._headers[name]
        """The header of the whole model."""
        if (count := self.header.metadata.get(_SPLIT.LLM_KV_SPLIT_COUNT, 0)) not in (0, 1):
            self._headers = self._all(name, count)
            self.header = self._joined()

    def fetch(self, target: Path) -> None:
        """Fetches the model as one file, with its tensors' bytes unchanged.

        Only one part at a time takes space beside the result.
        """
        if len(self._headers) == 1:
            self._copy(next(iter(self._headers)), target)
            return
        part, alignment = target.with_suffix(".part"), self.header.alignment
        with target.open("wb") as file:
            file.write(self.header.packed())
            for name, header in self._headers.items():
                self._copy(name, part)
                for tensor in header.tensors:
                    file.write(bytes(-file.tell() % alignment))
                    file.writelines(rows.data for rows in header.stored(part, tensor))
                part.unlink()
            file.write(bytes(-file.tell() % alignment))

    def _read(self, name: str, most: int) -> Header:
        if name not in self._present:
            raise not_found(f"The source has no {name}.{checkpoint.list_ggufs(self._present)}")
        try:
            return Header.parse(*self._source.start(name, most))
        except ValueError as error:
            raise invalid(f"{name} cannot be read. {error}") from error

    def _all(self, named: str, count: object) -> dict[str, Header]:
        found = _PART.fullmatch(named)
        if not found or int(found[2]) != count:
            raise invalid(
                f"{named} is one of {count} parts of a split GGUF, "
                "but its name does not end in their numbers, as in -00001-of-00002.gguf."
            )
        headers = {}
        for index in range(int(found[2])):
            name = f"{found[1]}-{index + 1:05}-of-{found[2]}{found[3]}"
            most = _MOST_LATER_BYTES if index else MOST_HEADER_BYTES
            headers[name] = header = self._headers.get(name) or self._read(name, most)
            keys = _SPLIT.LLM_KV_SPLIT_NO, _SPLIT.LLM_KV_SPLIT_COUNT
            if [header.metadata.get(key) for key in keys] != [index, count]:
                raise invalid(f"{name} is not the part of a split GGUF that its name says.")
        return headers

    def _joined(self) -> Header:
        first, *_ = headers = self._headers.values()
        tensors = {name: tensor for header in headers for name, tensor in header.tensors.items()}
        listed = sum(len(header.tensors) for header in headers)
        if not listed == len(tensors) == first.metadata.get(_SPLIT.LLM_KV_SPLIT_TENSORS_COUNT):
            raise invalid("The parts of the split GGUF do not belong together.")
        entries = {k: entry for k, entry in first.entries.items() if not k.startswith("split.")}
        return first.rearranged(entries, tensors)

    def _copy(self, name: str, target: Path) -> None:
        self._source.copy(name, target)
        try:
            same = Header.read(target).same_as(self._headers[name])
        except ValueError:
            same = False
        if not same:
            raise StepError(Reason.SOURCE_CHANGED, f"{name} changed while it was fetched.")
