"""Whether the base answers a control rightly, kept beside it in the store between candidates."""

from errata.resources import Control, Model, digest_of
from errata.store import Store
from errata_trainer.base_cache import CachedFile


class BaseResult(Model):
    """How the base did on one control. The record holds no text."""

    passed: bool
    start: str | None = None
    """For a miss, a digest of the exact chances of the reply's first tokens. Another build,
    processor or prompt changes them."""


class Baseline:
    """Reads and writes the base's results on the controls, for one set of engine settings."""

    def __init__(self, store: Store, fingerprint: str, *settings: object) -> None:
        self._store, self._fingerprint, self._settings = store, fingerprint, settings

    def _file(self, control: Control) -> CachedFile:
        entry = f"controls/{digest_of(control, *self._settings)}"
        return CachedFile(self._store, self._fingerprint, entry, "known.json")

    def read(self, control: Control) -> BaseResult | None:
        path = self._file(control).fetch()
        try:
            return BaseResult.model_validate_json(path.read_bytes()) if path else None
        except (OSError, ValueError):
            return None

    def write(self, control: Control, known: BaseResult) -> None:
        self._file(control).write(lambda path: path.write_text(known.model_dump_json()))
