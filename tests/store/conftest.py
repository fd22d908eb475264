import os
from contextlib import closing

import pytest

from errata.s3 import clients
from errata.store import URL_VARIABLE, open_store
from tests.store.relay import Relay
from tests.store.samples import BUCKET, Objects
from tests.support.services import seaweed


def forget_clients():
    """So that the variables are read again."""
    clients._plain_client.cache_clear()
    clients._source_client.cache_clear()


@pytest.fixture(scope="package")
def endpoint(tmp_path_factory):
    with seaweed.Seaweed(tmp_path_factory.mktemp("seaweed")) as server:
        seaweed.create_bucket(server.endpoint, BUCKET)
        yield server.endpoint


@pytest.fixture(scope="package")
def client(endpoint):
    with closing(seaweed.client(endpoint)) as client:
        yield client


@pytest.fixture(scope="package")
def shared_relay(endpoint):
    with Relay(endpoint) as relay:
        yield relay
        relay.shutdown()
    forget_clients()


@pytest.fixture(autouse=True)
def relay(shared_relay, monkeypatch):
    """The variables lead boto3 to the relay, and only there."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "ERRATA_S"))]:
        monkeypatch.delenv(name)
    files = dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull)
    more = {"AWS_MAX_ATTEMPTS": "1", "no_proxy": "127.0.0.1"}
    for name, value in (seaweed.variables(shared_relay.endpoint) | files | more).items():
        monkeypatch.setenv(name, value)
    shared_relay.mend()
    shared_relay.requests.clear()
    return shared_relay


@pytest.fixture
def configure(monkeypatch):
    """Sets variables, or unsets them with None, for a client that ends with the test."""

    def configure(**variables):
        for name, value in variables.items():
            monkeypatch.delenv(name) if value is None else monkeypatch.setenv(name, value)
        forget_clients()

    yield configure
    forget_clients()


@pytest.fixture
def objects(client):
    return Objects(client, f"some team/{os.urandom(4).hex()}")


@pytest.fixture
def s3_store(objects, monkeypatch, tmp_path):
    monkeypatch.setenv(URL_VARIABLE, objects.url)
    return open_store(tmp_path, "chat")


@pytest.fixture(params=["directory", "s3"])
def store(request, tmp_path):
    if request.param == "s3":
        return request.getfixturevalue("s3_store")
    return open_store(tmp_path, "chat")
