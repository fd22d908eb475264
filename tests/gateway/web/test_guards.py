"""Keys, roles and limits."""

import asyncio
import json
from contextlib import closing, suppress

import aiohttp
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.resources import ModelSource
from errata_cli.local import keys
from errata_gateway.chat.conversation import conversation_of
from errata_gateway.protocols.request import ChatRequest
from errata_gateway.settings import BadSetting, Settings
from errata_gateway.web import bodies, limits
from errata_gateway.web.errors import HttpError
from errata_gateway.web.keys import Keys, Role, hashed
from tests.gateway.gateway import get, post, until
from tests.support.asking import MOON, RETURNS, user

CHAT = {"model": "chat", "messages": user("Hello")}


async def send(gateway, method, path, key, data=None):
    headers = {"Authorization": f"Bearer {key}"}
    async with aiohttp.request(method, gateway.url + path, headers=headers, data=data) as response:
        return response.status, await response.json()


async def connect(gateway):
    return await asyncio.open_connection(*gateway.url.removeprefix("http://").split(":"))


@pytest.mark.parametrize(
    ("method", "path", "least"),
    [
        ("GET", "/v1/models", 0),
        ("GET", "/v1/history", 1),
        ("GET", "/v1/repairs", 1),
        ("GET", "/v1/revisions/chat-r1", 1),
        ("POST", "/v1/repairs/moon/approve", 1),
        ("DELETE", "/v1/repairs/moon", 2),
        ("POST", "/v1/revisions/chat-r1/withdraw", 2),
    ],
)
async def test_each_route_needs_its_role(gateway, method, path, least):
    assert (await send(gateway, method, path, "wrong"))[0] == 401
    for rank, client in enumerate((gateway.client, gateway.reviewer, gateway.admin)):
        status, _ = await send(gateway, method, path, client.api_key)
        assert status == (200 if rank >= least else 403)


@pytest.mark.parametrize(("role", "status"), [(None, b"401"), ("reviewer", b"403")])
async def test_a_caller_is_refused_before_its_body_is_read(gateway, role, status):
    key = getattr(gateway, role).api_key if role else "wrong"
    reader, writer = await connect(gateway)
    with closing(writer):
        head = f"POST /v1/review/seeds HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {key}\r\n"
        writer.write(f"{head}Content-Length: 1000\r\n\r\n".encode())
        assert status in await reader.readline()


async def test_no_other_route_reaches_the_engine(gateway, engine):
    openai_routes = ("/v1/rerank", "/v1/audio/speech", "/chat/completions")
    for path in (*openai_routes, "/lora-adapters", "/slots/0", "/props", "/v1/../completion"):
        status, body = await send(gateway, "POST", path, gateway.admin.api_key, json.dumps(CHAT))
        assert (status, body["error"]["code"]) == (404, "unknown_route")
    assert engine.received == []


async def test_keys_rotate_without_a_restart_and_are_stored_hashed(gateway):
    async def works(key):
        return (await send(gateway, "GET", "/v1/models", key))[0] == 200

    directory, old = gateway.services.settings.keys, gateway.client.api_key
    new = keys.make(directory.parent, "client", replace=False)
    assert new not in (directory / "client-key").read_text()
    async with asyncio.timeout(20):
        while not await works(new):
            await asyncio.sleep(0.1)
    assert await works(old)

    newest = keys.make(directory.parent, "client", replace=True)
    gateway.services.keys.reload()
    assert [await works(key) for key in (old, new, newest)] == [False, False, True]


def test_key_files_read_as_people_save_them(tmp_path):
    (tmp_path / "client-shop-key").write_bytes(b"\xef\xbb\xbfone \r\n\r\nboth\r\n")
    (tmp_path / "admin-key").write_text("both\n")
    (tmp_path / "reviewer-key").write_text(f"#\n{hashed('summed').upper()}  -\n")
    (tmp_path / "engine-key").write_text("engine")
    held = Keys(tmp_path, {"admin": ""})
    assert held.identify("bearer one").name == "client-shop"
    assert held.identify("Bearer both").role is Role.CLIENT
    assert held.identify("Bearer summed").role is Role.REVIEWER
    for header in ("", "Bearer #", "Bearer ", "Bearer engine", "Basic one"):
        with pytest.raises(HttpError, match="valid key"):
            held.identify(header)


