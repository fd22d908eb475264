"""What the gateway needs from a protocol that clients speak."""

from typing import Protocol

from errata_gateway.protocols.events import Event, WholeEvent
from errata_gateway.protocols.request import ChatRequest


class Codec(Protocol):
    """One request and its reply, in the client's protocol.

    Making a codec decodes the request, and raises `HttpError` if that is malformed. The encoding
    methods raise it too, for a reply that the protocol cannot express. They never do for a
    `Failure`, which is what the client is then sent.
    """

    request: ChatRequest
    stream_media_type: str

    def encode_whole(self, event: WholeEvent) -> bytes:
        """The JSON of a reply that is not streamed."""

    def encode_streamed(self, event: Event) -> bytes:
        """What the next event adds to a stream, which may be nothing."""
