"""Bearer keys."""

import hmac
from dataclasses import dataclass

from fastapi import Request

from errata_gateway.errors import Refusal


@dataclass(frozen=True)
class Keys:
    admin: str
    client: str | None = None
    """May chat, but cannot see or change repairs."""

    def require_client(self, request: Request) -> None:
        if not (_carries(request, self.admin) or _carries(request, self.client)):
            message = "Send a valid key in the header `Authorization: Bearer KEY`."
            raise Refusal(401, "invalid_api_key", message, headers={"WWW-Authenticate": "Bearer"})

    def require_admin(self, request: Request) -> None:
        self.require_client(request)
        if not _carries(request, self.admin):
            raise Refusal(403, "admin_key_required", "This route needs the admin key.")


def _carries(request: Request, key: str | None) -> bool:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    # Stripped, because a Secret made with `echo` ends in a newline that no header can carry.
    expected = (key or "").strip().encode()
    matches = hmac.compare_digest(token.strip().encode("latin-1"), expected)
    return bool(expected) and scheme.lower() == "bearer" and matches
