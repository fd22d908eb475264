"""Each model's router, kept in step with the catalog."""

import asyncio

from errata.resources import ModelSource
from errata.scopes import Decision, key
from errata.text import fold
from errata_gateway.catalog import Catalog
from errata_gateway.conversation import Asked
from errata_gateway.routing import Checker, Router
from errata_gateway.table import Table


class Routes:
    def __init__(self, catalog: Catalog, checker: Checker) -> None:
        self._catalog = catalog
        self._checker = checker
        self._routers: dict[str, tuple[Router, tuple[Table, int]]] = {}

    async def decide(self, model: ModelSource, asked: Asked) -> Decision:
        router, routing = self._current(model)
        decision = await router.decide(asked.question, asked.context, asked.thinking)
        if decision.route and decision.reason != "exact":
            # This is how a false route is put right, even where the base needs no repair.
            standalone = all(role == "system" for role, _ in asked.context)
            contexts = (asked.context, ()) if standalone else (asked.context,)
            keys = (key(asked.question, context, asked.thinking) for context in contexts)
            wanted = {answer for each in keys for answer in routing.wanted.get(each, {}).values()}
            if wanted - {fold(decision.route.repair.answer)}:
                return Decision("disputed")
        return decision

    async def catch_up(self) -> None:
        """Return once the rewordings of every repair are routed."""
        models = self._catalog.models
        self._routers = {name: held for name, held in self._routers.items() if name in models}
        for router, _ in [self._current(model) for model in models.values()]:
            await router.indexed()

    async def follow(self) -> None:
        """Index new wordings before the first question needs them."""
        while True:
            await self.catch_up()
            await asyncio.sleep(0.5)

    def _current(self, model: ModelSource) -> tuple[Router, Table]:
        routing = self._catalog.routing(model)
        router, seen = self._routers.get(model.name) or (Router(self._checker), None)
        if (routing, routing.version) != seen:
            router.update(routing.by_request.values())
            self._routers[model.name] = router, (routing, routing.version)
        return router, routing