async def test_each_key_has_a_rate_of_its_own(start):
    async with start(requests_per_minute=2) as gateway:
        await gateway.ask("One")
        await gateway.ask("Two")
        with pytest.raises(openai.RateLimitError) as raised:
            await gateway.ask("Three")
        assert 1 <= int(raised.value.response.headers["retry-after"]) <= 30
        await gateway.ask("Three", gateway.other)


async def test_a_full_gateway_refuses_and_recovers(start, engine, monkeypatch):
    monkeypatch.setattr(limits, "_HELD_BYTES", limits.LEAST_BYTES)
    async with start() as gateway:
        engine.gate.clear()
        first = asyncio.create_task(gateway.ask("One"))
        await until(lambda: engine.received)
        with pytest.raises(openai.RateLimitError):
            await gateway.ask("Two")
        engine.gate.set()
        await first
        await gateway.ask("Two")


BAD_BODIES = {
    "invalid_json": ["{", "[]", b'{"model": "\xff"}'],
    "invalid_value": [
        "{}",
        *(
            json.dumps(CHAT | bad)
            for bad in ({"messages": []}, {"max_tokens": "9"}, {"mirostat": 3})
        ),
    ],
    "model_not_found": [json.dumps(CHAT | {"model": "gpt"})],
    "body_too_deep": ['{"a":' * 101 + "1" + "}" * 101],
    "body_too_large": ['{"a": [' + "[]," * 250_000 + "1]}"],
}


@pytest.mark.parametrize("code", BAD_BODIES)
async def test_a_bad_body_is_refused_with_its_cause(gateway, engine, code):
    for data in BAD_BODIES[code]:
        _, body = await send(gateway, "POST", "/v1/chat/completions", gateway.client.api_key, data)
        assert body["error"]["code"] == code
        assert set(body["error"]) == {"message", "type", "param", "code"}
    assert engine.received == []


async def test_a_body_without_a_length_is_cut_off_at_the_limit(gateway, monkeypatch):
    async def chunks():
        for _ in range(3):
            yield b" " * 500

    monkeypatch.setattr(bodies, "MOST_BYTES", 1000)
    key = gateway.client.api_key
    assert (await send(gateway, "POST", "/v1/chat/completions", key, chunks()))[0] == 413


async def test_a_chat_counts_at_the_memory_that_it_can_take(start, monkeypatch):
    monkeypatch.setattr(limits, "_HELD_BYTES", 2**20)
    short = json.dumps(CHAT | {"more": [0] * 10_000})
    async with start() as gateway:
        for path in ("/v1/chat/completions", "/api/chat"):
            assert (await send(gateway, "POST", path, gateway.client.api_key, short))[0] == 429


@pytest.mark.parametrize("path", ["", "/batch", "/progress", "/moon/approve"])
async def test_a_repair_s_routes_bound_the_fields_of_an_object(gateway, path):
    with pytest.raises(openai.BadRequestError, match="at most 100 fields"):
        await post(gateway.admin, f"/repairs{path}", dict.fromkeys(map(str, range(101))))


async def test_a_repair_is_not_approved_by_a_value_of_another_type(gateway):
    with pytest.raises(openai.BadRequestError, match="approved: Input should be a valid boolean"):
        await post(gateway.admin, "/repairs", {"model": "chat", **RETURNS, "approved": "yes"})


@pytest.mark.parametrize(("size", "status"), [(2**16, b"200"), (2**16 + 1, b"431")])
async def test_a_head_can_have_64_kib(gateway, size, status):
    reader, writer = await connect(gateway)
    with closing(writer):
        writer.write(b"GET /healthz HTTP/1.1\r\nPadding: ".ljust(size - 4, b"a") + b"\r\n\r\n")
        assert (await reader.readline()).split()[1] == status


@pytest.mark.parametrize("sent", [b"", b"GET /hea", b"GET /healthz HTTP/1.1\r\n\r\nGET /hea"])
async def test_a_connection_without_a_whole_head_is_closed(gateway, sent):
    gateway.server.config.timeout_keep_alive = 0.5
    reader, writer = await connect(gateway)
    with closing(writer), suppress(ConnectionResetError):
        async with asyncio.timeout(20):
            writer.write(sent)
            closed = asyncio.ensure_future(reader.read())
            while not closed.done():
                writer.write(b"l" if sent else b"")
                await asyncio.wait([closed], timeout=0.1)
            assert closed.result().count(b"HTTP/1.1 ") == sent.count(b"HTTP/1.1")


