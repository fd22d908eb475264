"""Bearer keys: who is calling, and in which role."""

import asyncio
import hashlib
import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from errata_gateway.web.errors import HttpError

log = logging.getLogger(__name__)

# A caller's name starts with its role, and fits in a label.
NAME = r"(client|reviewer|admin)(-[a-z0-9]([-a-z0-9]{0,40}[a-z0-9])?)?"
_HASHED = "sha256:"
_RELOAD_SECONDS = 1


class Role(IntEnum):
    """A caller's role. Each may do what those before it may."""

    CLIENT = 1
    REVIEWER = 2
    ADMIN = 3


@dataclass(frozen=True)
class Caller:
    """Who makes a request: the name of a key, or of a person signed in to the console."""

    name: str
    role: Role

    @property
    def application(self) -> str | None:
        """`shop` for the key `client-shop`. The shared key and people's keys have none."""
        return application_of(self.name)

    @property
    def sees_only(self) -> str | None:
        """The one owner whose history this caller may read, or None for everyone's."""
        return self.name if self.role < Role.REVIEWER else None

    def require(self, role: Role) -> None:
        if self.role < role:
            name = role.name.lower()
            raise HttpError(403, f"{name}_key_required", f"This needs a key with the {name} role.")


def application_of(name: str) -> str | None:
    role, _, application = name.partition("-")
    return application or None if role == "client" else None


def hashed(key: str) -> str:
    return _HASHED + hashlib.sha256(key.encode()).hexdigest()


class Keys:
    """Identifies callers by the keys in a directory, which it reloads.

    A file NAME-key holds that caller's keys, one a line, each as it is or hashed.
    """

    def __init__(self, directory: Path, fixed: Mapping[str, str]) -> None:
        self._directory = directory
        self._fixed = [(name, hashed(key)) for name, key in fixed.items() if key]
        self._callers: dict[str, Caller] = {}
        self.reload()

    def identify(self, authorization: str) -> Caller:
        scheme, _, key = authorization.partition(" ")
        caller = self.find(key.strip()) if scheme.lower() == "bearer" else None
        if caller is None:
            message = "Send a valid key in the header `Authorization: Bearer KEY`."
            raise HttpError(401, "invalid_api_key", message, headers={"WWW-Authenticate": "Bearer"})
        return caller

    def find(self, key: str) -> Caller | None:
        return self._callers.get(hashed(key))

    def digests(self, caller: Caller) -> list[str]:
        """The hashes of the keys that identify this caller now."""
        return [digest for digest, holder in self._callers.items() if holder == caller]

    def applications(self) -> list[str]:
        """The applications that have a key of their own."""
        return sorted(filter(None, {caller.application for caller in self._callers.values()}))

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_RELOAD_SECONDS)
            await asyncio.to_thread(self.reload)

    def reload(self) -> None:
        found = list(self._fixed)
        for path in sorted(self._directory.glob("*-key")):
            if re.fullmatch(NAME, name := path.name.removesuffix("-key")):
                with suppress(OSError):  # The kubelet is removing it.
                    text = path.read_text(encoding="utf-8-sig", errors="replace")
                    lines = map(str.strip, text.splitlines())
                    found += [(name, _digest(line)) for line in lines if line[:1] not in ("", "#")]
        callers = [(key, Caller(name, Role[name.split("-")[0].upper()])) for name, key in found]
        # A key that is listed twice gets the lesser role.
        fresh = dict(sorted(callers, key=lambda pair: pair[1].role, reverse=True))
        if fresh != self._callers:
            log.info("Keys for: %s", ", ".join(sorted({caller.name for caller in fresh.values()})))
            self._callers = fresh


def _digest(line: str) -> str:
    # sha256sum prints a file's name after the hash.
    return line.lower().split()[0] if line.lower().startswith(_HASHED) else hashed(line)
