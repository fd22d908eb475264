"""Exporting one revision, in any form."""

import json
import logging
import time
from datetime import UTC, datetime
from pathlib import Path

from errata.resources import Adapter, AdapterRevision, Base
from errata.store import ADAPTER_GGUF, ADAPTER_PEFT, BASE_GGUF, sha256
from errata_cli.connect.storage import Storage, damaged
from errata_cli.errors import CommandError
from errata_cli.weights.origin import Form, Origin, Revision, Validation
from errata_cli.weights.output import writing
from errata_cli.weights.snapshot import ModelSnapshot, Undone

log = logging.getLogger(__name__)

_CONFIG = "adapter_config.json"
_POLL_SECONDS = 2.0


def one_revision(
    storage: Storage, model: str, target: Path, form: Form, name: str | None, wait: int
) -> str:
    """Exports the named revision or the one that serves, and returns what to tell the user."""
    with writing(target) as output:
        base, revision = _await_purge(storage, model, name, wait)
        if form == "peft" and base.tuned_from:
            raise CommandError(
                f"The base of {model} has been tuned, so its adapters no longer fit "
                f"{base.uri}, which PEFT would load. --format fused includes the tuned base."
            )
        adapter, verdict = revision.status.adapter, revision.status.verdict
        assert adapter is not None
        assert verdict is not None
        origin = Origin(
            created_at=datetime.now(UTC),
            model=model,
            format=form,
            base=base,
            revisions=[Revision(name=revision.name, digest=adapter.digest)],
            adapter=adapter,
            repairs=revision.spec.repairs,
        )
        log.info("Fetching %s", revision.name)
        copy = _fetch(storage, model, adapter, output.work)
        if form == "peft":
            _write_peft(copy, base, output.staged)
        elif form == "gguf-adapter":
            (copy / ADAPTER_GGUF).rename(output.staged)
        else:
            files = storage.fetch(model, "bases", base.fingerprint, [BASE_GGUF], output.work)
            output.fuse(files, copy / ADAPTER_GGUF, origin)
        origin.files = output.files()
        origin.validation = Validation(of="adapter", engine=revision.spec.engine, verdict=verdict)
        ModelSnapshot(storage, model).exportable(
            revision.name
        )  # It may have been undone meanwhile.
        return output.finish(origin)


def _await_purge(
    storage: Storage, model: str, name: str | None, seconds: int
) -> tuple[Base, AdapterRevision]:
    """Returns the base and the revision, waiting while an undone repair is trained out of it."""
    deadline, told = time.monotonic() + seconds, False
    while True:
        snapshot = ModelSnapshot(storage, model)
        try:
            return snapshot.base, snapshot.exportable(name)
        except Undone as undone:
            if name is not None:
                raise CommandError(f"{undone} Export the revision that succeeds it.") from None
            if (left := deadline - time.monotonic()) <= 0:
                raise CommandError(
                    f"{undone} Its shard was not retrained within {seconds} s, which needs the "
                    "operator or `errata serve` running. --all-repairs does not wait for that."
                ) from None
            if not told:
                log.info("%s Waiting up to %d s for its shard to be retrained.", undone, seconds)
            told = True
            time.sleep(min(left, _POLL_SECONDS))


def _fetch(storage: Storage, model: str, adapter: Adapter, work: Path) -> Path:
    copy = storage.fetch(
        model, "adapters", adapter.digest, [ADAPTER_GGUF, ADAPTER_PEFT, _CONFIG], work
    )
    for name, digest in ((ADAPTER_GGUF, adapter.digest), (ADAPTER_PEFT, adapter.peft_digest)):
        if sha256(copy / name) != digest:
            raise damaged(name)
    return copy


def _write_peft(copy: Path, base: Base, directory: Path) -> None:
    """Writes a PEFT adapter whose configuration names the base's source.

    The store's own copy names the base by its fingerprint, which PEFT could not load.
    """
    scheme, _, place = base.uri.partition("://")
    names = {"hf": "/".join(place.split("/")[:2]).partition("@")[0], "file": place}
    config = json.loads((copy / _CONFIG).read_bytes())
    config |= {"base_model_name_or_path": names.get(scheme, base.uri), "revision": base.commit}
    directory.mkdir()
    (directory / _CONFIG).write_text(json.dumps(config, indent=2) + "\n")
    (copy / ADAPTER_PEFT).rename(directory / ADAPTER_PEFT)
