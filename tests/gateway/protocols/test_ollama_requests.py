"""Reading Ollama's requests, whatever they hold."""

import json

import orjson
from hypothesis import given, settings
from hypothesis import strategies as st

from errata_gateway.protocols.ollama.requests import Chat, Generate
from errata_gateway.web import bodies
from errata_gateway.web.errors import HttpError
from tests.gateway.protocols.test_ollama_api import CHAT, SAMPLING, call

JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)
FULL = CHAT | {
    "messages": [
        {"role": "assistant", "thinking": "So.", "tool_calls": [call("f", {"a": 1}, id="a")]},
        {"role": "tool", "content": "9", "images": ["AAAA"], "tool_name": "f", "tool_call_id": ""},
    ],
    "tools": [{"function": {"name": "f", "description": "", "parameters": {}}}],
    "options": SAMPLING | {"num_predict": 1},
    **{"stream": True, "think": True, "format": "json", "keep_alive": 0},
    **{"logprobs": True, "top_logprobs": 1, "prompt": "Hi", "system": "", "images": ["AAAA"]},
    **{"raw": False, "template": "", "suffix": "", "context": []},
}


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from [(key,), *((key, *rest) for rest in places(value[key]))]


@settings(max_examples=50)
@given(JSON)
def test_any_value_in_any_field_is_translated_or_refused_by_name(value):
    for *path, last in places(FULL):
        parent = body = json.loads(json.dumps(FULL))
        for key in path:
            parent = parent[key]
        parent[last] = value
        for kind in (Chat, Generate):
            try:
                sent = kind.read(bodies.parse(json.dumps(body).encode())).openai()
            except HttpError as refusal:
                status, message = refusal.status, str(refusal)
            else:
                assert sent is None or orjson.loads(orjson.dumps(sent))["messages"]
                continue
            assert status == 400
            assert message.startswith("`" + ".".join(map(str, (*path, last))))
