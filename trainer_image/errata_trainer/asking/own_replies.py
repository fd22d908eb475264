"""The base's own replies to the protected prompts, with thinking on.

Each model has its own manner of reasoning, so these cannot be written in advance. The engine writes
them once for each base, and training reads them from the store.
"""

from functools import cache
from importlib.resources import files

import yaml
from pydantic import TypeAdapter

from errata.repair.acceptance import Reply
from errata.resources import Message, digest_of
from errata.steps import GroundTask
from errata.store import Store
from errata_trainer.asking.asker import Asker, together
from errata_trainer.base_cache import CachedFile

# Generating is slow, so only every second prompt is asked, and long reasoning is cut short.
_STRIDE, _TOKENS = 2, 64
_REPLIES = TypeAdapter(dict[str, Reply])


@cache
def questions() -> list[str]:
    # The file is read here because importing `fitting.protected` would import PyTorch.
    listed = files("errata_trainer").joinpath("fitting", "protected.yaml").read_bytes()
    return list(yaml.load(listed, yaml.CSafeLoader))[::_STRIDE]


def read(store: Store, fingerprint: str) -> dict[str, Reply] | None:
    """Returns the replies by question, if the engine has written them."""
    path = _file(store, fingerprint).fetch()
    try:
        return _REPLIES.validate_json(path.read_bytes()) if path else None
    except (OSError, ValueError):
        return None


def keep(store: Store, fingerprint: str, replies: dict[str, Reply]) -> None:
    _file(store, fingerprint).write(lambda path: path.write_bytes(_REPLIES.dump_json(replies)))


async def write_once(asker: Asker, task: GroundTask, store: Store) -> None:
    """Has the engine write the replies and stores them, unless the store has them already."""

    async def ask(question: str) -> Reply:
        messages = [Message(role="user", content=question)]
        room = min(_TOKENS, asker.room_to_think(messages, task))
        return await asker.ask(messages, None, room, thinking=True)

    if read(store, task.fingerprint) is None:
        replies = await together(map(ask, questions()))
        keep(store, task.fingerprint, dict(zip(questions(), replies, strict=True)))


def _file(store: Store, fingerprint: str) -> CachedFile:
    entry = f"thinking/replies-{digest_of(questions(), _TOKENS)}"
    return CachedFile(store, fingerprint, entry, "replies.json")
