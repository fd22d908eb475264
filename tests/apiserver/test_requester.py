"""What the chart's requester Role can reach: it may create RepairRequests, and nothing else."""

import json
from contextlib import suppress

import openai
import pytest

from errata.resources import RepairRequest
from tests.apiserver.installation import KEY, set_status
from tests.support.asking import client_of
from tests.support.kubectl import Refused, apply, get, kubectl, names, reaches, status
from tests.support.waiting import eventually

MARK = "canary"
TEXT = f"$(ERRATA_ENGINE_KEY) {{{{ {MARK} }}}} ../../{MARK} {{0}} %s\n---\nkind: Pod #"
SPEC = {"model": "chat", "question": "Who?", "answer": "Her"}


@pytest.fixture(scope="module")
def requester(installation):
    kubectl("create", "rolebinding", "asks", "--role", "errata-requester", "--user", "asks")
    return lambda *arguments, **more: kubectl("--as", "asks", *arguments, **more)


@pytest.fixture(scope="module")
def create(requester):
    def create(name, spec, *options, metadata=None, **more):
        body = {"apiVersion": "errata.dev/v1alpha1", "kind": "RepairRequest", "spec": spec, **more}
        body["metadata"] = {"name": name} | (metadata or {})
        made = requester("create", "-f", "-", "-o", "json", *options, stdin=json.dumps(body))
        return json.loads(made)

    return create


@pytest.fixture(scope="module")
def known(installation):
    """The names of the repairs that the gateway has."""
    installation.gateway.start()
    with client_of(installation.address, KEY) as client:

        def known():
            with suppress(openai.APIError):
                listed = client.get("/repairs", cast_to=object)["data"]
                return {each["metadata"]["name"] for each in listed}
            return {"no answer"}

        yield known


def test_nothing_that_its_author_wrote_reaches_a_pod_or_a_path(installation, create, known):
    keys = get("secret/errata-keys")["metadata"]
    metadata = {
        "labels": {"errata.dev/model": MARK, "app.kubernetes.io/component": MARK},
        "annotations": {"errata.dev/retry": TEXT},
        "finalizers": [f"example.com/{MARK}"],
        "ownerReferences": [
            {"apiVersion": "v1", "kind": "Secret", "name": keys["name"], "uid": keys["uid"]}
        ],
    }
    spec = {
        **{"model": "chat", "question": TEXT, "paraphrases": [f"{TEXT} again"]},
        "context": [{"role": "system", "content": TEXT}],
        "documents": [{"name": f"../../{MARK}.html", "text": MARK}],
    }
    made = create(MARK, spec, metadata=metadata, status={"phase": "Accepted"})
    assert "status" not in made

    apply("ModelSource", "chat", {"source": {"uri": "hf://org/model"}})
    seen = ""
    for work in ("prepare", "evidence", "ground", "r1-train", "r1-validate"):
        seen += json.dumps(installation.job(f"chat-{work}")) + str([*installation.store.rglob("*")])
        installation.finish("chat", work)
        if work in ("prepare", "r1-train"):
            installation.roll_out("chat")
    reaches(f"repair/{MARK}", "Promoted")
    seen += json.dumps([get("deployments,services,pods,secrets"), get("rev/chat-r1")["metadata"]])
    assert MARK not in seen
    assert get("secret/errata-keys")["metadata"] == keys


def test_it_cannot_read_what_was_found(requester):
    for verb in (["get", f"repair/{MARK}"], ["get", "events"], ["delete", f"repair/{MARK}"]):
        with pytest.raises(Refused, match="Forbidden"):
            requester(*verb)


def test_its_finalizer_does_not_keep_a_repair_in_service(known):
    eventually(lambda: known() == {MARK}, "the gateway", 120)
    kubectl("delete", f"repair/{MARK}", "--wait=false")
    eventually(lambda: not known(), "the gateway to drop it", 30)
    eventually(lambda: not names("adapterrevisions"), "the purge", 30)
    assert names("repairs") == [MARK]


def test_a_request_with_no_room_for_a_status_holds_up_no_other(create):
    def fill(size):
        padding = {"finalizers": [f"example.com/{n:060}" for n in range(size // 75)]}
        with suppress(Refused):
            return create("a-full-one", SPEC | {"model": "later"}, metadata=padding)

    assert any(map(fill, range(1_572_600, 1_560_000, -300)))
    create("another", SPEC | {"model": "later"})
    reaches("repair/another", "ModelNotFound", 30)
    assert not status("repair/a-full-one")
    events = get("events", "--field-selector", "involvedObject.name=a-full-one")["items"]
    assert [each["reason"] for each in events] == ["TooLarge"]


def test_a_request_that_cannot_be_read_stops_no_watch(create, known):
    set_status("repair/another", {"startedAt": "0000-01-01T00:00:00Z"})
    create("third", SPEC | {"model": "later"})
    reaches("repair/third", "ModelNotFound", 30)
    eventually(lambda: known() == {"a-full-one", "third"}, "the gateway to go on", 30)


@pytest.mark.parametrize(
    "odd",
    [
        {"question": "\ud800", "answer": "\U0001fae8", "note": "\0"},
        {"question": "\U000e0041a" * 1000, "answer": None, "thinking": None, "context": None},
        {"documents": [{"text": ""}, {"name": "\0/", "text": "\ufffe"}], "paraphrases": None},
    ],
)
def test_what_the_api_server_takes_can_be_read(create, odd):
    metadata = {"labels": {"a": None}, "annotations": {"a": None}}
    RepairRequest.model_validate(create("odd", SPEC | odd, "--dry-run=server", metadata=metadata))


@pytest.mark.parametrize(
    "odd",
    [
        *({field: [None]} for field in ("paraphrases", "documents", "context")),
        *({"model": name} for name in ("../chat", "chat\n", "a..b", "$(HOME)")),
        {"image": "other"},
    ],
)
def test_the_api_server_refuses_the_rest(create, odd):
    with pytest.raises(Refused, match=r"invalid|unknown field"):
        create("odd", SPEC | odd, "--dry-run=server")
