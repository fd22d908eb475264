"""A real tool call, and the turn after it, on any engine that can make one."""

import json

import httpx
import pytest

from tests.support.asking import user
from tests.support.services.server import KEY, Server

GRANITE = "ibm-granite/granite-4.0-350m"
QUESTION = "What is the weather in Boston?"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "get_weather", "description": "The weather in a city.", "parameters": CITY}
TIME = {"name": "get_time", "description": "The time in a city.", "parameters": CITY}
TOOLS = [{"type": "function", "function": function} for function in (WEATHER, TIME)]
SETTINGS = {"model": "chat", "temperature": 0, "max_tokens": 48}


def post(server, path, body):
    headers = {"Authorization": f"Bearer {KEY}"}
    url = f"http://{server.address}{path}"
    reply = httpx.post(url, json=body, headers=headers, timeout=300, trust_env=False)
    return reply.raise_for_status().json()


class ToolCalls:
    runtime: dict

    @staticmethod
    def uri():
        return f"hf://{GRANITE}"

    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, tmp_path_factory):
        spec = {
            "source": {"uri": cls.uri()},
            "runtime": {"contextSize": 1024, "slots": 1, "queueSeconds": 300, **cls.runtime},
            "routing": {"judge": "none"},
        }
        with Server(tmp_path_factory.mktemp("serve"), spec).running() as server:
            yield server

    def test_a_tool_is_called_and_its_result_is_read(self, server):
        assert "tools" in post(server, "/api/show", {"model": "chat"})["capabilities"]
        create = server.client.chat.completions.create
        (choice,) = create(messages=user(QUESTION), tools=TOOLS, **SETTINGS).choices
        (call,) = choice.message.tool_calls
        assert (choice.finish_reason, call.function.name) == ("tool_calls", "get_weather")
        assert json.loads(call.function.arguments) == {"city": "Boston"}

        result = {"role": "tool", "tool_call_id": call.id, "content": "It is 17 degrees."}
        messages = [*user(QUESTION), choice.message, result]
        assert "17" in create(messages=messages, tools=TOOLS, **SETTINGS).choices[0].message.content

    def test_a_call_streams_through_the_responses_api(self, server):
        tools = [{"type": "function", **function} for function in (WEATHER, TIME)]
        asked = {"model": "chat", "input": QUESTION, "tools": tools, "temperature": 0}
        *_, last = server.client.responses.create(**asked, stream=True)
        (call,) = last.response.output
        assert (call.name, json.loads(call.arguments)) == ("get_weather", {"city": "Boston"})

    def test_a_call_comes_through_the_messages_api(self, server):
        tools = [
            {"name": tool["name"], "description": tool["description"], "input_schema": CITY}
            for tool in (WEATHER, TIME)
        ]
        reply = post(
            server, "/v1/messages", SETTINGS | {"messages": user(QUESTION), "tools": tools}
        )
        (call,) = reply["content"]
        assert (reply["stop_reason"], call["input"]) == ("tool_use", {"city": "Boston"})

    def test_a_named_tool_is_the_one_that_is_called(self, server):
        choice = {"type": "function", "function": {"name": "get_time"}}
        both = user("What is the weather in Boston, and what is the time there?")
        reply = server.client.chat.completions.create(
            messages=both, tools=TOOLS, tool_choice=choice, **SETTINGS
        )
        assert reply.choices[0].message.tool_calls[0].function.name == "get_time"
