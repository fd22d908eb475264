"""A limit on a request's line and headers, which uvicorn's fast parser lacks."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from errata_gateway.errors import Refusal

MOST_BYTES = 64 * 2**10
_BODY = Refusal(431, "head_too_large", f"The URL and headers can have {MOST_BYTES} bytes.").body
_REFUSAL = (
    b"HTTP/1.1 431 Request Header Fields Too Large\r\nconnection: close\r\n"
    b"content-type: application/json\r\ncontent-length: %d\r\n\r\n%b" % (len(_BODY), _BODY)
)


class BoundedHeads(HttpToolsProtocol):
    """Counts all that is not a body, since a body in chunks can end with headers too."""

    _kept = 0

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing():
            # No more than still fits, or the piece that ends a head could take it past the limit.
            room = MOST_BYTES - self._kept
            piece, data = data[:room], data[room:]
            self._kept += len(piece)
            super().data_received(piece)
            if self._kept == MOST_BYTES and not self.transport.is_closing():
                self.transport.write(_REFUSAL)
                self.transport.close()

    def on_headers_complete(self) -> None:
        self._kept = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._kept = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._kept = 0
        super().on_message_complete()
