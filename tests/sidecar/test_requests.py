"""What each engine is sent, whatever a client's body holds."""

from contextlib import suppress
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.engines import thinking
from errata.engines.drivers import ENGINES
from errata.engines.endpoint import EngineError
from errata.engines.interface import BASE
from errata.engines.llama_cpp import selection
from errata.engines.ollama import Modelfile
from errata.engines.sidecar import Client
from errata.engines.state import EngineFiles, Setup
from errata.resources import Serving
from errata.store import Store

DIGEST = "a" * 64
KEYS = ["type", "text", "enable_thinking", "effort"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 99) | st.sampled_from(["text", "auto", DIGEST]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3)
    ),
    max_leaves=6,
)
FIELDS = (
    *("model", "lora", "request_id", "n", "mirostat", "tool_choice", "tools"),
    *("chat_template_kwargs", "reasoning_effort", "_debug_render_only", "response_format"),
    *("reasoning", "reasoning_format", "include_reasoning", "thinking_token_budget"),
)
MESSAGES = st.lists(st.fixed_dictionaries({"role": JSON, "content": JSON}), min_size=1, max_size=3)


def engine(name, **serving):
    files = EngineFiles(fingerprint="f" * 64, can_think=True)
    setup = Setup(model="chat", files=files, serving=Serving(engine=name, **serving))
    made = ENGINES[name](setup, Store(Path(), "chat"), Path(), 1)
    made._ids, made._modelfile = {DIGEST: 3}, Modelfile(template="", stop="", trims=True)
    return made


@pytest.mark.parametrize(
    ("name", "field", "base", "adapter"),
    [
        ("llama.cpp", "lora", selection(None), selection(3)),
        ("vllm", "model", "chat", DIGEST),
        ("ollama", "model", "errata/chat:base", f"errata/chat:{DIGEST}"),
    ],
)
@given(st.fixed_dictionaries({"messages": MESSAGES}, optional=dict.fromkeys(FIELDS, JSON)))
async def test_the_sidecar_alone_chooses_the_weights(name, field, base, adapter, body):
    for weights, expected in ((BASE, base), (DIGEST, adapter)):
        with suppress(EngineError):
            sent = await engine(name).request(None, body | {"max_tokens": 9}, weights)
            assert sent[field] == expected


def controls(switch=None, effort=None, nested=None):
    given = {
        "chat_template_kwargs": None if switch is None else {"enable_thinking": switch},
        "reasoning_effort": effort,
        "reasoning": nested and {"effort": nested},
    }
    return {name: value for name, value in given.items() if value}


def runs(name, sent, default):
    """The mode that each engine takes from a body, by its own source."""
    switch = sent.get("chat_template_kwargs", {}).get("enable_thinking")
    effort = sent.get("reasoning_effort")
    if name == "llama.cpp":
        return default if switch is None else switch
    if name == "vllm" and switch is not None:
        return switch
    if name == "ollama" and "reasoning" in sent:
        effort = sent["reasoning"]["effort"]
    return effort != "none"


async def sent_to(name, body, default=False):
    made, body = engine(name, thinking=default), {"messages": [], "max_tokens": 9} | body
    made._run = "run"
    return await made.request(None, body, BASE)


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize("default", [False, True])
async def test_the_mode_is_the_one_that_the_engine_runs(name, default):
    levels, others = (None, "none", "low"), ({}, {"think": not default}, {"reasoning_format": "x"})
    for *asked, other in product((None, False, True), levels, levels, others):
        body = controls(*asked) | other
        mode = thinking.mode(body, Serving(engine=name, thinking=default), can_think=True)
        assert runs(name, await sent_to(name, body, default), default) is mode.thinking
        said = {each not in (False, "none") for each in asked if each is not None}
        assert (mode.obstacle == "thinking-conflict") is (len(said) == 2)
        if not mode.obstacle:
            assert {mode.thinking} == (said or {default})


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("llama.cpp", ["chat_template_kwargs", "reasoning_effort", "reasoning"]),
        ("vllm", ["reasoning_effort", "reasoning"]),
        ("ollama", ["reasoning_effort", "reasoning"]),
        ("lmstudio", ["reasoning_effort"]),
    ],
)
async def test_controls_that_conflict_reach_the_engine_as_they_came(name, fields):
    body = controls(False, "high", "none")
    sent = await sent_to(name, body)
    assert [sent[field] for field in fields] == [body[field] for field in fields]


@pytest.mark.parametrize("name", ["llama.cpp", "vllm"])
def test_a_user_s_arguments_cannot_open_the_engine_up(name):
    arguments = engine(name, args=["--host", "0.0.0.0"]).arguments()
    hosts = [arguments[at + 1] for at, each in enumerate(arguments) if each == "--host"]
    assert hosts == ["0.0.0.0", "127.0.0.1"]


async def test_vllm_applies_no_repetition_penalty_to_an_adapter_or_a_step():
    class Sidecar(Client):
        async def call(self, _method, _path, body, *_):
            return {"choices": [await engine("vllm").request(None, body, BASE)]}

    body, steps = {"messages": [], "max_tokens": 9}, Sidecar(None, "", "key")
    sent = [
        await engine("vllm").request(None, body | {"repeat_penalty": 2}, DIGEST),
        await steps.complete([], None),
        await steps.judge(body, "f" * 64),
    ]
    assert [request["repetition_penalty"] for request in sent] == [1, 1, 1]
    assert "repetition_penalty" not in await engine("vllm").request(None, body, BASE)
