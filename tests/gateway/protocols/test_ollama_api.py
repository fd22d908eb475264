"""Ollama's own API, as the `ollama` client and curl speak it."""

import asyncio
import json
from collections import namedtuple

import aiohttp
import ollama
import pytest
from aiohttp import web

from errata.resources.model_source import Ollama
from errata_gateway.web import bodies
from tests.gateway.engine import says
from tests.gateway.gateway import get, post, until
from tests.support.asking import MOON, user

QUESTION = MOON["question"]
CHAT = {"model": "chat", "messages": user("Hello")}
USAGE = {"usage": {"prompt_tokens": 11, "completion_tokens": 3}}
PNG = b"\x89PNG\r\n\x1a\n"
both = pytest.mark.parametrize("stream", [False, True])
Sent = namedtuple("Sent", "status headers objects")


@pytest.fixture
async def client(gateway):
    headers = {"Authorization": f"Bearer {gateway.client.api_key}"}
    async with ollama.AsyncClient(gateway.url, headers=headers, trust_env=False) as client:
        yield client


async def curl(gateway, route, body=None, method="POST", key=None):
    headers = {
        "Authorization": f"Bearer {key or gateway.client.api_key}",
        "Content-Type": "application/x-www-form-urlencoded",
    }
    url, data = f"{gateway.url}/api/{route}", body and json.dumps(body)
    async with aiohttp.request(method, url, headers=headers, data=data) as response:
        objects = [json.loads(line) for line in (await response.read()).splitlines()]
        return Sent(response.status, response.headers, objects)


async def pieces(call, stream, **fields):
    reply = await call(**{"model": "chat", "stream": stream} | fields)
    return [piece async for piece in reply] if stream else [reply]


def call(name, arguments, **more):
    return {"function": {"name": name, "arguments": arguments}} | more


@both
@pytest.mark.parametrize(("question", "answer"), [(QUESTION, "Buzz Aldrin"), ("Hi", "Base.")])
async def test_chat_and_generate_are_routed(client, engine, stream, question, answer):
    chat = await pieces(client.chat, stream, model="Chat:latest", messages=user(question))
    assert "".join(each.message.content for each in chat) == answer
    assert [each.done for each in chat] == [False] * (len(chat) - 1) + [True]
    assert (chat[-1].model, chat[-1].done_reason) == ("Chat:latest", "stop")

    generated = await pieces(client.generate, stream, prompt=question, system="Be kind.")
    assert "".join(each.response for each in generated) == answer
    system = [] if question == QUESTION else [{"role": "system", "content": "Be kind."}]
    assert engine.received[-1]["messages"] == [*system, *user(question)]


async def test_curl_gets_a_stream_of_a_checked_reply_with_the_headers(gateway, engine):
    engine.say = lambda body, _: "Buzz Aldrin" if body.get("temperature") == 0 else "Him"
    status, headers, objects = await curl(gateway, "generate", CHAT | {"prompt": QUESTION})
    assert (status, headers["content-type"]) == (200, "application/x-ndjson")
    said = [headers[f"x-errata-{name}"] for name in ("weights", "repair", "reason")]
    assert said == ["chat-r1", "moon", "exact"]
    assert [each["response"] for each in objects] == [*"Buzz Aldrin", ""]


@both
async def test_an_answer_is_flagged_by_its_id(gateway, stream):
    objects = (await curl(gateway, "chat", CHAT | {"stream": stream})).objects
    (id_,) = {each["id"] for each in objects}
    rating = {"completion_id": id_, "rating": "down", "answer": "Good day"}
    assert (await post(gateway.client, "/feedback", rating))["status"] == "flagged"
    assert [each.spec.question for each in gateway.flagged()] == ["Hello"]
    assert (await get(gateway.client, f"/history/{id_}"))["answer"] == "Base."


async def test_a_stream_survives_characters_that_end_lines(client, engine):
    engine.say = lambda *_: "a\n\n\x85\u2028\u2029\x0c月"
    said = await pieces(client.chat, True, **CHAT)
    assert "".join(each.message.content for each in said) == "a\n\n\x85\u2028\u2029\x0c月"


@both
async def test_the_last_object_has_the_figures(client, engine, stream):
    timings = {"prompt_ms": 1.5, "predicted_ms": 20}
    says(engine, {"content": "A"}, finish="length", timings=timings, **USAGE)
    *_, last = await pieces(client.chat, stream, **CHAT)
    assert (last.done_reason, last.prompt_eval_count, last.eval_count) == ("length", 11, 3)
    assert (last.prompt_eval_duration, last.eval_duration) == (1_500_000, 20_000_000)
    assert engine.received[0].get("stream_options") == ({"include_usage": True} if stream else None)

    says(engine, {"content": "A"}, **USAGE)
    *_, last = await pieces(client.chat, stream, **CHAT)
    assert 0 < last.eval_duration == last.total_duration - last.prompt_eval_duration


