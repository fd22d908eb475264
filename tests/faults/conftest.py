import os
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.faults import node
from tests.faults import traffic as clients
from tests.faults.installation import OPERATOR, settle
from tests.faults.witness import watching
from tests.support.asking import MOON
from tests.support.kubectl import apply, kubectl, repair, rolled_out, run, wait
from tests.support.waiting import eventually

_TIMES = pytest.StashKey[list]()


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section("recovery times")
    for what, seconds in config.stash.get(_TIMES, []):
        terminalreporter.line(f"{seconds:6.1f} s  {what}")


@pytest.fixture
def timed(request):
    """For the report only. No test passes or fails by these."""

    @contextmanager
    def timing(what):
        began = time.monotonic()
        yield
        request.config.stash.setdefault(_TIMES, []).append((what, time.monotonic() - began))

    return timing


@pytest.fixture(scope="session", autouse=True)
def model(source_uri):
    """Served with one repair, from a store that is small enough to fill."""
    assert "SEALED" in os.environ, "this tier runs only in the sealed cluster: scripts/test faults"
    if not os.path.ismount(node.store()):
        # The kubelet would take it off again with any pod that had the directory before.
        kubectl("scale", OPERATOR, "--replicas", "0")
        eventually(lambda: node.store().name not in Path("/proc/mounts").read_text(), "no mount")
        run("mount", "--types", "tmpfs", "--options", "size=2G", "store", str(node.store()))
        kubectl("scale", OPERATOR, "--replicas", "1")
        rolled_out(OPERATOR)
    # One thread each, or two replicas would spin against each other.
    resources = {"requests": {"cpu": "100m"}, "limits": {"cpu": 1}}
    runtime = {"contextSize": 2048, "resources": resources}
    apply("ModelSource", "chat", {"source": {"uri": source_uri}, "runtime": runtime})
    wait("modelsource/chat", "Ready")
    assert repair("moon", MOON)["phase"] == "Accepted"


@pytest.fixture
def gateway(keys):
    with clients.client(keys["client-key"]) as client:
        yield client


@pytest.fixture
def witness():
    settle()
    with watching("errata") as seeing:
        eventually(seeing.validated, "the first list")
        yield seeing
    seeing.check()


@pytest.fixture
def traffic(keys, witness):
    with clients.steady(keys["client-key"]) as steady:
        eventually(steady.answers, "the first answer")
        yield steady
    steady.check(witness.validated())
