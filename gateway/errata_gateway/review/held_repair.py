"""Whether the repair that gave a held answer still gives it."""

from errata.repair.ledgers import Route
from errata.resources import digest_of
from errata_gateway.resources.cache import ResourceCache


def mark(route: Route | None) -> str | None:
    """Returns a text that identifies a route's repair and its answer.

    It leaves out the revision, which is replaced whenever another repair in the shard changes.
    """
    return f"{route.repair.request.uid} {digest_of(route.repair.answer)}" if route else None


def still_served(cache: ResourceCache, model: str, repair: str) -> bool:
    if (source := cache.models.get(model)) is None:
        return False
    uid, _, _ = repair.partition(" ")
    return mark(cache.route_table(source).by_request.get(uid)) == repair
