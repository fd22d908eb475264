"""OpenAI's messages in the form that chat templates and TRL take."""

import json
import re
from collections.abc import Sequence
from typing import Any

from errata.engines.endpoint import Json
from errata.errors import ErrataError
from errata.text import final_answer

_ROLES = {"developer": "system"} | {role: role for role in ("system", "user", "assistant", "tool")}
# The forms of ChatML, Llama, DeepSeek, Gemma, Mistral and Qwen. A tokenizer reads such text as
# the token, so a client could write turns of its own into the training data.
_CONTROL = re.compile(
    r"<[|\uff5c][^\s<>]{1,60}>|</?s>|<(bos|eos|unk|pad|start_of_turn|end_of_turn)>|<</?SYS>>"
    r"|\[/?(INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_CALLS|TOOL_RESULTS)\]"
    r"|</?(think|tool_call|tool_response)>"
)


class Unusable(ErrataError):
    """A decision cannot be trained on. The argument is the cause, as a summary counts it."""


def conversation(messages: Sequence[Json]) -> list[Json]:
    turns = list(map(turn, messages))
    if not turns or turns[-1]["role"] not in ("user", "tool"):
        raise Unusable("malformed")
    return turns


def turn(message: Json) -> Json:
    """Returns a message with its content as one string, and without reasoning."""
    role = _ROLES.get(str(message.get("role")))
    content: str | None = _text(message.get("content"))
    if role == "assistant":
        content = final_answer(content or "")
    if role is None or content is None:
        raise Unusable("malformed")
    plain: Json = {"role": role, "content": content}
    if calls := message.get("tool_calls"):
        plain["tool_calls"] = _calls(calls)
    if role == "tool":
        named = ("name", "tool_call_id")
        plain |= {key: message[key] for key in named if isinstance(message.get(key), str)}
    return plain


def _text(content: object) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    texts = []
    for part in content if isinstance(content, list) else [None]:
        match part:
            case {"type": "text", "text": str(text)}:
                texts.append(text)
            case _:
                raise Unusable("notText")
    return "\n".join(texts)


def _calls(calls: Any) -> list[Json]:
    found = []
    for call in calls if isinstance(calls, list) else [calls]:
        match call:
            case {"function": {"name": str(name)} as function}:
                given = {"id": call["id"]} if isinstance(call.get("id"), str) else {}
                called = {"name": name, "arguments": _arguments(function.get("arguments") or {})}
                found.append(given | {"type": "function", "function": called})
            case _:
                raise Unusable("malformed")
    return found


def _arguments(arguments: object) -> Json:
    """Parses a tool call's arguments: OpenAI sends a string, and templates want the object."""
    try:
        parsed = json.loads(arguments, parse_int=_int) if isinstance(arguments, str) else arguments
        json.dumps(parsed, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise Unusable("malformed") from None
    if not isinstance(parsed, dict):
        raise Unusable("malformed")
    return parsed


def _int(digits: str) -> int:
    """Refuses an integer of more than 64 bits, with which `datasets` could read none of the
    rows."""
    if not -(2**63) <= (number := int(digits)) < 2**64:
        raise Unusable("malformed")
    return number


def spells_control(value: object, tokens: Sequence[str] = ()) -> bool:
    """Whether any text in it is a well-known control token, or one of these."""
    text = json.dumps(value, ensure_ascii=False)
    return bool(_CONTROL.search(text)) or any(token in text for token in tokens)


def said(reply: Json) -> str:
    """A reply as one text, apart from what differs each time it is given or typed."""
    calls = [call["function"] for call in reply.get("tool_calls", ())]
    text = "\n".join(line.rstrip() for line in reply["content"].strip().splitlines())
    return f"{text}\n{json.dumps(calls, sort_keys=True, ensure_ascii=False)}" if calls else text
