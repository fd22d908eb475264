"""The JSON merge patch that writes a changed RepairRequest to Kubernetes."""

from collections.abc import Mapping
from typing import Any

from errata.resources import RepairRequest


def repair_patch(held: RepairRequest, changed: RepairRequest) -> dict[str, Any]:
    """The API server refuses it unless the changed request's version is still the current one."""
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
    """A merge patch removes what it sets to null."""
    return {
        name: after.get(name) for name in {*before, *after} if before.get(name) != after.get(name)
    }
