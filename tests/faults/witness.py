"""Every version of every resource, to check afterwards what a crash must never lead to."""

import asyncio
import threading
from contextlib import contextmanager, suppress

from errata.kubernetes.api import Kind, connect
from errata.resources import KINDS, AdapterRevision, ModelSource
from tests.support.waiting import eventually


def _order(resource):
    """All kinds share one etcd here, and so one counter."""
    return int(resource.metadata.resource_version)


class Witness:
    def __init__(self):
        self.seen = []
        self._listed = set()

    async def follow(self, namespace):
        def change(resource, gone):
            self.seen.append(resource)

        def replace(resources, version):
            self._listed.update(map(_order, resources))
            self.seen.extend(resources)

        async with connect(namespace) as api, asyncio.TaskGroup() as tasks:
            for kind in KINDS:
                tasks.create_task(api.follow(Kind.of(kind), kind.model_validate, replace, change))

    def versions(self, kind):
        return sorted((each for each in self.seen.copy() if isinstance(each, kind)), key=_order)

    def statuses(self, name):
        return [each.status for each in sorted(self.seen.copy(), key=_order) if each.name == name]

    def wait(self, name, reason):
        """The first status with this reason, however briefly it stood."""

        def found():
            return next((each for each in self.statuses(name) if each.reason == reason), None)

        return eventually(found, f"{name} to say {reason}")

    def revisions_of(self, request):
        """The names of the revisions that set out to teach it."""
        found = self.versions(AdapterRevision)
        return sorted({each.name for each in found if request in (r.name for r in each.introduced)})

    def candidate(self, request):
        return eventually(lambda: self.revisions_of(request), f"a revision for {request}")[0]

    def validated(self):
        """By revision: when it first had a passing verdict for its own adapter."""
        first = {}
        for each in self.versions(AdapterRevision):
            verdict, adapter = each.status.verdict, each.status.adapter
            if verdict and adapter and verdict.accepted and verdict.digest == adapter.digest:
                # A list does not show when that was.
                first.setdefault(each.name, 0 if _order(each) in self._listed else _order(each))
        return first

    def check(self):
        validated, models = self.validated(), self.versions(ModelSource)
        for model in models:
            for active in model.status.active_revisions or ():
                assert active.revision in validated, f"{active.revision} was promoted unvalidated"
                assert validated[active.revision] < _order(model)


@contextmanager
def watching(namespace):
    witness, loop = Witness(), asyncio.new_event_loop()
    following = loop.create_task(witness.follow(namespace))

    def follow():
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(following)
        loop.run_until_complete(asyncio.sleep(0.5))  # aiohttp does not wait for TLS to close.
        loop.close()

    thread = threading.Thread(target=follow)
    thread.start()
    try:
        yield witness
    finally:
        loop.call_soon_threadsafe(following.cancel)
        thread.join()
