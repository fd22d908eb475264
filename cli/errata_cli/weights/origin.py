"""The record of where an export came from."""

from datetime import datetime
from typing import Literal

from pydantic import computed_field

from errata.resources import Adapter, Base, Digest, EngineName, Model, Repair, Verdict
from errata.store.manifest import Entry

Form = Literal["fused", "gguf-adapter", "peft"]

NO_ROUTING = (
    "These weights have no scope routing: they change every answer a little, "
    "and near misses get the repair's answer."
)
_TUNED = (
    " Their base is not the one at base.uri: it was tuned from that on reviewers' edits, "
    "which it can repeat. An adapter fits the tuned base alone."
)


class Revision(Model):
    name: str
    digest: Digest | None


class Validation(Model):
    of: Literal["adapter", "file"]
    """What was asked: the adapter while it was a candidate, or the exported file itself."""
    engine: EngineName
    verdict: Verdict


class Origin(Model):
    """The content of `OUTPUT.origin.json`."""

    version: Literal[1] = 1
    created_at: datetime
    model: str
    format: Form
    base: Base
    revisions: list[Revision]
    """Where the repairs come from."""
    adapter: Adapter
    """The adapter that was exported, or that was fused into the export."""
    files: dict[str, Entry] = {}
    validation: Validation | None = None
    repairs: list[Repair]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def notice(self) -> str:
        return NO_ROUTING + _TUNED if self.base.tuned_from else NO_ROUTING

    def notes(self) -> dict[str, str]:
        """Returns a fused file's metadata. It has nobody's text, since the file is passed on."""
        shared = self.model_dump_json(exclude={"files", "validation", "repairs"}, exclude_none=True)
        return {"errata.origin": shared}
