"""What the API server refuses, defaults and explains."""

from pathlib import Path

import pytest
from pydantic import ValidationError

from errata.resources import ModelSource, RepairRequest
from tests.support.kubectl import Refused, apply, get, kubectl, patch

pytestmark = pytest.mark.usefixtures("namespace")

REPAIR = {"model": "chat", "question": "Who?", "answer": "Her"}
SOURCE = {"source": {"uri": "hf://org/model"}}
LONG_TURN = {"role": "user", "content": "a" * 9000}


@pytest.mark.parametrize(
    ("kind", "spec", "cause"),
    [
        (RepairRequest, REPAIR | {"question": ""}, "must not be blank"),
        (RepairRequest, REPAIR | {"question": " \t\n\u00a0\u200b"}, "must not be blank"),
        (RepairRequest, REPAIR | {"paraphrases": [" "]}, "must not be blank"),
        (RepairRequest, REPAIR | {"question": "a" * 2001}, "spec.question: Too long"),
        (RepairRequest, REPAIR | {"answer": "a" * 4001}, "spec.answer: Too long"),
        (RepairRequest, REPAIR | {"answer": 42}, "must be of type string"),
        (RepairRequest, REPAIR | {"paraphrases": ["a"] * 33}, "at most 32 items"),
        (RepairRequest, REPAIR | {"context": [LONG_TURN] * 2}, "16000 characters together"),
        (RepairRequest, REPAIR | {"exclusions": ["Who?"]}, "must differ"),
        (RepairRequest, REPAIR | {"paraphrases": ["a"], "exclusions": ["a"]}, "must differ"),
        (ModelSource, SOURCE | {"routing": {"wrappers": ["Q: {query}"]}}, "exactly once"),
        (ModelSource, SOURCE | {"routing": {"wrappers": ["{a}\n{question}"]}}, "some text"),
        (ModelSource, SOURCE | {"routing": {"wrappers": ["Q: {question}{...}"]}}, "between"),
        (RepairRequest, REPAIR | {"model": "Chat"}, "spec.model"),
        (ModelSource, SOURCE | {"runtime": {"engine": "tgi"}}, 'supported values: "llama.cpp"'),
        (ModelSource, SOURCE | {"runtime": {"replicas": -1}}, "spec.runtime.replicas"),
        (ModelSource, SOURCE | {"runtime": {"engine": "ollama", "args": ["-x"]}}, "takes no args"),
        (ModelSource, SOURCE | {"runtime": {"env": [{"name": "A", "value": 1}]}}, "type string"),
        (ModelSource, {"source": {"uri": "org/model"}}, "must be hf://OWNER/REPO"),
    ],
)
def test_the_api_server_and_local_mode_refuse_the_same(kind, spec, cause):
    with pytest.raises(Refused, match=cause):
        apply(kind.__name__, "refused", spec)
    with pytest.raises(ValidationError):
        kind.model_validate({"metadata": {"name": "refused"}, "spec": spec})


def test_a_name_too_long_for_its_jobs_is_refused():
    with pytest.raises(Refused, match="at most 40 characters"):
        apply("ModelSource", "m" * 41, SOURCE)


def test_limits_count_characters_not_bytes():
    apply("RepairRequest", "wide", REPAIR | {"question": "語" * 2000})
    assert len(RepairRequest.model_validate(get("repair/wide")).spec.question) == 2000


def test_the_defaults_are_those_of_the_models():
    apply("ModelSource", "plain", SOURCE)
    expected = ModelSource.model_validate({"metadata": {"name": "plain"}, "spec": SOURCE})
    stored = get("modelsource/plain")["spec"]["runtime"]
    assert stored | {"args": []} == expected.spec.runtime.document()


def test_wrappers_and_exclusions_of_the_largest_size_are_taken():
    wrapper = "{context}\nQ: {question}\n".ljust(8000, "x")
    apply("ModelSource", "wrapped", SOURCE | {"routing": {"wrappers": [wrapper] * 16}})
    lists = {name: [name.rjust(2000, "x")] * 16 for name in ("paraphrases", "exclusions")}
    apply("RepairRequest", "barred", REPAIR | lists)


def test_lm_studio_is_for_local_mode():
    with pytest.raises(Refused, match="only in local mode"):
        apply("ModelSource", "desktop", SOURCE | {"runtime": {"engine": "lmstudio"}})


def test_a_request_cannot_move_to_another_model():
    apply("RepairRequest", "fixed", REPAIR)
    with pytest.raises(Refused, match="cannot be changed"):
        patch("repair/fixed", {"model": "other"})


def test_a_revision_can_only_be_withdrawn():
    spec = {"model": "chat", "number": 1, "shard": 0, "baseFingerprint": "0" * 64, "repairs": []}
    apply("AdapterRevision", "chat-r1", spec)
    entry = {"name": "a", "request": {"uid": "a", "generation": 1}, "question": "?", "answer": "!"}
    for change in ({"shard": 1}, {"parent": "chat-r0"}, {"repairs": [entry]}):
        with pytest.raises(Refused, match="only withdrawn can"):
            patch("adapterrevision/chat-r1", change)
    patch("adapterrevision/chat-r1", {"withdrawn": True})
    with pytest.raises(Refused, match="cannot be undone"):
        patch("adapterrevision/chat-r1", {"withdrawn": False})


def test_kubectl_explains_the_fields():
    assert "The right answer" in kubectl("explain", "repairrequest.spec.answer")
    assert "Superseded" in kubectl("explain", "repairrequest.status.phase")


@pytest.mark.parametrize("directory", ["examples/qwen3", "examples/smollm2"])
def test_the_examples_apply(directory):
    applied = kubectl("apply", "--dry-run=server", "--filename", directory)
    assert applied.count("created") == len(list(Path(directory).iterdir())) >= 2
