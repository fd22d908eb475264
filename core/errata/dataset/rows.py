"""Examples as the rows of TRL's conversational formats."""

import json
from collections.abc import Callable, Iterator, Sequence

from errata.dataset.examples import Example
from errata.dataset.messages import said
from errata.engines.endpoint import Json


def _dpo(example: Example) -> Iterator[Json]:
    if example.good and example.bad:
        yield {"chosen": [example.good], "rejected": [example.bad]}


def _sft(example: Example) -> Iterator[Json]:
    if example.good:
        yield {"completion": [example.good]}


def _kto(example: Example) -> Iterator[Json]:
    for reply, label in ((example.good, True), (example.bad, False)):
        if reply:
            yield {"completion": [reply], "label": label}


FORMATS: dict[str, Callable[[Example], Iterator[Json]]] = {"dpo": _dpo, "sft": _sft, "kto": _kto}


def rows(examples: Sequence[Example], form: str, *, tools: bool) -> list[Json]:
    """Returns the examples as rows of one format.

    Tools and reason codes are strings, so that their columns have one type in every file.
    """
    found: dict[tuple[str, ...], Json] = {}
    for example in examples:
        about = {"id": example.id, "reason_codes": ",".join(example.reasons)}
        if tools:
            about["tools"] = json.dumps(example.tools, ensure_ascii=False)
        for row in FORMATS[form](example):
            # Examples that differ can still give one row, as two drafts with one correction do.
            replies = (said(column[0]) for column in row.values() if isinstance(column, list))
            found[example.asked, *replies] = {"prompt": example.prompt} | row | about
    return _shapes_first(list(found.values()))


def _shapes_first(ordered: list[Json]) -> list[Json]:
    """Moves one row of each shape to the front.

    `datasets` takes a file's types from its first 10 MB, and fails on a tool call after them.
    """
    firsts = {_shape(row): index for index, row in reversed(list(enumerate(ordered)))}
    leading = set(firsts.values())
    return [
        row
        for _, row in sorted(enumerate(ordered), key=lambda numbered: numbered[0] not in leading)
    ]


def _shape(value: object, depth: int = 8) -> object:
    if isinstance(value, dict) and depth:
        return frozenset((key, _shape(item, depth - 1)) for key, item in value.items())
    if isinstance(value, list) and depth:
        return frozenset(_shape(item, depth - 1) for item in value)
    return type(value)
