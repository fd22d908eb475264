"""The codec of OpenAI's chat completions. Engines speak it too, so their bytes pass through."""

from errata_gateway.protocols.engine import EVENT_STREAM
from errata_gateway.protocols.events import End, Event, KeepAlive, Output, Unreadable, WholeEvent
from errata_gateway.protocols.request import ChatRequest, Json


class OpenAiCodec:
    stream_media_type = EVENT_STREAM

    def __init__(self, body: Json) -> None:
        self.request = ChatRequest.read(body)

    def encode_whole(self, event: WholeEvent) -> bytes:
        if isinstance(event, Output):
            return event.as_json()
        if isinstance(event, Unreadable):
            return event.raw
        return event.raw or event.error.body

    def encode_streamed(self, event: Event) -> bytes:
        if isinstance(event, Output):
            return b"data: %b\n\n" % (event.raw or event.as_json())
        if isinstance(event, KeepAlive):
            return b": %b\n\n" % event.comment
        if isinstance(event, End):
            return b"data: [DONE]\n\n"
        return b"data: %b\n\n" % self.encode_whole(event)
