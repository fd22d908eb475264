"""Keeping an answer from its client until a reviewer has decided."""

import asyncio
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from errata_gateway.chat import delivery
from errata_gateway.chat.delivery import Delivery
from errata_gateway.chat.reply import Stream
from errata_gateway.chat.review_headers import HoldTimeout
from errata_gateway.history import History
from errata_gateway.monitoring.metrics import Metrics
from errata_gateway.protocols.events import Failure, KeepAlive, Output
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.review import Outcome, Reviews, held_repair
from errata_gateway.scoring.answer import Answer
from errata_gateway.scoring.scorer import Scorer, item
from errata_gateway.scoring.triage import Score
from errata_gateway.web.errors import HttpError
from errata_gateway.web.limits import MemoryBudget

KEEP_ALIVE_SECONDS = 10.0
# So that a wait for the time limit does not end just before it, by another clock.
_MARGIN_SECONDS = 0.05
# For the last look at a database that may hang.
_LAST_QUERY_SECONDS = 2


@dataclass(frozen=True)
class Hold:
    """An answer that has been committed to the queue, and waits for a reviewer."""

    waiting: Outcome
    lapsed: Outcome
    """The outcome if its time limit passes without a decision."""
    size: int

    @property
    def ticket(self) -> str:
        return self.waiting.completion


class Holds:
    """Scores a finished answer, holds it if it needs review, and waits for the decision."""

    def __init__(
        self,
        scorer: Scorer,
        history: History | None,
        reviews: Reviews | None,
        metrics: Metrics,
        cache: ResourceCache,
    ) -> None:
        self._cache = cache
        self._metrics = metrics
        self._scorer = scorer
        self._history = history
        self._reviews = reviews
        # Waiting clients have a budget of their own, so that they cannot crowd out new requests.
        self._waiting_memory = MemoryBudget()
        self._waits: set[asyncio.Timeout] = set()
        self._closing = False

    async def admit(self, answer: Answer, completion: Output) -> Delivery | Hold:
        """Scores a whole reply, and releases or holds it. Only now does it enter the history."""
        score = await self._scorer.before_release(answer)
        repair = held_repair.mark(answer.decision.route)
        if self._undone(answer.model.name, repair):
            return Delivery(Failure(delivery.repair_undone({})))
        selection = self._scorer.select(answer, score)
        if not selection.to_hold:
            self._release(answer, score)
            return Delivery(completion)

        # The id becomes a ticket, so it must be unique, whatever the engine's are. It is all that
        # another holder of the key would need, so it cannot follow from the logged request id.
        ticket = f"chatcmpl-{secrets.token_hex(16)}"
        answer.transcript.id, completion = ticket, completion.with_fields(id=ticket)
        review, entry, reply = answer.model.review, answer.entry, completion.as_json()
        deadline = entry.created + review.time_limit_seconds
        fail_open = review.holds.on_time_limit == "failOpen"
        about = ticket, entry.owner, entry.model, entry.weights, entry.created, deadline
        waiting = Outcome(*about, "waiting", repair=repair)
        lapsed = replace(waiting, given="expired")
        if fail_open:
            lapsed = replace(waiting, given="released", reply=reply)
        try:
            if not self._reviews:
                raise HttpError(503, "history_off", "The gateway's history is turned off.")
            held = item(answer, score, selection)
            await self._reviews.hold(held, reply, deadline, fail_open=fail_open)
        except HttpError as refusal:
            self._metrics.held(entry.model, "unstored")
            if not fail_open:
                return Delivery(Failure(delivery.not_stored(str(refusal))))
            if self._undone(entry.model, repair):
                return Delivery(Failure(delivery.repair_undone({})))
            self._scorer.failed_open(entry.model)
            self._release(answer, score)
            labelled = completion.with_fields(review={"status": "released"})
            return Delivery(labelled, 200, {"x-errata-review": "released"})
        self._reviews.count(entry.model, selection.probability, held=True)
        return Hold(waiting, lapsed, answer.size + len(reply))

    def _release(self, answer: Answer, score: Score) -> None:
        if self._history:
            self._history.record(answer.entry)
        self._scorer.release(answer, score)

    async def wait(self, hold: Hold, seconds: float) -> Delivery:
        """Waits this long at most, and returns the answer, a ticket or an error."""
        started, outcome = time.monotonic(), hold.waiting
        try:
            outcome = await self._outcome(hold, seconds)
        except HttpError as error:
            return Delivery(Failure(error))
        finally:
            self._metrics.held(outcome.model, outcome.given, time.monotonic() - started)
        return delivery.of(outcome)

    async def stream(self, hold: Hold, limit: HoldTimeout, *, with_usage: bool) -> Stream:
        """Waits as `wait` does, in a stream that sends keep-alives until the outcome is known."""
        waiting = asyncio.create_task(self.wait(hold, limit.left()))
        try:
            while not waiting.done():
                yield [KeepAlive(b"held for review")]
                await asyncio.wait([waiting], timeout=min(KEEP_ALIVE_SECONDS, limit.silence))
            yield waiting.result().events(with_usage=with_usage)
        finally:
            waiting.cancel()

    async def _outcome(self, hold: Hold, seconds: float) -> Outcome:
        if (outcome := await self._settled(hold.waiting, seconds, hold.size)) is None:
            raise delivery.no_ticket()
        if outcome is hold.waiting and time.time() >= outcome.deadline:
            # The database is unreachable, so the time limit's policy is applied here instead.
            outcome = hold.lapsed
            self._scorer.failed_open(outcome.model)
        return self._unless_undone(outcome)

    def _undone(self, model: str, repair: str | None) -> bool:
        return repair is not None and not held_repair.still_served(self._cache, model, repair)

    def _unless_undone(self, outcome: Outcome) -> Outcome:
        """Withholds a draft whose repair has been undone since it was approved.

        A ticket may be collected long after the approval. An edit is the reviewer's own text, so it
        is delivered all the same.
        """
        if outcome.reply is not None and self._undone(outcome.model, outcome.repair):
            return replace(outcome, given="withdrawn", text=None, reply=None)
        return outcome

    async def collect(self, ticket: str, owner: str, seconds: float) -> Outcome:
        """Returns the outcome of the owner's ticket, after waiting up to `seconds` for it."""
        outcome = await self._reviews.outcome(ticket) if self._reviews else None
        if (
            outcome
            and outcome.owner == owner
            and (found := await self._settled(outcome, seconds, 0))
        ):
            return self._unless_undone(found)
        raise delivery.no_ticket()

    async def _settled(self, outcome: Outcome, seconds: float, size: int) -> Outcome | None:
        """Waits for a decision, and returns how the hold then stands; None if it was erased.

        It returns the given outcome if the database is away, or too many clients wait here.
        """
        assert self._reviews
        if (
            outcome.given != "waiting"
            or not seconds
            or self._closing
            or not self._waiting_memory.fits(size)
        ):
            return outcome
        seconds = min(seconds, outcome.deadline - time.time() + _MARGIN_SECONDS)
        with self._waiting_memory.hold(size), suppress(TimeoutError, HttpError):
            async with asyncio.timeout(seconds + _LAST_QUERY_SECONDS) as wait:
                self._waits.add(wait)
                try:
                    return await self._reviews.wait(outcome.completion, seconds)
                finally:
                    self._waits.remove(wait)
        return outcome

    def dismiss(self) -> None:
        """Gives every waiting client its ticket, because the gateway is about to stop."""
        self._closing = True
        for wait in self._waits:
            if not wait.expired():
                wait.reschedule(0)
