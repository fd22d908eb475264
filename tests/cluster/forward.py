"""The official `openai` client, reaching into the cluster through `kubectl port-forward`."""

import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.asking import client_of
from tests.support.waiting import eventually


@contextmanager
def connect(target, key):
    """A forward reaches one pod, so a client lasts no longer than that pod does."""
    command = ["kubectl", "port-forward", "--address", "127.0.0.1", target, ":8080"]
    with (
        # A file, because kubectl logs every connection and would block on a full pipe.
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stdout=log) as forward,
    ):
        try:
            address = eventually(
                lambda: re.search(r"(127\.0\.0\.1:\d+) ->", Path(log.name).read_text()),
                f"a port-forward to {target}",
                seconds=30,
            )[1]
            with client_of(address, key) as client:
                yield client
        finally:
            forward.terminate()