SAMPLING = {"temperature": 0, "top_p": 0.9, "top_k": 5, "min_p": 0.1, "seed": 7, "stop": ["."]}
SAMPLING |= {"repeat_penalty": 1.1, "presence_penalty": 1, "frequency_penalty": 0.5}
SCHEMA = {"type": "object", "properties": {"Name": {"const": None}}}


def by_schema(schema):
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


async def test_fields_reach_the_engine_in_openai_form(gateway, engine):
    ignored = {"num_ctx": 9, "lora": [1], "n": 2, "messages": [], "seed": None}
    for fields, expected in [
        ({"options": SAMPLING}, SAMPLING),
        ({"options": ignored, "keep_alive": 0, "n": 2, "format": "", "tools": []}, {}),
        (dict.fromkeys(("options", "think", "format", "tools", "keep_alive")), {}),
        ({"Options": {"num_predict": 9.0}}, {"max_tokens": 9}),
        *(({"options": {"num_predict": limit}}, {}) for limit in (-2, -1, 0, 10**6)),
        ({"think": False}, {"chat_template_kwargs": {"enable_thinking": False}}),
        ({"format": "json"}, {"response_format": by_schema({"type": "object"})}),
        ({"format": SCHEMA}, {"response_format": by_schema(SCHEMA)}),
    ]:
        assert (await curl(gateway, "chat", CHAT | {"stream": False} | fields)).status == 200
        sent = {k: v for k, v in engine.received[-1].items() if k not in ("lora", "id_slot")}
        assert sent == CHAT | {"stream": False, "max_tokens": 2048} | expected


@both
@pytest.mark.parametrize(("think", "field"), [(True, "reasoning_content"), ("low", "reasoning")])
async def test_thinking_goes_both_ways(gateway, client, engine, stream, think, field):
    with pytest.raises(ollama.ResponseError, match=r"does not support thinking.*400"):
        await pieces(client.chat, stream, **CHAT, think=think)
    gateway.cache.models["chat"].status.base.can_think = True
    engine.say = lambda *_: {field: "Hm.", "content": "Yes."}
    earlier = [*user("Hi"), {"role": "assistant", "content": "Ho", "thinking": "So."}]
    said = await pieces(client.chat, stream, messages=earlier + user("Well?"), think=think)
    assert "".join(each.message.thinking or "" for each in said) == "Hm."
    assert "".join(each.message.content for each in said) == "Yes."
    assert engine.received[0]["chat_template_kwargs"] == {"enable_thinking": True}
    assert engine.received[0]["messages"][1]["reasoning_content"] == "So."
    said = await pieces(client.generate, stream, prompt="Well?", think=think)
    assert "".join(each.thinking or "" for each in said) == "Hm."


@both
async def test_tools_are_called_and_answered(client, engine, stream):
    def weather(city: str):
        """The weather in a city."""

    whole = [call("weather", '{"city": "Köln"}', id="a"), call("time", "", id="b")]
    fragments = [
        call("weather", '{"ci', index=0, id="a"),
        call("time", "", index=1, id="b"),
        {"index": 0, "function": {"arguments": 'ty": "Köln"}'}},
    ]
    deltas = [{"tool_calls": [each]} for each in fragments]
    says(engine, {"content": None, "tool_calls": whole}, deltas, "tool_calls")
    said = await pieces(client.chat, stream, **CHAT, tools=[weather])
    calls = [(each.function.name, each.function.arguments) for each in said[0].message.tool_calls]
    assert calls == [("weather", {"city": "Köln"}), ("time", {})]
    assert [each.done_reason for each in said] == [None] * stream + ["stop"]
    (tool,) = engine.received[0]["tools"]
    assert (tool["type"], tool["function"]["parameters"]["required"]) == ("function", ["city"])

    results = [{"role": "tool", "tool_name": "time", "content": "9"}, {"role": "tool"}]
    await pieces(client.chat, stream, messages=[*user("Hello"), said[0].message, *results])
    _, asking, *answers = engine.received[1]["messages"]
    first, second = asking["tool_calls"]
    assert json.loads(first["function"]["arguments"]) == {"city": "Köln"}
    assert first["id"] != second["id"]
    paired = [(each["name"], each["tool_call_id"]) for each in answers]
    assert paired == [("time", second["id"]), ("weather", first["id"])]


