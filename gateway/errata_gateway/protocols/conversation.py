"""Reading a chat request: what is asked, and what the engine is sent."""

from typing import Any

from errata import thinking
from errata.resources import ModelSource
from errata.scopes import Decision, Turns
from errata.text import final_answer
from errata_gateway.routing.conversation import Conversation
from errata_gateway.web.errors import HttpError

_TOKEN_LIMITS = ("max_completion_tokens", "max_tokens")
# Each of these makes the engine continue a different prompt, or constrains what it may say.
_CONSTRAINTS = (
    *("grammar", "json_schema", "logit_bias", "chat_template", "function_call"),
    *("structured_outputs", "allowed_token_ids", "bad_words", "documents"),
)
_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}


def _invalid(param: str, message: str) -> HttpError:
    return HttpError(400, "invalid_value", f"`{param}` {message}.", param)


def for_engine(body: dict[str, Any], model: ModelSource) -> dict[str, Any]:
    """The client's own body, with the token limit. The sidecar takes out the engine's controls."""
    messages = body.get("messages")
    if not (messages and isinstance(messages, list) and all(type(m) is dict for m in messages)):
        raise _invalid("messages", "must be a list of one or more message objects")
    if not isinstance(body.get("stream"), bool | None):
        raise _invalid("stream", "must be true or false")
    limits = {name: body[name] for name in _TOKEN_LIMITS if body.get(name) is not None}
    for name, limit in limits.items():
        # Some clients send -1, which llama.cpp reads as no limit.
        if type(limit) is not int or (limit < 1 and limit != -1):
            raise _invalid(name, "must be a whole number of at least 1")
    most, asked = model.spec.runtime.max_tokens, next(iter(limits.values()), -1)
    kept = {name: value for name, value in body.items() if name not in _TOKEN_LIMITS}
    return kept | {"max_tokens": most if asked == -1 else min(asked, most)}


def read(body: dict[str, Any], model: ModelSource) -> Conversation | Decision:
    """The plain question in a request, or why it can only go to the base."""
    options = body.get("chat_template_kwargs") or {}
    if not isinstance(options, dict) or not set(options) <= {"enable_thinking"}:
        return Decision("template-options")
    if body.get("add_generation_prompt") is False:
        return Decision("template-options")
    settings = mode(body, model)
    if settings.obstacle:
        return Decision(settings.obstacle)
    if body.get("response_format") not in (None, {"type": "text"}):
        return Decision("constrained-output")
    if body.get("tool_choice") not in (None, "auto", "none"):
        return Decision("forced-tool")
    if any(body.get(name) for name in _CONSTRAINTS):
        return Decision("constrained-output")

    turns = plain_turns(body["messages"])
    if isinstance(turns, Decision):
        return turns
    role, _ = turns[-1]
    if role != "user":
        return Decision("no-question")
    return Conversation(turns, settings.thinking)


def mode(body: dict[str, Any], model: ModelSource) -> thinking.Mode:
    return thinking.mode(body, model.spec.runtime, can_think=model.thinks(True))


def plain_turns(messages: list[dict[str, Any]]) -> Turns | Decision:
    """With the assistant's earlier turns as their final answers."""
    turns = []
    for number, message in enumerate(messages, 1):
        role, content = _ROLES.get(str(message.get("role"))), message.get("content")
        if role is None or message.get("tool_calls"):
            return Decision("tool-turn")
        earlier_reply = role == "assistant" and number < len(messages)
        if (text := _text("" if earlier_reply and content is None else content)) is None:
            return Decision("not-text")
        if earlier_reply and not (text := final_answer(text) or "").strip():
            return Decision("malformed-history")
        turns.append((role, text))
    return tuple(turns)


def said_by_user(messages: list[dict[str, Any]]) -> list[str]:
    """The text of the user's turns, whatever else they or the conversation hold."""
    texts = []
    for message in messages:
        if str(message.get("role")).lower() == "user":
            content = message.get("content")
            parts = content if isinstance(content, list) else [content]
            found = (part.get("text") if isinstance(part, dict) else part for part in parts)
            texts.append("\n".join(text for text in found if isinstance(text, str)))
    return texts


def _text(content: object) -> str | None:
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return None
    texts = [
        part["text"]
        for part in content
        if isinstance(part, dict) and part.get("type") == "text" and type(part.get("text")) is str
    ]
    return "\n".join(texts) if len(texts) == len(content) else None
