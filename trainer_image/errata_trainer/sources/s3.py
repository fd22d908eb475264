"""A checkpoint in an S3 bucket."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from errata.resources.reasons import Reason
from errata.s3 import Folder, ObjectGone
from errata.steps import StepError
from errata_trainer.sources import stalls
from errata_trainer.sources.source import Source, is_gguf, not_found


class _Folder(Folder):
    def read_start(self, name: str, etag: str, count: int, content: bytearray) -> None:
        with self._asking(name) as s3:
            reply = s3.get_object(
                Bucket=self.bucket,
                Key=self.prefix + name,
                IfMatch=etag,
                Range=f"bytes=0-{count - 1}",
            )
            with closing(reply["Body"]) as body:
                while len(content) < count and (chunk := body.read(1 << 20)):
                    content += chunk


class S3Source(Source):
    def __init__(self, uri: str) -> None:
        place, _, last = uri.rpartition("/")
        if is_gguf(last) and place != "s3:/":
            self.file, uri = last, place
        self._uri = uri.rstrip("/")
        self._folder = _Folder.at(uri, "Source")
        # Listed once, and fetched by ETag: an upload in between would mix two models.
        self._files = stalls.watched(uri, lambda: self._folder.objects(deep=False))
        self._files.pop("", None)  # Consoles make a folder as an object with the prefix's name.
        if not self._files:
            raise not_found(
                f"There are no files in {uri}. "
                "Name a .gguf file, or the folder that holds config.json."
            )

    def listing(self) -> list[str]:
        return list(self._files)

    def size(self, name: str) -> int:
        return self._files[name].size

    def copy(self, name: str, target: Path) -> None:
        target.touch()
        self._download(
            name,
            lambda: self._folder.download_listed(name, target, self._files[name]),
            lambda: target.stat().st_size,
        )

    def start(self, name: str, count: int) -> tuple[bytes, int]:
        listed, content = self._files[name], bytearray()
        if listed.size:  # No range of an empty object can be asked for.
            self._download(
                name,
                lambda: self._folder.read_start(name, listed.etag, count, content),
                lambda: len(content),
            )
        return bytes(content[:count]), listed.size

    def fetch_folder(self, folder: str, names: Sequence[str], target: Path) -> None:
        S3Source(f"{self._uri}/{folder}").fetch(names, target)

    def _download(self, name: str, work: Callable[[], None], received: Callable[[], int]) -> None:
        try:
            stalls.watched(self._folder.url(name), work, received)
        except ObjectGone:
            message = f"{self._folder.url(name)} changed while the checkpoint was fetched."
            raise StepError(Reason.SOURCE_CHANGED, message) from None
