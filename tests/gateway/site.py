"""A gateway whose repairs go through the real lifecycle, with simulated steps and engine."""

from dataclasses import replace
from datetime import timedelta

import pytest

from errata.resources import Metadata, RepairRequest, RepairRequestSpec
from errata_cli.local import keys

BASE = "The model's own words."


class Site:
    def __init__(self, gateway, world, engine):
        self.gateway, self._world, self._engine = gateway, world, engine
        self.url, self.requests = gateway.url, gateway.cache.requests
        self.base = lambda question: BASE
        engine.say = self._say
        self._plan, world.plan = world.plan, self._plan_for_today
        directory = gateway.services.settings.keys.parent
        self.shop, self.travel = (
            gateway.client.with_options(api_key=keys.make(directory, name, replace=False))
            for name in ("client-shop", "client-travel")
        )
        gateway.services.keys.reload()

    def _say(self, body, adapter):
        question = body["messages"][-1]["content"]
        for revision in self._world.revisions.values():
            for repair in revision.spec.repairs if adapter and revision.digest == adapter else ():
                if question in repair.scope:
                    return repair.answer
        return self.base(question)

    def _plan_for_today(self):
        """The simulation would otherwise skip its clock on to a repair's expiry."""
        plan = self._plan()
        distant = plan.wake_at and plan.wake_at > self._world.now + timedelta(days=1)
        return replace(plan, wake_at=None) if distant else plan

    async def settle(self):
        """Let the lifecycle do all that follows from what people have changed."""
        world, cache, before = self._world, self.gateway.cache, dict(self._world.revisions)
        world.requests = {name: held.model_copy(deep=True) for name, held in self.requests.items()}
        world.revisions = {
            name: held.model_copy(deep=True) for name, held in cache.revisions.items()
        }
        world.settle()
        for name in before.keys() - world.revisions.keys():
            cache.drop(before[name])
        # Only what has changed, since a write gives a resource a new version.
        for resource in (*world.revisions.values(), *world.requests.values(), world.model):
            if resource != cache.find(resource):
                self.gateway.services.writer.restore([resource])
        digests = (revision.digest for revision in world.revisions.values())
        self._engine.adapters += [
            new for new in digests if new and new not in self._engine.adapters
        ]
        self._engine.keeper.engine._ids = None  # As after a restart, which is how it loads them.
        await self._engine.keeper.look()
        await self._engine.keeper.catch_up()
        await self.gateway.services.routers.catch_up()

    async def repair(self, name, question, answer, annotations=None, **more):
        spec = RepairRequestSpec(model="chat", question=question, answer=answer, **more)
        metadata = Metadata(name=name, annotations=annotations)
        await self.gateway.services.writer.create_repair(
            RepairRequest(metadata=metadata, spec=spec)
        )
        await self.settle()

    async def answer(self, question, client=None, **more):
        completion, _ = await self.gateway.ask(question, client or self.shop, **more)
        return completion.choices[0].message.content

    async def flag(self, question, earlier=(), user=None, **feedback):
        """A thumbs-down from the shop. Returns the name of its request."""
        asked = {"messages": [*earlier, {"role": "user", "content": question}]}
        asked |= {"user": user} if user else {}
        completion, _ = await self.gateway.ask(question, self.shop, **asked)
        return (await self.gateway.flag(completion, self.shop, **feedback))["repair"]


@pytest.fixture
async def site(gateway, world, engine):
    """It begins with one repair, `moon`."""
    gateway.services.writer.restore([*world.requests.values(), *world.revisions.values()])
    return Site(gateway, world, engine)