async def test_the_ids_of_tool_calls_are_kept(gateway, engine):
    says(engine, {"tool_calls": [call("f", "{}", id="a"), call("f", "{}", id="b")]})
    message = (await curl(gateway, "chat", CHAT)).objects[0]["message"]
    result = {"role": "Tool", "content": "9", "tool_call_id": "b"}
    await curl(gateway, "chat", CHAT | {"messages": [message, result]})
    asking, answer = engine.received[1]["messages"]
    assert [each["id"] for each in asking["tool_calls"]] == ["a", "b"]
    assert answer == result | {"role": "tool", "name": "f"}


@both
async def test_a_broken_tool_call_is_an_error_unless_the_limit_cut_it(client, engine, stream):
    message = {"tool_calls": [call("whole", "{}"), call("cut", '{"ci')]}
    says(engine, message, finish="length")
    said = await pieces(client.chat, stream, **CHAT)
    assert [each.function.name for each in said[0].message.tool_calls] == ["whole"]
    says(engine, message, finish="tool_calls")
    with pytest.raises(ollama.ResponseError, match="tool call"):
        await pieces(client.chat, stream, **CHAT)


async def test_images_become_data_urls(client, engine):
    await client.generate("chat", "What?", images=[PNG])
    await client.chat("chat", [{"role": "user", "content": "What?", "images": [PNG]}])
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}}
    expected = user([image, {"type": "text", "text": "What?"}])
    assert [body["messages"] for body in engine.received] == [expected] * 2


@both
@pytest.mark.parametrize("top", [0, 1])
async def test_logprobs_have_as_many_alternatives_as_were_asked_for(gateway, engine, stream, top):
    token = {"token": "A", "logprob": -0.5, "bytes": [65]}
    given = token | {"id": 3, "top_logprobs": [token]}
    says(engine, {"content": "A"}, choice={"logprobs": {"content": [given]}})
    asked = CHAT | {"stream": stream, "logprobs": True, "top_logprobs": top}
    objects = (await curl(gateway, "chat", asked)).objects
    expected = token | ({"top_logprobs": [token]} if top else {})
    assert [each.get("logprobs") for each in objects] == [[expected]] + [None] * stream
    assert (engine.received[0]["logprobs"], engine.received[0]["top_logprobs"]) == (True, 1)


async def test_loading_and_unloading_leave_the_engine_alone(client, engine):
    for keep_alive, reason in {None: "load", "10m": "load", 0: "unload", "0s": "unload"}.items():
        (chat,) = await pieces(client.chat, True, keep_alive=keep_alive)
        generated = await client.generate("chat", keep_alive=keep_alive)
        assert (chat.done, chat.done_reason, chat.message.content) == (True, reason, "")
        assert (generated.done, generated.done_reason, generated.response) == (True, reason, "")
    with pytest.raises(ollama.ResponseError, match=r"no model 'chat:7b'.*404"):
        await client.chat("chat:7b")
    assert engine.received == []


async def test_a_field_that_is_wrong_or_cannot_be_routed_is_named(gateway, engine):
    bad_call = {"role": "assistant", "tool_calls": [call("f", "{}")]}
    for route, fields, name in [
        ("generate", {"raw": True}, "raw"),
        ("generate", {"template": "{{ .Prompt }}"}, "template"),
        ("generate", {"suffix": "end"}, "suffix"),
        ("generate", {"context": [1]}, "context"),
        ("generate", {"images": ["file:///a.png"]}, "images.0"),
        ("chat", {"model": None}, "model"),
        ("chat", {"stream": "false"}, "stream"),
        ("chat", {"think": 1}, "think"),
        ("chat", {"format": "xml"}, "format"),
        ("chat", {"keep_alive": []}, "keep_alive"),
        ("chat", {"top_logprobs": 21}, "top_logprobs"),
        ("chat", {"options": {"stop": "."}}, "options.stop"),
        ("chat", {"options": {"seed": 1e30}}, "options.seed"),
        ("chat", {"messages": ["Hi"]}, "messages.0"),
        ("chat", {"messages": [bad_call]}, "messages.0.tool_calls.0.function.arguments"),
        ("show", {"model": ""}, "model"),
    ]:
        status, _, (body,) = await curl(gateway, route, CHAT | {"prompt": "Hi"} | fields)
        assert (status, body["error"].split("`")[1]) == (400, name)
    assert engine.received == []
    empty = {"prompt": "Hi", "raw": False, "template": "", "suffix": "", "context": []}
    assert (await curl(gateway, "generate", CHAT | empty)).status == 200


