"""`errata backup`."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from pydantic import ValidationError

from errata.control import restoring
from errata.store.manifest import Entry, Manifest
from errata.transfer import CHUNK, GONE, Directory, Holdings, Order, Parcel
from errata_cli.backup import archive, report
from errata_cli.backup.archive import END, Index, Shelf, Writer
from errata_cli.backup.errors import BackupError
from errata_cli.backup.saved import Saved, by_model
from errata_cli.backup.site import OFF, Site, contents
from errata_cli.kubectl import Cut
from errata_cli.terminal import tell

_ATTEMPTS = 10

Parcels = dict[Directory, Parcel]


def save(site: Site, path: Path, *, overwrite: bool, bases: bool, history: bool) -> str:
    """Returns what to tell the user."""
    with archive.writing(path, overwrite=overwrite) as writer:
        # Before the resources: feedback that is delivered in between is merged, and not lost.
        kept_history = _history(site, writer) if history else None
        models, parcels = _models(site, writer, bases=bases)
        shelves = {
            saved.name: Shelf(
                resources=writer.add_resources(saved),
                parcels=[*filter(None, map(parcels[saved.name].get, saved.directories()))],
            )
            for saved in models
        }
        index = Index(
            created_at=datetime.now(UTC),
            models=shelves,
            config_maps=site.config_maps(report.config_maps(models)),
            history=kept_history,
            applied=site.applied(),
        )
        writer.finish(index)
    return report.after_backup(path, index, models)


def _history(site: Site, writer: Writer) -> Entry | None:
    with site.history("dump") as pipes:
        if (first := pipes.stdout.readline()) == OFF:
            return None

        def lines() -> Iterator[bytes]:
            yield (line := first)
            for line in pipes.stdout:
                yield line
            if line != END:
                raise Cut

        return writer.add_history(lines())


def _models(site: Site, writer: Writer, *, bases: bool) -> tuple[list[Saved], dict[str, Parcels]]:
    """Files are named by their digests, so what one attempt has copied is good for the next."""
    parcels: dict[str, Parcels] = {}
    gone: set[tuple[str, Directory]] = set()
    for _ in range(_ATTEMPTS):
        models, known = _snapshot(site), set(gone)
        for saved in models:
            held, left_out = parcels.setdefault(saved.name, {}), not bases and saved.fetchable()
            wanted = [each for each in saved.directories() if each not in held and each != left_out]
            held |= _copy(site, writer, saved.name, wanted)
            missing = [each for each in wanted if each not in held]
            gone |= {(saved.name, each) for each in missing}
            for each in saved.serving().intersection(missing):
                if (saved.name, each) in known:
                    raise BackupError(
                        f"{saved.name} is served from {each}, which the store does not hold. "
                        "Back up when the operator has made it again."
                    )
        if gone == known:
            return models, parcels
    raise BackupError(f"Files were removed while they were copied, {_ATTEMPTS} times. Try again.")


def _snapshot(site: Site) -> list[Saved]:
    # The operator writes a record after the statuses, so it must not be the newer here.
    stored = contents(site).models
    models = list(by_model(site.resources()).values())
    if not models:
        raise BackupError("There is no model or repair to back up.")
    for saved in models:
        if saved.model and restoring.is_held(saved.model):
            raise BackupError(f"The restore of {saved.name} has not finished. Run it again first.")
        saved.record = stored.get(saved.name, Holdings()).record
    return models


def _copy(site: Site, writer: Writer, model: str, wanted: list[Directory]) -> Parcels:
    copied: Parcels = {}
    if not wanted:
        return copied
    with site.store("send", model) as pipes:
        pipes.stdin.write(Order(directories=wanted).model_dump_json().encode() + b"\n")
        pipes.stdin.flush()
        for directory in wanted:
            if (line := pipes.stdout.readline(CHUNK)) == GONE:
                continue
            try:
                parcel = Parcel(directory=directory, manifest=Manifest.model_validate_json(line))
                if directory.area == "bases":
                    tell(report.copying(model, parcel))
                writer.add_parcel(model, parcel, pipes.stdout)
            except (ValidationError, EOFError):
                raise Cut from None
            copied[directory] = parcel
    return copied
