"""Ollama's requests, and the OpenAI chat body that each one means."""

import base64
import re
from collections.abc import Iterator
from typing import Annotated, Any

import orjson
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
)
from pydantic_core import PydanticCustomError

from errata_gateway.protocols.fields import Fields, Items
from errata_gateway.web.errors import HttpError

_LEVELS = ("low", "medium", "high", "max")
_IMAGE_TYPES = {b"\x89PNG": "png", b"GIF8": "gif", b"RIFF": "webp"}
# Matching results to calls is quadratic in this.
_MOST_CALLS = 256


def _truncated(value: object) -> object:
    return int(value) if isinstance(value, float) else value


def _think(value: object) -> bool:
    if not isinstance(value, bool) and value not in _LEVELS:
        raise PydanticCustomError("think", f"must be a boolean or one of {', '.join(_LEVELS)}")
    return bool(value)


def _response_format(value: object) -> dict[str, Any] | None:
    if value in ("json", {}):
        value = {"type": "object"}  # llama-server lets `json_object` say anything.
    if isinstance(value, dict):
        return {"type": "json_schema", "json_schema": {"name": "reply", "schema": value}}
    if value != "":
        raise PydanticCustomError("format", 'must be "json" or a JSON schema')
    return None


def _is_zero(duration: object) -> bool:
    if type(duration) not in (str, int, float):
        raise PydanticCustomError("duration", 'must be a number or a duration, such as "5m"')
    return set(re.findall("[0-9]", str(duration))) == {"0"}


def _data_url(image: str) -> str:
    image = image.replace("\r", "").replace("\n", "")
    try:
        start = base64.b64decode(image, validate=True)[:4]
    except ValueError:
        raise PydanticCustomError("image", "must be an image in base64") from None
    return f"data:image/{_IMAGE_TYPES.get(start, 'jpeg')};base64,{image}"


_Whole = Annotated[int, Field(ge=-(2**63), lt=2**63), BeforeValidator(_truncated)]
_Images = Items[Annotated[str, AfterValidator(_data_url)]]


class _Fields(Fields):
    @classmethod
    def _spelt(cls, name: str) -> str:
        """Lowers a field's name, because Ollama's server, written in Go, ignores its case."""
        return name.lower()


class _Options(_Fields):
    """The options that steer a reply.

    Ollama's others load a model, which the ModelSource decides.
    """

    temperature: float | None = None
    top_p: float | None = None
    top_k: _Whole | None = None
    min_p: float | None = None
    typical_p: float | None = None
    seed: _Whole | None = None
    stop: Items[str] | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    repeat_penalty: float | None = None
    repeat_last_n: _Whole | None = None
    num_predict: _Whole = Field(default=-1, exclude=True)


class _Function(_Fields):
    name: str
    description: str = ""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}


class _Tool(_Fields):
    function: _Function


class _Called(_Fields):
    name: str
    arguments: dict[str, Any] = {}


class _Call(_Fields):
    id: str = ""
    function: _Called

    def openai(self, id_: str) -> dict[str, Any]:
        arguments = orjson.dumps(self.function.arguments).decode()
        function = {"name": self.function.name, "arguments": arguments}
        return {"id": id_, "type": "function", "function": function}


class _Message(_Fields):
    role: Annotated[str, AfterValidator(str.lower)]
    content: str = ""
    thinking: str = ""
    images: _Images = []
    tool_calls: Items[_Call] = Field(default=[], max_length=_MOST_CALLS)
    tool_name: str = ""
    tool_call_id: str = ""


def _content(text: str, images: list[str]) -> str | list[dict[str, Any]]:
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in images]
    return [*parts, {"type": "text", "text": text}] if parts else text


class Show(_Fields):
    """A request to `/api/show`."""

    model: str = ""
    name: str = ""
    """Another name for `model`. Ollama has deprecated it, but its own server still accepts it."""


class GenerationRequest(_Fields):
    """What a chat and a generate request share."""

    model: str = Field(min_length=1)
    stream: bool = True
    think: Annotated[bool | None, BeforeValidator(_think)] = None
    format: Annotated[dict[str, Any] | None, BeforeValidator(_response_format)] = None
    options: _Options = _Options()
    logprobs: bool = False
    top_logprobs: int = Field(default=0, ge=0, le=20)
    unload: Annotated[bool, BeforeValidator(_is_zero)] = Field(default=False, alias="keep_alive")

    def _settings(self) -> dict[str, Any]:
        body = self.options.model_dump(exclude_none=True) | {"stream": self.stream}
        if self.stream:
            body["stream_options"] = {"include_usage": True}
        if self.options.num_predict > 0:
            body["max_tokens"] = self.options.num_predict
        if self.think is not None:
            body["chat_template_kwargs"] = {"enable_thinking": self.think}
        if self.format:
            body["response_format"] = self.format
        if self.logprobs:
            # Asked for no alternatives, llama-server leaves out the chosen token too.
            body |= {"logprobs": True, "top_logprobs": max(self.top_logprobs, 1)}
        return body


class Chat(GenerationRequest):
    """A request to `/api/chat`."""

    messages: Items[_Message] = []
    tools: Items[_Tool] = []

    def openai(self) -> dict[str, Any] | None:
        """Returns the OpenAI chat body, or None if this only loads or unloads the model."""
        if not self.messages:
            return None
        body = self._settings() | {"messages": list(self._turns())}
        if self.tools:
            body["tools"] = [{"type": "function"} | tool.model_dump() for tool in self.tools]
        return body

    def _turns(self) -> Iterator[dict[str, Any]]:
        """Yields the messages in OpenAI's form, with an id for each tool call.

        OpenAI ties a result to its call by an id, which most Ollama clients do not keep.
        """
        unanswered: dict[str, str] = {}
        for number, message in enumerate(self.messages):
            content = _content(message.content, message.images)
            turn: dict[str, Any] = {"role": message.role, "content": content}
            if message.thinking:
                turn["reasoning_content"] = message.thinking
            if message.tool_calls:
                numbered = enumerate(message.tool_calls)
                calls = [call.openai(call.id or f"call_{number}_{n}") for n, call in numbered]
                unanswered = {call["id"]: call["function"]["name"] for call in calls}
                turn["tool_calls"] = calls
            if message.role == "tool":
                named = (id_ for id_, name in unanswered.items() if name == message.tool_name)
                oldest = next(iter(unanswered), f"call_{number}")
                turn["tool_call_id"] = id_ = message.tool_call_id or next(named, oldest)
                called = unanswered.pop(id_, "")
                if name := message.tool_name or called:
                    turn["name"] = name
            yield turn


class Generate(GenerationRequest):
    """A request to `/api/generate`."""

    prompt: str = ""
    system: str = ""
    images: _Images = []
    raw: bool = False
    template: str = ""
    suffix: str = ""
    context: Items[int] = []

    def openai(self) -> dict[str, Any] | None:
        """Returns the OpenAI chat body, or None if this only loads or unloads the model."""
        if not self.prompt:
            return None
        for name in ("raw", "template", "suffix", "context"):
            if getattr(self, name):
                message = f"`{name}` is not supported: it hides the conversation from the router. "
                message += "Send the turns as `messages` to /api/chat."
                raise HttpError(400, "unsupported_value", message, name)
        system = [{"role": "system", "content": self.system}] if self.system else []
        user = {"role": "user", "content": _content(self.prompt, self.images)}
        return self._settings() | {"messages": [*system, user]}
