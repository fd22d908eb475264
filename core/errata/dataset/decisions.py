"""Decisions as the gateway gives them out for training."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal
from urllib.parse import quote, urlencode

from errata.engines.endpoint import Json
from errata.resources import Model

Kind = Literal["approve", "edit", "reject"]


class Decision(Model):
    """One reviewer's decision on one answer. It does not say who the reviewer was."""

    id: str
    """The completion's id."""
    answered_at: datetime
    messages: list[Json]
    tools: list[Json] = []
    draft: Json
    """The assistant's message."""
    truncated: bool = False
    decision: Kind
    final: str | None = None
    reasons: list[str] = []


class Page(Model):
    data: list[Decision]
    until: datetime
    """No decision that was made later is in this page or the next ones."""
    next: str | None = None


def fetch(
    get: Callable[[str], object], model: str, until: datetime | None = None
) -> list[Decision]:
    """Fetches all the decisions that may be trained on. `get` gives the JSON at a path below
    /v1."""
    found: list[Decision] = []
    query = {"until": until.isoformat()} if until else {}
    while True:
        path = f"/models/{quote(model, safe='')}/decisions?{urlencode(query)}"
        page = Page.model_validate(get(path))
        found += page.data
        if page.next is None:
            return found
        query = {"until": page.until.isoformat(), "after": page.next}
