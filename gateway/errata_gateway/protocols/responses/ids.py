"""The ids of a response and of its items. Each contains the completion's id in the history."""

import re

from errata_gateway.protocols.blocks import Block

# Clients tell an id's kind by these.
_PREFIXES = {"reasoning": "rs", "text": "msg", "call": "fc"}
_ITEM = re.compile(r"(rs|msg|fc)_(\d{1,4})_(.+)")


def of_response(completion: str) -> str:
    return f"resp_{completion}"


def completion_of(response: str) -> str:
    return response.removeprefix("resp_")


def of_item(completion: str, block: Block) -> str:
    number = block.call.index if block.call else block.position
    return f"{_PREFIXES[block.kind]}_{number}_{completion}"


def read_item(item: str) -> tuple[str, int, str] | None:
    """Splits an item's id into prefix, number and completion. Returns None for a foreign id."""
    match = _ITEM.fullmatch(item)
    return (match[1], int(match[2]), match[3]) if match else None
