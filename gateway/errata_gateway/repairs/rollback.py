"""Withdrawing a revision, for the API and the console."""

from errata.resources import AdapterRevision
from errata_gateway.resources.cache import ResourceCache, ResourceWriter


async def withdraw(
    cache: ResourceCache, writer: ResourceWriter, revision: AdapterRevision
) -> AdapterRevision:
    await writer.withdraw(revision.name)
    # In a cluster, the watch would bring the change only after the caller's next request.
    latest = cache.revisions.get(revision.name)
    withdrawn = (latest or revision).model_copy(deep=True)
    withdrawn.spec.withdrawn = True
    if latest:
        cache.put(withdrawn)
    return withdrawn
