"""Removes declined requests, and the flags that nobody approved while their entry was kept."""

import logging
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from errata.repair import flags
from errata.resources import RepairRequest
from errata_gateway.background import repeat
from errata_gateway.history import History
from errata_gateway.history.tables import completions
from errata_gateway.repairs.service import ERRATA, RepairService
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.settings import Settings
from errata_gateway.web.errors import HttpError

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 30


class Expiry:
    """Removes expired requests in the background.

    It goes by times that Errata wrote. An entry that is merely missing removes nothing, since the
    history's database may be a new or a restored one.
    """

    def __init__(
        self,
        cache: ResourceCache,
        service: RepairService,
        history: History | None,
        settings: Settings,
    ) -> None:
        self._cache = cache
        self._service = service
        self._history = history
        self._settings = settings

    async def keep(self) -> None:
        await repeat(lambda: self.sweep(datetime.now(UTC)), _SWEEP_SECONDS)

    async def sweep(self, now: datetime) -> None:
        cache = self._cache
        if not cache.ready:
            return
        declined_before = now - timedelta(days=flags.DECLINED_DAYS)
        asked_before = now - timedelta(days=self._settings.history_days)
        asked_before = max(asked_before, await self._oldest_entry_if_full() or asked_before)
        for request in list(filter(flags.undecided, cache.requests.values())):
            declined = _before(request, flags.DECLINED_ANNOTATION, declined_before)
            expired = _before(request, flags.ASKED_ANNOTATION, asked_before)
            if declined and flags.is_declined(request):
                await self._remove(request, "remove declined repair")
            elif expired and not cache.route_of(request):
                await self._remove(request, "remove expired flag")

    async def _remove(self, request: RepairRequest, action: str) -> None:
        try:
            await self._service.discard(ERRATA.name, request, action)
        except HttpError as refusal:
            log.warning("The repair %s cannot be removed yet: %s", request.name, refusal)

    async def _oldest_entry_if_full(self) -> datetime | None:
        """The time of the oldest entry, if the history is full and so drops entries early."""
        if self._history is None:
            return None
        number = completions.c.number
        newest = sa.select(sa.func.max(number)).correlate(None).scalar_subquery()
        oldest = sa.select(completions.c.created, newest - number + 1).order_by(number).limit(1)
        try:
            rows = await self._history.query(lambda database: database.read(oldest))
        except HttpError:
            return None
        if rows and rows[0][1] >= self._settings.history_entries:
            return datetime.fromtimestamp(int(rows[0][0]), UTC)
        return None


def _before(request: RepairRequest, annotation: str, limit: datetime) -> bool:
    try:
        return datetime.fromisoformat(flags.annotation(request, annotation) or "") < limit
    except (ValueError, TypeError):  # There is none, or someone wrote a time without a zone.
        return False
