"""The official `openai` client, reaching into the cluster through `kubectl port-forward`."""

import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from errata.engines.sidecar import ADAPTER_HEADER
from tests.support.asking import ask, client_of
from tests.support.kubectl import pods, status
from tests.support.waiting import eventually


@contextmanager
def forward(target, port=8080):
    """A forward reaches one pod, so its address lasts no longer than that pod does."""
    command = ["kubectl", "port-forward", "--address", "127.0.0.1", target, f":{port}"]
    with (
        # A file, because kubectl logs every connection and would block on a full pipe.
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stdout=log) as forwarding,
    ):
        try:
            yield eventually(
                lambda: re.search(r"(127\.0\.0\.1:\d+) ->", Path(log.name).read_text()),
                f"a port-forward to {target}",
                seconds=30,
            )[1]
        finally:
            forwarding.terminate()


@contextmanager
def connect(target, key):
    with forward(target) as address, client_of(address, key) as client:
        yield client


def ask_each_replica(key, revision, question):
    """What every engine pod says with a revision's adapter, with no gateway to choose for it."""
    header = {ADAPTER_HEADER: status(f"adapterrevision/{revision}")["adapter"]["digest"]}
    texts = []
    for pod in pods("engine"):
        with connect(f"pod/{pod['metadata']['name']}", key) as replica:
            texts.append(ask(replica, question, extra_headers=header).text)
    return texts
