"""Where one chat request is routed, as the model's repairs stand at the moment."""

import logging
from dataclasses import dataclass, field, replace

from errata.repair.scopes import Decision
from errata.resources import ModelSource
from errata_gateway.chat.conversation import conversation_of
from errata_gateway.protocols.request import ChatRequest
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.route_reasons import RouteReason
from errata_gateway.routing.routers import ModelRouters

log = logging.getLogger(__name__)


@dataclass
class CurrentRoute:
    """Routes one request, and can be asked again later to see whether the route still stands."""

    routers: ModelRouters
    cache: ResourceCache
    request: ChatRequest
    model: ModelSource
    application: str | None
    _last: tuple[object, Decision] | None = field(default=None, init=False)
    """The state of the route table at the last decision, and that decision."""

    async def decision(self) -> Decision:
        """Returns the request's decision as the repairs stand now.

        The router is asked again only if a repair has changed or expired since the last call.
        """
        try:
            table = self.cache.route_table(self.model)
            state = table, table.version, table.noticed
            if self._last is None or self._last[0] != state:
                self._last = state, await self._decide()
        except Exception:
            log.exception("The router failed; the request goes to the base")
            return Decision(RouteReason.ROUTER_ERROR)
        return self._last[1]

    async def _decide(self) -> Decision:
        conversation = conversation_of(self.request, self.request.mode(self.model))
        if isinstance(conversation, Decision):
            return conversation
        conversation = replace(conversation, application=self.application)
        decision = await self.routers.decide(self.model, conversation)
        # The repair may also have ended while the router's models ran.
        if decision.route and not self.cache.serves(self.model, decision.route.repair):
            return Decision(RouteReason.NO_MATCH)
        return decision
