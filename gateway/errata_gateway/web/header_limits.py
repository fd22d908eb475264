"""What uvicorn's fast parser lacks: limits on a request's head, and declining an upgrade.

Uvicorn's other parser, h11, has a limit on a head's size. It is not used because it is pure Python,
and so slower for every request, and has no time limit on a head either. The price is that this
module overrides private methods of uvicorn, so check it when uvicorn is upgraded.
"""

import asyncio

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from errata_gateway.web.errors import HttpError

MOST_BYTES = 64 * 2**10
_BODY = HttpError(431, "head_too_large", f"The URL and headers can have {MOST_BYTES} bytes.").body
_REFUSAL = (
    b"HTTP/1.1 431 Request Header Fields Too Large\r\nconnection: close\r\n"
    b"content-type: application/json\r\ncontent-length: %d\r\n\r\n%b" % (len(_BODY), _BODY)
)


class HeaderLimits(HttpToolsProtocol):
    """Uvicorn's httptools protocol, with limits on the size and the time of a request's head.

    It counts all bytes that are not a body, since a body in chunks can end with headers too.
    """

    _kept = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # Uvicorn starts this clock only after a response, and stops it at the next byte. Here it
        # runs until a head is whole, or a client that never ends one would stay for ever.
        self.timeout_keep_alive_task = self.loop.call_later(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing():
            # No more is parsed than still fits, or the piece that ends a head could take it past
            # the limit.
            room = MOST_BYTES - self._kept
            piece, data = data[:room], data[room:]
            self._kept += len(piece)
            data = self._parse(piece) + data
            if self._kept == MOST_BYTES and not self.transport.is_closing():
                self.transport.write(_REFUSAL)
                self.transport.close()

    def _parse(self, piece: bytes) -> bytes:
        """Feeds the parser, and returns any bytes that must be parsed again."""
        try:
            self.parser.feed_data(piece)
        except httptools.HttpParserError:
            self.send_400_response("Invalid HTTP request received.")
        except httptools.HttpParserUpgrade as upgrade:
            if self._should_upgrade():
                return self._without_upgrade() + piece[upgrade.args[0] :]
        return b""

    def _should_upgrade(self) -> bool:
        """Whether uvicorn is to leave a request alone that the parser takes for an upgrade."""
        return self.parser.get_method() != b"CONNECT"

    def _without_upgrade(self) -> bytes:
        """Returns the request's head without its Upgrade header, and starts a new parser for it.

        Java's client offers HTTP/2 with each request, and the parser then skips the body.
        """
        version = self.parser.get_http_version().encode()
        line = b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, version)
        kept = (b"%b:%b" % header for header in self.headers if header[0] != b"upgrade")
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn's own.
        return b"\r\n".join((line, *kept, b"\r\n"))

    def on_headers_complete(self) -> None:
        self._kept = 0
        self._unset_keepalive_if_required()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._kept = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._kept = 0
        super().on_message_complete()