async def test_a_request_outlasts_the_time_for_its_head(gateway):
    gateway.server.config.timeout_keep_alive = 0.5
    body = json.dumps(CHAT).encode()
    head = b"POST /v1/chat/completions HTTP/1.1\r\nAuthorization: Bearer %b\r\nContent-Length: %d"
    reader, writer = await connect(gateway)
    with closing(writer):
        writer.write(head % (gateway.client.api_key.encode(), len(body)) + b"\r\n\r\n")
        await asyncio.sleep(1)
        writer.write(body)
        assert (await reader.readline()).split()[1] == b"200"


@pytest.mark.parametrize("protocol", ["h2c", "websocket"])
async def test_an_offer_to_upgrade_is_declined_and_the_body_is_read(gateway, protocol):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": protocol, "HTTP2-Settings": "AAEA"}
    for question in (MOON["question"], "a" * 200_000):
        reply, _ = await gateway.ask(question, extra_headers=offer)
        assert reply.choices[0].message.content in (MOON["answer"], "Base.")
    assert len((await get(gateway.reviewer, "/history"))["data"]) == 2


async def test_what_is_not_http_gets_400(gateway):
    reader, writer = await connect(gateway)
    with closing(writer):
        writer.write(b"Hello\r\n\r\n")
        assert (await reader.read()).startswith(b"HTTP/1.1 400 ")


async def test_a_gateway_that_lingers_answers_and_says_that_it_closes(start):
    async def closes():
        return (await gateway.ask("Hello"))[1].get("connection") == "close"

    async with start(linger=3) as gateway, asyncio.timeout(20):
        assert not await closes()
        gateway.server.should_exit = True
        while not await closes():  # The server looks at that flag ten times a second.
            await asyncio.sleep(0.02)
        assert await closes()  # On a new connection.


async def test_posting_a_repair_twice_makes_one_and_names_a_mistake(gateway):
    first, second = [
        await post(gateway.reviewer, "/repairs", {"model": "chat", **RETURNS}) for _ in range(2)
    ]
    assert first["metadata"]["name"] == second["metadata"]["name"]
    assert len((await get(gateway.admin, "/repairs"))["data"]) == 2
    with pytest.raises(openai.BadRequestError, match="anwser: there is no such field"):
        await post(gateway.admin, "/repairs", {"model": "chat", "question": "?", "anwser": "!"})


async def test_deleting_a_repair_ends_its_route_at_once(gateway):
    await gateway.admin.delete("/repairs/moon", cast_to=object)
    assert (await gateway.ask(MOON["question"]))[1]["x-errata-weights"] == "base"


def test_a_bad_setting_is_named_without_its_value():
    with pytest.raises(BadSetting, match="ERRATA_HISTORY") as raised:
        Settings.read(ERRATA_KEYS="keys", ERRATA_HISTORY="mysql://user:secret@host")
    assert "secret" not in str(raised.value)


WORDS = ["role", "content", "type", "text", "user", "system", "stop", "enable_thinking"]
WORDS += ["assistant", "tool", "errata_question"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | st.sampled_from(WORDS),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3)
    ),
    max_leaves=8,
)
FIELDS = ("max_tokens", "chat_template_kwargs", "response_format", "tool_choice", "metadata")
MESSAGES = st.lists(st.fixed_dictionaries({"role": JSON, "content": JSON}), max_size=3)


@given(st.fixed_dictionaries({"messages": MESSAGES | JSON}, optional=dict.fromkeys(FIELDS, JSON)))
def test_any_body_is_read_or_refused(body):
    model = ModelSource(metadata={"name": "chat"}, spec={"source": {"uri": "hf://org/model"}})
    with suppress(HttpError):
        request = ChatRequest.read(bodies.parse(json.dumps(body).encode()))
        assert 1 <= request.for_base(model)["max_tokens"] <= 2048
        assert conversation_of(request, request.mode(model))
