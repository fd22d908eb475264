"""The list of files in a base or an adapter, with their digests."""

import hashlib
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, ValidationError

from errata.resources import Digest, Model
from errata.resources.reasons import Reason
from errata.steps import StepError

MANIFEST = "manifest.json"
ADAPTER_GGUF = "adapter.gguf"
DIGEST = re.compile("[0-9a-f]{64}")

_M = TypeVar("_M", bound=Model)


class NewerFormat(StepError):
    """A file may be from a newer release, so it must not be taken for damaged and written over."""


def is_damage(error: StepError) -> bool:
    return error.failure.reason == Reason.FILE_CORRUPT and not isinstance(error, NewerFormat)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def corrupt(file: object, finding: str = "does not match its manifest") -> StepError:
    return StepError(Reason.FILE_CORRUPT, f"{file} {finding}.")


def parse(kind: type[_M], content: bytes, file: object) -> _M:
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        if any(detail["loc"] == ("version",) for detail in error.errors()):
            message = f"{file} is damaged, or was written by a newer release."
            raise NewerFormat(Reason.FILE_CORRUPT, message) from error
        raise corrupt(file, "is damaged") from error


def _inside(name: str) -> str:
    if {"", ".", ".."} & {*name.split("/")}:
        raise ValueError("must be a path inside the directory")
    return name


class Entry(Model):
    """One file's digest and size."""

    sha256: Digest
    size: int

    @classmethod
    def of(cls, path: Path) -> Self:
        return cls(sha256=sha256(path), size=path.stat().st_size)

    def describes(self, path: Path) -> bool:
        try:
            return self == self.of(path)
        except (FileNotFoundError, IsADirectoryError):
            return False


class Manifest(Model):
    version: Literal[1] = 1
    files: dict[Annotated[str, AfterValidator(_inside)], Entry]

    @classmethod
    def of(cls, directory: Path) -> Self:
        paths = {path.relative_to(directory).as_posix(): path for path in directory.rglob("*")}
        names = sorted(name for name, path in paths.items() if path.is_file() and name != MANIFEST)
        return cls(files={name: Entry.of(paths[name]) for name in names})

    @classmethod
    def read(cls, directory: Path) -> Self:
        try:
            return parse(cls, (directory / MANIFEST).read_bytes(), directory / MANIFEST)
        except FileNotFoundError:
            # This raises FileNotFoundError if the directory was removed meanwhile, which is not
            # damage.
            directory.stat()
            raise corrupt(directory / MANIFEST, "is missing") from None

    def require_adapter(self, digest: str, directory: object) -> None:
        """Raises unless this is the manifest of the adapter with this digest.

        Checking the files is not enough: another adapter's would match the manifest that came with
        them.
        """
        if ADAPTER_GGUF in self.files and self.files[ADAPTER_GGUF].sha256 != digest:
            raise corrupt(directory, "holds another adapter than its name says")

    def matching(self, patterns: Sequence[str]) -> dict[str, Entry]:
        return {
            name: entry
            for name, entry in self.files.items()
            if not patterns or any(fnmatchcase(name, pattern) for pattern in patterns)
        }
