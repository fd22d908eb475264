"""Changing repairs through the API, with the simulated lifecycle behind the gateway."""

import openai
import pytest

from errata_gateway.routing.conversation import Conversation
from tests.gateway.gateway import get, post


def settle(gateway, world):
    """Run the lifecycle on the gateway's requests until it rests."""
    held = gateway.cache.requests
    world.requests = {name: request.model_copy(deep=True) for name, request in held.items()}
    world.settle()
    gateway.show(world)


async def served(gateway, question, application=None, context=()):
    """The answer that the gateway's router leads to, or None for the base."""
    asked = Conversation((*context, ("user", question)), application=application)
    route = (await gateway.services.routers.decide(gateway.cache.models["chat"], asked)).route
    return route and route.repair.answer


async def create(gateway, question="Who?", answer="Her", **spec):
    body = {"model": "chat", "question": question, "answer": answer} | spec
    return (await post(gateway.admin, "/repairs", body))["metadata"]["name"]


async def act(client, name, action, **body):
    return await post(client, f"/repairs/{name}/{action}", body)


async def patch(client, name, **changes):
    return await client.patch(f"/repairs/{name}", body=changes, cast_to=object)


async def delete(client, name):
    return await client.delete(f"/repairs/{name}", cast_to=object)


async def refused(call, status):
    """The error's body."""
    with pytest.raises(openai.APIStatusError) as raised:
        await call
    assert raised.value.status_code == status, raised.value.message
    return raised.value.body


async def logged(gateway):
    """Who did what to which, the oldest first."""
    entries = (await get(gateway.admin, "/review/access"))["data"]
    return [(entry["actor"], entry["action"], entry["subject"]) for entry in reversed(entries)]
