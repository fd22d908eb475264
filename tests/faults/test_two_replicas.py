"""Two gateways on PostgreSQL and two engines, through every kind of rollout."""

import time
from contextlib import ExitStack

import openai
import pytest

from tests.faults import node
from tests.faults.installation import ENGINE, GATEWAY, active, request, serves, settle, upgrade
from tests.faults.traffic import client, exchange
from tests.postgres.server import running
from tests.support.asking import client_of, meanwhile, user
from tests.support.kubectl import kubectl, names, patch, pods, reaches, rolled_out, status
from tests.support.waiting import eventually


def replicas(count):
    kubectl("scale", "modelsource/chat", "--replicas", str(count))
    eventually(lambda: status("modelsource/chat")["readyReplicas"] == count, f"{count} engines")


@pytest.fixture(scope="module", autouse=True)
def database():
    with running(node.ADDRESS) as server:
        kubectl("create", "secret", "generic", "db", f"--from-literal=uri={server.url}/postgres")
        try:
            upgrade("history.postgresql.existingSecret=db", "gateway.replicas=2")
            replicas(2)
            yield server
        finally:
            replicas(1)
            upgrade("history.postgresql.existingSecret=", "gateway.replicas=1")
            kubectl("delete", "secret/db")


@pytest.fixture
def each_gateway(keys):
    eventually(lambda: len(pods("gateway")) == 2, "earlier gateways to go")
    addresses = (f"{pod['status']['podIP']}:8080" for pod in pods("gateway"))
    with ExitStack() as stack:
        yield [stack.enter_context(client_of(each, keys["client-key"])) for each in addresses]


@pytest.fixture
def streams(keys, witness):
    """There is always one under way, so that any pod that stops may be in the middle of one."""

    def stream():
        return exchange(gateway, "Write a very long story about a dragon.", 150, ignore_eos=True)

    with client(keys["client-key"]) as gateway, meanwhile(stream, pause=0) as done:
        yield
    assert done
    assert [each.failure for each in done if each.failure] == []


def test_a_promotion_and_its_rollback_fail_no_request(traffic, streams, each_gateway, timed):
    def weights():
        return {exchange(each, fact["question"], 1).weights for each in each_gateway}

    before, fact = active(), request("undone")
    revision = reaches("repair/undone", "Promoted")["revision"]
    eventually(lambda: weights() == {revision}, "both gateways to route it")
    assert all(serves(each, fact) for each in each_gateway)

    patch(f"adapterrevision/{revision}", {"withdrawn": True})
    withdrawn = time.monotonic()
    with timed("Rollback, until both gateways have answered without it"):
        # The promise is about requests that begin 2 s later, however long their answers take.
        while True:
            late = time.monotonic() > withdrawn + 2
            if weights() == {"base"}:
                break
            assert not late
    assert reaches("repair/undone", "RevisionWithdrawn")["phase"] == "RolledBack"
    assert active() == before
    settle()
    traffic.undisturbed()


@pytest.mark.parametrize("deployment", [GATEWAY, ENGINE])
def test_a_rollout_fails_no_request_and_cuts_no_stream(deployment, keys, traffic, streams):
    component = deployment.split("-")[1]
    old = {pod["metadata"]["name"] for pod in pods(component)}
    with ExitStack() as stack:
        # These keep their connections busy, and so meet a gateway that closes one unannounced.
        for _ in range(3):
            eager = stack.enter_context(client(keys["client-key"]))
            stack.enter_context(meanwhile(lambda eager=eager: eager.models.list().object, 0.02))
        kubectl("rollout", "restart", deployment)
        rolled_out(deployment)
        eventually(lambda: old.isdisjoint(names("pods")), "the old pods to go")
    traffic.undisturbed()


def test_chat_goes_on_while_the_database_is_down(database, traffic, each_gateway, timed):
    def history(gateway):
        return gateway.get(str(gateway.base_url.join("/readyz")), cast_to=object)["history"]

    def rate():
        rating = {"completion_id": completion.id, "rating": "up"}
        return first.post("/feedback", body=rating, cast_to=object)["status"]

    first = each_gateway[0]
    completion = first.chat.completions.create(model="chat", messages=user("Hi"), max_tokens=4)
    assert rate() == "recorded"
    with database.stopped():
        before = len(traffic.exchanges)
        eventually(lambda: "ok" not in map(history, each_gateway), "both gateways to say why")
        with pytest.raises(openai.InternalServerError, match="database") as raised:
            rate()
        assert raised.value.status_code == 503
        eventually(lambda: len(traffic.exchanges) > before + 6, "more chat")
    with timed("Database back, until both gateways use it"):
        eventually(lambda: set(map(history, each_gateway)) == {"ok"}, "both to use it again")
    assert rate() == "recorded"
    traffic.undisturbed()
