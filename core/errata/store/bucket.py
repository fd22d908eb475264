"""The store on S3, which cannot rename: a directory counts only while its marker is there."""

import errno
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import get_args

from errata.resources import Model
from errata.s3 import Folder, Listed, ObjectGone
from errata.steps import Result, Step, StepError
from errata.store.directory import (
    INPUT,
    LAYOUT,
    LIBRARY,
    OWNER,
    RECORD,
    RESULT,
    Area,
    File,
    Keeps,
    Stamp,
    Stamps,
    Store,
    hidden,
    keeps_nothing,
)
from errata.store.manifest import MANIFEST, Entry, Manifest, corrupt, parse
from errata.store.mirror import Mirror

log = logging.getLogger(__name__)

_MARKERS = {"bases": MANIFEST, "adapters": MANIFEST, "steps": INPUT}
_PROBE = "probe"


def models(url: str) -> list[str]:
    top = Folder.at(url, "Store") / LAYOUT
    # Some servers go on listing a folder for a while after its last object has gone.
    return sorted(name for name in top.folders() if (top / name).objects())


class BucketStore(Store):
    """One model's part of a store on S3. Files are fetched into a local mirror to be used."""

    def __init__(self, root: Path, model: str, url: str, cache: Path | None = None) -> None:
        super().__init__(root, model)
        self._cache = cache
        self._folder = Folder.at(url, "Store") / LAYOUT / model
        self._documents = Folder.at(url, "Store") / LIBRARY

    def path(self, area: Area, name: str) -> Path:
        if self._cache and area == "bases":
            return self._cache / area / name
        return super().path(area, name)

    def fetch(self, area: Area, name: str, *patterns: str) -> Path:
        if self._cache and area == "bases":
            try:
                Mirror(self.path(area, name)).drop_damaged()
                return self._fetch(area, name, patterns)
            except FileNotFoundError:
                raise
            except OSError as error:
                log.warning("Cannot use the cache, so the pod's own disk serves: %s", error)
                self._cache = None
        return self._fetch(area, name, patterns)

    def _fetch(self, area: Area, name: str, patterns: tuple[str, ...]) -> Path:
        folder, mirror = self._folder / area / name, Mirror(self.path(area, name))

        def download(file: str, entry: Entry, target: Path) -> None:
            _check(folder, file, entry, target)

        try:
            manifest = _manifest(folder)
        except StepError:
            # Files that are already mirrored and checked go on serving while S3 is down.
            if not mirror.holds(patterns):
                raise
        else:
            mirror.fill(patterns, manifest, download)
        return self.path(area, name).resolve()

    def release(self, area: Area, name: str) -> None:
        Mirror(self.path(area, name)).drop()

    def names(self, area: Area) -> list[str]:
        paths = (key.partition("/") for key in (self._folder / area).objects())
        return sorted(name for name, _, file in paths if file == _MARKERS[area])

    def stamps(self, area: Area) -> dict[str, Stamps]:
        found: dict[str, Stamps] = defaultdict(dict)
        for key, listed in (self._folder / area).objects().items():
            name, _, file = key.partition("/")
            found[name][file] = _stamp(listed)
        return {name: stamps for name, stamps in found.items() if _MARKERS[area] in stamps}

    def stamps_of(self, area: Area, name: str) -> Stamps | None:
        listed = (self._folder / area / name).objects()
        stamps = {file: _stamp(item) for file, item in listed.items()}
        return stamps if _MARKERS[area] in stamps else None

    def manifest(self, area: Area, name: str) -> Manifest:
        return _manifest(self._folder / area / name)

    def check(self, area: Area, name: str, file: str, entry: Entry) -> None:
        _check(self._folder / area / name, file, entry, None)

    def require_room(self, *, by_writing: bool) -> None:
        if by_writing:
            self._folder.write(_PROBE, b"Whether a write works.")
            self._folder.delete(_PROBE)

    def publish(self, staged: Path, area: Area, name: str) -> None:
        folder = self._folder / area / name
        if folder.read(MANIFEST) is not None:
            return
        manifest = Manifest.of(staged)
        for file, entry in manifest.files.items():
            folder.upload(file, staged / file)
            # Read back, because some servers accept an upload's checksum without comparing it.
            _check(folder, file, entry, None)
        # A step that has been told to stop may have had its first files swept.
        if lost := manifest.files.keys() - folder.objects().keys():
            raise corrupt(folder.url(min(lost)), "was removed during the upload")
        _write(folder, MANIFEST, manifest)

    def remove(self, area: Area, name: str) -> None:
        self._delete(f"{area}/{name}/{file}" for file in (self._folder / area / name).objects())
        self.release(area, name)

    def remove_all(self, keeps: Keeps = keeps_nothing) -> None:
        try:
            self._folder.abort_uploads()
        finally:
            directories = self._directories()
            doomed = [keys for directory, keys in directories.items() if not keeps(*directory)]
            self._delete(key for keys in doomed for key in keys)
            self._delete([_PROBE, RECORD])
            if len(doomed) == len(directories):
                self._folder.delete(OWNER)
        super().remove_all()

    def sweep(self, keeps: Keeps = keeps_nothing) -> None:
        for directory, keys in self._directories().items():
            if not any(map(_is_marker, keys)) and not keeps(*directory):
                self._delete(keys)
        self._folder.abort_uploads()

    def _directories(self) -> dict[tuple[Area, str], list[str]]:
        """Returns the keys in each directory, even one that has no marker."""
        areas: dict[str, Area] = {area: area for area in get_args(Area)}
        directories = defaultdict(list)
        for key in self._folder.objects():
            area, *rest = key.split("/", 2)
            if area in areas and len(rest) == 2:
                directories[areas[area], rest[0]].append(key)
        return directories

    def library(self, folder: str) -> Iterator[File]:
        top = self._documents / folder.rstrip("/")
        for key, listed in top.objects().items():
            # Consoles make a folder as an object whose name ends in a slash.
            if all(part and not hidden(part) for part in key.split("/")):
                yield File(key, listed.size, partial(_document, top, key))

    def write_step(self, step: Step) -> None:
        folder = self._folder / "steps" / step.name
        if folder.read(INPUT) is None:
            folder.delete(RESULT)  # A removed step of the same name may have left one.
        _write(folder, INPUT, step)

    def write_result(self, name: str, result: Result) -> None:
        folder = self._folder / "steps" / name
        if folder.read(INPUT) is not None:
            _write(folder, RESULT, result)

    def _put(self, file: str, value: Model) -> None:
        _write(self._folder, file, value)

    def _content(self, file: str) -> bytes | None:
        return self._folder.read(file)

    def _delete(self, keys: Iterable[str]) -> None:
        for key in sorted(keys, key=_is_marker, reverse=True):
            self._folder.delete(key)


