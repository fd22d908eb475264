"""Whose files a model's part of the store holds, judged from its marker and the resources.

The lifecycle removes whatever no resource needs. That is right only if the resources are the ones
that the files were made for: after a loss of state, nothing is needed and everything would go.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from errata.lifecycle.state import Observed
from errata.resources import GROUP, AnyResource
from errata.resources.reasons import Reason
from errata.resources.record import Owner, Record
from errata.steps import Failure
from errata.store import Area
from errata.store.directory import REMOVED, RESTORE_STEP
from errata.store.manifest import DIGEST

TAKE_OVER = f"{GROUP}/take-over"
"""On a ModelSource: the id of another installation whose files under its name it may take over."""
UNEXPLAINED = f"{GROUP}/unexplained-files"
"""On the operator's Lease: a line for each model that has files which no resource explains."""


@dataclass(frozen=True)
class Installation:
    id: str
    place: str
    """For people, as in `namespace errata`."""


def claim(
    marker: Owner | None, observed: Observed, here: Installation, *, watched: bool
) -> Owner | None:
    """Returns the marker as it should be now, or None if the files cannot be shown to be ours.

    `watched` says that the previous pass owned them, so that whatever has gone since was deleted.
    """
    ours = marker is not None and marker.installation == here.id
    kept = set(marker.kept if marker else ())
    if not (marker and ours and (watched or marker.deleted)):
        continued = _continued(marker, observed, here)
        if not continued and not (observed.model and (ours or _is_free(marker, observed))):
            return None
        unclaimed = marker is not None and marker.installation is None
        if unclaimed or not continued or _lags_behind(observed):
            kept = directories(observed)
    if kept:
        kept &= directories(observed) - {*_named(observed)}
    witness = _witness(marker, observed)
    return Owner(
        installation=here.id,
        place=here.place,
        witness=witness,
        deleted=witness is None,
        kept=sorted(kept),
    )


def _resources(observed: Observed) -> Iterator[AnyResource]:
    if observed.model:
        yield observed.model
    yield from observed.requests
    yield from observed.revisions


def _witness(marker: Owner | None, observed: Observed) -> str | None:
    """Chooses the resource whose UID in the marker shows that the resources have not been lost."""
    if observed.model:
        return observed.model.metadata.uid
    uids = [resource.metadata.uid for resource in _resources(observed)]
    return marker.witness if marker and marker.witness in uids else next(iter(uids), None)


def _continued(marker: Owner | None, observed: Observed, here: Installation) -> bool:
    """Whether these are the resources that the files were made for."""
    if marker and any(resource.metadata.uid == marker.witness for resource in _resources(observed)):
        return True
    if marker and marker.installation == here.id and observed.revisions:
        return True  # Revisions are made only while the files are owned.
    if marker and marker.installation is not None and marker.place != here.place:
        return False
    for revision in observed.revisions:
        recorded = observed.record.revisions.get(revision.name)
        # A tool that copies resources may have dropped their status.
        if recorded and (
            revision.status.phase is None or revision.status.adapter == recorded.adapter
        ):
            return True
    # The first release wrote no marker.
    return marker is None and bool(observed.model and observed.model.fingerprint in observed.bases)


def _is_free(marker: Owner | None, observed: Observed) -> bool:
    """Whether nobody owns the files, or the ModelSource asks to take them over from their owner."""
    if marker is None or marker.installation is None or marker.deleted:
        return True
    annotations = observed.model.metadata.annotations if observed.model else None
    return (annotations or {}).get(TAKE_OVER) == marker.installation


def _lags_behind(observed: Observed) -> bool:
    """Whether the store knows of more than the resources do, as when they are an older copy."""
    record, model = observed.record, observed.model
    if record.revisions and not observed.revisions:
        return True
    if model is None or model.status.active_revisions is None:
        return False
    numbers = (revision.spec.number for revision in observed.revisions)
    return record.last_revision > max([model.status.last_revision, *numbers])


def _named(observed: Observed) -> Iterator[str]:
    """The directories that some resource, or a step's result, accounts for."""
    model, recorded = observed.model, observed.record
    for revision in observed.revisions:
        known = revision.status if revision.status.phase else recorded.revisions.get(revision.name)
        yield f"bases/{revision.spec.base_fingerprint}"
        if known:
            yield f"adapters/{known.adapter.digest if known.adapter else known.resumed_from}"
    base = recorded.base
    if model and base and base.uri == model.spec.source.uri and not base.tuned_from:
        yield f"bases/{base.fingerprint}"
    results = (files.result for files in observed.steps.values())
    for document in filter(None, (model and model.status, *results)):
        for digest in DIGEST.findall(document.model_dump_json()):
            yield from (f"bases/{digest}", f"adapters/{digest}")


def _stored(observed: Observed) -> Iterator[tuple[Area, str]]:
    yield from (("bases", name) for name in observed.bases)
    yield from (("adapters", name) for name in observed.adapters)
    yield from observed.damaged


def directories(observed: Observed) -> set[str]:
    """The bases and adapters in the store, each as `AREA/NAME`."""
    return {f"{area}/{name}" for area, name in _stored(observed) if DIGEST.fullmatch(name)}


def is_foreign(model: str, area: Area, name: str) -> bool:
    """Whether Errata never gives a directory such a name."""
    if re.fullmatch(f"{REMOVED}[0-9a-f]{{8}}", name):
        return False
    if area == "steps":
        return name != RESTORE_STEP and not name.startswith(f"{model}-")
    return not DIGEST.fullmatch(name)


def foreign_directories(observed: Observed) -> set[str]:
    """Returns what someone else has put among the model's directories."""
    steps: list[tuple[Area, str]] = [("steps", name) for name in observed.steps]
    return {
        f"{area}/{name}"
        for area, name in (*_stored(observed), *steps)
        if is_foreign(observed.name, area, name)
    }


def without(observed: Observed, kept: set[str]) -> Observed:
    """Hides these directories from an observation, so that the lifecycle cannot remove them."""
    if not kept:
        return observed
    return replace(
        observed,
        steps={
            name: files for name, files in observed.steps.items() if f"steps/{name}" not in kept
        },
        bases=frozenset(name for name in observed.bases if f"bases/{name}" not in kept),
        adapters=frozenset(name for name in observed.adapters if f"adapters/{name}" not in kept),
        damaged={key: why for key, why in observed.damaged.items() if "/".join(key) not in kept},
    )


def disowned(observed: Observed, marker: Owner | None) -> Observed:
    """Hides a store that is not ours from an observation, and says why the model waits."""
    blank = replace(
        observed,
        steps={},
        bases=frozenset(),
        adapters=frozenset(),
        damaged={},
        record=Record(),
        store_failure=None,
    )
    if observed.model is None or marker is None:
        return blank
    message = (
        f"The store holds files of a model {observed.name} that belong to another installation "
        f"({marker.place}). Give this one a store of its own. If the other is gone for good, "
        f"annotate the ModelSource with {TAKE_OVER}={marker.installation}; its adapters are kept."
    )
    trouble = Failure(reason=Reason.STORE_NOT_OWNED, message=message)
    # Adapters that are merely out of reach must not be taken for missing.
    return replace(
        blank, store_failure=trouble, store_unreadable=observed.model.status.base is not None
    )
