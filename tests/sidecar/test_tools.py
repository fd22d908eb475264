"""What becomes of a request's tools on each engine."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errata.engines import tools
from errata.engines.drivers import ENGINES
from errata.engines.endpoint import EngineError
from errata.engines.interface import BASE
from errata.engines.tool_offers import offered
from errata.resources import Base, Serving
from tests.sidecar.test_requests import DIGEST, JSON, engine

WEATHER, TIME = ({"type": "function", "function": {"name": name}} for name in ("weather", "time"))
CHAT = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 9}
PARSER = ["--enable-auto-tool-choice", "--tool-call-parser"]
UNABLE = [("llama.cpp", "none"), ("vllm", "none"), ("vllm", "unknown"), ("ollama", "hermes")]


class PlainOllama:
    async def call(self, *_):
        return {"capabilities": ["completion"]}


def having(name, tool_format, **serving):
    made = engine(name, **serving)
    made.files.tool_format = tool_format
    return made


@pytest.mark.parametrize(("name", "tool_format"), UNABLE)
async def test_tools_that_cannot_be_called_are_dropped_unless_a_call_is_forced(name, tool_format):
    accepted, offer = having(name, tool_format).accepted, CHAT | {"tools": [WEATHER]}
    for choice in (None, "auto", "none"):
        body = offer | {"tool_choice": choice, "parallel_tool_calls": True}
        assert await accepted(PlainOllama(), body) == CHAT
    for choice in ("required", WEATHER):
        with pytest.raises(EngineError, match="cannot call tools") as raised:
            await accepted(PlainOllama(), offer | {"tool_choice": choice})
        assert raised.value.status == 400


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize("given", [[], None, [{"type": "web_search"}]])
async def test_an_offer_of_no_function_is_dropped(name, given):
    body = CHAT | {"tools": given, "tool_choice": "auto"}
    assert await having(name, "hermes").accepted(PlainOllama(), body) == CHAT


@pytest.mark.parametrize(
    ("name", "tool_format", "serving"),
    [
        ("llama.cpp", "unknown", {}),
        ("llama.cpp", "none", {"args": ["--chat-template-file", "own.jinja"]}),
        ("vllm", "hermes", {}),
        ("vllm", "unknown", {"args": ["--tool_call_parser=xlam"]}),
        ("ollama", "none", {"ollama": {"template": "{{ range $.Tools }}{{ end }}"}}),
        ("lmstudio", "none", {}),
    ],
)
async def test_tools_that_can_be_called_are_kept(name, tool_format, serving):
    body = CHAT | {"tools": [WEATHER], "tool_choice": "auto"}
    assert await having(name, tool_format, **serving).accepted(None, body) == body


def test_vllm_gets_the_model_s_parser_unless_the_user_names_one():
    assert " ".join([*PARSER, "hermes"]) in " ".join(having("vllm", "hermes").arguments())
    own = having("vllm", "hermes", args=["--tool-call-parser=xlam"]).arguments()
    assert (PARSER[0] in own, "hermes" in own) == (True, False)
    assert not set(PARSER) & set(having("vllm", "unknown").arguments())


@pytest.mark.parametrize(
    ("architecture", "arguments"),
    [("Qwen3ForCausalLM", [*PARSER, "hermes"]), ("LlamaForCausalLM", [])],
)
def test_a_base_from_before_formats_were_recorded_goes_by_architecture(architecture, arguments):
    assumed = tools.format_of(Base(uri="hf://a/b", fingerprint=DIGEST, architecture=architecture))
    assert tools.vllm_arguments(Serving(engine="vllm"), assumed) == arguments
    assert tools.obstacle(Serving(), assumed) is None


async def test_llama_cpp_is_offered_only_the_tool_that_is_named():
    body = CHAT | {"tools": [WEATHER, TIME], "tool_choice": TIME}
    sent = await engine("llama.cpp").request(None, body, BASE)
    assert (sent["tools"], sent["tool_choice"]) == ([TIME], "required")
    with pytest.raises(EngineError, match="must name one"):
        await engine("llama.cpp").request(None, body | {"tools": [WEATHER]}, BASE)


@given(st.lists(st.sampled_from([WEATHER, TIME]) | JSON, max_size=3) | JSON, JSON, st.booleans())
def test_any_offer_is_refused_or_leaves_only_named_functions(offer, choice, able):
    with suppress(EngineError):
        kept = offered({"tools": offer, "tool_choice": choice}, None if able else "no")
        assert kept == {} or (able and kept["tools"])
        assert all(tool in (WEATHER, TIME) for tool in kept.get("tools", ()))
