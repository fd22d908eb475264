"""Which of the API server's RepairRequests count. The operator and the gateway must agree."""

import logging

from pydantic import ValidationError

from errata.kubernetes.api import Json
from errata.resources import RepairRequest

log = logging.getLogger(__name__)


def admit(item: Json) -> RepairRequest | None:
    """None for one that counts as deleted."""
    # Its author's finalizer must not keep a repair in service.
    if "deletionTimestamp" in item["metadata"]:
        return None
    try:
        return RepairRequest.model_validate(item)
    except ValidationError as error:
        # As under a CRD of another release. To raise would stop the watch for every request.
        fields = ", ".join(".".join(map(str, detail["loc"])) for detail in error.errors()[:5])
        log.warning("RepairRequest %s is ignored for its %s", item["metadata"]["name"], fields)
        return None
