"""What the directory store and the S3 store both promise."""

import hashlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from errata.resources.record import Record
from errata.store import Store, open_store, stored_models
from errata.store.inspection import Inspector
from tests.store.samples import FILES, RESULT, contents, failure, publish, step


def test_a_new_store_is_empty(store, tmp_path):
    assert stored_models(tmp_path) == store.names("bases") == store.names("steps") == []
    assert (store.read_step("a"), store.read_result("a")) == (None, None)
    assert store.read_record() == Record()
    with pytest.raises(FileNotFoundError):
        store.fetch("bases", "a")


def test_what_is_published_is_fetched_with_its_manifest(store):
    publish(store, "bases", "a")
    directory = store.fetch("bases", "a")
    assert (store.names("bases"), store.names("adapters")) == (["a"], [])
    assert directory == store.path("bases", "a")
    assert contents(directory) == FILES
    assert json.loads((directory / "manifest.json").read_text()) == {
        "version": 1,
        "files": {
            name: {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
            for name, content in FILES.items()
        },
    }


def test_a_name_that_is_taken_keeps_its_files(store):
    publish(store, "adapters", "a")
    publish(store, "adapters", "a", {"model.gguf": b"other"})
    assert contents(store.fetch("adapters", "a")) == FILES


def test_releasing_loses_nothing(store):
    publish(store, "adapters", "a")
    store.fetch("adapters", "a")
    store.release("adapters", "a")
    store.release("adapters", "absent")
    assert contents(store.fetch("adapters", "a")) == FILES


def test_removing_takes_one_name_and_may_be_repeated(store):
    for name in "a", "ab":
        publish(store, "adapters", name)
    store.fetch("adapters", "a")
    store.remove("adapters", "a")
    store.remove("adapters", "a")
    assert store.names("adapters") == ["ab"]
    with pytest.raises(FileNotFoundError):
        store.fetch("adapters", "a")


def test_forgetting_a_model_spares_one_with_a_longer_name(store, tmp_path):
    other = open_store(tmp_path, "chat-2")
    for each in store, other:
        publish(each, "bases", "a")
        each.write_record(Record(last_revision=3))
    assert stored_models(tmp_path) == ["chat", "chat-2"]
    store.remove_all()
    assert stored_models(tmp_path) == ["chat-2"]
    assert (store.read_record().last_revision, other.read_record().last_revision) == (0, 3)


def test_a_step_keeps_its_result_when_it_is_written_again(store):
    store.write_step(step("a"))
    store.write_result("a", RESULT)
    store.write_step(step("a"))
    assert store.names("steps") == ["a"]
    assert (store.read_step("a"), store.read_result("a")) == (step("a"), RESULT)


def test_a_removed_step_leaves_no_result(store):
    store.write_step(step("a"))
    store.remove("steps", "a")
    store.write_result("a", RESULT)
    assert (store.names("steps"), store.read_result("a")) == ([], None)


def test_threads_may_fetch_the_same_thing(store):
    publish(store, "adapters", "a")
    with ThreadPoolExecutor(4) as pool:
        seen = pool.map(lambda _: contents(store.fetch("adapters", "a")), range(4))
        assert list(seen) == [FILES] * 4


ESCAPING = json.dumps({"files": {"../../x": {"sha256": "0" * 64, "size": 0}}}).encode()
DAMAGE = {
    "changed": ("model.gguf", b"weighty"),
    "cut": ("model.gguf", b"we"),
    "missing": ("model.gguf", None),
    "broken manifest": ("manifest.json", b"{"),
    "newer manifest": ("manifest.json", b'{"version": 2, "files": {}}'),
    "escaping manifest": ("manifest.json", ESCAPING),
}


@pytest.mark.parametrize("case", DAMAGE)
def test_a_damaged_adapter_is_named(case, store, objects):
    file, content = DAMAGE[case]
    publish(store, "adapters", "a")
    assert not (inspector := Inspector(store)).look()
    if type(store) is Store:
        path = store.path("adapters", "a") / file
        path.write_bytes(content) if content else path.unlink()
    else:
        key = f"v1/chat/adapters/a/{file}"
        objects.put(key, content) if content else objects.delete(key)
    found = failure(store.fetch, "adapters", "a")
    assert found.reason == "FileCorrupt"
    assert f"adapters/a/{file}" in found.message
    if case == "newer manifest":  # It is not loaded, but the lifecycle must not remove it.
        assert (inspector.look(), inspector.damaged()) == (False, {})
    else:
        assert inspector.look()
        assert f"adapters/a/{file}" in inspector.damaged()["adapters", "a"]
    store.remove("adapters", "a")
    publish(store, "adapters", "a")
    assert (inspector.damaged(), inspector.look()) == ({}, False)


def test_a_damaged_record_is_not_an_empty_one(store, objects, tmp_path):
    (tmp_path / "v1/chat").mkdir(parents=True)
    (tmp_path / "v1/chat/record.json").write_text("{")
    objects.put("v1/chat/record.json", b"{")
    assert "chat/record.json is damaged" in failure(store.read_record).message


def test_the_directory_store_does_without_boto3(tmp_path):
    code = (
        "import sys, pathlib, errata.control.reconciler, errata.store as s\n"
        "s.open_store(pathlib.Path(), 'chat').names('bases')\n"
        "print('botocore' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) == b"False\n"
