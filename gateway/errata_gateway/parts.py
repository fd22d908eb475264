"""What a running gateway is made of."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from errata_gateway import engines
from errata_gateway.catalog import Catalog, Desk
from errata_gateway.engines import Engines
from errata_gateway.flags import Flags
from errata_gateway.history import History
from errata_gateway.keys import Keys
from errata_gateway.limits import Capacity
from errata_gateway.monitoring.figures import Figures
from errata_gateway.monitoring.metrics import Metrics
from errata_gateway.review import Reviews
from errata_gateway.routes import Routes
from errata_gateway.routing import Checker
from errata_gateway.scoring.holds import Holds
from errata_gateway.scoring.scorer import Scorer
from errata_gateway.settings import Settings


@dataclass(frozen=True)
class Parts:
    settings: Settings
    catalog: Catalog
    desk: Desk
    engines: Engines
    routes: Routes
    keys: Keys
    capacity: Capacity
    history: History | None
    flags: Flags
    reviews: Reviews | None
    """None with the history off."""
    scorer: Scorer
    holds: Holds
    metrics: Metrics
    figures: Figures | None


@asynccontextmanager
async def start(
    settings: Settings, catalog: Catalog, desk: Desk, checker: Checker, engine_key: str
) -> AsyncIterator[Parts]:
    fixed = {
        "admin": settings.api_key,
        "reviewer": settings.reviewer_key,
        "client": settings.client_key,
    }
    keys, routes = Keys(settings.keys, fixed), Routes(catalog, checker)
    flags = Flags(catalog, desk, settings.waiting_repairs)
    async with AsyncExitStack() as stack:
        replicas = await stack.enter_async_context(engines.connect(catalog, engine_key))
        metrics, figures = Metrics(replicas), None
        history, reviews, work = None, None, [keys.follow(), routes.follow()]
        if settings.history != "off":
            history = History(settings)
            stack.push_async_callback(history.close)
            flags.keep_evidence(history)
            reviews = Reviews(history, flags, settings)
            stack.push_async_callback(reviews.close)
            metrics.registry.register(figures := Figures(catalog, history, reviews, settings))
            stack.push_async_callback(figures.close)
            work += [history.keep(), flags.deliver_queued(history), reviews.keep()]
        scorer = Scorer(catalog, replicas, reviews)
        stack.push_async_callback(scorer.close)
        work.append(scorer.calibrations.keep())
        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        for each in work:
            stack.callback(tasks.create_task(each).cancel)
        serving = settings, catalog, desk, replicas, routes, keys, Capacity()
        holds = Holds(scorer, history, reviews, metrics)
        yield Parts(*serving, history, flags, reviews, scorer, holds, metrics, figures)
