"""Large files from S3: fetched in parts, and kept in a cache between steps."""

import os

import pytest

from errata.s3 import ranges
from errata.store import CACHE_VARIABLE, open_store
from tests.store.relay import flipped
from tests.store.samples import contents, failure, publish

NAME = "checkpoint/model.safetensors"
FILES = {NAME: bytes(range(251)) * 40}


def downloads(relay):
    found = [each for each in relay.requests if each.path.endswith(NAME)]
    relay.requests.clear()
    return [request.headers.get("Range") for request in found]


@pytest.fixture
def step_store(s3_store, relay, tmp_path, monkeypatch):
    """Opens the store as a new pod does: with an empty disk of its own, and the cache."""
    publish(s3_store, "bases", "a", FILES)
    relay.requests.clear()
    monkeypatch.setattr(ranges, "PART", 4096)
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))
    return lambda: open_store(tmp_path / os.urandom(4).hex(), "chat")


def test_the_first_step_fetches_in_parts_and_the_next_fetches_nothing(step_store, relay):
    assert contents(step_store().fetch("bases", "a")) == FILES
    assert sorted(downloads(relay)) == ["bytes=0-4095", "bytes=4096-8191", "bytes=8192-10039"]
    assert contents(step_store().fetch("bases", "a")) == FILES
    assert downloads(relay) == []


@pytest.mark.parametrize(
    ("file", "damage"),
    [(NAME, flipped), (NAME, lambda content: content[:9]), ("manifest.json", flipped)],
)
def test_a_damaged_cache_is_filled_again(file, damage, step_store):
    path = step_store().fetch("bases", "a") / file
    later = path.stat().st_mtime + 5
    path.write_bytes(damage(path.read_bytes()))
    os.utime(path, (later, later))
    assert contents(step_store().fetch("bases", "a")) == FILES


def test_a_cache_that_cannot_be_written_gives_way_to_the_pod_s_disk(step_store, tmp_path):
    (tmp_path / "cache").touch()
    assert contents(step_store().fetch("bases", "a")) == FILES


def test_the_cache_does_not_stand_in_for_a_base_that_was_removed(step_store, s3_store):
    step_store().fetch("bases", "a")
    s3_store.remove("bases", "a")
    with pytest.raises(FileNotFoundError):
        step_store().fetch("bases", "a")


def test_a_spoiled_part_leaves_nothing_in_the_cache(step_store, relay, tmp_path):
    def spoil(reply):
        if "4096-" in reply.headers["content-range"]:
            reply.body = flipped(reply.body)

    relay.rewrite(NAME, spoil)
    assert failure(step_store().fetch, "bases", "a").reason == "FileCorrupt"
    assert contents(tmp_path / "cache") == {}


def test_a_part_that_breaks_off_is_fetched_again_alone(step_store, relay):
    pending = ["bytes 4096-8191/10040"]

    def cut(reply):
        if reply.headers["content-range"] in pending:
            pending.clear()
            reply.body = reply.body[:3]

    relay.rewrite(NAME, cut)
    assert contents(step_store().fetch("bases", "a")) == FILES
    assert len(downloads(relay)) == 4


@pytest.mark.parametrize("change", [lambda content: content + b"!", lambda content: content[:9]])
def test_an_object_of_another_size_is_corrupt(change, step_store, objects):
    objects.put(f"v1/chat/bases/a/{NAME}", change(FILES[NAME]))
    assert failure(step_store().fetch, "bases", "a").reason == "FileCorrupt"


def test_a_server_that_ignores_ranges_is_read_in_one_piece(step_store, relay):
    def whole(reply):
        reply.status, reply.body, reply.headers = 200, FILES[NAME], {}

    relay.rewrite(NAME, whole)
    assert contents(step_store().fetch("bases", "a")) == FILES
