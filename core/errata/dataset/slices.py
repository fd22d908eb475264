"""Splitting the examples by time, so that the newest can judge what the others teach."""

import hashlib
import math
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from errata.dataset import examples, messages
from errata.dataset.decisions import Decision
from errata.dataset.examples import Example, Summary
from errata.engines.endpoint import Json
from errata.text import fold


@dataclass(frozen=True)
class Dataset:
    train: list[Example]
    held_out: list[Example]
    held_out_from: datetime | None
    """When the held-out slice starts, or None if nothing is held out."""
    summary: Summary


def build(
    decisions: Sequence[Decision],
    held_out: int | datetime,
    *,
    max_approved: int | None = None,
    tokens: Sequence[str] = (),
) -> Dataset:
    """Makes the training and held-out examples from reviewers' decisions.

    `held_out` is a percentage, or the time at which the slice starts. `tokens` are the model's own
    control tokens, where they are known.
    """
    summary = Summary()
    usable = examples.distinct(examples.read(decisions, tokens, summary), summary)
    start = held_out if isinstance(held_out, datetime) else _start(usable, held_out)
    # Questions are reserved from every held-out decision, even an unused one, because a slice that
    # is built again later may use others of them.
    reserved = _questions(
        decision for decision in decisions if start and decision.answered_at >= start
    )
    newer = [example for example in usable if start and example.answered_at >= start]
    older = usable[: len(usable) - len(newer)]
    unseen = [example for example in older if reserved.isdisjoint(_asks(example.prompt))]
    summary.left_out["heldOutPrompt"] += len(older) - len(unseen)
    train, judging = (_capped(part, max_approved, summary) for part in (unseen, newer))
    return Dataset(train, judging, start, summary)


def _start(usable: list[Example], percent: int) -> datetime | None:
    """Returns when the held-out slice starts.

    The percentage counts the edits, if there are any: they are scarce, and only they make pairs.
    """
    counted = [example for example in usable if example.decision == "edit"] or usable
    count = min(math.ceil(len(counted) * percent / 100), len(counted) - 1)
    return counted[-count].answered_at if count > 0 else None


def _asks(prompt: list[Json]) -> list[str]:
    """Each of the user's turns apart from case and spacing, or else the first turn."""
    turns = [turn for turn in prompt if turn["role"] == "user"] or prompt[:1]
    texts = (unicodedata.normalize("NFKC", turn["content"]) for turn in turns)
    return ["".join(fold(text).split()) for text in texts]


def _questions(decisions: Iterable[Decision]) -> set[str]:
    """Returns each decision's last question alone, since system prompts may differ by only a
    date."""
    found = set()
    for decision in decisions:
        with suppress(messages.Unusable):
            found.add(_asks(messages.conversation(decision.messages))[-1])
    return found


def _capped(part: list[Example], most: int | None, summary: Summary) -> list[Example]:
    """Limits the approvals, which are most of the reviews and teach only what the model says
    already."""
    approved = [example.id for example in part if example.decision == "approve"]
    most = len(part) - len(approved) if most is None else most
    over = set(sorted(approved, key=lambda id_: hashlib.sha256(id_.encode()).digest())[most:])
    summary.left_out["approvedOverCap"] += len(over)
    return [example for example in part if example.id not in over]
