"""`errata chat`, as a process."""

import asyncio
from asyncio.subprocess import PIPE, STDOUT
from types import SimpleNamespace

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.gateway.gateway import FOUND, until
from tests.support.asking import MOON
from tests.support.services.server import ERRATA


async def chat(gateway, key, *lines):
    command = ERRATA, "chat", "--url", gateway.url, "--key", key
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=STDOUT)
    output, _ = await process.communicate("\n".join(lines).encode())
    return process.returncode, output.decode()


async def test_it_shows_reasoning_apart_names_the_weights_and_flags(gateway, engine):
    base = {"reasoning_content": "Hm.", "content": "[red]Him\x1b[2J"}
    engine.say = lambda _, adapter: "Buzz Aldrin" if adapter else base
    lines = "/flag", "Who?", "/flag Her", MOON["question"], "/quit"
    code, output = await chat(gateway, gateway.client.api_key, *lines)
    assert code == 0
    assert "There is no answer to rate yet." in output
    assert "[reasoning] Hm.\n\n[red]Him[2J\n[weights: base, reason: no-match]" in output
    assert "once a reviewer approves it" in output
    assert "Buzz Aldrin\n[weights: chat-r1, repair: moon, reason: exact]" in output
    assert [(each.spec.question, each.spec.answer) for each in gateway.flagged()] == [
        ("Who?", "Her")
    ]


async def test_a_reviewer_s_note_is_followed_to_the_answer_that_it_gave(gateway):
    lines = "Who?", "/note It is Her."
    chatting = asyncio.create_task(chat(gateway, gateway.reviewer.api_key, *lines))
    await until(gateway.flagged, 60)
    (flag,) = gateway.flagged()
    unsure = FOUND | {"kind": "note", "source": "note", "outcome": "Uncertain"}
    gateway.report(flag.name, "AwaitingApproval", **unsure)
    assert flag.spec.note == "It is Her."
    assert "Unsure: Her\n  note: It is Her." in (await chatting)[1]


async def test_a_wrong_key_is_named(gateway):
    code, output = await chat(gateway, "wrong")
    assert code == 1
    assert output.startswith(f"errata: {gateway.url} does not know this key")


async def test_a_pasted_key_works_and_a_wrong_address_is_named(gateway):
    assert (await chat(gateway, f"{gateway.client.api_key}\r", "/quit"))[0] == 0
    for url in ("localhost:8080", "http://127.0.0.1:port"):
        code, output = await chat(SimpleNamespace(url=url), "key")
        assert (code, "is not an address" in output) == (1, True)

    async def page(_):
        return web.Response(text="Sign in", content_type="text/html")

    async with RawTestServer(page) as proxy:
        code, output = await chat(SimpleNamespace(url=str(proxy.make_url("/"))), "key")
    assert (code, "answers with a web page" in output) == (1, True)
