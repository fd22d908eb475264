"""The description, and Schemathesis against it. FUZZ_EXAMPLES=100 makes a longer run."""

import pytest
from fastapi.routing import iter_route_contexts

from errata_gateway import app, history
from errata_gateway.review import queue, reviews
from errata_gateway.web import description
from tests.gateway import fuzzing
from tests.gateway.fuzzing import CONFORMS, REFUSES, changed, generate, ground, send
from tests.gateway.reviewing import review
from tests.support.asking import MOON, user

ROLES = (None, "client", "reviewer", "admin")
# What a schema cannot say, such as that an edit needs a text, so that chance would seldom find it.
USUAL = {
    "/v1/chat/completions": {"model": "chat", "messages": user(MOON["question"])},
    "/v1/responses": {"model": "chat", "input": MOON["question"]},
    "/v1/responses/input_tokens": {"model": "chat", "input": "Who?"},
    "/v1/messages": {"model": "chat", "messages": user(MOON["question"])},
    "/v1/messages/count_tokens": {"model": "chat", "messages": user("Who?")},
    "/v1/completions": {"model": "chat", "prompt": "Once"},
    "/v1/repairs": {"model": "chat", **MOON},
    "/v1/repairs/batch": {"rows": [{"spec": {"model": "chat", **MOON}}]},
    "/v1/repairs/progress": {"names": ["moon", "sun"]},
    "/v1/repairs/{name}": {"answer": "Him", "expires": "2099-01-01T00:00:00Z"},
    "/v1/repairs/{name}/approve": {"applications": ["shop"]},
    "/v1/repairs/{name}/decline": {"version": None},
    "/v1/repairs/{name}/withdraw": {"version": None},
    "/v1/repairs/{name}/wordings": {"question": "Who is she?"},
    "/v1/repairs/{name}/exclusions": {"question": "Who is he?"},
    "/v1/feedback": {"completion_id": "", "rating": "down", "answer": "Her"},
    "/v1/review/erasures": {"completion": ""},
    "/v1/review/erasures/preview": {"user": "sam"},
    "/v1/review/seeds": {"messages": user("Who?"), "draft": "Him"},
    "/v1/review/tasks/{task}/decision": {"token": "", "verdict": "edit", "text": "Her"},
    "/api/chat": {"model": "chat", "messages": user("Hold this."), "stream": False},
    "/api/generate": {"model": "chat", "prompt": "Who?", "stream": False},
    "/v1/embeddings": {"model": "chat", "input": "Who"},
    "/api/embed": {"model": "chat", "input": "Who"},
    "/api/show": {"model": "chat"},
}


@pytest.fixture
async def busy(gateway, monkeypatch):
    """It has something in every list, and does not wait for other replicas."""
    monkeypatch.setattr(history, "_REPLICA_SECONDS", 0)
    monkeypatch.setattr(reviews, "_TICK_SECONDS", 0.01)
    monkeypatch.setattr(queue, "MOST_LEASES", 10_000)
    rules, holds = [{"name": "held", "phrases": ["hold"], "where": "question"}], {"waitSeconds": 0}
    gateway.set_review(pilot=True, rules=rules, holds=holds | {"enabled": True})
    for verdict in ("approve", "reject"):
        await gateway.flag((await gateway.ask(MOON["question"]))[0])
        await review(gateway.admin, verdict)
    await gateway.services.reviews.save_calibration("other", "v1", {"labels": 1})
    return gateway


def usual(operation, cases):
    body = USUAL.get(operation.path) if operation.method in ("post", "patch") else None
    return changed(cases[0], **({"body": dict(body)} if body else {}))


def described(gateway):
    paths = description.document(app.create(gateway.services))["paths"]
    return {
        f"{method.upper()} {path}": operation
        for path, methods in paths.items()
        for method, operation in methods.items()
    }


async def test_every_route_is_described(gateway):
    served = {
        f"{method} {route.path}"
        for route in iter_route_contexts(app.create(gateway.services).routes)
        for method in (route.methods or set()) - {"HEAD"}
        # The pages, and the routes by which Ollama manages models, which are only ever refused.
        if not route.path.startswith("/console") and route.name != "administer"
    }
    operations = described(gateway)
    assert served == set(operations)
    assert len({operation["operationId"] for operation in operations.values()}) == len(served)
    keyless = {route for route, operation in operations.items() if "x-role" not in operation}
    assert keyless == {
        f"GET /{path}" for path in ("", "healthz", "readyz", "metrics", "openapi.json")
    }


async def test_schemathesis_finds_the_gateway_as_described(busy, engine):
    clients = dict(zip(ROLES[1:], (busy.other, busy.reviewer, busy.admin), strict=True))
    found = await fuzzing.operations(busy)
    found[0].schema.validate()
    assert len(found) == len(described(busy)) - 1  # It leaves out the description itself.
    for operation in found:
        engine.keeper.engine.files.embedding_tokens = 100 if "/embed" in operation.path else None
        least = ROLES.index(operation.definition.raw.get("x-role"))
        allowed = [clients[role] for role in ROLES[max(least, 1) :]]
        valid = generate(operation, "positive")

        case = await ground(usual(operation, valid), busy, allowed[0])
        for key in (None, "wrong") if least else ():
            assert (await send(case, key)).status_code == 401, operation.label
        for role in ROLES[1:least]:
            assert (await send(case, clients[role].api_key)).status_code == 403, operation.label
        reply = await send(case, allowed[0].api_key if least else None)
        assert reply.status_code < 300, (operation.label, reply.text)

        invalid = generate(operation, "negative") if operation.body or operation.query else []
        for number, case in enumerate(valid + invalid):
            client = allowed[number % len(allowed)]
            if number % 4 != 3:
                await ground(case, busy, client, valid=number < len(valid))
            await send(case, client.api_key, CONFORMS + REFUSES)

    (requests,) = busy.services.metrics.http.collect()
    counted = {sample.labels["route"] for sample in requests.samples}
    assert counted <= {route.split()[1] for route in described(busy)}
