"""The limit on failed sign-ins."""

import time
from collections import Counter

from fastapi import Request

from errata_gateway.web.errors import HttpError

_PER_ADDRESS, _THROUGH_ONE_PROXY = 10, 200


class SignInLimit:
    """Limits failed sign-ins by address.

    It counts only the current minute's, so it never holds more than a minute's addresses.
    """

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, ...]] = Counter()
        self._until = 0.0

    def require_below_limit(self, request: Request) -> None:
        """Raises a 429 if too many sign-ins from the request's address have failed."""
        if (left := self._until - time.monotonic()) <= 0:
            self._counts.clear()
        if any(self._counts[source] >= most for source, most in _limits(request).items()):
            wait = int(left) + 1
            message = f"Too many sign-ins from your address have failed. Wait {wait} seconds."
            raise HttpError(429, "too_many_attempts", message, headers={"Retry-After": str(wait)})

    def add_failure(self, request: Request) -> None:
        if not self._counts:
            self._until = time.monotonic() + 60
        self._counts.update(_limits(request).keys())


def _limits(request: Request) -> dict[tuple[str, ...], int]:
    """Returns the sources that a request counts against, each with its limit.

    Behind a proxy, one person's typing must not shut out the rest, so the forwarded address is
    counted. Without a proxy that header is whatever the sender likes, so the peer has a limit too.
    """
    peer = request.client.host if request.client else ""
    forwarded = ",".join(request.headers.getlist("x-forwarded-for")).rpartition(",")[2]
    return {(peer,): _THROUGH_ONE_PROXY, (peer, forwarded.strip()[:64]): _PER_ADDRESS}
