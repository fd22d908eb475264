"""Each model's router, kept in step with the cache."""

import asyncio

from errata.resources import ModelSource
from errata.scopes import Decision, key
from errata.text import fold
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.resources.route_table import RouteTable
from errata_gateway.routing import Checker, Router
from errata_gateway.routing.conversation import Conversation


class ModelRouters:
    def __init__(self, cache: ResourceCache, checker: Checker) -> None:
        self._cache = cache
        self._checker = checker
        self._routers: dict[str, tuple[Router, tuple[RouteTable, int]]] = {}

    async def decide(self, model: ModelSource, conversation: Conversation) -> Decision:
        context, (role, question) = conversation.turns[:-1], conversation.turns[-1]
        if role == "tool":
            return Decision("tool-turn")
        thinking = conversation.thinking
        router, routing = self._current(model)
        decision = await router.decide(question, context, thinking)
        if decision.route and decision.reason != "exact":
            # This is how a false route is put right, even where the base needs no repair.
            standalone = all(role == "system" for role, _ in context)
            contexts = (context, ()) if standalone else (context,)
            keys = (key(question, earlier, thinking) for earlier in contexts)
            wanted = {
                answer for each in keys for answer in routing.pending_answers.get(each, {}).values()
            }
            if wanted - {fold(decision.route.repair.answer)}:
                return Decision("disputed")
        return decision

    async def catch_up(self) -> None:
        """Return once the rewordings of every repair are routed."""
        models = self._cache.models
        self._routers = {name: held for name, held in self._routers.items() if name in models}
        for router, _ in [self._current(model) for model in models.values()]:
            await router.indexed()

    async def follow(self) -> None:
        """Index new wordings before the first question needs them."""
        while True:
            await self.catch_up()
            await asyncio.sleep(0.5)

    def _current(self, model: ModelSource) -> tuple[Router, RouteTable]:
        routing = self._cache.route_table(model)
        router, seen = self._routers.get(model.name) or (Router(self._checker), None)
        if (routing, routing.version) != seen:
            router.update(routing.by_request.values())
            self._routers[model.name] = router, (routing, routing.version)
        return router, routing
