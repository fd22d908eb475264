"""A checkpoint in a directory: one of this machine, or of a mounted claim."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from errata.resources.reasons import Reason
from errata.steps import StepError
from errata_trainer.sources.source import Source, is_gguf, not_found, start_of


class DirectorySource(Source):
    def __init__(self, uri: str, path: Path, root: Path) -> None:
        self._uri = uri
        self._root = root
        with self._reading():
            if is_gguf(path.name) and not self._inside(path).is_dir():
                self.file, path = path.name, path.parent
            self._path = self._inside(path)
            if not self._path.is_dir():
                raise not_found(
                    f"{uri} is neither a directory nor a .gguf file. "
                    "Name such a file, or the directory that holds config.json."
                )

    def listing(self) -> list[str]:
        with self._reading():
            # Path.is_file would raise for a link to something that this user may not see.
            return [path.name for path in self._path.iterdir() if os.path.isfile(path)]  # noqa: PTH113

    def copy(self, name: str, target: Path) -> None:
        with self._reading():
            # The file is copied and never linked, or the user's next edit would change a
            # fingerprinted base.
            shutil.copyfile(self._inside(self._path / name), target)

    def start(self, name: str, count: int) -> tuple[bytes, int]:
        with self._reading():
            return start_of(self._inside(self._path / name), count)

    def fetch_folder(self, folder: str, names: Sequence[str], target: Path) -> None:
        DirectorySource(f"{self._uri}/{folder}", self._path / folder, self._root).fetch(
            names, target
        )

    def _inside(self, path: Path) -> Path:
        resolved = Path(os.path.realpath(path))
        if not resolved.is_relative_to(self._root):
            raise not_found(f"{self._uri} leads out of its claim, by `..` or by a link.")
        return resolved

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except PermissionError as error:
            message = f"User {os.getuid()} may not read {error.filename}."
            raise StepError(Reason.SOURCE_UNREADABLE, message) from error
