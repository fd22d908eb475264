"""`errata key`: making a key for local mode."""

import os
import re
import secrets
from pathlib import Path

from errata.store.directory import privately
from errata_cli.output.files import atomic_output
from errata_gateway.web.keys import NAME, hashed

KEYS = "keys"
_HASHES = re.compile(rb"(\s*sha256:[0-9a-f]{64})+\s*")


def make(state: Path, name: str, *, replace: bool) -> str:
    """Makes a key and returns it. Only its hash is stored."""
    if not re.fullmatch(NAME, name):
        raise ValueError("a name is client, reviewer or admin, alone or as in client-shop")
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    (state / KEYS).mkdir(mode=0o700, exist_ok=True)
    key, path = secrets.token_urlsafe(24), state / KEYS / f"{name}-key"
    if path.is_symlink():
        raise ValueError(f"{path} is a link to another file. Remove it, or choose another name.")
    # The hash starts a new line, even if someone typed the last line without its end.
    line = f"\n{hashed(key)}\n"
    if not replace:
        with open(path, "a", opener=privately) as file:
            file.write(line)
        return key
    # A full disk must not leave the caller with no key at all.
    with atomic_output(path) as staged, open(staged, "w", opener=privately) as file:
        file.write(line)
    return key


def hashed_files(directory: Path) -> list[Path]:
    """Lists the files that `make` wrote. People may keep their own beside them."""
    files = (path for path in directory.glob("*-key") if re.fullmatch(f"{NAME}-key", path.name))
    readable = (path for path in files if path.is_file() and os.access(path, os.R_OK))
    return [path for path in readable if _HASHES.fullmatch(path.read_bytes())]
