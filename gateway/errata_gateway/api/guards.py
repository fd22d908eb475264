"""What a request must pass before its handler runs: a key, a rate, and a gateway that is ready."""

from fastapi import Request

from errata_gateway.resources.cache import ResourceCache
from errata_gateway.web.errors import unavailable
from errata_gateway.web.keys import Keys, Role
from errata_gateway.web.limits import Rate


class Guards:
    def __init__(self, keys: Keys, cache: ResourceCache, requests_per_minute: int) -> None:
        self._keys = keys
        self._cache = cache
        self._rate = Rate(requests_per_minute, "requests")

    def require_ready(self) -> None:
        if not self._cache.ready:
            raise unavailable("gateway_starting", "The gateway has not read its routes yet.")

    async def client(self, request: Request) -> None:
        """Admits any valid key, and puts its caller in `request.state.caller`."""
        headers = request.headers
        # Anthropic's clients send their key in a header of their own.
        authorization = headers.get("authorization") or f"Bearer {headers.get('x-api-key', '')}"
        request.state.caller = self._keys.identify(authorization)
        self._rate.spend(request.state.caller.name)
        self.require_ready()

    async def reviewer(self, request: Request) -> None:
        await self.client(request)
        request.state.caller.require(Role.REVIEWER)
