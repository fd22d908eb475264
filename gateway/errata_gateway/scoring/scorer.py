"""Scoring an answer in stages, and handing it to the queue."""

import asyncio
import logging
import time
from collections.abc import Awaitable
from contextlib import ExitStack
from dataclasses import replace

from errata.resources import ModelSource
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.resources.engines import AdapterNotLoaded, BaseChanged, Engines
from errata_gateway.review import Item, Reviews, held_repair
from errata_gateway.review.values import Retention
from errata_gateway.route_reasons import RouteReason
from errata_gateway.scoring import logprobs, risk, rules, triage
from errata_gateway.scoring.answer import Answer
from errata_gateway.scoring.calibrations import Calibrations
from errata_gateway.scoring.risk import Risk
from errata_gateway.scoring.stages import NoSignal, Stages
from errata_gateway.scoring.triage import Score, Selection
from errata_gateway.web.errors import HttpError
from errata_gateway.web.limits import MemoryBudget

log = logging.getLogger(__name__)

STAGE_SECONDS = 60.0
_AT_ONCE = 4
_BACKLOG_BYTES = 16 * 2**20
_RAISED_SECONDS = 3600
_QUIET_SECONDS = 60


class Scorer:
    """Scores answers, and hands those that are selected to the review queue."""

    def __init__(self, cache: ResourceCache, engines: Engines, reviews: Reviews | None) -> None:
        self.calibrations = Calibrations(cache, reviews)
        self._engines = engines
        self._reviews = reviews
        self._later: set[asyncio.Task[None]] = set()
        self._places = asyncio.Semaphore(_AT_ONCE)
        self._backlog = MemoryBudget(_BACKLOG_BYTES)
        self._failed_open: dict[str, float] = {}
        self._warned: dict[tuple[str, str], float] = {}

    async def before_release(self, answer: Answer) -> Score:
        """Scores an answer that may be held, through every stage that it needs."""
        scores = [self._first(answer)]
        await self._refine(answer, scores, Stages(self._engines, yielding=False))
        return scores[-1]

    def after_release(self, answer: Answer) -> None:
        """Scores an answer that the client already has, in the background. It never raises.

        With too many answers waiting, the later stages are left out.
        """
        if not (answer.request.store or answer.model.spec.review):
            return  # The audits that a model gets by default must not keep it.
        try:
            scores = [self._first(answer)]
            if not self._needs_later_stage(answer, scores[0]):
                self.release(answer, scores[0])
            elif not self._backlog.fits(answer.size):
                self._warn(answer, "later stages", "too many answers are waiting for them")
                self.release(answer, scores[0])
            else:
                self._refine_later(answer, scores)
        except Exception:
            log.exception("Scoring an answer of %s failed", answer.model.name)

    def _refine_later(self, answer: Answer, scores: list[Score]) -> None:
        async def refine() -> None:
            async with self._places:
                await self._refine(answer, scores, Stages(self._engines, yielding=True))

        # However the task ends, and even if it never starts, the answer is selected or not by the
        # last score that is known.
        ending = ExitStack()
        ending.enter_context(self._backlog.hold(answer.size))
        ending.callback(lambda: self.release(answer, scores[-1]))
        self._later.add(task := asyncio.create_task(refine()))
        ending.callback(self._later.remove, task)
        task.add_done_callback(lambda _: ending.close())

    async def close(self) -> None:
        for task in self._later:
            task.cancel()
        await asyncio.gather(*self._later, return_exceptions=True)

    def _first(self, answer: Answer) -> Score:
        review = answer.model.review
        hit = rules.hits(review.rules, answer)
        tokens = answer.transcript.logprobs.get(answer.weakest, ()) if review.logprobs else ()
        score = Score(hit, {risk.RULE: float(bool(hit))}, Risk(None))
        return self._scored(answer, score, **logprobs.features(tokens)) if tokens else score

    def _scored(self, answer: Answer, score: Score, **signals: float) -> Score:
        features = score.features | signals
        estimate = self.calibrations.estimate(answer.model.name, answer.version, features)
        return replace(score, features=features, risk=estimate)

    def _needs_later_stage(self, answer: Answer, score: Score) -> bool:
        """Whether a later stage should look at the answer. Those can judge only a finished text."""
        review = answer.model.review
        if not (review.verifier or review.self_consistency) or not answer.transcript.complete:
            return False
        return bool(answer.text.strip()) and triage.borderline(score, review)

    async def _refine(self, answer: Answer, scores: list[Score], stages: Stages) -> None:
        """Adds a score after each stage that has something to say."""
        review = answer.model.review

        async def run(stage: str, signal: Awaitable[float]) -> None:
            try:
                async with asyncio.timeout(STAGE_SECONDS):
                    found = {risk.STAGES[stage][0]: await signal}
                scores.append(self._scored(answer, scores[-1], **found))
            except HttpError as refusal:  # Its message may quote the conversation.
                self._warn(answer, stage, f"its engine answered with HTTP {refusal.status}")
            except (NoSignal, TimeoutError, AdapterNotLoaded, BaseChanged) as error:
                self._warn(answer, stage, str(error) or type(error).__name__)
            except Exception:
                log.exception("The %s stage of %s failed", stage, answer.model.name)

        if review.verifier and self._needs_later_stage(answer, scores[-1]):
            await run("verifier", stages.doubt(review.verifier, answer))
        if review.self_consistency and self._needs_later_stage(answer, scores[-1]):
            await run("consistency", stages.disagreement(review.self_consistency, answer))

    def _warn(self, answer: Answer, stage: str, why: str) -> None:
        key, now = (answer.model.name, stage), time.monotonic()
        if now >= self._warned.get(key, 0):
            self._warned[key] = now + _QUIET_SECONDS
            log.warning("An answer of %s was scored without the %s: %s", *key, why)

    def select(self, answer: Answer, score: Score) -> Selection:
        raised = self._failing_open(answer.model)
        # A client learns the request id as its stream begins. The draw mixes in a secret, or the
        # client could tell that it will be audited, and leave.
        lot = self._engines.key + answer.request_id
        return triage.select(score, answer.model.review, lot, failing_open=raised)

    def failed_open(self, model: str) -> None:
        """Notes that a hold failed open without the database's knowledge, which raises the audit
        rate."""
        self._failed_open[model] = time.time()

    def _failing_open(self, model: ModelSource) -> bool:
        holds = model.review.holds
        if not (holds.enabled and holds.on_time_limit == "failOpen" and self._reviews):
            return False
        last = max(self._reviews.last_lapse(model.name) or 0, self._failed_open.get(model.name, 0))
        return time.time() < last + _RAISED_SECONDS

    def release(self, answer: Answer, score: Score) -> None:
        """Counts an answer that its client gets, and queues it if it is selected."""
        if self._reviews:
            selection = self.select(answer, score)
            self._reviews.count(answer.model.name, selection.probability)
            if selection.cause:
                self._reviews.add(item(answer, score, selection))


def item(answer: Answer, score: Score, selection: Selection) -> Item:
    assert selection.cause
    review, retention = answer.model.review, _retention(answer)
    # The base must not learn to write a quotation that the gateway added.
    allowed = not review.forbid_training and answer.decision.reason != RouteReason.QUOTED
    return Item(
        entry=answer.entry,
        request_id=answer.request_id,
        version=answer.version.name,
        cause=selection.cause,
        probability=selection.probability,
        risk=score.risk.value,
        calibrated=score.risk.state == "calibrated",
        features=score.features,
        rules=score.rules,
        trainable=allowed and retention == "review",
        double_share=review.double_review_share,
        seed_share=review.seeded_share,
        retention=retention,
        repair=held_repair.mark(answer.decision.route),
    )


def _retention(answer: Answer) -> Retention:
    if not answer.request.store:
        return "history"
    return "review" if answer.model.spec.review else "entry"
