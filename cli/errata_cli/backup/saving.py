"""`errata backup`."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from errata.control import restoring
from errata.store.manifest import Entry, Manifest
from errata.transfer import CHUNK, GONE, Directory, Inventory, SendRequest, StoredDirectory
from errata_cli.backup import archive, report
from errata_cli.backup.archive import END, Index, ModelEntry, Writer
from errata_cli.backup.installation import Installation, contents
from errata_cli.backup.saved import SavedModel, by_model
from errata_cli.connect.kubectl import StreamTruncated
from errata_cli.connect.storage import HISTORY_OFF
from errata_cli.errors import CommandError
from errata_cli.output.terminal import tell

_ATTEMPTS = 10

Parcels = dict[Directory, StoredDirectory]


def save(
    installation: Installation, path: Path, *, overwrite: bool, bases: bool, history: bool
) -> str:
    """Writes a backup, and returns what to tell the user."""
    with archive.writing(path, overwrite=overwrite) as writer:
        # The history is read before the resources, so that feedback which is delivered in between
        # is merged, and not lost.
        kept_history = _history(installation, writer) if history else None
        models, parcels = _models(installation, writer, bases=bases)
        entries = {
            saved.name: ModelEntry(
                resources=writer.add_resources(saved),
                parcels=[*filter(None, map(parcels[saved.name].get, saved.directories()))],
            )
            for saved in models
        }
        index = Index(
            created_at=datetime.now(UTC),
            models=entries,
            config_maps=installation.config_maps(report.config_maps(models)),
            history=kept_history,
            applied=installation.applied(),
        )
        writer.finish(index)
    return report.after_backup(path, index, models)


def _history(installation: Installation, writer: Writer) -> Entry | None:
    with installation.storage.history("dump") as pipes:
        if (first := pipes.stdout.readline()) == HISTORY_OFF:
            return None

        def lines() -> Iterator[bytes]:
            yield (line := first)
            for line in pipes.stdout:
                yield line
            if line != END:
                raise StreamTruncated

        return writer.add_history(lines())


def _models(
    installation: Installation, writer: Writer, *, bases: bool
) -> tuple[list[SavedModel], dict[str, Parcels]]:
    """Reads the models and copies their files, starting again if some were removed meanwhile.

    Files are named by their digests, so what one attempt has copied is good for the next.
    """
    parcels: dict[str, Parcels] = {}
    gone: set[tuple[str, Directory]] = set()
    for _ in range(_ATTEMPTS):
        models, known = _snapshot(installation), set(gone)
        for saved in models:
            held, left_out = parcels.setdefault(saved.name, {}), not bases and saved.fetchable()
            wanted = [
                directory
                for directory in saved.directories()
                if directory not in held and directory != left_out
            ]
            held |= _copy(installation, writer, saved.name, wanted)
            missing = [directory for directory in wanted if directory not in held]
            gone |= {(saved.name, directory) for directory in missing}
            for directory in saved.serving().intersection(missing):
                if (saved.name, directory) in known:
                    raise CommandError(
                        f"{saved.name} is served from {directory}, which the store does not hold. "
                        "Back up when the operator has made it again."
                    )
        if gone == known:
            return models, parcels
    raise CommandError(f"Files were removed while they were copied, {_ATTEMPTS} times. Try again.")


def _snapshot(installation: Installation) -> list[SavedModel]:
    # The operator writes its record after the statuses. The record is read first, so that it is
    # never newer than they are.
    stored = contents(installation).models
    models = list(by_model(installation.storage.resources(exact=True)).values())
    if not models:
        raise CommandError("There is no model or repair to back up.")
    for saved in models:
        if saved.model and restoring.is_held(saved.model):
            raise CommandError(f"The restore of {saved.name} has not finished. Run it again first.")
        saved.record = stored.get(saved.name, Inventory()).record
    return models


def _copy(
    installation: Installation, writer: Writer, model: str, wanted: list[Directory]
) -> Parcels:
    """Copies directories from the store to the backup, leaving out those that have gone."""
    copied: Parcels = {}
    if not wanted:
        return copied
    with installation.storage.store("send", model) as pipes:
        pipes.stdin.write(SendRequest(directories=wanted).model_dump_json().encode() + b"\n")
        pipes.stdin.flush()
        for directory in wanted:
            if (line := pipes.stdout.readline(CHUNK)) == GONE:
                continue
            try:
                parcel = StoredDirectory(
                    directory=directory, manifest=Manifest.model_validate_json(line)
                )
                if directory.area == "bases":
                    tell(report.copying(model, parcel))
                writer.add_parcel(model, parcel, pipes.stdout)
            except (ValidationError, EOFError):
                raise StreamTruncated from None
            copied[directory] = parcel
    return copied
