"""`errata export-model` on a tiny model."""

import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import gguf
import pytest
from peft import AutoPeftModelForCausalLM

from errata.store import ADAPTER_GGUF, ADAPTER_PEFT, BASE_GGUF, sha256
from errata.store.manifest import Manifest
from errata_cli.weights import output
from tests.export.states import State, export, origin, refusal
from tests.export.tiny import FACTS
from tests.trainer.bench import answer_logits, ask

CLUSTER = ("--namespace", "errata", "--context", "test")
PORT, PLACE = FACTS.items()


@pytest.fixture
def state(bench, adapters, tmp_path):
    """chat-r1 holds `port`, and chat-r2, which serves, holds `place` too."""
    state = State(tmp_path / "state")
    shutil.copytree(bench.root, state.directory / "store")
    state.prepare(bench.base)
    port, place = state.request("port", *PORT), state.request("place", *PLACE)
    state.promote(1, 0, adapters[1], [port])
    state.promote(2, 0, adapters[0], [port, place])
    return state


@pytest.fixture
def local(state):
    return "--state", state.directory


@pytest.fixture
def cluster(state, tmp_path, monkeypatch):
    program = tmp_path / "kubectl"
    script = Path(__file__).with_name("kubectl.py").read_text()
    program.write_text(f"#!{sys.executable}\n{script}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("CLUSTER_STATE", str(state.directory))
    return CLUSTER


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "my model"


def stored(state, pattern):
    (path,) = state.directory.glob(f"store/v1/chat/{pattern}")
    return path


def test_help_imports_no_torch():
    command = [sys.executable, "-X", "importtime", "-c"]
    code = "import errata_cli.weights; from errata_cli.main import app; app()"
    result = subprocess.run([*command, code, "export-model", "--help"], capture_output=True)
    assert b"scope routing" in result.stdout
    assert b" errata_cli.weights.combined" in result.stderr
    assert b" torch" not in result.stderr


def test_a_peft_adapter_finds_its_base_in_plain_peft(bench, local, out):
    record = origin(out, *local, "--format", "peft")
    digests = {name: entry["sha256"] for name, entry in record["files"].items()}
    assert digests == {path.name: sha256(path) for path in out.iterdir()}
    example = bench.chat().example(ask(PLACE[0]), PLACE[1])
    logits = answer_logits(AutoPeftModelForCausalLM.from_pretrained(out, dtype="float32"), example)
    assert tuple(logits.argmax(1).tolist()) == example.answer


def test_a_peft_adapter_names_the_repository_and_commit(state, local, out):
    model = state["chat"]
    model.status.base.uri, model.status.base.commit = "hf://owner/repo@main", "c" * 40
    state.put(model)
    assert origin(out, *local, "--format", "peft")["base"]["commit"] == "c" * 40
    config = json.loads((out / "adapter_config.json").read_text())
    assert (config["base_model_name_or_path"], config["revision"]) == ("owner/repo", "c" * 40)


def test_a_tuned_base_is_not_passed_off_as_its_source(state, local, out):
    model = state["chat"]
    model.status.base.tuned_from = ["0" * 64]
    state.put(model)
    assert "has been tuned" in refusal(out, *local, "--format", "peft")
    assert "not the one at base.uri" in origin(out, *local, "--format", "gguf-adapter")["notice"]


def test_an_earlier_revision_as_a_gguf_adapter(adapters, local, out):
    record = origin(out, *local, "--format", "gguf-adapter", "--revision", "chat-r1")
    assert record["revisions"] == [{"name": "chat-r1", "digest": adapters[1].digest}]
    assert sha256(out) == adapters[1].digest


@pytest.mark.parametrize("source", ["local", "cluster"])
def test_a_fused_file_and_its_origin(request, source, bench, adapters, state, out):
    before = {path: sha256(path) for path in state.directory.rglob("*") if path.is_file()}
    record = origin(out, *request.getfixturevalue(source))
    after = {path: sha256(path) for path in state.directory.rglob("*") if path.is_file()}
    # Even a reader of SQLite makes its empty log, and the log's index.
    assert {path.name for path in after.keys() - before} <= {"resources.db-wal", "resources.db-shm"}
    assert before.items() <= after.items()
    assert {path.name for path in out.parent.iterdir()} == {"my model", "my model.origin.json"}
    assert out.with_suffix(".origin.json").stat().st_mode & 0o077 == 0

    assert (record["version"], record["base"]) == (1, bench.base.document())
    assert record["adapter"] == adapters[0].document()
    assert {each["question"]: each["answer"] for each in record.pop("repairs")} == FACTS
    assert record.pop("validation")["verdict"]["accepted"]
    file = {"size": out.stat().st_size, "sha256": sha256(out)}
    assert record.pop("files") == {out.name: file}
    assert json.loads(gguf.GGUFReader(out).fields["errata.origin"].contents()) == record


@pytest.mark.parametrize(
    ("part", "change", "complaint"),
    [
        ("spec", {"withdrawn": True}, "has been withdrawn"),
        ("spec", {"base_fingerprint": "0" * 64}, "no longer served"),
        ("status", {"verdict": None}, "has not passed validation"),
    ],
)
def test_only_a_sound_revision_is_exported(state, local, out, part, change, complaint):
    revision = state["chat-r2"]
    state.put(revision.model_copy(update={part: getattr(revision, part).model_copy(update=change)}))
    assert complaint in refusal(out, *local, "--revision", "chat-r2")


def test_a_rolled_back_repair_is_not_exported(state, local, out):
    first = state["chat-r1"]
    first.spec.withdrawn = True
    state.put(first)
    assert "rolled back repair: port." in refusal(out, *local, "--revision", "chat-r2")


def test_it_waits_for_the_purge_of_a_deleted_repair(adapters, state, local, out, monkeypatch):
    monkeypatch.setattr("errata_cli.weights.revision._POLL_SECONDS", 0.05)
    state.delete("place")
    assert "not retrained within 0 s" in refusal(out, *local, "--wait", 0)
    purge = threading.Timer(0.5, state.promote, (3, 0, adapters[1], state["chat-r1"].spec.repairs))
    purge.start()
    record = origin(out, *local, "--wait", 60)
    purge.join()
    assert [each["name"] for each in record["revisions"] + record["repairs"]] == ["chat-r3", "port"]


def test_what_happens_during_an_export_counts(state, local, out, monkeypatch):
    def during(action):
        monkeypatch.setattr(output, "fuse", lambda *given: (fuse(*given), action()))

    fuse = output.fuse
    during(lambda: out.write_text("mine"))
    assert "overwrites nothing" in export(out, *local).stderr
    assert [path.read_text() for path in out.parent.iterdir()] == ["mine"]
    during(lambda: state.delete("place"))
    assert "repair: place." in refusal(out.with_name("other"), *local)


@pytest.mark.parametrize("file", [ADAPTER_GGUF, ADAPTER_PEFT])
def test_a_changed_adapter_is_refused(adapters, state, local, out, file):
    directory = stored(state, f"adapters/{adapters[0].digest}")
    (directory / file).write_bytes(b"!")
    assert f"{file} does not match" in refusal(out, *local)
    (directory / "manifest.json").write_text(Manifest.of(directory).model_dump_json())
    assert f"{file} does not match" in refusal(out, *local)
    (directory / "manifest.json").unlink()
    assert "manifest.json is missing" in refusal(out, *local)


def test_a_changed_base_is_refused(state, local, out):
    with stored(state, f"bases/*/{BASE_GGUF}").open("ab") as base:
        base.write(b"!")
    assert "model.gguf does not match" in refusal(out, *local)


@pytest.mark.parametrize("taken", ["my model", "my model.origin.json"])
def test_nothing_is_overwritten(local, out, taken):
    out.with_name(taken).symlink_to("nowhere")
    assert "overwrites nothing" in refusal(out, *local)


def test_a_full_disk_is_found_first(local, out, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**20))
    assert "1 MiB are free" in refusal(out, *local)


