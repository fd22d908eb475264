"""The real client libraries get a repaired answer with only the address, key and model set."""

# ruff: noqa: E501 - the programs are as short as a user would write them.

import re

import pytest

from tests.support.asking import MOON
from tests.support.manual import ROOT

SECTIONS = re.split(r"^### (.+)\n", (ROOT / "docs/clients.md").read_text(), flags=re.M)
EXAMPLES = [
    pytest.param(*block, "384" if title == "Embeddings" else MOON["answer"], id=title)
    for title, text in zip(SECTIONS[1::2], SECTIONS[2::2], strict=True)
    for block in re.findall(r"^```(python|js)\n(.+?)^```", text, re.M | re.S)
]

AGENT_WITH_A_TOOL = """
import asyncio, os, agents, openai
client = openai.AsyncOpenAI(base_url="http://localhost:8080/v1", api_key=os.environ["ERRATA_CLIENT_KEY"])
agents.set_default_openai_client(client, use_for_tracing=False)

@agents.function_tool
def weather(city: str) -> str:
    return "Warm"

async def main():
    agent = agents.Agent(name="Guide", model="chat", tools=[weather])
    result = agents.Runner.run_streamed(agent, QUESTION)
    async for _ in result.stream_events():
        pass
    print(result.final_output)

asyncio.run(main())
"""
PYDANTIC_AI_STREAM = """
import os, pydantic_ai
os.environ.update(OPENAI_BASE_URL="http://localhost:8080/v1", OPENAI_API_KEY=os.environ["ERRATA_CLIENT_KEY"])
agent = pydantic_ai.Agent("openai:chat")
first = agent.run_sync("Hello!", model_settings={"temperature": 0, "max_tokens": 16})
print(agent.run_stream_sync(QUESTION, message_history=first.all_messages()).get_output())
"""
# On a later turn, this SDK only names the assistant's earlier items.
VERCEL_LATER_TURN = """
import { createOpenAI } from "@ai-sdk/openai";
import { generateText } from "ai";
const model = createOpenAI({ baseURL: "http://localhost:8080/v1", apiKey: process.env.ERRATA_CLIENT_KEY })("chat");
const hello = { role: "user", content: "Hello!" };
const first = await generateText({ model, messages: [hello], temperature: 0, maxOutputTokens: 16 });
const messages = [hello, ...first.response.messages, { role: "user", content: QUESTION }];
console.log((await generateText({ model, messages })).text);
"""
LLAMAINDEX_CHAT = """
import os
from llama_index.core.llms import ChatMessage
from llama_index.llms.openai_like import OpenAILike
llm = OpenAILike(model="chat", api_base="http://localhost:8080/v1", api_key=os.environ["ERRATA_CLIENT_KEY"])
print("".join(piece.delta for piece in llm.stream_chat([ChatMessage(content=QUESTION)])))
"""


def test_the_manual_shows_every_client():
    assert len(EXAMPLES) == 12


@pytest.mark.parametrize(("language", "program", "printed"), EXAMPLES)
def test_the_manual_s_example_gets_the_repair_or_a_vector(run, language, program, printed):
    assert run(language, program) == printed


@pytest.mark.parametrize(
    ("language", "program"),
    [
        pytest.param("python", AGENT_WITH_A_TOOL, id="an agent with a tool"),
        pytest.param("python", PYDANTIC_AI_STREAM, id="Pydantic AI"),
        pytest.param("js", VERCEL_LATER_TURN, id="Vercel AI SDK"),
        pytest.param("python", LLAMAINDEX_CHAT, id="LlamaIndex"),
    ],
)
def test_streams_tools_and_later_turns_get_it_too(run, language, program):
    assert run(language, program.replace("QUESTION", repr(MOON["question"]))) == MOON["answer"]
