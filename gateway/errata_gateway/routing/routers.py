"""Each model's router and judge, kept in step with the cache."""

import asyncio
from functools import partial

from errata.engines.endpoint import Json
from errata.judging import judge_of
from errata.repair.scopes import Decision, key, serves
from errata.resources import ModelSource
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.resources.engines import Engines
from errata_gateway.resources.route_table import RouteTable
from errata_gateway.route_reasons import RouteReason
from errata_gateway.routing.checker import Checker, Undecided
from errata_gateway.routing.conversation import Conversation
from errata_gateway.routing.judge import Judge
from errata_gateway.routing.question import Asked
from errata_gateway.routing.router import Policy, Router


class ModelRouters:
    """Keeps a router and a judge for each model, and routes a conversation with them."""

    def __init__(self, cache: ResourceCache, checker: Checker, engines: Engines) -> None:
        self._cache = cache
        self._checker = checker
        self._engines = engines
        self._routers: dict[str, tuple[Router, tuple[RouteTable, int]]] = {}
        self._judges: dict[str, Judge] = {}

    async def decide(self, model: ModelSource, conversation: Conversation) -> Decision:
        router, table = self._current(model)
        policy = Policy(
            wrappers=model.spec.routing.wrappers,
            judge=self._judge(model),
            quote=model.spec.routing.when_unsure == "quote",
            exclusions=table.exclusions,
            pending_answers=partial(_pending_answers, table),
        )
        return await router.decide(conversation, policy)

    async def catch_up(self) -> None:
        """Returns once the rewordings of every repair are routed."""
        models = self._cache.models
        self._routers = {name: held for name, held in self._routers.items() if name in models}
        self._judges = {name: judge for name, judge in self._judges.items() if name in models}
        for router, _ in [self._current(model) for model in models.values()]:
            await router.indexed()

    async def follow(self) -> None:
        """Indexes new wordings before the first question needs them."""
        try:
            while True:
                await self.catch_up()
                await asyncio.sleep(0.5)
        finally:
            for judge in self._judges.values():
                judge.close()

    def _current(self, model: ModelSource) -> tuple[Router, RouteTable]:
        table = self._cache.route_table(model)
        router, seen = self._routers.get(model.name) or (Router(self._checker), None)
        if (table, table.version) != seen:
            router.update(table.by_request.values())
            self._routers[model.name] = router, (table, table.version)
        return router, table

    def _judge(self, model: ModelSource) -> Judge | None:
        source = judge_of(model, self._cache.models)
        if source is None or source.exam is None:
            return None
        judge = self._judges.get(source.name)
        # The result names the base, so another base starts with no cached verdicts.
        if judge is None or judge.exam != source.exam:
            judge = self._judges[source.name] = Judge(partial(self._ask, source), source.exam)
        return judge

    async def _ask(self, source: ModelSource, body: Json) -> Json:
        # A verdict must never make a client's request wait for a slot.
        if self._engines.free_slots(source) < 1:
            raise Undecided(RouteReason.JUDGE_OVERLOADED)
        return await self._engines.judge(source, body)


def _pending_answers(table: RouteTable, question: str, asked: Asked) -> set[str]:
    keys = (key(question, context, asked.thinking) for context in {asked.context, asked.system, ()})
    wanted = (
        pending for found in keys for pending in table.pending_answers.get(found, {}).values()
    )
    return {answer for answer, applications in wanted if serves(applications, asked.application)}
