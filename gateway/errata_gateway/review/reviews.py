"""Human review, as the rest of the gateway uses it. Any replica can serve any call.

Every coroutine raises a `HttpError` with status 503 while the database is away.
"""

import asyncio
import re
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Concatenate, ParamSpec, TypeVar

from errata_gateway.background import repeat
from errata_gateway.history import History
from errata_gateway.history.access_log import AccessLog, printable
from errata_gateway.history.database import Database, Page
from errata_gateway.repairs.feedback import FeedbackRepairs
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.review import held_repair, items, queue, records, retention, seeds, statistics
from errata_gateway.review.erasure.eraser import Eraser
from errata_gateway.review.intake import Intake
from errata_gateway.review.sessions import Sessions
from errata_gateway.review.statistics import Backlog, Capacity, Plan, Quality, Team
from errata_gateway.review.values import (
    AddedSeed,
    Calibration,
    Decision,
    Item,
    Json,
    Label,
    Lease,
    Outcome,
    Receipt,
    Record,
    Seed,
    Task,
)
from errata_gateway.settings import Settings
from errata_gateway.web import keys
from errata_gateway.web.errors import HttpError

MOST_LABELS = 20_000
_TICK_SECONDS = 0.1
# How long the first expiry waits for the resources to be read.
_START_TICKS = 100
_RETRY_SECONDS = 2
_LAPSES_KEPT_SECONDS = 3600
_DAY = 86_400

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Reviews:
    """Runs review's queries off the event loop, and its background work.

    Run `keep` as a task, and await `close` before closing the history.
    """

    def __init__(
        self, history: History, flags: FeedbackRepairs, settings: Settings, cache: ResourceCache
    ) -> None:
        self._cache = cache
        self._settings = settings
        self.access = AccessLog(history)
        self.sessions = Sessions(history)
        self._history = history
        self._flags = flags
        self._intake = Intake(history, settings)
        self.erasures = Eraser(history, flags, self._intake)
        self._waiters: dict[asyncio.Event, str] = {}
        self._lapses: dict[str, float] = {}
        self._scans = asyncio.Semaphore(2)
        self._wake_sender = asyncio.Event()

    async def _run(
        self, action: Callable[Concatenate[Database, _P], _T], *args: _P.args, **more: _P.kwargs
    ) -> _T:
        return await self._history.query(lambda database: action(database, *args, **more))

    async def _scan(
        self, action: Callable[Concatenate[Database, _P], _T], *args: _P.args, **more: _P.kwargs
    ) -> _T:
        """Runs a long read. Few run at once, to leave some of the history's threads to holds."""
        async with self._scans:
            return await self._run(action, *args, **more)

    # For chat.

    def count(self, model: str, probability: float, *, held: bool = False) -> None:
        """Counts an answer. Call it for each one that could have been chosen, whether or not it
        was."""
        self._intake.count(model, probability, held)

    def add(self, item: Item) -> None:
        """Queues a released answer in the background. The caller records its history entry."""
        self._intake.add(item)

    async def hold(self, item: Item, reply: bytes, deadline: float, *, fail_open: bool) -> None:
        """Commits a hold with its history entry, which the caller must not record.

        `reply` comes back in the outcome if the draft may be given. At `deadline`, any replica
        applies the policy. If its key has too many waiting, it refuses with `review_queue_full`.
        """
        await self._run(items.hold, item, reply, deadline, fail_open, self._settings.review_holds)

    async def outcome(self, completion: str) -> Outcome | None:
        """Returns how a hold stands, or None if there is no such hold.

        The caller checks the owner.
        """
        await self._withdraw_undone(printable(completion))
        return await self._run(items.outcome, printable(completion), time.time())

    async def wait(self, completion: str, seconds: float) -> Outcome | None:
        """The outcome, once it is settled or after this long. It waits through an outage."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    self._waiters[settled := asyncio.Event()] = printable(completion)
                    try:
                        await settled.wait()
                    finally:
                        del self._waiters[settled]
                    with suppress(HttpError):
                        return await self.outcome(completion)
        return await self.outcome(completion)

    def last_lapse(self, model: str) -> float | None:
        """When a hold of this model last ran out of time, on any replica, within the hour."""
        return self._lapses.get(model)

    # For calibration.

    async def labels(
        self, model: str, version: str | None = None, limit: int = MOST_LABELS
    ) -> list[Label]:
        """Returns the first decisions on a model's answers as labels, the newest first."""
        return await self._scan(records.labels, model, version, limit)

    async def label_counts(self, model: str) -> dict[str, int]:
        """Counts the labels of each of a model's versions."""
        return await self._run(records.label_counts, model)

    async def save_calibration(self, model: str, version: str, numbers: Json) -> None:
        await self._run(records.save_calibration, Calibration(model, version, time.time(), numbers))

    async def calibrations(self, model: str | None = None) -> list[Calibration]:
        """Returns the calibration of each model and version, the newest first."""
        return await self._run(records.load_calibrations, model)

    # For reviewers. Leases, decisions and erasures enter the access log here.

    async def tasks(self, reviewer: str, model: str | None = None, limit: int = 50) -> list[Task]:
        """The head of this reviewer's queue. It shows clients' questions, so log the reading."""
        await self._intake.write_items()
        return await self._run(queue.listing, reviewer, model, limit, time.time())

    async def lease(
        self, reviewer: str, model: str | None = None, task: str | None = None
    ) -> Lease | None:
        """The next free task, or the one named if it is free. Each call takes another."""
        await self._intake.write_items()
        seconds, task = self._settings.review_lease_seconds, task and printable(task)
        return await self._run(queue.lease, reviewer, model, task, time.time(), seconds)

    async def leased(self, reviewer: str, task: str | None = None) -> Page[Lease]:
        """The leases under this name, the oldest first. Several people may share a key."""
        return await self._run(queue.leased, reviewer, task and printable(task), time.time())

    async def renew(self, reviewer: str, task: str, token: str) -> Lease:
        """Extends a lease.

        It refuses with 409 `lease_lost` or `already_decided`, or with 404 `task_not_found`.
        """
        seconds = self._settings.review_lease_seconds
        return await self._run(queue.renew, reviewer, printable(task), token, time.time(), seconds)

    async def release(self, reviewer: str, task: str, token: str, *, skip: bool = False) -> None:
        """Puts a task back. With `skip`, this reviewer is not offered it again for ten minutes."""
        await self._run(
            queue.release, reviewer, printable(task), printable(token), skip, time.time()
        )

    async def decide(self, reviewer: str, task: str, token: str, decision: Decision) -> Receipt:
        """Stores a decision. It is safe to repeat.

        It refuses as `renew` does, and with 400 for an edit that cannot be used.
        """
        task = printable(task)
        await self._withdraw_undone()
        receipt = await self._run(queue.decide, reviewer, task, token, decision, time.time())
        if decision.repair:
            self._wake_sender.set()
        return receipt

    # For plots and tables, of the last `days`.

    async def backlog(self, model: str | None = None, reviewer: str | None = None) -> Backlog:
        """Counts the waiting tasks, with the second reviews open to `reviewer`, if given."""
        await self._intake.write_items()
        return await self._scan(statistics.backlog, model, reviewer, time.time())

    async def quality(self, model: str | None = None, days: float = 30) -> Quality:
        await self._intake.write_all()
        return await self._scan(statistics.quality, model, self._since(days), time.time())

    async def team(self, model: str | None = None, days: float = 30) -> Team:
        return await self._scan(statistics.team, model, self._since(days))

    async def capacity(self, plan: Plan, model: str | None = None, days: float = 30) -> Capacity:
        await self._intake.write_all()
        return await self._scan(statistics.capacity, model, plan, self._since(days), time.time())

    def _since(self, days: float) -> float:
        return time.time() - min(days, self._settings.review_days) * _DAY

    # For admins only. A reviewer who read these could recognise a second review or a seed.

    async def records(
        self,
        model: str | None = None,
        *,
        after: int | None = None,
        limit: int = 100,
        since: float | None = None,
        newest_first: bool = False,
    ) -> Page[Record]:
        """Returns decided items in the order of their decisions. `since` is a time of decision."""
        return await self._scan(records.page, model, after, limit, since, newest_first)

    async def seeds(self, after: str | None, limit: int) -> Page[AddedSeed]:
        """Returns the seeds that admins have added, in the order of their ids."""
        return await self._run(seeds.added, after or "", limit)

    async def add_seed(self, seed: Seed) -> str:
        return await self._run(seeds.add, seed, time.time())

    async def remove_seed(self, seed: str) -> bool:
        return await self._run(seeds.remove, printable(seed))

    # In the background.

    async def keep(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(repeat(self._intake.write_items, _TICK_SECONDS))
            group.create_task(repeat(self._wake_waiters, _TICK_SECONDS))
            group.create_task(repeat(self._sweep, 1))
            group.create_task(repeat(self._send_repairs, _TICK_SECONDS))
            group.create_task(repeat(self._expire, 60))

    async def close(self) -> None:
        with suppress(HttpError):
            await self._intake.write_all()

    async def _wake_waiters(self) -> None:
        """Wakes the clients whose holds have been settled. One query serves up to a thousand."""
        rest = iter(list(self._waiters.items()))
        while some := dict(islice(rest, 1000)):
            waiting = await self._run(items.still_waiting, set(some.values()))
            for settled, completion in some.items():
                if completion not in waiting:
                    settled.set()

    async def _withdraw_undone(self, only: str | None = None) -> None:
        """Withdraws the holds whose repair has been undone. Call it before anything can release
        one."""
        for model, repair in await self._run(items.held_repairs, only) if self._cache.ready else ():
            if not held_repair.still_served(self._cache, model, repair):
                await self._run(items.withdraw, repair, time.time())

    async def _sweep(self) -> None:
        await self._withdraw_undone()
        await self._run(items.lapse, time.time())
        self._lapses = await self._run(items.last_lapses, time.time() - _LAPSES_KEPT_SECONDS)
        await self._intake.write_all()
        self._intake.report()

    async def _send_repairs(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_RETRY_SECONDS):
                await self._wake_sender.wait()
        self._wake_sender.clear()
        for row in await self._run(queue.unsent) if self._flags.ready else ():
            # A name from OIDC does not fit in a label.
            sender = row.reviewer if re.fullmatch(keys.NAME, row.reviewer) else "reviewer"
            ended, request = await self._flags.attempt(row.spec, sender, row.completion)
            if ended:
                await self._run(queue.sent, row.task, request.name if request else None)

    async def _expire(self) -> None:
        for _ in range(_START_TICKS):
            if not self._cache.ready:
                await asyncio.sleep(_TICK_SECONDS)
        await self.sort_old_audits()
        await self._in_batches(
            lambda db: retention.expire(db, self._settings.review_days, time.time())
        )
        await self.erasures.keep_others_flags({})

    async def sort_old_audits(self) -> None:
        """Sets the retention of version 1's audits.

        Call it before reading what may be trained on.
        """

        def sort(database: Database) -> bool:
            # Read only now: the batch may have waited for the database while a model changed.
            models = list(self._cache.models.values())
            reviewed = [model.name for model in models if model.spec.review]
            # With no model at all, the resources are more likely missing than deleted.
            return bool(models) and retention.sort_old_audits(database, reviewed)

        if self._cache.ready and self._cache.models:
            await self._in_batches(sort)

    async def _in_batches(self, batch: Callable[[Database], bool]) -> None:
        """Repeats the batch while it says that more remains, and lets other writers in between."""
        while True:
            if not await self._run(batch):
                return
            await asyncio.sleep(_TICK_SECONDS)
