"""How much context the adapters' own llama-server needs.

Most of its start, and of its memory, goes on the cache for its context. But it is asked only the
wordings of its repairs and the controls, which are known beforehand and usually short. A token has
at least one byte, so lengths in bytes bound those in tokens.
"""

from collections.abc import Collection, Iterable

from errata.engines.endpoint import FAULTS, Endpoint
from errata.engines.interface import Engine
from errata.repair import wordings
from errata.repair.acceptance import CONTROL_TOKENS
from errata.resources import AdapterRevision, ModelSource, Repair
from errata.store import CHECKPOINT

# What a chat template puts around one message.
_FRAME = 64
# It covers the built-in controls, and a sample or a wrong reply that runs on.
_SPARE = 256


def longest(
    model: ModelSource, revisions: Iterable[AdapterRevision], digests: Collection[str]
) -> int | None:
    """Returns the most bytes that one exchange with these adapters takes, or None if unknown."""
    ledgers = {
        revision.digest: revision.spec.repairs
        for revision in revisions
        if revision.digest in digests
    }
    repairs = [repair for ledger in ledgers.values() for repair in ledger]
    if len(ledgers) < len(digests) or any(repair.thinking for repair in repairs):
        return None
    controls = (
        _size(control.question) + CONTROL_TOKENS for control in model.spec.validation.controls
    )
    return max(*map(_exchange, repairs), *controls, 0, CONTROL_TOKENS)


def _exchange(repair: Repair) -> int:
    wording = max(map(_size, (*repair.scope, wordings.held_back(repair))))
    return sum(_size(turn.content) for turn in repair.context) + wording + _size(repair.answer)


def _size(message: str) -> int:
    return len(message.encode()) + _FRAME


async def size(engine: Engine, base: Endpoint, exchange: int | None) -> int:
    """Returns the context size for the adapters' process.

    In doubt it is the base's own size, as it is while the base's process is still starting.
    """
    if exchange is None:
        return engine.context
    try:
        # With LongRoPE, the engine chooses other frequencies for a short context.
        if b"long_factor" in (engine.base / CHECKPOINT / "config.json").read_bytes():
            return engine.context
        empty = {"messages": [{"role": "user", "content": ""}]}
        preamble = (await base.call("POST", "/apply-template", empty))["prompt"]
    except (*FAULTS, OSError):
        return engine.context
    return min(engine.context, len(preamble.encode()) + exchange + _SPARE)
