"""What the prepare step needs of each place that a checkpoint comes from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from errata.resources.reasons import Reason
from errata.steps import StepError


class Source(ABC):
    """A folder that holds a checkpoint's files, wherever it is."""

    commit: str | None = None
    file: str | None = None
    """The GGUF file in it that the address names, if it names one."""

    @abstractmethod
    def listing(self) -> list[str]:
        """The names of all its files."""

    @abstractmethod
    def copy(self, name: str, target: Path) -> None:
        """Copies one of the listed files to the target."""

    @abstractmethod
    def start(self, name: str, count: int) -> tuple[bytes, int]:
        """Returns at most the first `count` bytes of a listed file, and the file's whole size."""

    def size(self, name: str) -> int:
        """Returns the size of a listed file."""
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
