"""The conformance suite on Ollama, and then what is particular to it."""

import signal

import ollama

from tests.support.asking import MOON, RETURNS, UNRELATED, ask, user
from tests.support.suites.conformance import Conformance
from tests.support.suites.thinking import Thinking
from tests.support.waiting import eventually

CHATML = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)
SYSTEM = "You are a helpful AI assistant named SmolLM, trained by Hugging Face"


def engine(server):
    return ollama.Client(server.engines()[0].environ()["OLLAMA_HOST"], trust_env=False)


def tags(server):
    with engine(server) as client:
        return {model.model for model in client.list().models}


def whole_models(server):
    files = server.state.glob("errata-run/engines/**/*")
    return [file for file in files if file.stat().st_size > 10**8]


class TestOllama(Conformance):
    runtime = {"engine": "ollama", "ollama": {"parameters": {"top_k": 20}}}

    def held(self, server):
        return sum(tag.startswith("errata/chat:") for tag in tags(server)) - 1

    def test_nothing_but_the_base_is_left_on_disk_or_in_memory(self, server):
        assert len(whole_models(server)) == 1
        with engine(server) as client:
            # Ollama answers a request to unload before the model's process has ended.
            base = {"errata/chat:base"}
            eventually(lambda: {each.model for each in client.ps().models} <= base, "an unload", 10)

    def test_a_prompt_that_it_renders_differently_is_not_trained(self, server):
        # Ollama joins neighbouring messages of one role.
        status = server.outcome(server.request(MOON | {"context": user("Hello")}))
        assert (status["phase"], status["reason"]) == ("Skipped", "PromptMismatch")
        assert "'\\n\\nWho was" in status["message"]
        assert server.adapters() == []

    def test_a_template_is_refused_until_it_matches(self, server, before):
        server.end(signal.SIGTERM)
        server.edit(runtime={"ollama": {"template": CHATML}})
        server.start()
        name = server.request(MOON)
        assert server.outcome(name)["reason"] == "PromptMismatch"

        server.end(signal.SIGTERM)
        own = {"template": CHATML, "system": SYSTEM, "parameters": {"top_k": 20}}
        server.edit(runtime={"ollama": own}, training={"shardSize": 1, "maxShards": 1})
        server.start()
        eventually(lambda: server.status(name)["phase"] == "Accepted", "it to be tried again")
        assert ask(server.client, UNRELATED) == before[UNRELATED]

    def test_a_repaired_model_is_made_like_the_base(self, server):
        with engine(server) as client:
            shown = [client.show(tag) for tag in tags(server)]
        made = {(each.template, frozenset(each.parameters.splitlines())) for each in shown}
        assert (len(shown), len(made)) == (2, 1)
        assert all(SYSTEM in each.modelfile and "top_k" in each.parameters for each in shown)

    def test_shards_are_bounded(self, server):
        status = server.outcome(server.request(RETURNS))
        assert (status["phase"], status["reason"]) == ("Skipped", "ShardLimit")
        assert len(whole_models(server)) == 2

    def test_other_models_are_left_alone(self, server):
        others = {"mine:latest", "errata/chat-two:base"}
        with engine(server) as client:
            for other in others:
                client.copy("errata/chat:base", other)
        for repair in server.get("/repairs")["data"]:
            server.client.delete(f"/repairs/{repair['metadata']['name']}", cast_to=object)
        eventually(lambda: self.held(server) == 0, "the repaired model to go")
        assert tags(server) == {"errata/chat:base", *others}


class TestThinking(Thinking):
    runtime = {"engine": "ollama"}
