"""`errata restore`. Every step can be repeated, so running it again finishes it."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

from errata.control.restoring import RESTORED_FROM, RESTORING
from errata.resources import AnyResource, ModelSourceStatus
from errata.store.directory import LAYOUT, OWNER
from errata.transfer import Contents, Delivery, Inventory
from errata_cli.backup import erased, report
from errata_cli.backup.archive import Archive
from errata_cli.backup.identity import Identities, renumbered
from errata_cli.backup.installation import Installation, contents
from errata_cli.backup.saved import SavedModel, by_model
from errata_cli.connect.kubectl import KubectlError, StreamTruncated
from errata_cli.errors import CommandError
from errata_cli.output.terminal import tell

_NOTHING_CHANGED = "Nothing was changed."
_ABOUT_REQUESTS = tuple(
    f'["errata_{table}"'.encode() for table in ("feedback", "evidence", "matches", "hits")
)
# What the new installation has yet to find out for itself.
_UNKNOWN = ("conditions", "observed_generation", "replicas", "ready_replicas", "failed_attempt")


def restore(installation: Installation, archive: Archive, *, history: bool) -> str:
    """Restores the backup's models, and returns what to tell the user."""
    backup, existing = archive.id, installation.storage.resources(exact=True)
    found = by_model(existing)
    pairs = [
        (saved, found.get(saved.name) or SavedModel(name=saved.name)) for saved in archive.models
    ]
    pending = [
        (saved, present) for saved, present in pairs if not _is_restored(saved, present, backup)
    ]
    for saved, present in pending:
        _require_no_clash(saved, present, existing, backup)
        installation.check_restorable(saved, present, backup)
    _require_own_store(installation, [saved.name for saved, _ in pending])
    history_state = (
        _history_state(installation, backup) if history and archive.index.history else None
    )
    left_out = _leave_out_erased(installation, archive, pending, history=history)

    _add_missing_config_maps(installation, archive)
    if pending:
        installation.add_applied(archive.index.applied)
    for saved, present in pending:
        installation.pause_operator(saved, present, backup)
    # The store is read only now that the operator is paused, and so cannot remove files.
    stored = contents(installation, report.folders(archive.models))
    for saved, _ in pending:
        _deliver_missing_files(installation, archive, saved.name, stored)

    # Read again, since the operator may have written to the resources until it was paused.
    found = by_model(installation.storage.resources(exact=True))
    current = {request.name: request for present in found.values() for request in present.requests}
    requests = [request for saved, _ in pending for request in saved.requests]
    added = installation.add_requests(
        [request for request in requests if request.name not in current]
    )
    requests = [request for saved in archive.models for request in saved.requests]
    current |= {request.name: request for request in added}
    kept = [request for request in requests if request.name in current]
    identities = Identities(kept, current.values())
    if history_state == "pending":
        try:
            history_state = _load_history(installation, archive, identities)
        except (CommandError, KubectlError) as error:
            raise CommandError(
                f"{error}\nThe restore is not finished. Run it again, if need be with --no-history."
            ) from error
    for saved, _ in pending:
        present = found.get(saved.name) or SavedModel(name=saved.name)
        _require_same_requests(saved, [*current.values()])
        moved = _for_a_new_start(renumbered(saved, identities, datetime.now(UTC)))
        _deliver(installation, archive, saved.name, Delivery(record=moved.record))
        installation.commit(moved, present, backup)
    return report.after_restore(
        installation, archive, [saved for saved, _ in pending], stored, history_state, left_out
    )


def _add_missing_config_maps(installation: Installation, archive: Archive) -> None:
    existing = installation.config_maps(report.config_maps(archive.models))
    names = {config_map.name for config_map in existing}
    installation.add_config_maps(
        [new for new in archive.index.config_maps if new.name not in names]
    )


def _deliver_missing_files(
    installation: Installation, archive: Archive, model: str, stored: Contents
) -> None:
    held, parcels = stored.models.get(model, Inventory()), archive.index.models[model].parcels
    if missing := [parcel for parcel in parcels if not held.has(parcel.directory)]:
        _deliver(installation, archive, model, Delivery(parcels=missing))


def _leave_out_erased(
    installation: Installation,
    archive: Archive,
    pending: Sequence[tuple[SavedModel, SavedModel]],
    *,
    history: bool,
) -> int:
    """Drops the requests whose conversations were erased since, and returns how many.

    They then count as deleted: they are never served, and are purged from their revisions.
    """
    names = {request.name for _, present in pending for request in present.requests}
    absent = [r for saved, _ in pending for r in saved.requests if r.name not in names]
    try:
        uids = erased.erased_requests(installation, archive, absent)
    except (CommandError, KubectlError) as error:
        if history:
            raise
        tell(f"Repairs that were erased since the backup may return: {error}")
        return 0
    for saved, _ in pending:
        saved.requests = [request for request in saved.requests if request.metadata.uid not in uids]
    return len(uids)


