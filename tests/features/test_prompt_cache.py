"""The prompt cache on llama-server, in two processes as on a CPU and in one as in a pod."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from errata_cli import programs
from tests.support.asking import MOON, UNRELATED, ask, user
from tests.support.services.server import Server
from tests.support.suites.conformance import TO_BASE
from tests.support.waiting import eventually

WITH_A_GPU = """#!/bin/sh
case "$*" in *--list-devices*) exec echo "Available devices: CUDA0: L4 (22478 MiB)"; esac
exec "{program}" "$@"
"""
NOTES = user("Here are my notes. " + "The harbour opens at dawn. " * 40)
each_layout = pytest.mark.parametrize("processes", [1, 2])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    spec = {
        "source": {"uri": "hf://HuggingFaceTB/SmolLM2-135M-Instruct"},
        "runtime": {"contextSize": 1024, "queueSeconds": 300},
        "routing": {"judge": "none"},
    }
    with Server(tmp_path_factory.mktemp("serve"), spec).prepared().running() as server:
        yield server


def usage_of(server, messages):
    return server.client.chat.completions.create(
        model="chat", messages=messages, max_tokens=2
    ).usage


@pytest.fixture(scope="module")
def unrepaired(server):
    """The base's exact reply from an empty cache and from a full one, before any adapter exists."""
    cold, cached = exactly(server, **TO_BASE), exactly(server, **TO_BASE)
    assert cold[0] == 0 < cached[0]
    return cold, cached


@pytest.fixture(scope="module")
def across_the_repair(server, unrepaired):
    """Makes the repair, and gives the token counts of one long prompt before and after that."""
    before = usage_of(server, NOTES)
    assert server.outcome(server.request(MOON))["phase"] == "Accepted"
    return before, usage_of(server, NOTES)


@pytest.fixture
def restart(server, across_the_repair, processes, tmp_path, monkeypatch):
    if processes == 1:
        (tmp_path / "llama-server").write_text(WITH_A_GPU.format(program=programs.llama_server()))
        (tmp_path / "llama-server").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    def with_slots(slots):
        assert server.end(signal.SIGTERM) == []
        server.edit(runtime={"slots": slots})
        server.start(until="Serving on")
        eventually(lambda: ask(server.client, MOON["question"]).weights != "base", "the repair")
        assert len(server.engines()) == processes

    return with_slots


def exactly(server, **more):
    """How many tokens came from the cache, the text, and each token's log-probability."""
    reply = server.client.chat.completions.create(
        model="chat",
        messages=user(MOON["question"]),
        temperature=0,
        max_tokens=16,
        logprobs=True,
        top_logprobs=1,
        **more,
    )
    (choice,) = reply.choices
    chances = [token.logprob for token in choice.logprobs.content]
    return reply.usage.prompt_tokens_details.cached_tokens, choice.message.content, chances


def test_a_chat_keeps_its_cache_while_a_repair_is_made(across_the_repair):
    before, after = across_the_repair
    assert after.prompt_tokens_details.cached_tokens >= before.prompt_tokens - 1


def test_applications_do_not_share_cached_prompts(server, across_the_repair):
    def cached(client):
        reply = client.chat.completions.create(model="chat", messages=secret, max_tokens=1)
        return reply.usage.prompt_tokens_details.cached_tokens

    secret = user("The merger closes on Friday. " * 8)
    with (
        server.client_with_new_key("client-shop") as shop,
        server.client_with_new_key("client-bank") as bank,
        ThreadPoolExecutor(8) as pool,
    ):
        assert cached(shop) == 0
        assert min(sorted(pool.map(cached, [shop] * 8))[-4:]) > 40  # It now fills every slot.
        assert cached(bank) == 0 < cached(bank)


@each_layout
def test_no_state_passes_between_the_base_and_an_adapter(server, unrepaired, restart, processes):
    restart(slots=1)  # So that they share it.
    cold, cached = unrepaired
    repaired = exactly(server)
    assert repaired[:2] == (0, MOON["answer"])
    assert exactly(server, **TO_BASE) == cold
    for _ in range(2):
        assert exactly(server, **TO_BASE) == cached
        assert exactly(server) == exactly(server) == repaired
        assert exactly(server, **TO_BASE) == (cold if processes == 1 else cached)


@each_layout
def test_a_chat_keeps_its_cache_whatever_is_asked_in_between(server, restart):
    restart(slots=4)
    first = usage_of(server, NOTES)
    for question in (MOON["question"], UNRELATED, "Hi", MOON["question"], "Name a river.", "Hello"):
        ask(server.client, question, 6)
    second = usage_of(server, [*NOTES, {"role": "assistant", "content": "Noted."}, *user("When?")])
    assert second.prompt_tokens_details.cached_tokens >= first.prompt_tokens - 1

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda more: exactly(server, **more)[1], [{}, TO_BASE] * 3))
    assert ["Aldrin" in reply for reply in replies] == [True, False] * 3
