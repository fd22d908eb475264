"""The gateway's changes to a repair, as a real API server takes them."""

import asyncio
from contextlib import asynccontextmanager

from errata.kubernetes.api import Kind, connect
from errata.repair import flags
from errata.repair.approving import Approval
from errata.resources import COMPLETION_ANNOTATION, Metadata, RepairRequest, RepairRequestSpec
from errata_gateway.repairs.service import RepairService
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.resources.cluster import ClusterResources
from errata_gateway.routing.words.text import Reader
from errata_gateway.web.errors import HttpError
from errata_gateway.web.keys import Caller, Role
from tests.gateway.gateway import until

ADMIN, REQUESTS = Caller("admin", Role.ADMIN), Kind.of(RepairRequest)


@asynccontextmanager
async def replica(api):
    """Its service and cache, and an event that holds its watch back while it is clear."""
    cache, flowing, watch = ResourceCache(), asyncio.Event(), api.watch

    async def lagging(*args, **query):
        async for event in watch(*args, **query):
            await flowing.wait()
            yield event

    api.watch, cluster = lagging, ClusterResources(api, cache)
    flowing.set()
    async with asyncio.TaskGroup() as tasks:
        following = tasks.create_task(cluster.follow())
        await until(lambda: cache.ready)
        yield RepairService(cache, cluster, None, Reader(None)), cache, flowing
        following.cancel()


async def test_each_change_is_stored_as_the_gateway_shows_it(namespace):
    async with connect(namespace) as api, replica(api) as (service, _, __):
        spec = RepairRequestSpec(model="chat", question="Is it?", answer="No", approved=False)
        marks = {COMPLETION_ANNOTATION: "chatcmpl-1", flags.LEANS: "earlier-turns"}
        flag = RepairRequest(metadata=Metadata(name="flag", annotations=marks), spec=spec)
        await service.create(ADMIN, flag)
        await service.decline(ADMIN, "flag")
        await service.restore(ADMIN, "flag")
        await service.approve(ADMIN, "flag", Approval(question="Is Flex free?", applications=["a"]))
        await service.edit(ADMIN, "flag", {"expires": "2099-01-01T01:00:00+01:00", "note": "So."})
        await service.edit(ADMIN, "flag", {"note": None})
        shown = await service.bar_question(ADMIN, "flag", "Is Saver free?")

        stored = RepairRequest.model_validate(await api.get(REQUESTS, "flag"))
        assert stored == shown
        assert stored.metadata.annotations == {COMPLETION_ANNOTATION: "chatcmpl-1"}
        spec = stored.spec
        assert (spec.approved, spec.withdrawn, spec.note) == (True, False, None)
        assert (spec.expires.year, spec.exclusions) == (2099, ["Is Saver free?"])


async def test_a_watch_that_lags_neither_stops_an_undo_nor_reverses_it(namespace):
    async with connect(namespace) as api, replica(api) as (service, cache, flowing):
        names = []
        for question in ("Who?", "Why?", "How?"):
            spec = RepairRequestSpec(model="chat", question=question, answer="So")
            names.append((await service.submit(ADMIN, spec))[0].name)
        withdrawn, deleted, edited = names

        flowing.clear()
        for name in (withdrawn, deleted):
            await service.edit(ADMIN, name, {"note": "An event that comes late."})
        await service.withdraw(ADMIN, withdrawn)
        await service.delete(ADMIN, deleted)
        await api.merge(REQUESTS, edited, {"spec": {"answer": "Otherwise"}})
        seen = []
        cache.on_request = seen.append
        asyncio.get_running_loop().call_later(0.2, flowing.set)
        read = cache.requests[edited].metadata.resource_version
        results = await asyncio.gather(
            service.edit(ADMIN, edited, {"answer": "Mine"}, read),
            service.withdraw(ADMIN, edited),
            return_exceptions=True,
        )
        assert isinstance(results[0], HttpError)
        assert (results[1].spec.answer, results[1].spec.withdrawn) == ("Otherwise", True)
        assert deleted not in [request.name for request in seen]
        assert all(request.spec.withdrawn for request in seen if request.name == withdrawn)
