"""These tests need the cluster of scripts/cluster. Run them with `scripts/test cluster`."""

import base64

import pytest

from tests.cluster.forward import connect
from tests.support.kubectl import diagnostics, get


def pytest_addoption(parser):
    parser.addoption("--source-uri", help="where the cluster's pods find the model")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and item.config.getoption("--source-uri", None):
        report.sections.extend(diagnostics())
    return report


@pytest.fixture(scope="session", autouse=True)
def source_uri(request):
    uri = request.config.getoption("--source-uri", None)
    if not uri:
        # A bare `pytest` would otherwise restart pods in the user's current context.
        pytest.fail("run this tier with `scripts/test cluster`", pytrace=False)
    return uri


@pytest.fixture(scope="session")
def keys(source_uri):
    """As they were after the installation."""
    data = get("secret/errata-keys")["data"]
    return {name: base64.b64decode(value).decode() for name, value in data.items()}


@pytest.fixture
def gateway(keys):
    with connect("service/errata-gateway", keys["client-key"]) as client:
        yield client
