"""s3:// sources: addresses, credentials and spoiled transfers."""

import base64
import hashlib
import threading

import pytest

from errata_trainer.sources import open_source, stalls
from tests.store.relay import Reply, flipped
from tests.store.samples import contents, failure
from tests.support.services import seaweed

CONFIG = {"config.json": b"{}"}


@pytest.fixture
def uri(objects):
    for key in "config.json", "README.md", "deeper/tokenizer.json":
        objects.put(f"my model/{key}", b"{}")
    objects.put("my model 2/tokenizer.json", b"{}")
    return f"{objects.url}/my model"


@pytest.fixture
def fetch(tmp_path):
    def fetch(uri):
        open_source(uri, tmp_path).fetch(["config.json", "tokenizer.json"], tmp_path)
        return contents(tmp_path)

    return fetch


def own(variables):
    return {f"ERRATA_SOURCE_{name}": value for name, value in variables.items()}


@pytest.mark.parametrize("end", ["", "/"])
def test_only_the_named_files_of_that_folder_are_fetched(end, uri, fetch, tmp_path):
    assert fetch(uri + end) == CONFIG
    assert sorted(open_source(uri + end, tmp_path).listing()) == ["README.md", "config.json"]


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        ("s3://absent", "SourceNotFound"),
        ("{}/absent", "SourceNotFound"),
        ("{}/config.json", "SourceNotFound"),
        ("{}/absent/model.gguf", "SourceNotFound"),
    ],
)
def test_a_wrong_address_fails_for_good(address, reason, uri, fetch):
    found = failure(fetch, address.format(uri))
    assert (found.reason, found.permanent) == (reason, True)


def test_a_gguf_file_s_start_is_read_without_the_rest(uri, objects, relay, tmp_path):
    objects.put("my model/q4.gguf", b"GGUF and the rest")
    source = open_source(f"{uri}/q4.gguf", tmp_path)
    assert source.start(source.file, 4) == (b"GGUF", 17)
    assert relay.requests[-1].headers["Range"] == "bytes=0-3"
    source.copy(source.file, tmp_path / "copy")
    assert contents(tmp_path) == {"copy": b"GGUF and the rest"}


def test_a_download_that_stalls_ends(uri, relay, tmp_path, monkeypatch):
    source, ended = open_source(uri, tmp_path), threading.Event()
    relay.spoil("GET", "config.json", lambda _: ended.wait() and Reply(403))
    monkeypatch.setattr(stalls, "SECONDS", 0.2)
    try:
        found = failure(source.fetch, ["config.json"], tmp_path)
    finally:
        ended.set()
    assert (found.reason, found.permanent) == ("DownloadStalled", False)


def test_an_outage_is_worth_another_attempt(uri, fetch, relay):
    relay.answer = lambda _: Reply(503)
    found = failure(fetch, uri)
    assert (found.reason, found.permanent) == ("SourceUnreachable", False)


def test_a_source_with_its_own_settings_takes_none_of_the_stores(
    uri, fetch, configure, relay, endpoint
):
    configure(AWS_ENDPOINT_URL_S3=relay.endpoint, AWS_SESSION_TOKEN="the-stores")
    configure(**own(seaweed.variables(endpoint, seaweed.READER)))
    assert fetch(uri) == CONFIG
    assert relay.requests == []


KEY, SECRET = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"


@pytest.mark.parametrize("keys", [{}, {KEY: seaweed.ADMIN}, {KEY: seaweed.ADMIN, SECRET: "wrong"}])
def test_the_stores_keys_do_not_make_up_for_a_sources(keys, uri, fetch, configure, endpoint):
    configure(**own({"AWS_ENDPOINT_URL": endpoint, **keys}))
    found = failure(fetch, uri)
    assert (found.reason, found.permanent) == ("SourceRefused", True)
    assert "s3Secret" in found.message


def test_a_file_that_changes_between_fetches_is_noticed(uri, objects, tmp_path):
    source = open_source(uri, tmp_path)
    objects.put("my model/config.json", b"[]")
    found = failure(source.fetch, ["config.json"], tmp_path)
    assert (found.reason, found.permanent) == ("SourceChanged", False)


# SeaweedFS keeps no checksums and does not encrypt here, so the relay adds Amazon's headers.
KMS = {"x-amz-server-side-encryption": "aws:kms"}
SUMMED = KMS | {"x-amz-checksum-sha256": base64.b64encode(hashlib.sha256(b"{}").digest()).decode()}


@pytest.mark.parametrize(
    ("headers", "body"),
    [({}, flipped(b"{}")), (SUMMED, flipped(b"{}")), (KMS | {"content-length": "1"}, b"{")],
    ids=["etag", "checksum", "size"],
)
def test_a_spoiled_transfer_is_caught_by_its(headers, body, uri, fetch, relay):
    def spoil(reply):
        reply.headers, reply.body = reply.headers | headers, body

    relay.rewrite("config.json", spoil)
    found = failure(fetch, uri)
    assert found.reason == "FileCorrupt"
    assert "config.json" in found.message


def test_an_encrypted_objects_etag_is_not_taken_for_its_md5(uri, fetch, relay):
    def encrypt(reply):
        reply.headers, reply.body = reply.headers | KMS, b"[]"

    relay.rewrite("config.json", encrypt)
    assert fetch(uri) == {"config.json": b"[]"}