async def test_the_guards_refuse_in_ollamas_shape(start, monkeypatch):
    async def refused(route="chat", **more):
        status, headers, (body,) = await curl(gateway, route, CHAT, **more)
        assert {name: type(value) for name, value in body.items()} == {"error": str}
        return status, "retry-after" in headers

    async with start(requests_per_minute=2) as gateway:
        for route in ("chat", "generate", "show", "pull"):
            assert await refused(route, key="wrong") == (401, False)
        for route in ("tags", "ps", "version"):
            assert await refused(route, method="GET", key="wrong") == (401, False)
        assert await refused("unheard-of") == (404, False)
        assert await refused(method="GET") == (405, False)
        gateway.cache.models["chat"].status.base = None
        gateway.cache.models["chat"].spec.runtime.queue_seconds = 0
        gateway.cache.engines.clear()
        assert await refused() == (503, True)
        monkeypatch.setattr(bodies, "MOST_BYTES", 10)
        assert await refused() == (413, False)
        assert await refused() == (429, True)


async def test_models_cannot_be_administered(client, tmp_path):
    (blob := tmp_path / "blob").write_bytes(b"weights")
    for action, *arguments in [
        (client.pull, "chat"),
        (client.push, "chat"),
        (client.create, "chat"),
        (client.delete, "chat"),
        (client.copy, "chat", "other"),
        (client.create_blob, blob),
    ]:
        with pytest.raises(ollama.ResponseError, match=r"ModelSource.*403"):
            await action(*arguments)


@both
async def test_an_engines_error_keeps_its_status(gateway, engine, stream):
    error = {"error": {"type": "exceed_context_size_error", "message": "Too long."}}
    engine.say = lambda *_: web.json_response(error, status=400)
    status, _, objects = await curl(gateway, "chat", CHAT | {"stream": stream})
    assert (status, objects) == (400, [{"error": "Too long."}])
    engine.say = lambda *_: web.json_response({"id": "1", "choices": []})
    assert (await curl(gateway, "chat", CHAT | {"stream": stream})).status == 502


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ([], "stopped before"),
        ([b'data: {"error": {"message": "Out of memory."}}\n\n'], "Out of memory"),
        ([b"data: {\n\n", None], "cannot be read"),
    ],
)
async def test_a_stream_that_breaks_ends_with_an_error(gateway, engine, rest, words):
    engine.damage = lambda events: [*events[:2], *rest]
    async with asyncio.timeout(20):
        *said, last = (await curl(gateway, "chat", CHAT)).objects
    assert [(each["message"]["content"], each["done"]) for each in said] == [
        ("B", False),
        ("a", False),
    ]
    assert words in last["error"]
    await until(lambda: None not in rest or engine.abandoned.is_set())


@both
async def test_a_client_that_leaves_ends_the_generation(client, engine, stream):
    engine.gate.clear()
    asking = asyncio.create_task(pieces(client.chat, stream, **CHAT))
    await until(lambda: engine.received)
    assert not engine.abandoned.is_set()
    asking.cancel()
    await until(engine.abandoned.is_set)


async def test_models_are_described_without_anything_private(gateway, client):
    model = gateway.cache.models["chat"]
    model.status.base.architecture, model.status.base.can_think = "Qwen3ForCausalLM", True
    model.spec.runtime.ollama = Ollama(template="secret", system="secret")
    (listed,) = (await client.list()).models
    assert (listed.model, listed.details.family) == ("chat:latest", "qwen3")
    shown = await client.show(listed.model)
    assert shown.capabilities == ["completion", "tools", "thinking"]
    assert shown.modelinfo["qwen3.context_length"] == 8192
    assert [each.context_length for each in (await client.ps()).models] == [8192]
    assert (await curl(gateway, "version", method="GET")).objects == [{"version": "0.24.0"}]

    sent = [await curl(gateway, route, method="GET") for route in ("tags", "ps")]
    sent.append(await curl(gateway, "show", {"name": "chat", "verbose": True}))
    assert {each.status for each in sent} == {200}
    for private in ("secret", model.spec.source.uri, model.status.base.fingerprint, "127.0.0.1"):
        assert private not in json.dumps([each.objects for each in sent])

    model.status.base = None
    gateway.cache.engines.clear()
    assert (await client.ps()).models == []
    assert (await client.show("chat")).details.families == []
