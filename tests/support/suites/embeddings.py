"""An embedding model on any engine, against the vectors that Transformers computes."""

import numpy as np
import ollama
import openai
import pytest
from huggingface_hub import snapshot_download

from tests.support.asking import MOON, user
from tests.support.services.server import KEY, Server

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = [
    "Buzz Aldrin walked on the Moon.",
    "Où est le café? It's 9:30, in 東京.",
    "Unaffable $5+3",
    " ",
]


def words(tokens):
    """A text of this many tokens, with the two that the tokenizer adds."""
    some = ["the", "quick", "brown", "fox", "jumps", "over", "a", "lazy", "dog"]
    return " ".join(some[at % len(some)] for at in range(tokens - 2))


def assert_as_reference(vectors, texts, context):
    from transformers import AutoModel, AutoTokenizer

    folder = snapshot_download(MINILM, allow_patterns=["*.json", "*.safetensors", "*.txt"])
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    for vector, text in zip(vectors, texts, strict=True):
        tokens = tokenizer(text, truncation=True, max_length=context, return_tensors="pt")
        mean = model(**tokens).last_hidden_state[0].mean(0).detach().numpy()
        np.testing.assert_allclose(vector, mean / np.linalg.norm(mean), atol=2e-3)


class Embeddings:
    runtime: dict
    context: int

    @staticmethod
    def uri():
        return f"hf://{MINILM}"

    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, tmp_path_factory):
        spec = {"source": {"uri": cls.uri()}, "runtime": {"queueSeconds": 300, **cls.runtime}}
        with Server(tmp_path_factory.mktemp("serve"), spec).running() as server:
            yield server

    @pytest.mark.parametrize("form", [openai.omit, "float"], ids=["base64", "float"])
    def test_vectors_match_the_reference_up_to_the_whole_context(self, server, form):
        texts = [*TEXTS, words(self.context)]
        reply = server.client.embeddings.create(model="chat", input=texts, encoding_format=form)
        assert_as_reference([row.embedding for row in reply.data], texts, self.context)
        assert reply.usage.prompt_tokens > self.context

    def test_a_longer_input_is_refused_and_only_ollama_s_api_cuts_it(self, server):
        text = words(self.context + 1)
        with pytest.raises(openai.BadRequestError, match=f"{self.context} tokens"):
            server.client.embeddings.create(model="chat", input=text)
        headers = {"Authorization": f"Bearer {KEY}"}
        with ollama.Client(server.address, headers=headers, trust_env=False) as client:
            texts = [text, words(self.context * 2), "Hello"]
            assert_as_reference(client.embed("chat", texts).embeddings, texts, self.context)
            assert client.show("chat").capabilities == ["embedding"]

    def test_it_does_not_chat_and_takes_no_exam_and_no_repair(self, server):
        with pytest.raises(openai.BadRequestError, match="embedding model"):
            server.client.chat.completions.create(model="chat", messages=user("Hello"))
        status = server.outcome(server.request(MOON))
        assert (status["phase"], "embedding model" in status["message"]) == ("Skipped", True)
        assert "exam" not in server.log.read_text().replace("example", "")
