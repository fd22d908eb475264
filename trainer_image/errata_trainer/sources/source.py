"""What the prepare step needs of each place that a checkpoint comes from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from errata.resources.reasons import Reason
from errata.steps import StepError


class Source(ABC):
    """A folder of files."""

    commit: str | None = None
    file: str | None = None
    """The GGUF file in it that the address names, if it names one."""

    @abstractmethod
    def listing(self) -> list[str]:
        """The names of all its files."""

    @abstractmethod
    def copy(self, name: str, target: Path) -> None:
        """Of a file that it lists."""

    @abstractmethod
    def start(self, name: str, count: int) -> tuple[bytes, int]:
        """At most so many bytes of a file that it lists, and the size of the whole."""

    def size(self, name: str) -> int:
        """Of a file that it lists."""
        return self.start(name, 1)[1]

    def fetch(self, names: Sequence[str], target: Path) -> None:
        """Put those of the named files that the source has into the directory."""
        listed = set(self.listing())
        for name in names:
            if name in listed:
                self.copy(name, target / name)

    @abstractmethod
    def fetch_folder(self, folder: str, names: Sequence[str], target: Path) -> None:
        """Like `fetch`, for the files of one of its folders."""


def not_found(message: str) -> StepError:
    return StepError(Reason.SOURCE_NOT_FOUND, message)


def is_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf")


def start_of(path: Path, count: int) -> tuple[bytes, int]:
    with path.open("rb") as file:
        return file.read(count), path.stat().st_size
