"""The conformance suite on vLLM's CPU build, and then what is particular to it."""

import signal

from tests.support.asking import MOON, ask, client_of, user
from tests.support.suites.conformance import VLLM_ON_CPU, Conformance
from tests.support.suites.thinking import Thinking

# On a CPU, an adapter's cost grows with this limit.
ARGS = [*VLLM_ON_CPU["args"], "--max-lora-rank=16", "--enable-prompt-tokens-details"]


class TestVllm(Conformance):
    # With the prefix cache on, which is where one adapter's state could reach another.
    runtime = {"engine": "vllm", **VLLM_ON_CPU, "args": ARGS, "promptCache": True}

    def held(self, server):
        (engine,) = server.engines()
        command, key = engine.cmdline(), engine.environ()["VLLM_API_KEY"]
        with client_of(f"127.0.0.1:{command[command.index('--port') + 1]}", key) as client:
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
        def cached(client):
            reply = client.chat.completions.create(model="chat", messages=secret, max_tokens=1)
            details = reply.usage.prompt_tokens_details
            return details.cached_tokens if details else 0

        secret = user("The merger closes on Friday. " * 30)
        with (
            server.client_with_new_key("client-one") as one,
            server.client_with_new_key("client-other") as other,
        ):
            assert [cached(client) > 0 for client in (one, one, other)] == [False, True, False]

    def test_an_adapter_that_loads_and_does_nothing_is_not_promoted(self, server):
        server.end(signal.SIGTERM)
        server.edit(runtime={"args": [*ARGS, "--lora-target-modules=o_proj"]})
        server.start()
        status = server.outcome(server.request(MOON))
        assert (status["phase"], status["reason"]) == ("Failed", "AdapterHasNoEffect")
        assert ask(server.client, MOON["question"]).weights == "base"


class TestThinking(Thinking):
    runtime = {"engine": "vllm", **VLLM_ON_CPU}
