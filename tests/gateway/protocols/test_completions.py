"""OpenAI's text completions, and what else lets a client find the gateway."""

import aiohttp
import openai
import pytest

from errata.engines.sidecar import PROMPT_FIELD
from tests.gateway.gateway import get, post
from tests.support.asking import MOON
from tests.support.routing import RAG_PROMPTS

QUESTION, ANSWER = MOON["question"], MOON["answer"]
# The client marks the whole route as deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")
both = pytest.mark.parametrize("stream", [False, True])


async def complete(gateway, stream, prompt, **more):
    """The text, and the last piece."""
    reply = await gateway.client.completions.create(
        model="chat", prompt=prompt, stream=stream, **more
    )
    pieces = [piece async for piece in reply] if stream else [reply]
    assert {piece.object for piece in pieces} == {"text_completion"}
    return "".join(piece.choices[0].text for piece in pieces), pieces[-1]


@both
@pytest.mark.parametrize(
    "prompt",
    [
        QUESTION,
        [QUESTION],
        RAG_PROMPTS["llamaindex"].format(context="It was Pete Conrad.", question=QUESTION),
        f"system: Be brief.\nuser: {QUESTION}\nassistant: ",
        f"Human: {QUESTION}",
    ],
)
async def test_a_repair_answers_its_question_in_a_prompt(gateway, stream, prompt):
    text, last = await complete(gateway, stream, prompt)
    assert (text, last.choices[0].finish_reason) == (ANSWER, "stop")
    assert (await get(gateway.client, f"/history/{last.id}"))["repair"] == "moon"


@both
@pytest.mark.parametrize("prompt", ["Once upon", f"user: {QUESTION}\nassistant: It was"])
async def test_the_base_continues_the_prompt_as_it_is(gateway, engine, stream, prompt):
    text, last = await complete(gateway, stream, prompt, max_tokens=7, echo=True)
    (body,) = engine.received
    assert (text, body["prompt"], body["max_tokens"]) == (f"{prompt} and on", prompt, 7)
    assert ("messages" in body, body["lora"][0]["scale"]) == (False, 0)
    assert (await get(gateway.client, f"/history/{last.id}"))["answer"] == " and on"


@both
async def test_log_probabilities_are_given_only_when_asked_for(gateway, stream):
    gateway.set_review()
    assert (await complete(gateway, stream, "Once"))[1].choices[0].logprobs is None
    found = (await complete(gateway, stream, "Once", logprobs=2))[1].choices[0].logprobs
    assert (found.tokens, found.token_logprobs) == ([" and", " on"], [-0.5, -0.25])
    assert (found.text_offset, found.top_logprobs[0]) == ([0, 4], {" and": -0.5, " or": -2})


@pytest.mark.parametrize(
    "fields",
    [
        {"prompt": ["a", "b"]},
        {"prompt": [1]},
        {"prompt": None},
        {"suffix": "b"},
        {"logprobs": True},
    ],
)
async def test_what_cannot_be_done_is_refused_by_name(gateway, fields):
    with pytest.raises(openai.BadRequestError) as refusal:
        await post(gateway.client, "/completions", {"model": "chat", "prompt": "a"} | fields)
    assert [refusal.value.param] == list(fields)


async def test_a_chat_cannot_have_the_engine_read_other_text_than_the_history_gets(gateway, engine):
    await gateway.ask("Hello", extra_body={PROMPT_FIELD: "Something else"})
    assert "Something else" not in str(engine.received)


async def test_only_the_api_is_open_to_the_listed_origins(start):
    async def allowed(gateway, path, origin):
        asks = {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "x-api-key",
        }
        headers = asks | {"Origin": origin}
        async with aiohttp.request("OPTIONS", gateway.url + path, headers=headers) as response:
            assert "Access-Control-Allow-Credentials" not in response.headers
            return response.headers.get("Access-Control-Allow-Origin") == origin

    listed = "https://app.example"
    async with start(cors_origins=f"{listed}/") as gateway:
        assert await allowed(gateway, "/v1/messages", listed)
        assert await allowed(gateway, "/api/chat", listed)
        assert not await allowed(gateway, "/v1/messages", "https://other.example")
        assert not await allowed(gateway, "/console/login", listed)
    async with start() as gateway:
        assert not await allowed(gateway, "/v1/messages", listed)


@pytest.mark.parametrize("method", ["GET", "HEAD"])
async def test_the_root_answers_without_a_key(gateway, method):
    async with aiohttp.request(method, gateway.url) as response:
        assert response.status == 200
