"""Finding the bases and adapters whose files are not what their manifests say.

A look lists the store, and reads only what has been written to since the last. The scrub reads
everything, slowly, for the damage that leaves no such trace. A file that cannot be read is not
damaged: only one that is absent, or is read whole and differs, twice.
"""

import logging
import math
import time
from collections.abc import Callable, Container, Iterable
from typing import Literal

from errata.steps import StepError
from errata.store.directory import REMOVED, Stamps, Store
from errata.store.manifest import MANIFEST, corrupt, is_damage

log = logging.getLogger(__name__)

Key = tuple[Literal["bases", "adapters"], str]
# Adapters first: they are small.
AREAS: tuple[Literal["adapters"], Literal["bases"]] = ("adapters", "bases")

_SCRUB_EVERY = 24 * 3600.0
_SCRUB_BYTES_A_SECOND = 8 * 2**20
# The delay of the first scrub after a start. An operator that keeps restarting must not keep
# reading whole models.
_FIRST_SCRUB = {"adapters": 0.0, "bases": 3600.0}
_SUSPECT_EVERY = 60.0


class Inspector:
    """Finds damage in one model's store. Its methods block, and may run in several threads at
    once."""

    def __init__(self, store: Store, clock: Callable[[], float] = time.monotonic) -> None:
        self._store, self._clock = store, clock
        self._seen: dict[Key, Stamps] = {}
        self._due: dict[Key, float] = {}
        self._suspected: dict[Key, float] = {}
        self._findings: dict[Key, tuple[Stamps, str]] = {}
        self._looked = False

    def look(self) -> bool:
        """Checks the files that have changed. Returns whether any have gone, or are newly
        damaged."""
        listed: dict[Key, Stamps] = {
            (area, name): stamps
            for area in AREAS
            for name, stamps in self._store.stamps(area).items()
            if not name.startswith(REMOVED)
        }
        news = bool(gone := self._due.keys() - listed.keys())
        for key in gone:
            for kept in (self._seen, self._due, self._suspected, self._findings):
                kept.pop(key, None)
        for key, stamps in listed.items():
            wait = _SCRUB_EVERY if self._looked else _FIRST_SCRUB[key[0]]
            self._due.setdefault(key, self._clock() + wait)
            if stamps != (before := self._seen.get(key)):
                news |= self._examine(key, stamps, _touched(stamps, before))
        self._looked = True
        return news

    def scrub(self) -> tuple[bool, float]:
        """Reads all of the directory that is longest overdue, if any is.

        Returns whether it is damaged, and how many seconds to rest for.
        """
        due, key = min(((at, key) for key, at in self._due.copy().items()), default=(0.0, None))
        if key is None or due > self._clock():
            return False, math.inf
        size = sum(stamp.size for stamp in self._seen.get(key, {}).values())
        return self._read_whole(key), size / _SCRUB_BYTES_A_SECOND

    def suspect(self, names: Iterable[str]) -> None:
        """Has these digests checked early, because something has failed on them.

        Adapters are read at once, and bases by the next scrub.
        """
        for name in names:
            key: Key = ("bases", name) if ("bases", name) in self._due else ("adapters", name)
            if self._clock() < self._suspected.get(key, -math.inf):
                continue
            if key[0] == "bases":
                self._suspected[key], self._due[key] = self._clock() + _SCRUB_EVERY, -math.inf
            else:
                self._suspected[key] = self._clock() + _SUSPECT_EVERY
                self._read_whole(key)

    def damaged(self) -> dict[Key, str]:
        """Returns what was found wrong with each directory that has not changed since.

        One that has changed may have been removed and published again.
        """
        found = {}
        for key, (stamps, finding) in self._findings.copy().items():
            if self._store.stamps_of(*key) == stamps:
                found[key] = finding
            else:
                self._findings.pop(key, None)
                self._seen[key] = {}
        return found

    def _read_whole(self, key: Key) -> bool:
        if (stamps := self._store.stamps_of(*key)) is not None or key in self._due:
            self._due[key] = self._clock() + _SCRUB_EVERY
        return stamps is not None and self._examine(key, stamps, stamps)

    def _examine(self, key: Key, stamps: Stamps, read: Container[str]) -> bool:
        try:
            finding = self._finding(key, stamps, read) and self._finding(key, stamps, read)
        except (StepError, OSError) as error:
            log.warning("Cannot check %s/%s for now: %s", *key, error)
            self._due[key] = min(self._due.get(key, math.inf), self._clock() + _SUSPECT_EVERY)
            return False
        self._seen[key] = stamps
        if finding:
            self._findings[key] = stamps, finding
        return bool(finding)

    def _finding(self, key: Key, stamps: Stamps, read: Container[str]) -> str | None:
        area, name = key
        try:
            manifest = self._store.manifest(area, name)
            if area == "adapters":
                manifest.require_adapter(name, f"{area}/{name}")
            for file, entry in manifest.files.items():
                if file not in stamps:
                    raise corrupt(f"{area}/{name}/{file}", "is missing")
                if stamps[file].size != entry.size:
                    raise corrupt(f"{area}/{name}/{file}")
                if file in read:
                    self._store.check(area, name, file, entry)
        except StepError as error:
            if not is_damage(error):
                raise
            return error.failure.message
        return None


def _touched(stamps: Stamps, before: Stamps | None) -> Container[str]:
    """The files that may have changed: at first sight, those no older than the manifest."""
    if (manifest := stamps.get(MANIFEST)) is None:
        return stamps
    if before is None:
        return {file for file, stamp in stamps.items() if stamp.written >= manifest.written}
    if before.get(MANIFEST) != manifest:
        return stamps
    return {file for file, stamp in stamps.items() if before.get(file) != stamp}
