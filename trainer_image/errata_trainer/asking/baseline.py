"""Whether the base answers a control rightly, kept beside it in the store between candidates."""

import logging
import tempfile
from pathlib import Path

from errata.resources import Control, Model, digest_of
from errata.steps import StepError
from errata.store import Store

log = logging.getLogger(__name__)

_FILE = "known.json"


class Known(Model):
    """It holds no text."""

    passed: bool
    start: str | None = None
    """For a miss, a digest of the exact chances of the reply's first tokens. Another build,
    processor or prompt changes them."""


class Baseline:
    """Only a cache: what cannot be read or written is asked again."""

    def __init__(self, store: Store, fingerprint: str, *settings: object) -> None:
        self._store, self._fingerprint, self._settings = store, fingerprint, settings

    def _name(self, control: Control) -> str:
        return f"{self._fingerprint}/controls/{digest_of(control, *self._settings)}"

    def read(self, control: Control) -> Known | None:
        try:
            directory = self._store.fetch("bases", self._name(control))
            return Known.model_validate_json((directory / _FILE).read_bytes())
        except (OSError, StepError, ValueError):
            return None

    def write(self, control: Control, known: Known) -> None:
        store, name = self._store, self._name(control)
        try:
            with tempfile.TemporaryDirectory(dir=store.path("bases", self._fingerprint)) as top:
                (staged := Path(top, "entry")).mkdir()
                (staged / _FILE).write_text(known.model_dump_json())
                store.remove("bases", name)
                store.publish(staged, "bases", name)
        except (OSError, StepError) as error:
            log.warning("The base's result for a control is not kept: %s", error)
