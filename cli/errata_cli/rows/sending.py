"""Sending rows to a gateway, and following them to their outcomes."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from errata.repair.rows import MOST_ROWS, Row
from errata.resources import Model, RepairPhase
from errata.resources.reasons import Reason
from errata_cli.connect.gateway import Gateway

# Well within the gateway's limits on a body's bytes, and on its commas and brackets.
_BATCH_CHARACTERS = 400_000
# Another replica may not have seen a new request yet.
_MISSING_SECONDS = 10
_NAMES_A_SECOND = 2000


class Served(Model):
    """What answers a row's question now, where that is not the row's answer."""

    repair: str | None = None
    answer: str | None = None
    """None if the base model answers."""


class Skipped(Model):
    reason: str
    message: str


class Receipt(Model):
    """What the gateway did with one row."""

    change: str
    """created, updated, unchanged or refused."""
    name: str = ""
    message: str = ""
    served: Served | None = None
    skipped: Skipped | None = None
    """Why it would be Skipped. Only a dry run gives this and `served`."""


@dataclass(frozen=True)
class Outcome:
    """How a repair ended, or that it waits for a person."""

    phase: str
    reason: str | None = None
    message: str | None = None

    @property
    def accepted(self) -> bool:
        return self.phase == RepairPhase.ACCEPTED

    @property
    def already_correct(self) -> bool:
        return self.reason == Reason.ALREADY_CORRECT

    @property
    def label(self) -> str:
        plain = self.accepted or self.reason in (None, self.phase)
        return self.phase if plain else f"{self.phase} ({self.reason})"


@dataclass(frozen=True)
class ProgressUpdate:
    """What one poll of the gateway has found."""

    settled: dict[str, Outcome]
    """The outcomes that are new since the last update, by name."""
    waiting: dict[str, int]
    """How many are in each other state."""

    @property
    def detail(self) -> str:
        return ", ".join(f"{count:,} {state}" for state, count in sorted(self.waiting.items()))


def _batches(rows: Iterable[Row]) -> Iterator[list[dict[str, Any]]]:
    batch, size = list[dict[str, Any]](), 0
    for row in rows:
        document = row.model_dump(mode="json", exclude_defaults=True)
        if batch and (len(batch) == MOST_ROWS or size > _BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0
        batch.append(document)
        size += len(str(document))
    if batch:
        yield batch


def send(gateway: Gateway, rows: Iterable[Row], *, dry_run: bool = False) -> Iterator[Receipt]:
    """Sends the rows in batches, and yields a receipt for each row."""
    for batch in _batches(rows):
        yield from map(Receipt.model_validate, gateway.submit_rows(batch, dry_run=dry_run))


def follow(gateway: Gateway, names: Iterable[str], pause: float = 0.5) -> Iterator[ProgressUpdate]:
    """Polls until every repair has finished or waits for a person.

    The more repairs there are, the less often it asks.
    """
    seen = dict.fromkeys(names, time.monotonic())
    while seen:
        reply, now = gateway.progress(list(seen)), time.monotonic()
        settled = {name: Outcome(**given) for name, given in reply["settled"].items()}
        for name in reply["missing"]:
            if now - seen[name] > _MISSING_SECONDS:
                settled[name] = Outcome("Deleted", message="Someone has deleted it.")
        missing = {name: seen[name] for name in reply["missing"]}
        seen = {name: missing.get(name, now) for name in seen if name not in settled}
        yield ProgressUpdate(settled, reply["waiting"])
        if seen:
            time.sleep(max(pause, len(seen) / _NAMES_A_SECOND))
