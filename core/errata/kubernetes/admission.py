"""Which of the API server's RepairRequests count. The operator and the gateway must agree."""

import logging

from pydantic import ValidationError

from errata.kubernetes.api import Json
from errata.resources import RepairRequest

log = logging.getLogger(__name__)


def admit(item: Json) -> RepairRequest | None:
    """Parses a RepairRequest, or returns None if it counts as deleted."""
    # A request that is being deleted has ended, even if someone's finalizer still holds it.
    if "deletionTimestamp" in item["metadata"]:
        return None
    try:
        return RepairRequest.model_validate(item)
    except ValidationError as error:
        # A CRD of another release may have let it in. Raising would stop the watch for every
        # request.
        fields = ", ".join(".".join(map(str, detail["loc"])) for detail in error.errors()[:5])
        log.warning("RepairRequest %s is ignored for its %s", item["metadata"]["name"], fields)
        return None
