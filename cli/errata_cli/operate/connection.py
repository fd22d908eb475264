"""HTTP to a gateway. It does without OpenAI's library, whose import takes most of a second."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
from pydantic import HttpUrl, ValidationError

from errata_cli.operate.target import Cannot

_BUSY = (429, 502, 503, 504)
_PAUSES = (0.5, 1.0)


class Refused(Cannot):
    def __init__(self, message: str, status: int | None = None, code: str | None = None) -> None:
        super().__init__(message, code)
        self.status = status
        """None if nothing answered."""


def credentials(url: str, key: str) -> tuple[str, str]:
    """The address of a gateway's API and its key, from what someone has pasted."""
    try:
        address = str(HttpUrl(url.strip())).rstrip("/").removesuffix("/v1")
    except ValidationError:
        raise ValueError(f"{url!r} is not an address such as http://127.0.0.1:8080") from None
    if not (key := key.strip()).isascii() or not key.isprintable():
        raise ValueError("the key has a character that no key has")
    return f"{address}/v1", key


class Connection:
    def __init__(self, url: str, key: str | None, seconds: int) -> None:
        self._has_key = bool(key and key.strip())
        try:
            # Even without a key, to learn whether anything is there.
            address, key = credentials(url, key if key and self._has_key else "none")
        except ValueError as error:
            raise Cannot(str(error)) from None
        headers = {"Authorization": f"Bearer {key}"}
        self._client = httpx2.Client(
            base_url=address, headers=headers, timeout=seconds, follow_redirects=True
        )
        self.url = str(self._client.base_url.copy_with(userinfo=b"")).removesuffix("/v1/")

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, **query: str | int | None) -> httpx2.Response:
        """Tried again while the gateway is busy or its connection breaks, as in a rollout."""
        for pause in _PAUSES:
            try:
                return self.send("GET", path, **query)
            except Refused as error:
                broken = isinstance(error.__cause__, httpx2.ReadError | httpx2.RemoteProtocolError)
                if not (broken or error.status in _BUSY):
                    raise
            time.sleep(pause)
        return self.send("GET", path, **query)

    def send(
        self, method: str, path: str, body: Any = None, **query: str | int | None
    ) -> httpx2.Response:
        given = {name: value for name, value in query.items() if value is not None}
        try:
            reply = self._client.request(method, path, json=body, params=given)
        except httpx2.RequestError as error:
            raise Refused(f"Nothing answers at {self.url}.") from error
        if reply.is_success and "html" in reply.headers.get("content-type", ""):
            raise Refused(f"{self.url} answers with a web page, so it is not a gateway.", 421)
        if not reply.is_success:
            raise self._refusal(reply)
        return reply

    def _refusal(self, reply: httpx2.Response) -> Refused:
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
        return Refused(message, reply.status_code, code)

    @property
    def _foreign(self) -> str:
        return f"{self.url} answers, but not as an Errata gateway of this release."

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Around code that takes a reply apart."""
        try:
            yield
        except (ValueError, KeyError, TypeError) as error:
            raise Cannot(self._foreign) from error
