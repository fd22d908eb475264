"""Embeddings through the gateway and a sidecar. The stand-in's tokens are a text's characters."""

import json

import openai
import pytest

from tests.gateway.web.test_guards import send


@pytest.fixture
def embedder(gateway, engine):
    engine.keeper.engine.files.embedding_tokens = 4
    return gateway


async def ollama(gateway, **body):
    sent = json.dumps({"model": "chat:latest"} | body)
    return await send(gateway, "POST", "/api/embed", gateway.client.api_key, sent)


@pytest.mark.parametrize("form", [openai.omit, "float"])
async def test_many_inputs_keep_their_order(embedder, form):
    texts = [chr(code) * 2 for code in range(100, 250)]
    reply = await embedder.client.embeddings.create(model="chat", input=texts, encoding_format=form)
    assert [(row.index, row.embedding) for row in reply.data] == [
        (index, [ord(text[0]), ord(text[0]), 2]) for index, text in enumerate(texts)
    ]
    assert (reply.model, reply.usage.total_tokens) == ("chat", 300)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"input": [1, 2]}, "check_embedding_ctx_length=False"),
        ({"input": [[1, 2]]}, "check_embedding_ctx_length=False"),
        ({"input": ["a", [1]]}, "input.1"),
        ({"input": []}, "at least 1"),
        ({"input": ["a"] * 2049}, "at most 2048"),
        ({"input": ["a", ""]}, "input.1"),
        ({"input": ["a", "abcde"]}, "longer than the 4 tokens"),
        ({"input": "a", "dimensions": 2}, "have 3"),
        ({"input": "a", "encoding_format": "hex"}, "encoding_format"),
    ],
)
async def test_what_would_give_other_vectors_is_refused(embedder, fields, words):
    with pytest.raises(openai.BadRequestError, match=words):
        await embedder.client.embeddings.create(model="chat", **fields)


async def test_ollama_s_route_cuts_a_long_input_unless_told_not_to(embedder):
    status, reply = await ollama(embedder, input="abcdef")
    assert (status, reply["embeddings"]) == (200, [[ord("a"), ord("f"), 4]])
    assert (await ollama(embedder, input="abcdef", truncate=False))[0] == 400
    assert (await ollama(embedder, input=""))[1]["embeddings"] == []


async def test_a_chat_model_gives_no_embeddings(gateway, engine):
    with pytest.raises(openai.BadRequestError, match="is a chat model"):
        await gateway.client.embeddings.create(model="chat", input="a")


async def test_an_embedding_model_does_not_chat(embedder, engine):
    with pytest.raises(openai.BadRequestError, match="is an embedding model"):
        await embedder.ask("Hello")
    assert engine.received == []
