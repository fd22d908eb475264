"""What a request's headers ask of review."""

import re
import time

from starlette.datastructures import Headers

from errata.resources import Review
from errata_gateway.web.keys import Caller

# The names of Open WebUI's tasks, such as TASKS.TITLE_GENERATION. It must not match `{{TASK}}`,
# which an Open WebUI that does not know the placeholder sends with every chat.
_TASK = re.compile(r"[\w.-]{1,64}")
# Open WebUI calls its merging of several models' replies a task, but shows it as an answer.
_SHOWN = "moa_response_generation"
_WAIT = re.compile(r"\bwait\s*=\s*\"?(\d{1,9})\b", re.ASCII)
_SECONDS = re.compile(r"\d{1,9}(\.\d+)?", re.ASCII)
_LEAST_SILENCE = 0.25


def background(headers: Headers, caller: Caller, review: Review) -> bool:
    """Whether the request is a background task, such as a chat's title, that no person waits for.

    Only a key in `backgroundKeys` is believed when it says so.
    """
    if caller.name not in review.background_keys:
        return False
    task = headers.get("x-errata-task", "")
    return bool(_TASK.fullmatch(task)) and not task.lower().endswith(_SHOWN)


def preferred_wait(headers: Headers) -> int | None:
    """Returns the seconds that the `Prefer` header (RFC 7240) asks to wait, if it names any."""
    preferences = ",".join(headers.getlist("prefer")).lower()
    if wait := _WAIT.search(preferences):
        return int(wait[1])
    return 0 if "respond-async" in preferences else None


class HoldTimeout:
    """How long a client waits for a reviewer before it gets a ticket.

    Make it when the request arrives, since that is when the client's own timeout starts.
    """

    def __init__(self, headers: Headers, most_seconds: int, streamed: bool) -> None:
        preferred = preferred_wait(headers)
        self._seconds = most_seconds if preferred is None else min(preferred, most_seconds)
        # OpenAI's libraries state their timeout. Past it they ask again, and make another hold.
        timeout = headers.get("x-stainless-read-timeout") or headers.get("x-stainless-timeout", "")
        stated = float(timeout if _SECONDS.fullmatch(timeout) else "inf")
        self._gives_up = float("inf") if streamed else time.monotonic() + 0.8 * stated
        self.silence = max(_LEAST_SILENCE, stated / 2)
        """How long a stream may say nothing."""

    def left(self) -> float:
        return max(0, min(self._seconds, self._gives_up - time.monotonic()))
