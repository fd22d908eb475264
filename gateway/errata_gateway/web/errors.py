"""Errors that a client is told of, in the shape that OpenAI's clients read."""

from collections.abc import Mapping

import orjson
from fastapi import Response

from errata.errors import ErrataError

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class HttpError(ErrataError):
    """An error with its HTTP status and its body."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.param = param
        self.headers = headers
        kind = _TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
        self.body = orjson.dumps(
            {"error": {"message": message, "type": kind, "param": param, "code": code}}
        )

    def response(self) -> Response:
        return Response(self.body, self.status, self.headers, "application/json")


def unavailable(code: str, message: str) -> HttpError:
    return HttpError(503, code, message, headers={"Retry-After": "5"})


def history_off(what: str) -> HttpError:
    return HttpError(404, "history_off", f"History is turned off, and {what} with it.")
