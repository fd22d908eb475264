"""The conformance suite on vLLM's CPU build, and then what is particular to it."""

import re
import signal
import urllib.request

from tests.support.asking import MOON, ask, client_of, user
from tests.support.conformance import VLLM_ON_CPU, Conformance
from tests.support.thinking import Thinking

# On a CPU, an adapter's cost grows with this limit.
ARGS = [*VLLM_ON_CPU["args"], "--max-lora-rank=16"]


def port_of(server):
    command = server.engines()[0].cmdline()
    return command[command.index("--port") + 1]


class TestVllm(Conformance):
    # With the prefix cache on, which is where one adapter's state could reach another.
    runtime = {"engine": "vllm", **VLLM_ON_CPU, "args": ARGS, "promptCache": True}

    def held(self, server):
        (engine,) = server.engines()
        key = engine.environ()["VLLM_API_KEY"]
        with client_of(f"127.0.0.1:{port_of(server)}", key) as client:
            return len(client.models.list().data) - 1

    def test_adapters_came_and_went_with_no_restart_but_the_one_that_was_forced(self, server):
        assert server.log.read_text().count("ModelSource chat: Killed") == 1

    def test_a_client_cannot_choose_its_completion_s_id(self, server):
        completion = server.client.chat.completions.create(
            model="chat",
            messages=[{"role": "user", "content": "Hi"}],
            max_tokens=1,
            extra_body={"request_id": "chosen"},
        )
        assert "chosen" not in completion.id

    def test_applications_do_not_share_cached_prompts(self, server):
        def hits_after(client):
            client.chat.completions.create(model="chat", messages=secret, max_tokens=1)
            metrics = urllib.request.urlopen(f"http://127.0.0.1:{port_of(server)}/metrics").read()
            return float(re.search(rb"\nvllm:prefix_cache_hits_total\S* (\S+)\n", metrics)[1])

        secret = user("The merger closes on Friday. " * 30)
        with (
            server.client_with_new_key("client-one") as one,
            server.client_with_new_key("client-other") as other,
        ):
            assert hits_after(one) < hits_after(one) == hits_after(other)

    def test_an_adapter_that_loads_and_does_nothing_is_not_promoted(self, server):
        server.end(signal.SIGTERM)
        server.edit(runtime={"args": [*ARGS, "--lora-target-modules=o_proj"]})
        server.start()
        status = server.outcome(server.request(MOON))
        assert (status["phase"], status["reason"]) == ("Failed", "AdapterHasNoEffect")
        assert ask(server.client, MOON["question"]).weights == "base"


class TestThinking(Thinking):
    runtime = {"engine": "vllm", **VLLM_ON_CPU}
