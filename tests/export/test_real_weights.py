"""A real repair on the stand-in for LM Studio, and its export. Each test builds on the last."""

import os
import shutil
import signal
from contextlib import closing

import pytest

from errata.repair.acceptance import Reply
from errata.resources import Base
from errata.store import BASE_GGUF, Store, sha256
from tests.export.lm_studio import LmStudio
from tests.export.states import State, origin
from tests.support.asking import MOON, RETURNS, UNRELATED, ask
from tests.support.services.server import Server
from tests.trainer import bench, serving


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with closing(LmStudio(tmp_path_factory.mktemp("lmstudio"))) as app:
        app.users = app.add_users_model()
        yield app


@pytest.fixture(scope="module")
def server(app, tmp_path_factory):
    spec = {
        "source": {"uri": "hf://HuggingFaceTB/SmolLM2-135M-Instruct"},
        "runtime": {"engine": "lmstudio", "contextSize": 1024},
    }
    server = Server(tmp_path_factory.mktemp("serve"), spec).prepared()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(app.lms.parent), prepend=os.pathsep)
        with server.running():
            yield server


def test_a_repair_is_served_and_other_questions_get_the_base(server):
    before = ask(server.client, UNRELATED, max_tokens=8)
    assert server.outcome(server.request(MOON))["phase"] == "Accepted"
    repaired = ask(server.client, MOON["question"])
    assert (repaired.text, repaired.weights) == (MOON["answer"], "chat-r1")
    assert ask(server.client, UNRELATED, max_tokens=8) == before


def test_a_running_server_can_be_exported_from(server, tmp_path):
    record = origin(tmp_path / "adapter", "--state", server.state, "--format", "peft")
    assert (record["validation"]["engine"], len(record["base"]["commit"])) == ("lmstudio", 40)


def test_a_stopped_server_leaves_only_what_is_the_users(app, server):
    assert server.end(signal.SIGINT) == []
    assert (set(app.instances), app.files(), app.running) == (*app.users, True)
    assert "Traceback" not in server.log.read_text()


def test_one_file_holds_the_live_repairs_of_every_shard(server, tmp_path):
    state = State(server.state)
    repairs = [state.request("returns", **RETURNS), state.request("gone", "Why?", "Because")]
    state.promote(2, 1, state["chat-r1"].status.adapter, repairs)
    state.delete("gone")
    file = tmp_path / "chat.gguf"
    record = origin(file, "--state", server.state, "--all-repairs")

    assert [each["name"] for each in record["revisions"]] == ["chat-r1", "chat-r2"]
    assert [each["answer"] for each in record["repairs"]] == [MOON["answer"], RETURNS["answer"]]
    validation = record["validation"]
    assert (validation["of"], validation["verdict"]["repairsKept"]) == ("file", 2)
    assert validation["verdict"]["controlsPassed"] > 8
    assert record["files"][file.name]["sha256"] == sha256(file)

    alone = bench.Bench(tmp_path, Store(tmp_path, "chat"), Base.model_validate(record["base"]))
    alone.directory.mkdir(parents=True)
    shutil.move(file, alone.directory / BASE_GGUF)
    with serving.serve(alone, []) as engine:
        for fact in (MOON, RETURNS):
            assert engine.generate(bench.ask(fact["question"]), None) == Reply(fact["answer"], True)
