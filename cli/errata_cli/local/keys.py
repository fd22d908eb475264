"""`errata key`: making a key for local mode."""

import re
import secrets
from pathlib import Path

from errata_gateway.web.keys import NAME, hashed

KEYS = "keys"


def make(state: Path, name: str, *, replace: bool) -> str:
    """Only its hash is stored."""
    if not re.fullmatch(NAME, name):
        raise ValueError("a name is client, reviewer or admin, alone or as in client-shop")
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    (state / KEYS).mkdir(exist_ok=True)
    key = secrets.token_urlsafe(24)
    with (state / KEYS / f"{name}-key").open("w" if replace else "a") as file:
        # On a line of its own, even after a last line that someone typed without its end.
        file.write(f"\n{hashed(key)}\n")
    return key
