"""The S3 store: its mirror, spoiled transfers, crashes and outages."""

import os
import socket
import subprocess
import sys
import traceback
import tracemalloc
from dataclasses import replace

import pytest

from errata.s3 import clients
from errata.steps import StepError
from errata.store import URL_VARIABLE, open_store, stored_models
from tests.store.relay import Reply, flipped
from tests.store.samples import FILES, RESULT, contents, failure, publish, step
from tests.support.services import seaweed


def unavailable(request):
    return Reply(503)


def flip(reply):
    reply.body = flipped(reply.body)


def downloads(relay, file):
    return sum(each.method == "GET" and each.path.endswith(file) for each in relay.requests)


def test_only_matching_files_are_mirrored_and_only_once(s3_store, relay):
    publish(s3_store, "bases", "a")
    directory = s3_store.fetch("bases", "a", "checkpoint/*.json", "ollama.json")
    assert [*contents(directory)] == ["checkpoint/config.json"]
    s3_store.fetch("bases", "a", "model.gguf")
    relay.requests.clear()
    s3_store.fetch("bases", "a", "model.gguf", "checkpoint/*.json")
    assert len(relay.requests) == downloads(relay, "manifest.json") == 1
    s3_store.release("bases", "a")
    assert not directory.exists()


def test_processes_that_share_a_mirror_download_a_file_once(s3_store, relay, tmp_path):
    publish(s3_store, "bases", "a")
    relay.requests.clear()
    code = (
        "import pathlib, errata.store as s; s.open_store(pathlib.Path(), 'chat').fetch('bases','a')"
    )
    both = [subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) for _ in range(2)]
    assert [each.wait(60) for each in both] == [0, 0]
    assert contents(s3_store.path("bases", "a")) == FILES
    assert downloads(relay, "model.gguf") == 1


def test_a_mirror_follows_a_name_that_is_published_anew(s3_store, tmp_path):
    elsewhere = open_store(tmp_path / "elsewhere", "chat")
    publish(elsewhere, "bases", "a")
    s3_store.fetch("bases", "a")
    elsewhere.remove("bases", "a")
    publish(elsewhere, "bases", "a", {"model.gguf": b"other"})
    assert contents(s3_store.fetch("bases", "a")) == {"model.gguf": b"other"}


def test_a_large_file_is_never_held_in_memory(s3_store, configure, endpoint, tmp_path):
    configure(AWS_ENDPOINT_URL=endpoint)
    size, staged = 64 << 20, tmp_path / "staged"
    staged.mkdir()
    with (staged / "model.gguf").open("wb") as file:
        file.truncate(size)
    assert s3_store.names("bases") == []
    tracemalloc.start()
    try:
        s3_store.publish(staged, "bases", "a")
        fetched = s3_store.fetch("bases", "a") / "model.gguf"
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert fetched.stat().st_size == size
    assert peak < size / 4
    s3_store.remove_all()


def test_a_spoiled_download_leaves_no_file(s3_store, relay):
    publish(s3_store, "bases", "a")
    relay.rewrite("model.gguf", flip)
    assert failure(s3_store.fetch, "bases", "a", "model.gguf").reason == "FileCorrupt"
    assert contents(s3_store.path("bases", "a").parent) == {}
    relay.mend()
    assert contents(s3_store.fetch("bases", "a")) == FILES


@pytest.mark.parametrize("breaks", [2, 3])
def test_a_download_that_breaks_off_has_three_attempts(breaks, s3_store, relay):
    def cut(reply):
        if downloads(relay, "model.gguf") <= breaks:
            reply.body = reply.body[:3]

    publish(s3_store, "bases", "a")
    relay.requests.clear()
    relay.rewrite("model.gguf", cut)
    if breaks == 2:
        assert contents(s3_store.fetch("bases", "a")) == FILES
    else:
        assert failure(s3_store.fetch, "bases", "a").reason == "StoreUnreachable"


def test_what_is_removed_during_a_fetch_is_absent(s3_store, relay, objects):
    def remove(request):
        for key in objects.listing():
            objects.delete(key)
        return relay.forward(request)

    publish(s3_store, "bases", "a")
    relay.spoil("GET", "model.gguf", remove)
    with pytest.raises(FileNotFoundError):
        s3_store.fetch("bases", "a")


def test_an_upload_that_is_stored_wrongly_is_not_committed(s3_store, relay, objects):
    def store_other_bytes(request):
        objects.put("v1/chat/bases/a/model.gguf", flipped(request.body))
        return Reply(200)

    relay.spoil("PUT", "model.gguf", store_other_bytes)
    found = failure(publish, s3_store, "bases", "a")
    assert (found.reason, s3_store.names("bases")) == ("FileCorrupt", [])
    assert "model.gguf" in found.message


def test_an_upload_that_was_swept_half_way_is_not_committed(s3_store, relay, objects):
    relay.rewrite("model.gguf", lambda _: objects.delete("v1/chat/bases/a/checkpoint/config.json"))
    assert "config.json was removed" in failure(publish, s3_store, "bases", "a").message
    assert s3_store.names("bases") == []


def test_a_steps_files_are_checked_both_ways(s3_store, relay):
    s3_store.write_step(step("a"))
    relay.spoil("PUT", "", lambda each: relay.forward(replace(each, body=flipped(each.body))))
    assert failure(s3_store.write_result, "a", RESULT).reason == "FileCorrupt"
    assert s3_store.read_result("a") is None
    relay.rewrite("input.json", flip)
    assert failure(s3_store.read_step, "a").reason == "FileCorrupt"


