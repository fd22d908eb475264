"""Applying the files of `errata serve -f`: a field is written only if its file has changed it.

What each file last said is remembered as digests, so that a deleted repair leaves no text behind.
"""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from errata.inputs import manifests
from errata.resources import AnyResource, ModelSource, RepairRequest
from errata_cli.errors import CommandError
from errata_cli.local.applied import Applied
from errata_cli.local.database import OLD_START, Database, key_of
from errata_gateway.resources.cache import ResourceCache

log = logging.getLogger(__name__)

Json = dict[str, Any]

# What an approval writes.
_APPROVAL = ("approved", "answer", "lookup")
# An approval holds for one question, and for one source of its answer.
_ASKED = ("question", "context", "thinking")
_ANSWERED = ("answer", "note", "documents")


@dataclass(frozen=True)
class FileResource:
    """A resource as a file gives it, with the file's path and modification time."""

    resource: ModelSource | RepairRequest
    file: str
    modified: float


def read(files: Sequence[Path]) -> list[FileResource]:
    found: dict[str, FileResource] = {}
    for path in files:
        try:
            modified, resources = _modified(path), manifests.read(path)
        except manifests.ManifestError as error:
            raise CommandError(str(error)) from error
        for resource in resources:
            given = FileResource(resource, str(path.absolute()), modified)
            if found.setdefault(key_of(resource), given).resource != resource:
                raise CommandError(f"{path}: there are two {resource.kind}s named {resource.name}.")
            if isinstance(resource, ModelSource) and resource.spec.evidence.library.config_maps:
                raise CommandError(
                    f"ModelSource {resource.name}: local mode has no ConfigMaps. "
                    "Use spec.evidence.library.folders."
                )
    return list(found.values())


def _modified(path: Path) -> float:
    return path.stat().st_mtime if path.is_file() else float("inf")


def apply(wanted: Sequence[FileResource], database: Database, cache: ResourceCache) -> None:
    """Applies what the files have changed, in one transaction."""
    before, old_start = database.applied(), float(database.fact(OLD_START) or 0)
    files = {given.file for given in wanted}
    # A resource that has left its file is new if it comes back.
    after: dict[str, Applied | None] = {k: None for k, last in before.items() if last.file in files}
    seen = _last_seen(wanted, before, cache, old_start)
    changes: list[AnyResource] = []
    for given in wanted:
        resource, key = given.resource, key_of(given.resource)
        held, last = cache.find(resource), before.get(key)
        now = after[key] = Applied(file=given.file, digests=_digests(_stated(resource)))
        # This matters only for a resource that the first release applied, which kept no digests.
        unchanged = given.modified <= seen.get(given.file, 0)
        if isinstance(held, ModelSource | RepairRequest):
            digests = last.digests if last else _presumed(resource, held, unchanged=unchanged)
            if digests != now.digests:
                changes.append(_updated(resource, held, digests))
        elif isinstance(resource, ModelSource):
            changes.append(resource)
        elif last.digests == now.digests if last else unchanged:
            log.info("RepairRequest %s stays deleted until its file changes it", resource.name)
        elif last is None and given.modified <= old_start:
            changes.append(_unapproved(resource))
        else:
            changes.append(resource)
    if not cache.models and not any(isinstance(change, ModelSource) for change in changes):
        raise CommandError("There is no model to serve. Pass a file with a ModelSource to -f.")
    database.apply_files(changes, {k: now for k, now in after.items() if now != before.get(k)})


def _stated(resource: AnyResource) -> Json:
    """Returns what the file says of a resource.

    Labels, annotations and tuning are always present, so that a file which lacks them does not
    remove what people have added to them.
    """
    metadata = resource.metadata
    spec = resource.spec.model_dump(mode="json", exclude_unset=True)
    return {
        "metadata": {"labels": metadata.labels or {}, "annotations": metadata.annotations or {}},
        "spec": {"tuning": {}} | spec if isinstance(resource, ModelSource) else spec,
    }


def _digests(stated: Json) -> Json:
    """Returns the same tree with a digest for each value. A list counts as one value."""
    return {
        name: _digests(value)
        if isinstance(value, dict)
        else hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
        for name, value in stated.items()
    }


