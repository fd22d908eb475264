"""The JSON merge patch that writes a changed RepairRequest to Kubernetes."""

from collections.abc import Mapping
from typing import Any

from errata.resources import RepairRequest


def repair_patch(held: RepairRequest, changed: RepairRequest) -> dict[str, Any]:
    """Builds the patch. The API server refuses it if the request has changed since it was read."""
    before, after = held.metadata, changed.metadata
    return {
        "metadata": {
            "resourceVersion": after.resource_version,
            "labels": _difference(before.labels or {}, after.labels or {}),
            "annotations": _difference(before.annotations or {}, after.annotations or {}),
        },
        "spec": _difference(held.spec.document(), changed.spec.document()),
    }


def _difference(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the changed members, with None for a removed one, as a merge patch spells that."""
    return {
        name: after.get(name) for name in {*before, *after} if before.get(name) != after.get(name)
    }