def _annotation(resource: AnyResource, annotation: str) -> str | None:
    return (resource.metadata.annotations or {}).get(annotation)


def _is_restored(saved: SavedModel, present: SavedModel, backup: str) -> bool:
    if present.model:
        return _annotation(present.model, RESTORED_FROM) == backup and not _annotation(
            present.model, RESTORING
        )
    return saved.model is None and any(
        _annotation(r, RESTORED_FROM) == backup for r in present.revisions
    )


def _require_no_clash(
    saved: SavedModel, present: SavedModel, existing: Sequence[AnyResource], backup: str
) -> None:
    if present.model and _annotation(present.model, RESTORING) != backup:
        raise CommandError(
            f"ModelSource {saved.name} exists, and a restore overwrites nothing. {_NOTHING_CHANGED}"
        )
    names = {revision.name for revision in saved.revisions}
    for resource in existing:
        clashes = resource.model_name == saved.name or resource.name in names
        if (
            resource.kind == "AdapterRevision"
            and clashes
            and _annotation(resource, RESTORED_FROM) != backup
        ):
            raise CommandError(
                f"AdapterRevision {resource.name} exists, and a restore overwrites nothing. "
                + _NOTHING_CHANGED
            )
    _require_same_requests(saved, existing)


def _require_own_store(installation: Installation, models: Sequence[str]) -> None:
    """Refuses a store whose files belong to another installation.

    An earlier installation in the same place is taken to be the one that is being replaced.
    """
    stored = contents(installation).models
    for name in models:
        owner = stored.get(name, Inventory()).owner
        if owner and owner.installation and not owner.deleted and owner.place != installation.place:
            raise CommandError(
                f"The store holds files of {name} that belong to another installation "
                f"({owner.place}). Give this one a store of its own or, if the other is gone for "
                f"good, delete {LAYOUT}/{name}/{OWNER} from the store. {_NOTHING_CHANGED}"
            )


def _require_same_requests(saved: SavedModel, existing: Sequence[AnyResource]) -> None:
    """Refuses an existing request that has a saved one's name but another spec."""
    specs = {request.name: request.spec for request in saved.requests}
    for resource in existing:
        if (
            resource.kind == "RepairRequest"
            and specs.get(resource.name, resource.spec) != resource.spec
        ):
            raise CommandError(
                f"RepairRequest {resource.name} exists, and differs from the backup's. "
                "Delete it, run this again, and apply it afterwards."
            )


def _for_a_new_start(saved: SavedModel) -> SavedModel:
    """Removes the parts of the model's status that described the old installation."""
    if saved.model:
        known = saved.model.status.model_dump(exclude=set(_UNKNOWN))
        saved.model.status = ModelSourceStatus.model_validate(known)
    return saved


def _deliver(installation: Installation, archive: Archive, model: str, delivery: Delivery) -> None:
    with installation.storage.store("receive", model) as pipes:
        pipes.stdin.write(delivery.model_dump_json().encode() + b"\n")
        for parcel in delivery.parcels:
            if parcel.directory.area == "bases":
                tell(report.copying(model, parcel))
            archive.send(model, parcel, pipes.stdin)
        pipes.stdin.flush()
        if not pipes.stdout.readline():
            raise StreamTruncated


def _history_state(installation: Installation, backup: str) -> str:
    """Asks whether this backup's history is "restored" or "pending" here, or is "off"."""
    with installation.storage.history("vacancy", backup) as pipes:
        if not (answer := pipes.stdout.read().decode().strip()):
            raise StreamTruncated
        return answer


def _load_history(installation: Installation, archive: Archive, identities: Identities) -> str:
    tell("Copying the history")
    with installation.storage.history("load", archive.id) as pipes:
        for line in archive.history():
            if line.startswith(_ABOUT_REQUESTS):
                table, row = json.loads(line)
                old = row.get("request"), int(row.get("generation", 0))
                row["request"], generation = identities.of(*old)
                row |= {"generation": generation} if "generation" in row else {}
                line = json.dumps([table, row]).encode() + b"\n"
            pipes.stdin.write(line)
        pipes.stdin.flush()
        if not (answer := pipes.stdout.readline().decode().strip()):
            raise StreamTruncated
        return answer