def _stamp(listed: Listed) -> Stamp:
    return Stamp(listed.size, listed.written, listed.etag)


def _is_marker(key: str) -> bool:
    area, *rest = key.split("/", 2)
    return rest[1:] == [_MARKERS.get(area)]


def _write(folder: Folder, file: str, value: Model) -> None:
    folder.write(file, value.model_dump_json().encode())


def _document(folder: Folder, key: str) -> bytes:
    content = folder.read(key)
    if content is None:
        raise FileNotFoundError(errno.ENOENT, "It was removed while the library was read")
    return content


def _manifest(folder: Folder) -> Manifest:
    content = folder.read(MANIFEST)
    if content is None:
        raise FileNotFoundError(f"The store does not hold {folder.url()}")
    return parse(Manifest, content, folder.url(MANIFEST))


def _check(folder: Folder, file: str, entry: Entry, target: Path | None) -> None:
    """Downloads a file, into the target if there is one, and compares it with its entry."""
    try:
        digest, size = folder.download(file, target, entry.size)
    except ObjectGone:
        if target:
            # This raises FileNotFoundError if the directory was removed meanwhile, which is not
            # damage.
            _manifest(folder)
        raise corrupt(folder.url(file), "is missing") from None
    if Entry(sha256=digest, size=size) != entry:
        raise corrupt(folder.url(file))
