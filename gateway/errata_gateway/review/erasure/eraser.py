"""The steps of a search, a preview and an erasure."""

import asyncio

from errata.repair.flags import sender_of
from errata.resources import RepairRequest
from errata_gateway.history import History
from errata_gateway.history.access_log import AccessLog
from errata_gateway.repairs.feedback import FeedbackRepairs
from errata_gateway.review.erasure import queries
from errata_gateway.review.erasure.search import search
from errata_gateway.review.intake import Intake
from errata_gateway.review.values import Erased, Erasure, Found, Search

# How long to wait for a write that another replica began before the erasure was recorded.
_REPLICA_SECONDS = 0.3
_DELIVERY_SECONDS = 2
# How many requeued flags get their request at once. The rest get theirs in the background.
_MOST_DELIVERED = 20


class Eraser:
    """Finds and erases conversations, for admins.

    Each call enters the access log, without the text or the user that it names.
    """

    def __init__(self, history: History, flags: FeedbackRepairs, intake: Intake) -> None:
        self._history = history
        self._query = history.query
        self._access = AccessLog(history)
        self._flags = flags
        self._intake = intake

    async def search(self, actor: str, wanted: Search) -> Found:
        await self._access.record(actor, "search conversations", wanted.for_log())
        await self._catch_up()
        return await self._query(lambda database: search(database, wanted))

    async def preview(self, actor: str, erasure: Erasure) -> Erased:
        """What `erase` would delete now."""
        await self._access.record(actor, "preview erasure", erasure.for_log())
        await self._catch_up()
        counts = await self._query(lambda database: queries.count(database, erasure))
        return Erased(*counts, [request.name for request in await self._requests(erasure)])

    async def erase(self, actor: str, erasure: Erasure) -> Erased:
        """Deletes what the erasure covers. It is safe to repeat.

        The RepairRequests go first, as only the database's rows say which they are.
        """
        await self._catch_up()
        logged = await self._query(lambda database: queries.begin(database, actor, erasure))
        await asyncio.sleep(_REPLICA_SECONDS)
        requests = await self._requests(erasure)
        await self._query(lambda database: queries.record_repairs(database, requests))
        for request in requests:
            await self._flags.remove(request, actor)
        await self._catch_up()
        await self._query(lambda database: queries.erase_feedback(database, erasure))
        entries = items = 0
        while any(counts := await self._query(lambda db: queries.erase_some(db, erasure))):
            entries, items = entries + counts[0], items + counts[1]
        await self.keep_others_flags({request.metadata.uid: request for request in requests})
        erased = Erased(entries, items, [request.name for request in requests])
        await self._query(lambda database: queries.finish(database, logged, erased.for_log()))
        return erased

    async def keep_others_flags(self, removed: dict[str, RepairRequest]) -> None:
        """Makes new requests, from their own text, for the flags that had joined an erased one."""
        await self._query(lambda database: queries.requeue_edits(database, removed))
        queued = await self._query(lambda database: queries.requeue_flags(database, removed))
        for given in queued[:_MOST_DELIVERED] if self._flags.ready else ():
            if (await self._flags.deliver(self._history, given, _DELIVERY_SECONDS)).queued:
                break

    async def _catch_up(self) -> None:
        await self._history.catch_up()
        await self._intake.write_items()

    async def _requests(self, erasure: Erasure) -> list[RepairRequest]:
        """Finds the requests made from the erased conversations, or from their owner's ratings."""
        origins = [] if erasure.keep_repairs else self._flags.origins()
        completions = {completion for _, completion in origins}
        covered = await self._query(lambda db: queries.among(db, erasure, completions))
        return [
            request
            for request, completion in origins
            if completion in covered
            or (erasure.whole_owner and sender_of(request) == erasure.owner)
        ]
