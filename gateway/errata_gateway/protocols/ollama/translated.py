"""Sending a completion in Ollama's framing: one JSON object, or one a line."""

from typing import Any

from fastapi import Response
from pydantic_core import to_json
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Receive, Scope, Send

from errata_gateway.protocols.ollama.reply import Reply
from errata_gateway.web.errors import HttpError

# JSON allows these in a string, but httpx, and so the ollama client, ends a line at them.
_LINE_ENDS = {end.encode(): b"\\u%04x" % ord(end) for end in "\x85\u2028\u2029"}


def lines(objects: list[dict[str, Any]]) -> bytes:
    content = b"".join(to_json(each, inf_nan_mode="null") + b"\n" for each in objects)
    for end, escaped in _LINE_ENDS.items():
        content = content.replace(end, escaped)
    return content


class Translated(Response):
    """Runs an OpenAI completion, and rewrites what that sends."""

    def __init__(self, completion: Response, reply: Reply) -> None:
        super().__init__()
        self._completion = completion
        self._reply = reply
        self._pending = b""
        self._streamed = self._ended = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._send = send
        await self._completion(scope, receive, self._translate)

    async def _translate(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._start, self._fields = message, MutableHeaders(scope=message)
            self._streamed = self._fields["content-type"].startswith("text/event-stream")
            if self._streamed:
                del self._fields["content-length"]
                self._fields["content-type"] = "application/x-ndjson"
                await self._send(message)
        elif not self._ended:
            self._pending += message.get("body", b"")
            self._ended = not message.get("more_body")
            if self._streamed:
                await self._send_events()
            elif self._ended:
                await self._send_whole()

    async def _send_whole(self) -> None:
        try:
            self._reply.add(self._pending)
            content = lines(self._reply.end(streamed=False))
        except HttpError as refusal:
            content = lines([{"error": str(refusal)}])
            if self._start["status"] == 200:
                self._start["status"] = refusal.status
        self._fields["content-length"] = str(len(content))
        await self._send(self._start)
        await self._send({"type": "http.response.body", "body": content})

    async def _send_events(self) -> None:
        *events, self._pending = self._pending.split(b"\n\n")
        objects = []
        if not self._ended:  # A routed reply comes all at once, which says nothing of its prompt.
            self._reply.generating()
        try:
            for event in events:
                if event.startswith(b":"):
                    objects.append(self._reply.keep_alive())
                elif (data := event.partition(b"data:")[2].strip()) not in (b"", b"[DONE]"):
                    self._reply.add(data)
                    objects += self._reply.piece()
            if self._ended:
                objects += self._reply.end(streamed=True)
        except HttpError as refusal:
            # Ending the response cancels the completion, and the generation with it.
            self._ended = True
            objects.append({"error": str(refusal)})
        body = {"body": lines(objects), "more_body": not self._ended}
        await self._send({"type": "http.response.body", **body})
