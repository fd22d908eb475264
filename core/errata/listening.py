"""The socket on which a pod serves."""

import socket


def listener(host: str | None, port: int) -> socket.socket:
    """Opens a listening socket. Without a host it takes IPv4 and IPv6, as a pod may have either."""
    both = not host and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in (host or "") else socket.AF_INET
    return socket.create_server((host or "", port), family=family, dualstack_ipv6=both)
