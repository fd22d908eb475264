"""The HTTP underneath `Gateway`: its address and key, retries, and errors in plain words.

It does without OpenAI's library, whose import takes most of a second.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import httpx2
from pydantic import HttpUrl, ValidationError

from errata_cli.errors import CommandError

_BUSY = (429, 502, 503, 504)
_RETRIES = 2
_CONNECT_SECONDS = 5
_LONGEST_PAUSE, _LONGEST_RETRY_AFTER = 8, 60


class GatewayError(CommandError):
    """A request was refused, or got no answer from a gateway."""

    def __init__(
        self,
        message: str,
        status: int | None = None,
        code: str | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message, code)
        self.status = status
        """The HTTP status, or None if nothing answered."""
        self.retry_after = retry_after
        """How many seconds the reply asked to wait before another attempt."""

    @property
    def busy(self) -> bool:
        """Whether the gateway is overloaded or its connection broke, as in a rollout."""
        broken = isinstance(self.__cause__, httpx2.ReadError | httpx2.RemoteProtocolError)
        return broken or self.status in _BUSY

    @property
    def may_pass(self) -> bool:
        """Whether a later attempt could succeed, even if the gateway is down at present."""
        return self.status is None or self.status in (408, 409, 429) or self.status >= 500


def credentials(url: str, key: str) -> tuple[str, str]:
    """Returns the address of a gateway's API and its key, tidied from what someone has pasted."""
    try:
        address = str(HttpUrl(url.strip())).rstrip("/").removesuffix("/v1")
    except ValidationError:
        raise CommandError(f"{url!r} is not an address such as http://127.0.0.1:8080") from None
    if not (key := key.strip()).isascii() or not key.isprintable():
        raise CommandError("the key has a character that no key has")
    return f"{address}/v1", key


class Connection:
    """Sends requests to one gateway. Paths are relative to its `/v1`."""

    def __init__(
        self, url: str, key: str | None, seconds: int, *, patient: bool, use_proxy: bool
    ) -> None:
        self._has_key, self._patient = bool(key and key.strip()), patient
        # A request is sent even without a key, to learn whether anything is there.
        self.address, self.key = credentials(url, key if key and self._has_key else "none")
        self._client = httpx2.Client(
            base_url=self.address,
            headers={"Authorization": f"Bearer {self.key}"},
            timeout=httpx2.Timeout(seconds, connect=_CONNECT_SECONDS if patient else seconds),
            follow_redirects=True,
            trust_env=use_proxy,
        )
        self.url = str(self._client.base_url.copy_with(userinfo=b"")).removesuffix("/v1/")
        """The gateway's root, without any password, so that it can be shown."""

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, **query: str | int | None) -> httpx2.Response:
        return self._retrying(partial(self.send, "GET", path, None, **query), _RETRIES)

    def post_repeatable(self, path: str, body: Any, retries: int = _RETRIES) -> httpx2.Response:
        """Sends, with retries, a POST that does no harm if it arrives twice."""
        return self._retrying(partial(self.send, "POST", path, body), retries)

    def _retrying(self, send: Callable[[], httpx2.Response], retries: int) -> httpx2.Response:
        for attempt in range(retries):
            try:
                return send()
            except GatewayError as error:
                if not (error.may_pass if self._patient else error.busy):
                    raise
                asked = error.retry_after if self._patient else None
            time.sleep(asked or min(0.5 * 2**attempt, _LONGEST_PAUSE))
        return send()

    def send(
        self, method: str, path: str, body: Any = None, /, **query: str | int | None
    ) -> httpx2.Response:
        """Sends a request once, and raises GatewayError unless it succeeds."""
        given = {name: value for name, value in query.items() if value is not None}
        try:
            # Empty `params` would remove a query that the path already has.
            reply = self._client.request(method, path, json=body, params=given or None)
        except httpx2.RequestError as error:
            raise GatewayError(f"Nothing answers at {self.url}.") from error
        if not reply.is_success:
            raise self._refusal(reply)
        self.refuse_web_page(reply)
        return reply

    def refuse_web_page(self, reply: httpx2.Response) -> None:
        """Keeps a proxy's sign-in page, which has status 200, from passing for the reply."""
        if "html" in reply.headers.get("content-type", ""):
            raise GatewayError(f"{self.url} answers with a web page, so it is not a gateway.", 421)

    def _refusal(self, reply: httpx2.Response) -> GatewayError:
        try:
            error = reply.json()["error"]
            message, code = str(error["message"]), str(error["code"])
        except (ValueError, KeyError, TypeError):
            message, code = f"{self.url} answers with status {reply.status_code}.", ""
        if reply.status_code == 401:
            problem = "does not know this key" if self._has_key else "needs a key"
            message = f"{self.url} {problem}. Give one in ERRATA_API_KEY or --key."
        elif reply.status_code == 404 and not code.endswith("_not_found"):
            message = self._foreign
        wait = reply.headers.get("retry-after", "")
        reasonable = wait.isdecimal() and int(wait) <= _LONGEST_RETRY_AFTER
        return GatewayError(message, reply.status_code, code, int(wait) if reasonable else None)

    @property
    def _foreign(self) -> str:
        return f"{self.url} answers, but not as an Errata gateway of this release."

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Wraps code that takes a reply apart, so that an unexpected reply gives a plain error."""
        try:
            yield
        except (ValueError, KeyError, TypeError) as error:
            raise CommandError(self._foreign) from error