def test_mistakes_are_explained(adapters, state, local, out):
    assert "no ModelSource named other" in refusal(out, *local, model="other")
    assert "no revision named chat-r9" in refusal(out, *local, "--revision", "chat-r9")
    assert "not the state" in refusal(out, "--state", out.parent)
    assert "no directory" in export(out / "deeper", *local).stderr
    assert export(out, *local, *CLUSTER).exit_code == 2
    assert export(out, *local, "--all-repairs", "--format", "peft").exit_code == 2
    state.promote(3, 1, adapters[1], [state.request("third", "Why?", "Because")])
    assert "one of chat-r2, chat-r3" in refusal(out, *local)


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [("cut", "ended early"), ("flipped", "does not match its digest"), ("down", "No operator pod")],
)
def test_a_failed_transfer_leaves_nothing(cluster, out, monkeypatch, fault, complaint):
    monkeypatch.setenv("CLUSTER_FAULT", fault)
    assert complaint in refusal(out, *cluster)


def test_errors_of_kubectl_and_the_pod_are_shown(adapters, state, cluster, out):
    assert "context was not found" in refusal(out, "-n", "errata", "--context", "other")
    shutil.rmtree(stored(state, f"adapters/{adapters[0].digest}"))
    assert "The store does not hold adapters/" in refusal(out, *cluster)


def test_a_model_of_all_repairs_that_fails_is_not_written(adapters, state, cluster, out):
    # No weights give two answers to one question.
    state.promote(3, 1, adapters[1], [state.request("rival", PORT[0], "Port 80")])
    said = refusal(out, *cluster, "--all-repairs")
    assert "nothing was written" in said
    assert "loses the repair port" in said or "loses the repair rival" in said
