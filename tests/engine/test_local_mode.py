"""The conformance suite on llama-server, and then what local mode adds to any engine."""

import signal
import subprocess
from contextlib import suppress

import httpx
import psutil

from tests.support.asking import MOON, RETURNS, UNRELATED, ask, long_stream, meanwhile
from tests.support.suites.conformance import Conformance
from tests.support.waiting import eventually


def adapters_of(engine):
    with suppress(psutil.NoSuchProcess):  # It may be ending.
        return " ".join(engine.cmdline()).count("adapter.gguf")
    return 0


class TestLlamaCpp(Conformance):
    # The suite compares whole replies, which a cached prompt may round differently.
    # test_prompt_cache.py interleaves the weights with the cache on.
    runtime = {"engine": "llama.cpp", "promptCache": False}

    def held(self, server):
        *base, most = sorted(map(adapters_of, server.engines())) or [None]
        return most if base == ([0] if most else []) else None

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

    def test_a_repaired_question_does_not_wait_for_a_base_reply(self, server):
        with long_stream(server.client, 1900) as stream:
            next(stream)
            assert ask(server.client, MOON["question"]).text == "Buzz Aldrin"
            (base,) = (engine for engine in server.engines() if not adapters_of(engine))
            port = base.cmdline()[base.cmdline().index("--port") + 1]
            key = {"Authorization": f"Bearer {base.environ()['LLAMA_API_KEY']}"}
            metrics = httpx.get(f"http://127.0.0.1:{port}/metrics", headers=key, trust_env=False)
            assert "llamacpp:requests_processing 1" in metrics.text

    def test_the_base_s_process_outlasts_the_loading_of_a_repair(self, server):
        (base,) = (engine for engine in server.engines() if not adapters_of(engine))
        with meanwhile(lambda: ask(server.client, UNRELATED, 1).weights) as weights:
            name = server.request(RETURNS)
            assert server.outcome(name)["phase"] == "Accepted"
        assert set(weights) == {"base"}
        eventually(lambda: self.held(server) == 2, "the old adapters' process to end")
        assert base in server.engines()

        server.client.delete(f"/repairs/{name}", cast_to=object)
        eventually(lambda: self.held(server) == len(server.adapters()) == 1, "the purge")
        assert base in server.engines()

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

    def test_a_server_stops_when_its_state_is_moved_away(self, server):
        server.start()
        children = server.descendants()
        server.state.rename(server.state.with_name("moved"))
        assert server.process.wait(60) == 1
        assert "was deleted or moved while the server ran" in server.log.read_text()
        _, alive = psutil.wait_procs(children, timeout=10)
        assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
