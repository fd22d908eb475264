"""The conformance suite on llama-server, and then what local mode adds to any engine."""

import signal
import subprocess

from tests.support.asking import MOON, UNRELATED, ask
from tests.support.conformance import Conformance
from tests.support.waiting import eventually


class TestLlamaCpp(Conformance):
    runtime = {"engine": "llama.cpp"}

    def held(self, server):
        engines = server.engines()
        return " ".join(engines[0].cmdline()).count("adapter.gguf") if len(engines) == 1 else None

    def test_a_second_server_cannot_take_the_state(self, server):
        second = subprocess.run(server.command, capture_output=True, text=True, timeout=60)
        assert second.returncode == 1
        assert "Another `errata serve` is using" in second.stderr

    def test_a_killed_server_leaves_no_child_and_resumes_its_work(self, server):
        name = server.request(MOON)
        eventually(lambda: server.status(name).get("reason") == "Training", "training to start")
        assert server.end(signal.SIGKILL) == []

        server.start()
        assert server.outcome(name)["phase"] == "Accepted"
        assert ask(server.client, MOON["question"]).text == "Buzz Aldrin"
        assert len(server.get("/history?owner=client-shop")["data"]) == 1

    def test_an_engine_that_restarts_on_a_corrupt_adapter_gets_a_rebuilt_one(self, server):
        before = ask(server.client, MOON["question"])
        for adapter in server.adapters():
            (adapter / "adapter.gguf").write_bytes(b"GGUF")
        for engine in server.engines():
            engine.kill()
        server.await_log(f"{before.repair}: .*AdapterCorrupt")
        assert ask(server.client, UNRELATED).weights == "base"

        assert server.outcome(before.repair)["phase"] == "Accepted"
        after = ask(server.client, MOON["question"])
        assert after.text == before.text
        assert after.weights not in ("base", before.weights)

    def test_a_stopped_server_leaves_no_child(self, server):
        assert server.end(signal.SIGINT) == []
        assert server.process.returncode == 0
