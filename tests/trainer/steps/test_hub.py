"""hf:// sources, against a stand-in for the hub on loopback."""

import errno
import json
import os
import stat
import threading

import pytest
from huggingface_hub import constants

from errata.steps import PrepareTask, StepError
from errata.store import BASE_GGUF, Store
from errata_trainer.checkpoint import WEIGHTS
from errata_trainer.sources import stalls
from errata_trainer.steps.prepare import prepare
from tests.support.checkpoints import edit_gguf
from tests.trainer.bench import Bench
from tests.trainer.hub import REPOSITORY, Hub
from tests.trainer.steps.test_prepare import refusal

TOKEN = "hf_made_up_for_this_test"
URI = f"hf://{REPOSITORY}"
pytestmark = pytest.mark.usefixtures("no_training")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with Hub() as hub:
        # The client reads its variables once, on import.
        settings = {
            "ENDPOINT": hub.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_TOKEN_PATH": str(tmp_path / "no-token"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield hub


@pytest.fixture
def files(original):
    return {path.name: path.read_bytes() for path in original.iterdir()}


@pytest.fixture
def ggufs(bench):
    content = (bench.directory / BASE_GGUF).read_bytes()
    return {"config.json": b"{}", "q8/model.gguf": content, "f16.gguf": content + b"\0"}


@pytest.mark.parametrize(
    ("status", "code"),
    [(401, "RepoNotFound"), (403, "GatedRepo"), (403, "Forbidden"), (404, "RevisionNotFound")],
)
def test_a_refusal_is_permanent_and_repeats_what_the_hub_said(status, code, hub, tmp_path):
    hub.refusal = status, code
    failure = refusal(f"{URI}@v1", tmp_path)
    assert failure.reason == "HubRefused"
    for words in f"HTTP {status}", REPOSITORY, "The hub's own words", "tokenSecret":
        assert words in failure.message


def test_a_hub_in_trouble_is_tried_again(hub, tmp_path):
    hub.refusal = 500, "Internal"
    with pytest.raises(StepError) as raised:
        Bench.prepare(URI, tmp_path)
    assert (raised.value.failure.reason, raised.value.failure.permanent) == (
        "HubUnreachable",
        False,
    )


@pytest.mark.parametrize("file", ["", "/q8/model.gguf"])
def test_a_gated_repository_takes_the_token(file, hub, files, ggufs, tmp_path, monkeypatch):
    hub.token, commit = TOKEN, hub.push(ggufs | files)
    assert "tokenSecret" in refusal(URI + file, tmp_path).message
    monkeypatch.setenv("HF_TOKEN", "hf_another_one")
    assert "hf_another_one" not in refusal(URI + file, tmp_path).message
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    assert Bench.prepare(URI + file, tmp_path).base.commit == commit


def test_other_weights_code_and_pickles_are_not_fetched(hub, files, bench, tmp_path):
    others = ("consolidated.safetensors", "original/consolidated.00.pth", "model.py", "q4.gguf")
    hub.push(files | {name: name.encode() for name in others})
    assert Bench.prepare(URI, bench.root).base.fingerprint == bench.base.fingerprint
    assert sorted(hub.downloads) == sorted(files)


def test_only_the_named_gguf_is_fetched_and_only_once(hub, ggufs, tmp_path):
    commit = hub.push(ggufs, "v1")
    bench = Bench.prepare(f"{URI}@v1/q8/model.gguf", tmp_path)
    assert (bench.directory / BASE_GGUF).read_bytes() == ggufs["q8/model.gguf"]
    assert bench.base.commit == commit
    hub.refusal = 503, "Down"
    assert Bench.prepare(f"{URI}@v1/q8/model.gguf", tmp_path).base == bench.base
    assert hub.ranges == hub.downloads == ["q8/model.gguf"]


@pytest.mark.parametrize("file", ["", "/q4.gguf"])
def test_with_no_file_or_a_wrong_one_the_files_are_listed(file, hub, ggufs, tmp_path):
    hub.push(ggufs)
    assert "Its GGUF files: f16.gguf, q8/model.gguf." in refusal(URI + file, tmp_path).message
    assert set(hub.downloads) <= {"config.json"}


def test_an_engine_that_cannot_load_it_is_found_before_the_weights(hub, files, bench, tmp_path):
    quantised = json.loads(files["config.json"]) | {"quantization_config": {"bits": 4}}
    other = edit_gguf(bench.directory / BASE_GGUF, tmp_path / "x", {"general.architecture": "olmo"})
    hub.push(files | {"config.json": json.dumps(quantised).encode(), "x.gguf": other.read_bytes()})
    assert "engine to vllm" in refusal(URI, tmp_path).message
    assert "engine to llama.cpp" in refusal(f"{URI}/x.gguf", tmp_path, engine="vllm").message
    assert not {WEIGHTS, "x.gguf"} & set(hub.downloads)


def test_a_store_without_links_or_modes_takes_a_checkpoint(
    hub, files, bench, tmp_path, monkeypatch
):
    """As on Azure Files. In a pod, the hub's cache is in the store too."""

    def refusing(number):
        def refuse(*_, **__):
            raise OSError(number, os.strerror(number))

        return refuse

    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            refusing(errno.EINVAL)()

    hub.push(files)
    store = Store(tmp_path, "chat")
    (scratch := store.scratch("prepare")).mkdir(parents=True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(scratch / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_SYMLINKS_WARNING", True)
    monkeypatch.setattr(os, "fsync", fsync)
    for name in ("link", "symlink", "chmod", "fchmod"):
        monkeypatch.setattr(os, name, refusing(errno.EPERM if "mod" in name else errno.ENOTSUP))
    base = prepare(PrepareTask(uri=URI), store, scratch).base
    assert store.names("bases") == [bench.base.fingerprint]
    assert base.positions == json.loads(files["config.json"])["max_position_embeddings"]


def test_a_pinned_commit_is_fetched_whatever_the_branch_says_now(hub, files, tmp_path):
    commit = hub.push(files)
    first = Bench.prepare(f"{URI}@main", tmp_path / "first").base
    hub.push(files | {"chat_template.jinja": b"Be brief. {{ messages[0].content }}"})
    moved = Bench.prepare(f"{URI}@main", tmp_path / "moved").base
    assert moved.commit != commit
    assert moved.template_digest != first.template_digest
    assert Bench.prepare(f"{URI}@main", tmp_path / "again", commit=commit).base == first


@pytest.mark.parametrize("drop", [b"", b"x"], ids=["stalled", "trickling"])
def test_a_download_that_gets_nowhere_ends_and_publishes_nothing(
    drop, hub, ggufs, tmp_path, monkeypatch
):
    def send(stream, content):
        while not hub.closed.wait(0.02):
            stream.write(drop)
        stream.write(content)  # So that the abandoned thread ends.

    hub.push(ggufs)
    hub.send = send
    monkeypatch.setattr(stalls, "SECONDS", 1)
    with pytest.raises(StepError) as raised:
        Bench.prepare(f"{URI}/f16.gguf", tmp_path)
    failure = raised.value.failure
    assert (failure.reason, failure.permanent) == ("DownloadStalled", False)
    assert Store(tmp_path, "chat").names("bases") == []


def test_a_slow_download_goes_on_while_enough_comes(monkeypatch):
    monkeypatch.setattr(stalls, "SECONDS", 0.01)
    counts, done = [0, 1, 2, 3, 1, 2], threading.Event()

    def received():
        """It starts again once, as S3's client does when a body breaks off."""
        if len(counts) == 1:
            monkeypatch.setattr(stalls, "SECONDS", 60)
            done.set()
        return counts.pop(0) * stalls.LEAST_BYTES

    assert stalls.watched("a file", done.wait, received)
    assert counts == []
