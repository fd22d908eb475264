"""An HTTP API behind a bearer key: an engine, or its sidecar."""

import io
import json
from collections.abc import Mapping
from typing import Any

import aiohttp

from errata.errors import ErrataError

Json = dict[str, Any]

CHAT = "/v1/chat/completions"
QUICK = aiohttp.ClientTimeout(total=60, sock_connect=3)
PATIENT = aiohttp.ClientTimeout(total=None, sock_connect=3)


class EngineError(ErrataError):
    """The engine answered with an error, or would have."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


# Any way in which a call can fail.
FAULTS = (aiohttp.ClientError, TimeoutError, EngineError)


class Endpoint:
    """A client for one engine or sidecar. It raises EngineError for an error's status."""

    def __init__(self, session: aiohttp.ClientSession, url: str, key: str) -> None:
        self._session = session
        self._url = url
        self._headers = {"Authorization": f"Bearer {key.strip()}"}

    async def call(
        self,
        method: str,
        path: str,
        body: Json | io.BufferedReader | None = None,
        limit: aiohttp.ClientTimeout = QUICK,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        """Makes a request, and returns the reply as JSON, or as text if it is not JSON."""
        content: dict[str, Any] = {"json" if isinstance(body, dict) else "data": body}
        headers = {**self._headers, **(headers or {})}
        async with self._session.request(
            method, self._url + path, headers=headers, timeout=limit, **content
        ) as response:
            if not response.ok:
                raise EngineError(response.status, error_message(await response.read()))
            is_json = response.content_type == "application/json"
            return await (response.json() if is_json else response.text())

    async def post_chat(
        self, body: bytes, headers: Mapping[str, str] | None = None, path: str = CHAT
    ) -> aiohttp.ClientResponse:
        """Sends a chat request, and returns the response unread, whatever its status."""
        headers = {**self._headers, **(headers or {}), "Content-Type": "application/json"}
        # aiohttp sends bytes in one write, and warns if they are many.
        data = body if len(body) < 2**20 else io.BytesIO(body)
        return await self._session.post(self._url + path, data=data, headers=headers)


def relaying_session() -> aiohttp.ClientSession:
    """Returns an HTTP session that suits passing chat requests on to engines."""
    return aiohttp.ClientSession(
        # llama-server and vLLM close an idle connection after 5 s.
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=3),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=2),
        # The buffer holds a whole reply. Otherwise a slow client would leave the end of one in an
        # engine's pod, which may have drained and exited by the time that it is read.
        read_bufsize=2**20,
        # One client's request must not carry a cookie from another's reply.
        cookie_jar=aiohttp.DummyCookieJar(),
    )


def error_message(body: bytes) -> str:
    """Reads the message of an error in OpenAI's shape, or in Ollama's."""
    try:
        error = json.loads(body)["error"]
        return str(error if isinstance(error, str) else error["message"])[:500]
    except (ValueError, LookupError, TypeError):
        return body[:500].decode(errors="replace")
