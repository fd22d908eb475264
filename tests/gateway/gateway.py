"""The real gateway on a socket, in the test's own event loop, with local mode's resources."""

import asyncio
import socket
from contextlib import AsyncExitStack, asynccontextmanager, closing

import openai

from errata.resources import RepairRequestStatus, Review
from errata_cli.local import keys
from errata_cli.local.database import Database
from errata_gateway import services
from errata_gateway.resources.cache import ResourceCache
from errata_gateway.review import Decision
from errata_gateway.server import Server
from errata_gateway.settings import Settings
from tests.support.asking import user

CALLERS = ("client", "client-other", "reviewer", "admin")
FOUND = {"kind": "document", "outcome": "Found", "answer": "Her", "source": "staff.md"}
FOUND |= {"quote": "It is Her."}


class Gateway:
    def __init__(self, running, server, url, clients):
        self.server = server
        self.services, self.cache, self.url = running, running.cache, url
        self.client, self.other, self.reviewer, self.admin = clients

    def show(self, world):
        """Give the gateway the resources of a simulated lifecycle."""
        for resource in (world.model, *world.requests.values(), *world.revisions.values()):
            self.cache.put(resource.model_copy(deep=True))

    async def ask(self, question, client=None, **more):
        """The completion, and its headers."""
        body = {"model": "chat", "messages": user(question)} | more
        response = await (client or self.client).chat.completions.with_raw_response.create(**body)
        return response.parse(), response.headers

    async def flag(self, completion, client=None, **more):
        body = {"completion_id": completion.id, "rating": "down"} | more
        return await post(client or self.client, "/feedback", body)

    def report(self, name, phase, reason=None, **evidence):
        """Write a request's status, as the lifecycle does."""
        request = self.cache.requests[name].model_copy(deep=True)
        request.status = RepairRequestStatus(
            phase=phase,
            reason=reason,
            observed_generation=request.metadata.generation,
            evidence=evidence or None,
        )
        self.services.writer.write_status(request)

    def set_review(self, **spec):
        """Give the model this `spec.review`. Unless it says so, with no chance in it."""
        model = self.cache.models["chat"].model_copy(deep=True)
        certain = {"auditRate": 0, "seededShare": 0, "doubleReviewShare": 0}
        model.spec.review = Review.model_validate(certain | spec, extra="forbid")
        self.cache.put(model)

    async def decide(self, verdict, text=None):
        """Wait for an item, and decide it. Returns its lease."""
        reviews = self.services.reviews
        async with asyncio.timeout(20):
            while not (lease := await reviews.lease("reviewer")):
                await asyncio.sleep(0.02)
        decision = Decision(verdict=verdict, text=text)
        await reviews.decide("reviewer", lease.id, lease.token, decision)
        return lease

    def flagged(self):
        return [each for each in self.cache.requests.values() if each.metadata.labels]


async def get(client, path, **query):
    return await client.get(path, cast_to=object, options={"params": query})


async def post(client, path, body=None):
    return await client.post(path, body=body, cast_to=object)


async def until(check, seconds=20):
    async with asyncio.timeout(seconds):
        while not check():
            await asyncio.sleep(0.02)


@asynccontextmanager
async def serve(directory, checker, linger=0, **settings):
    made = [keys.make(directory, name, replace=False) for name in CALLERS]
    given = {f"ERRATA_{name.upper()}": value for name, value in settings.items()}
    given["ERRATA_KEYS"] = directory / keys.KEYS
    async with AsyncExitStack() as stack:
        cache = ResourceCache()
        writer = stack.enter_context(closing(Database(directory / "resources.db", cache)))
        starting = services.start(
            Settings.model_validate(given), cache, writer, checker, "engine-key"
        )
        running = await stack.enter_async_context(starting)
        cache.ready = True

        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = Server(running, timeout_lame_duck=linger, timeout_graceful_shutdown=1)
        serving = asyncio.create_task(server._serve([listener]))
        stack.push_async_callback(asyncio.wait_for, serving, 10)
        stack.callback(setattr, server, "should_exit", True)

        def client(key):
            direct = openai.DefaultAsyncHttpxClient(trust_env=False, verify=False)
            return openai.AsyncOpenAI(
                base_url=f"{url}/v1", api_key=key, max_retries=0, timeout=600, http_client=direct
            )

        clients = [await stack.enter_async_context(client(key)) for key in made]
        yield Gateway(running, server, url, clients)
