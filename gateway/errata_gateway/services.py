"""The wiring of a running gateway. Handlers take their services from it; no service imports it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from errata_gateway.chat.holds import Holds
from errata_gateway.chat.service import ChatService
from errata_gateway.history import History
from errata_gateway.monitoring.figures import DatabaseMetrics
from errata_gateway.monitoring.metrics import Metrics
from errata_gateway.repairs.expiry import Expiry
from errata_gateway.repairs.feedback import FeedbackRepairs
from errata_gateway.repairs.service import RepairService
from errata_gateway.repairs.usage import Usage
from errata_gateway.resources.cache import ResourceCache, ResourceWriter
from errata_gateway.resources.engines import Engines, connect
from errata_gateway.review import Reviews
from errata_gateway.routing import Checker
from errata_gateway.routing.routers import ModelRouters
from errata_gateway.scoring.scorer import Scorer
from errata_gateway.settings import Settings
from errata_gateway.web.keys import Keys
from errata_gateway.web.limits import MemoryBudget


@dataclass(frozen=True, kw_only=True)
class Services:
    """Every service of a running gateway."""

    settings: Settings
    cache: ResourceCache
    writer: ResourceWriter
    engines: Engines
    routers: ModelRouters
    keys: Keys
    memory: MemoryBudget
    history: History | None
    repairs: RepairService
    feedback_repairs: FeedbackRepairs
    usage: Usage
    reviews: Reviews | None
    """It is None with the history off, as are `history` and `figures`."""
    scorer: Scorer
    holds: Holds
    chat: ChatService
    metrics: Metrics
    figures: DatabaseMetrics | None


@asynccontextmanager
async def start(
    settings: Settings,
    cache: ResourceCache,
    writer: ResourceWriter,
    checker: Checker,
    engine_key: str,
) -> AsyncIterator[Services]:
    """Builds the services and runs their background work, and stops both when the block ends."""
    fixed = {
        "admin": settings.api_key,
        "reviewer": settings.reviewer_key,
        "client": settings.client_key,
    }
    keys = Keys(settings.keys, fixed)
    async with AsyncExitStack() as stack:
        engines = await stack.enter_async_context(connect(cache, engine_key))
        routers = ModelRouters(cache, checker, engines)

        metrics, figures = Metrics(engines), None
        history = None if settings.history == "off" else History(settings)
        repairs = RepairService(cache, writer, history, checker.reader)
        feedback_repairs = FeedbackRepairs(cache, repairs, checker, settings.waiting_repairs)
        expiry = Expiry(cache, repairs, history, settings)
        usage = Usage(cache, history)
        reviews, work = None, [keys.follow(), routers.follow(), expiry.keep(), repairs.log.keep()]
        if history:
            stack.push_async_callback(history.close)
            stack.push_async_callback(repairs.log.flush)
            stack.push_async_callback(usage.close)
            feedback_repairs.keep_evidence(history)
            reviews = Reviews(history, feedback_repairs, settings, cache)
            stack.push_async_callback(reviews.close)
            metrics.registry.register(
                figures := DatabaseMetrics(cache, history, reviews, usage, settings)
            )
            stack.push_async_callback(figures.close)
            work += [history.keep(), feedback_repairs.deliver_queued(history), reviews.keep()]
            work.append(usage.keep())
        scorer = Scorer(cache, engines, reviews)
        stack.push_async_callback(scorer.close)
        work.append(scorer.calibrations.keep())
        holds = Holds(scorer, history, reviews, metrics, cache)
        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        for job in work:
            stack.callback(tasks.create_task(job).cancel)
        yield Services(
            settings=settings,
            cache=cache,
            writer=writer,
            engines=engines,
            routers=routers,
            keys=keys,
            memory=MemoryBudget(),
            history=history,
            repairs=repairs,
            feedback_repairs=feedback_repairs,
            usage=usage,
            reviews=reviews,
            scorer=scorer,
            holds=holds,
            chat=ChatService(routers, engines, scorer, holds, history),
            metrics=metrics,
            figures=figures,
        )
