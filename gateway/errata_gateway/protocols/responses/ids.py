"""The ids of a response and its items. Each holds its completion's, which the history knows."""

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
    """Its prefix, its number and its completion; None for an id that Errata did not make."""
    match = _ITEM.fullmatch(item)
    return (match[1], int(match[2]), match[3]) if match else None
