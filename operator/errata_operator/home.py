"""A namespace as the owner of a store. Its Lease, which outlives a Helm release, identifies it."""

import asyncio
import logging
from typing import Self

from errata.control.custody import Home
from errata.control.ownership import UNEXPLAINED, Installation
from errata.kubernetes.api import MANAGER, Api, ApiError, Json
from errata.resources import GROUP, KINDS, VERSION
from errata.resources.reasons import Reason
from errata.steps import StepError
from errata_operator.events import record_event
from errata_operator.lease import FAULTS, LEASES

log = logging.getLogger(__name__)

_MOST_LINES = 50


class ClusterHome(Home):
    """Ties the store to this namespace, and reports on the Lease any files of unknown origin."""

    def __init__(self, api: Api, lease_uid: str) -> None:
        super().__init__(Installation(lease_uid, f"namespace {api.namespace}"))
        self._api = api

    @classmethod
    async def enter(cls, api: Api) -> Self:
        """Makes the home when this operator becomes the leader.

        It clears what an earlier leader reported on the Lease, since whatever still holds will be
        found again.
        """
        while True:
            try:
                lease = await api.merge(LEASES, MANAGER, _annotated(None))
            except FAULTS as error:
                log.warning("Cannot read the Lease yet: %r", error)
                await asyncio.sleep(1)
            else:
                return cls(api, lease["metadata"]["uid"])

    async def require_resources(self) -> None:
        """Raises StepError while a CRD or the namespace is being deleted.

        That deletes the resources one by one, just as a user would, and must not be taken for a
        wish to delete their files.
        """
        if deleted := await self._being_deleted():
            message = f"{deleted}, so nothing in the store is removed."
            raise StepError(Reason.RESOURCES_VANISHING, message)

    async def _being_deleted(self) -> str | None:
        """Says which CRD or namespace is missing or being deleted, if any is."""
        try:
            verbs = await self._api.verbs(f"{GROUP}/{VERSION}")
        except ApiError as error:
            if error.status != 404:
                raise
            verbs = {}
        for kind in KINDS:
            if "create" not in verbs.get(kind.plural, ()):
                return f"The CRD {kind.plural}.{GROUP} is missing or being deleted"
        try:
            probe = {"metadata": {"generateName": f"{MANAGER}-"}}
            await self._api.create(LEASES, probe, dryRun="All")
        except ApiError as error:
            # A quota or a policy may refuse it too, which says nothing about the namespace.
            if error.status == 404 or "being terminated" in str(error):
                return f"The namespace {self._api.namespace} is being deleted"
            if error.status >= 500:
                raise
        return None

    async def report(self, model: str, finding: str | None) -> None:
        await super().report(model, finding)
        lines = [self.unexplained[name] for name in sorted(self.unexplained)[:_MOST_LINES]]
        try:
            await self._api.merge(LEASES, MANAGER, _annotated("\n".join(lines) or None))
            if finding:
                lease = {"apiVersion": LEASES.api_version, "kind": "Lease", "name": MANAGER}
                about = lease | {"uid": self.installation.id}
                await record_event(self._api, about, "Warning", Reason.UNEXPLAINED_FILES, finding)
        except FAULTS as error:
            log.warning("The Lease does not list the store's unexplained files: %r", error)


def _annotated(text: str | None) -> Json:
    return {"metadata": {"annotations": {UNEXPLAINED: text}}}