def _merged(last: Json, stated: Json, held: Json) -> Json:
    """Merges three ways: drops what the file dropped, sets what it changed, and keeps the rest."""
    merged = {name: value for name, value in held.items() if name in stated or name not in last}
    for name, digest in _digests(stated).items():
        before, inner = last.get(name), held.get(name)
        if digest == before:
            continue
        if isinstance(digest, dict) and isinstance(inner, dict):
            merged[name] = _merged(before if isinstance(before, dict) else {}, stated[name], inner)
        else:
            merged[name] = stated[name]
    return merged


def _updated(
    wanted: ModelSource | RepairRequest, held: ModelSource | RepairRequest, last: Json
) -> ModelSource | RepairRequest:
    where = f"{held.kind} {held.name}"
    if held.model_name != wanted.model_name:
        raise CommandError(f"{where}: spec.model cannot be changed. Rename it.")
    try:
        updated = type(held).model_validate(_merged(last, _stated(wanted), held.document()))
    except ValidationError as error:
        cause = manifests.explain(error)
        raise CommandError(
            f"{where}: the file's changes do not fit the edits since: {cause}"
        ) from error
    if isinstance(updated, RepairRequest):
        assert isinstance(wanted, RepairRequest)
        assert isinstance(held, RepairRequest)
        _review_approval(updated, wanted, held)
    return updated


def _review_approval(updated: RepairRequest, wanted: RepairRequest, held: RepairRequest) -> None:
    """Withdraws an approval that would pass to a question or answer that nobody has approved."""
    spec = updated.spec
    changed = {f for f in (*_ASKED, *_ANSWERED) if getattr(spec, f) != getattr(held.spec, f)}
    if spec.answer is not None:
        changed -= {"note", "documents"}
    vouched = wanted.spec.approved and spec.answer == wanted.spec.answer
    if changed and spec.approved and not vouched:
        spec.approved = False
        message = "RepairRequest %s needs a new approval: its file has changed spec.%s"
        log.warning(message, held.name, min(changed))


# The rest of this file opens state of the first release, which remembered nothing and wrote each
# resource anew from its file at every start.


def record_old_start(database: Database, cache: ResourceCache, locked: float | None) -> None:
    """Records when a server of the first release last started on this directory.

    That is the lock's time, but no later than the resources' own times, since copying a directory
    can make its lock seem newer.
    """
    conditions = (c for model in cache.models.values() for c in model.status.conditions)
    latest = max((c.last_transition_time.timestamp() + 1 for c in conditions), default=None)
    if locked is not None and latest is not None:
        database.set_fact(OLD_START, str(min(locked, latest)))


def _last_seen(
    wanted: Sequence[FileResource],
    before: Mapping[str, Applied],
    cache: ResourceCache,
    old_start: float,
) -> dict[str, float]:
    """Finds for each file a time at which it was applied, if its resources show that it was."""
    seen: dict[str, float] = {}
    for given in wanted:
        if key_of(given.resource) not in before and (held := cache.find(given.resource)):
            created: datetime | None = held.metadata.creation_timestamp
            times = seen.get(given.file, 0), old_start, created.timestamp() if created else 0
            seen[given.file] = max(times)
    return seen


def _presumed(
    wanted: ModelSource | RepairRequest, held: ModelSource | RepairRequest, *, unchanged: bool
) -> Json:
    """Infers what the file last said, from which fields people could change since."""
    stated = _stated(wanted)
    if isinstance(held, ModelSource):
        tuning = stated["spec"]["tuning"] if unchanged else {}
        return _digests({"spec": held.spec.document() | {"tuning": tuning}})
    assert isinstance(wanted, RepairRequest)
    # An approval is all that can have approved it, or given it an answer, against its file.
    awaited = not wanted.spec.approved or wanted.spec.answer is None
    edited = held.metadata.generation > 1
    if edited and unchanged:
        return _digests(stated)
    if edited and held.spec.approved and awaited:
        return _digests({"spec": {f: v for f, v in stated["spec"].items() if f in _APPROVAL}})
    return _digests({"spec": {field: None for field in _APPROVAL if field not in stated["spec"]}})


def _unapproved(request: RepairRequest) -> RepairRequest:
    log.warning(
        "RepairRequest %s waits for approval: its file is older than the upgrade, so it may have "
        "been deleted on purpose",
        request.name,
    )
    spec = request.spec.model_copy(update={"approved": False})
    return request.model_copy(update={"spec": spec})
