"""Each model's router, kept in step with the catalog."""

from errata.resources import ModelSource
from errata.scopes import Decision
from errata_gateway.catalog import Catalog
from errata_gateway.conversation import Asked


class Routes:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    async def decide(self, model: ModelSource, asked: Asked) -> Decision:
        scopes = self._catalog.routing(model).scopes
        return scopes.decide(asked.question, asked.context, asked.thinking)
