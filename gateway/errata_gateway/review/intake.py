"""What chat hands to review without waiting: released items, and the count of all answers."""

import asyncio
import logging
import time
from collections import defaultdict

from errata_gateway.history import History
from errata_gateway.history.spool import Spool
from errata_gateway.review import items
from errata_gateway.review.items import Tally
from errata_gateway.review.values import Item
from errata_gateway.settings import Settings
from errata_gateway.web.errors import HttpError

log = logging.getLogger(__name__)


class Intake:
    """Keeps released items and counts of answers in memory, until a background task writes them."""

    def __init__(self, history: History, settings: Settings) -> None:
        self._query = history.query
        self._settings = settings
        self._items = Spool[Item]()
        self._tallies: dict[tuple[str, int], Tally] = defaultdict(Tally)
        self._dropped = 0
        self._writing = asyncio.Lock()

    def add(self, item: Item) -> None:
        self._dropped += not self._items.add(item, item.entry.document)

    def count(self, model: str, probability: float, held: bool) -> None:
        tally = self._tallies[model, int(time.time() // 3600)]
        tally.answers += 1
        tally.certain += probability >= 1
        tally.held += held
        tally.reviews += probability

    async def write_items(self) -> None:
        async with self._writing:
            await self._items.drain(self._write)

    async def _write(self, batch: list[Item]) -> None:
        dropped = await self._query(lambda db: items.add(db, batch, self._settings.review_waiting))
        self._dropped += dropped

    async def write_all(self) -> None:
        await self.write_items()
        async with self._writing:  # A reader must also wait for the counts that are on their way.
            await self._write_counts()

    async def _write_counts(self) -> None:
        if not (taken := self._tallies):
            return
        self._tallies = defaultdict(Tally)
        try:
            await self._query(lambda database: items.count(database, taken))
        except HttpError:
            for key, tally in taken.items():
                for name, value in vars(tally).items():
                    vars(self._tallies[key])[name] += value
            raise

    def report(self) -> None:
        if self._dropped:
            log.warning("The review queue is full: %d answers were not queued", self._dropped)
            self._dropped = 0
