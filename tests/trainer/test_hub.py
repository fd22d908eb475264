"""What a hub's refusal becomes, against a stand-in for the hub on loopback."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from errata.steps import Failure

TOKEN = "hf_made_up_for_this_test"
# In a process of its own, because the hub's client reads its address once, on import.
FETCH = """
import pathlib, sys
from errata.steps import StepError
from errata_trainer.source import open_source
scratch = pathlib.Path(sys.argv[1])
try:
    open_source("hf://owner/model@v1", scratch).fetch(["config.json"], scratch)
except StepError as error:
    print(error.failure.model_dump_json())
"""


def fetch_from_a_hub_that_answers(status, code, tmp_path):
    seen = []

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.path, self.headers["Authorization"]))
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.send_header("X-Error-Message", "The hub's own words")
            self.send_header("Content-Length", "0")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        environment = {name: value for name, value in os.environ.items() if name[:3] != "HF_"} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_TOKEN": TOKEN,
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "no_proxy": "127.0.0.1",
        }
        try:
            command = [sys.executable, "-c", FETCH, tmp_path]
            printed = subprocess.check_output(command, env=environment, timeout=120)
        finally:
            server.shutdown()
    assert any("owner/model" in path and key == f"Bearer {TOKEN}" for path, key in seen)
    assert TOKEN.encode() not in printed
    return Failure.model_validate_json(printed)


@pytest.mark.parametrize(
    ("status", "code"),
    [(401, "RepoNotFound"), (403, "GatedRepo"), (403, "Forbidden"), (404, "RevisionNotFound")],
)
def test_a_refusal_is_permanent_and_repeats_what_the_hub_said(status, code, tmp_path):
    failure = fetch_from_a_hub_that_answers(status, code, tmp_path)
    assert (failure.reason, failure.permanent) == ("HubRefused", True)
    for words in f"HTTP {status}", "owner/model", "The hub's own words", "tokenSecret":
        assert words in failure.message


def test_a_hub_in_trouble_is_tried_again(tmp_path):
    failure = fetch_from_a_hub_that_answers(500, "Internal", tmp_path)
    assert (failure.reason, failure.permanent) == ("HubUnreachable", False)
