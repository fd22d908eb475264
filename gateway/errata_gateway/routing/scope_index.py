"""One model's scopes, kept searchable while repairs come and go."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from errata.repair.ledgers import Route
from errata.repair.scopes import Scopes
from errata_gateway.routing.index import Index
from errata_gateway.routing.words.text import Reader, Text

log = logging.getLogger(__name__)

LONGEST_WORDING = 400
"""A longer wording is matched only exactly."""

_SLICE_SECONDS = 0.003
# How many more texts are looked at where the best ones may all be other applications'.
_SPARE_TEXTS = 60
_WAIT_SECONDS = 0.1


class IndexHit(NamedTuple):
    """A text that the index found for a message."""

    text: str
    wording: str
    """The validated wording that the text stands for."""
    route: Route
    """One of that wording's routes for the application that asks."""
    score: float


def _spellings(route: Route) -> Iterator[tuple[str, str]]:
    """Each text that finds the route, with the validated wording that it stands for."""
    repair = route.repair
    yield from ((wording, wording) for wording in repair.scope)
    yield from ((rewording, repair.question) for rewording in repair.rewordings)


class ScopeIndex:
    """Finds one model's routes by exact or by similar wording. Use it from one event loop."""

    def __init__(self, reader: Reader) -> None:
        self.exact = Scopes()
        self.longest = 0
        self.read = lru_cache(maxsize=1024)(reader.read)
        """Reads a wording. Those that are often candidates are read once."""
        self._routes: dict[tuple[str, str, str], Route] = {}
        self._routes_of = lru_cache(maxsize=4096)(self._find_routes)
        self._index = Index()
        self._for_some = 0
        """How many routes serve only some applications."""
        self._stands_for: dict[str, Counter[str]] = defaultdict(Counter)
        self._unindexed: set[str] = set()
        self._indexing: asyncio.Task[None] | None = None

    def __bool__(self) -> bool:
        return bool(self._routes)

    def update(self, routes: Iterable[Route]) -> None:
        """Holds exactly these routes. Removals and exact matches take effect at once."""
        self._routes_of.cache_clear()
        held = self._routes
        self._routes = {}
        gone = []
        for route in routes:
            identity = route.revision, route.repair.request.uid, route.repair.name
            if identity in self._routes:
                continue
            old = held.pop(identity, None)
            if old is not None and old == route:
                self._routes[identity] = old
                continue
            self._routes[identity] = route
            self._add(route)
            gone += [old] if old else []
        # Removals come after the additions, so that a wording that moves to a new revision is not
        # read again.
        for route in (*gone, *held.values()):
            self._remove(route)
        self._start_indexing()

    def search(self, message: Text, most: int, application: str | None) -> Iterator[IndexHit]:
        """The application's texts that are most like the message, the best first."""
        for text, score in self._index.search(message, most + _SPARE_TEXTS * bool(self._for_some)):
            routes = self._routes_of(text, application)
            yield from (IndexHit(text, wording, route, score) for wording, route in routes.items())
            if routes and not (most := most - 1):
                return

    def _find_routes(self, text: str, application: str | None) -> dict[str, Route]:
        """The application's route for each wording that the text stands for."""
        return {
            wording: route
            for wording in self._stands_for[text]
            if (route := self.exact.route_of(wording, application))
        }

    def _add(self, route: Route) -> None:
        self.exact.add(route)
        self._for_some += bool(route.repair.applications)
        for text, wording in _spellings(route):
            self.longest = max(self.longest, len(text))
            if text not in self._stands_for and len(text) <= LONGEST_WORDING:
                self._unindexed.add(text)
            self._stands_for[text][wording] += 1

    def _remove(self, route: Route) -> None:
        self.exact.remove(route)
        self._for_some -= bool(route.repair.applications)
        for text, wording in _spellings(route):
            self._stands_for[text] -= Counter([wording])
            if not self._stands_for[text]:
                del self._stands_for[text]
                self._unindexed.discard(text)
                self._index.discard(text)

    def _start_indexing(self) -> None:
        self._index_a_slice()
        if self._unindexed and (self._indexing is None or self._indexing.done()):
            try:
                self._indexing = asyncio.get_running_loop().create_task(self.indexed())
            except RuntimeError:  # There is no event loop, so none to stall.
                while self._unindexed:
                    self._index_a_slice()

    def _index_a_slice(self) -> None:
        deadline = time.monotonic() + _SLICE_SECONDS
        while self._unindexed and time.monotonic() < deadline:
            wording = self._unindexed.pop()
            try:
                if (text := self.read(wording)).words:
                    self._index.add(wording, text)
            except Exception:  # One wording must not keep the others out of the index.
                log.exception("A wording cannot be read; only its exact matches are routed")

    async def indexed(self) -> None:
        """Returns once every wording can be found from its rewordings."""
        while self._unindexed:
            await asyncio.sleep(0)
            self._index_a_slice()

    async def complete(self) -> bool:
        """Whether every wording is in the index, after a short wait if need be."""
        if self._unindexed and self._indexing is not None:
            await asyncio.wait([self._indexing], timeout=_WAIT_SECONDS)
        return not self._unindexed
