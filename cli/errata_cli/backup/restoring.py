"""`errata restore`. Every step can be repeated, so running it again finishes it."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime

from errata.control.restoring import RESTORED_FROM, RESTORING
from errata.resources import AnyResource, ModelSourceStatus
from errata.store.directory import LAYOUT, OWNER
from errata.transfer import Delivery, Holdings
from errata_cli.backup import erased, report
from errata_cli.backup.archive import Archive
from errata_cli.backup.identity import Identities, renumbered
from errata_cli.backup.installation import Installation, contents
from errata_cli.backup.saved import Saved, by_model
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
    """Returns what to tell the user."""
    backup, existing = archive.id, installation.storage.resources(exact=True)
    found = by_model(existing)
    pairs = [(each, found.get(each.name) or Saved(name=each.name)) for each in archive.models]
    left = [(saved, there) for saved, there in pairs if not _done(saved, there, backup)]
    for saved, there in left:
        _require_room(saved, there, existing, backup)
        installation.admit(saved, there, backup)
    _require_own_store(installation, [saved.name for saved, _ in left])
    vacancy = _vacancy(installation, backup) if history and archive.index.history else None
    left_out = _leave_out_erased(installation, archive, left, history=history)

    present = {each.name for each in installation.config_maps(report.config_maps(archive.models))}
    installation.add_config_maps(
        [each for each in archive.index.config_maps if each.name not in present]
    )
    if left:
        installation.add_applied(archive.index.applied)
    for saved, there in left:
        installation.hold(saved, there, backup)
    # Only now can the operator no longer remove what the store holds.
    stored = contents(installation, report.folders(archive.models))
    for saved, _ in left:
        held, model_entry = (
            stored.models.get(saved.name, Holdings()),
            archive.index.models[saved.name],
        )
        if parcels := [each for each in model_entry.parcels if not held.has(each.directory)]:
            _deliver(installation, archive, saved.name, Delivery(parcels=parcels))

    # Read again: until it was held, the operator may have written to what was there.
    found = by_model(installation.storage.resources(exact=True))
    current = {each.name: each for there in found.values() for each in there.requests}
    requests = [each for saved, _ in left for each in saved.requests]
    added = installation.add_requests([each for each in requests if each.name not in current])
    requests = [each for saved in archive.models for each in saved.requests]
    current |= {each.name: each for each in added}
    kept = [each for each in requests if each.name in current]
    identities = Identities(kept, current.values())
    if vacancy == "pending":
        try:
            vacancy = _load_history(installation, archive, identities)
        except (CommandError, KubectlError) as error:
            raise CommandError(
                f"{error}\nThe restore is not finished. Run it again, if need be with --no-history."
            ) from error
    for saved, _ in left:
        there = found.get(saved.name) or Saved(name=saved.name)
        _require_same_requests(saved, [*current.values()])
        moved = _for_a_new_start(renumbered(saved, identities, datetime.now(UTC)))
        _deliver(installation, archive, saved.name, Delivery(record=moved.record))
        installation.commit(moved, there, backup)
    return report.after_restore(
        installation, archive, [each for each, _ in left], stored, vacancy, left_out
    )


def _leave_out_erased(
    installation: Installation,
    archive: Archive,
    left: Sequence[tuple[Saved, Saved]],
    *,
    history: bool,
) -> int:
    """They then count as deleted: never served, and purged from their revisions."""
    present = {request.name for _, there in left for request in there.requests}
    absent = [r for saved, _ in left for r in saved.requests if r.name not in present]
    try:
        uids = erased.among(installation, archive, absent)
    except (CommandError, KubectlError) as error:
        if history:
            raise
        tell(f"Repairs that were erased since the backup may return: {error}")
        return 0
    for saved, _ in left:
        saved.requests = [request for request in saved.requests if request.metadata.uid not in uids]
    return len(uids)


def _mark(resource: AnyResource, annotation: str) -> str | None:
    return (resource.metadata.annotations or {}).get(annotation)


def _done(saved: Saved, there: Saved, backup: str) -> bool:
    if there.model:
        return _mark(there.model, RESTORED_FROM) == backup and not _mark(there.model, RESTORING)
    return saved.model is None and any(_mark(r, RESTORED_FROM) == backup for r in there.revisions)


def _require_room(saved: Saved, there: Saved, existing: Sequence[AnyResource], backup: str) -> None:
    if there.model and _mark(there.model, RESTORING) != backup:
        raise CommandError(
            f"ModelSource {saved.name} exists, and a restore overwrites nothing. {_NOTHING_CHANGED}"
        )
    names = {each.name for each in saved.revisions}
    for each in existing:
        clashes = each.model_name == saved.name or each.name in names
        if each.kind == "AdapterRevision" and clashes and _mark(each, RESTORED_FROM) != backup:
            raise CommandError(
                f"AdapterRevision {each.name} exists, and a restore overwrites nothing. "
                + _NOTHING_CHANGED
            )
    _require_same_requests(saved, existing)


def _require_own_store(installation: Installation, models: Sequence[str]) -> None:
    """An earlier installation in the same place is taken to be the one that is being replaced."""
    stored = contents(installation).models
    for name in models:
        owner = stored.get(name, Holdings()).owner
        if owner and owner.installation and not owner.deleted and owner.place != installation.place:
            raise CommandError(
                f"The store holds files of {name} that belong to another installation "
                f"({owner.place}). Give this one a store of its own or, if the other is gone for "
                f"good, delete {LAYOUT}/{name}/{OWNER} from the store. {_NOTHING_CHANGED}"
            )


def _require_same_requests(saved: Saved, existing: Sequence[AnyResource]) -> None:
    """One that is there already takes the saved one's place only if it asks for the very same."""
    specs = {each.name: each.spec for each in saved.requests}
    for each in existing:
        if each.kind == "RepairRequest" and specs.get(each.name, each.spec) != each.spec:
            raise CommandError(
                f"RepairRequest {each.name} exists, and differs from the backup's. "
                "Delete it, run this again, and apply it afterwards."
            )


def _for_a_new_start(saved: Saved) -> Saved:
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


def _vacancy(installation: Installation, backup: str) -> str:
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