@pytest.mark.parametrize("file", ["model.gguf", "manifest.json"])
def test_an_interrupted_upload_is_unseen_and_can_be_repeated(file, s3_store, relay):
    relay.spoil("PUT", file, unavailable)
    assert failure(publish, s3_store, "bases", "a").reason == "StoreUnreachable"
    assert s3_store.names("bases") == []
    with pytest.raises(FileNotFoundError):
        s3_store.fetch("bases", "a")
    relay.mend()
    publish(s3_store, "bases", "a")
    assert contents(s3_store.fetch("bases", "a")) == FILES


def test_a_sweep_takes_the_leftovers_and_nothing_else(s3_store, relay, objects):
    publish(s3_store, "bases", "kept")
    s3_store.write_step(step("kept"))
    objects.put("v1/chat/notes/of/mine.txt", b"mine")
    objects.put("v1/chat-2/bases/b/model.gguf", b"on its way")
    before = objects.listing()

    publish(s3_store, "adapters", "half-removed")
    relay.spoil("DELETE", "checkpoint", unavailable)
    failure(s3_store.remove, "adapters", "half-removed")
    relay.spoil("PUT", "model.gguf", unavailable)
    failure(publish, s3_store, "bases", "half-uploaded")
    relay.mend()
    objects.put("v1/chat/steps/late/result.json", b"{}")
    for model in "chat", "chat-2":
        objects.begin_upload(f"v1/{model}/bases/b/model.gguf")
    seen = [s3_store.names(area) for area in ("bases", "adapters", "steps")]
    assert seen == [["kept"], [], ["kept"]]

    s3_store.sweep()
    assert objects.listing() == before
    assert objects.uploads() == ["v1/chat-2/bases/b/model.gguf"]


def test_forgetting_a_model_aborts_its_uploads(s3_store, objects):
    objects.begin_upload("v1/chat/bases/a/model.gguf")
    s3_store.remove_all()
    assert objects.uploads() == []


def test_a_late_result_is_not_taken_for_the_next_step_of_that_name(s3_store, objects):
    objects.put("v1/chat/steps/a/result.json", RESULT.model_dump_json().encode())
    s3_store.write_step(step("a"))
    assert s3_store.read_result("a") is None


@pytest.mark.usefixtures("configure")
def test_a_listing_is_read_to_its_last_page(s3_store, relay):
    for name in "abc":
        publish(s3_store, "adapters", name)
    events = clients.client("Store").meta.events
    events.register(
        "provide-client-params.s3.ListObjectsV2", lambda params, **_: params.update(MaxKeys=5)
    )
    relay.requests.clear()
    assert s3_store.names("adapters") == ["a", "b", "c"]
    assert len(relay.requests) == 3


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"http://127.0.0.1:{probe.getsockname()[1]}"


TROUBLE = {
    "down": ({"AWS_ENDPOINT_URL": closed_port()}, "StoreUnreachable"),
    "wrong secret": ({"AWS_SECRET_ACCESS_KEY": "secret-of-nobody"}, "StoreRefused"),
    "unknown key": ({"AWS_ACCESS_KEY_ID": "nobody"}, "StoreRefused"),
    "half a key": ({"AWS_SECRET_ACCESS_KEY": None}, "StoreRefused"),
    "no key": ({"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}, "StoreRefused"),
    "token with a newline": ({"AWS_SESSION_TOKEN": "secret-of-a\nsession"}, "StoreUnreachable"),
    "no bucket": ({URL_VARIABLE: "s3://absent"}, "StoreNotFound"),
    "no scheme": ({"AWS_ENDPOINT_URL": "127.0.0.1"}, "StoreMisconfigured"),
    "not an address": ({URL_VARIABLE: "errata/models"}, "StoreMisconfigured"),
}
READS = [
    stored_models,
    lambda root: open_store(root, "chat").names("adapters"),
    lambda root: open_store(root, "chat").read_record(),
    lambda root: open_store(root, "chat").read_result("a"),
    lambda root: open_store(root, "chat").fetch("adapters", "a"),
]


@pytest.mark.parametrize("case", TROUBLE)
def test_trouble_is_never_an_empty_store_and_tells_no_secret(case, s3_store, configure, tmp_path):
    variables, reason = TROUBLE[case]
    configure(**variables)
    for read in READS:
        with pytest.raises(StepError) as raised:
            read(tmp_path)
        assert (raised.value.failure.reason, raised.value.failure.permanent) == (reason, False)
        assert "secret-of" not in "".join(traceback.format_exception(raised.value))


PAGES = [Reply(503), Reply(404, b"No route"), Reply(200), Reply(200, b"<html/>"), Reply(200, b"{}")]


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_a_proxys_page_is_not_an_empty_store(page, s3_store, relay, tmp_path):
    relay.answer = lambda _: page
    assert {failure(read, tmp_path).reason for read in READS} == {"StoreUnreachable"}


def test_a_passing_fault_is_retried(s3_store, relay, configure):
    configure(AWS_MAX_ATTEMPTS=None)
    relay.answer = lambda each: Reply(503) if len(relay.requests) == 1 else relay.forward(each)
    assert s3_store.names("bases") == []


def test_a_mirror_serves_through_an_outage(s3_store, relay):
    publish(s3_store, "bases", "a")
    directory = s3_store.fetch("bases", "a", "model.gguf")
    relay.answer = unavailable
    assert s3_store.fetch("bases", "a", "model.gguf") == directory
    assert failure(s3_store.fetch, "bases", "a").reason == "StoreUnreachable"


def test_a_key_that_may_only_read_can_fetch_and_is_told_what_it_may_not(s3_store, configure):
    publish(s3_store, "bases", "a")
    configure(**seaweed.variables(os.environ["AWS_ENDPOINT_URL"], seaweed.READER))
    assert contents(s3_store.fetch("bases", "a")) == FILES
    found = failure(publish, s3_store, "bases", "b")
    assert found.reason == "StoreRefused"
    assert "PutObject" in found.message
