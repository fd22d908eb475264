"""A request to the Messages API, and the OpenAI chat body that it means."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import orjson
from pydantic import BeforeValidator, Field

from errata_gateway.protocols.fields import Fields, Items, chat_content, unsupported
from errata_gateway.protocols.request import Json

_CHOICES = {"auto": "auto", "any": "required", "none": "none"}
_NOT_CONTENT = ("thinking", "redacted_thinking", "tool_use", "tool_result")


def _as_blocks(content: object) -> object:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class _Source(Fields):
    type: str
    media_type: str = ""
    data: str = ""
    url: str = ""


class _Content(Fields):
    type: str
    text: str = ""
    source: _Source | None = None

    def for_chat(self) -> Json:
        match self.type, self.source:
            case "text", _:
                return {"type": "text", "text": self.text}
            case "document", _Source(type="text", data=text):
                return {"type": "text", "text": text}
            case "image", _Source(type="base64" | "url") as image:
                url = image.url or f"data:{image.media_type};base64,{image.data}"
                return {"type": "image_url", "image_url": {"url": url}}
        raise unsupported(self.type[:80], "content must be text, a plain-text document or an image")


_Contents = Annotated[Items[_Content], BeforeValidator(_as_blocks)]


class _Block(_Content):
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str = ""
    content: _Contents = []


class _Message(Fields):
    role: Literal["user", "assistant", "system"]
    content: Annotated[Items[_Block], BeforeValidator(_as_blocks)]

    def for_chat(self) -> Iterator[Json]:
        """Yields the message in OpenAI's form, where each tool's result is a message of its own."""
        results = self._blocks("tool_result")
        for result in results:
            content = _joined(result.content)
            yield {"role": "tool", "tool_call_id": result.tool_use_id, "content": content}
        said = [block for block in self.content if block.type not in _NOT_CONTENT]
        if results and not said:
            return
        message: Json = {"role": self.role, "content": _joined(said)}
        if thoughts := self._blocks("thinking"):
            message["reasoning_content"] = "\n".join(block.thinking for block in thoughts)
        if calls := self._blocks("tool_use"):
            message["tool_calls"] = list(map(_call, calls))
        yield message

    def _blocks(self, kind: str) -> list[_Block]:
        return [block for block in self.content if block.type == kind]


def _joined(blocks: Sequence[_Content]) -> str | list[Json]:
    return chat_content([block.for_chat() for block in blocks])


def _call(block: _Block) -> Json:
    function = {"name": block.name, "arguments": orjson.dumps(block.input).decode()}
    return {"id": block.id, "type": "function", "function": function}


class _Tool(Fields):
    name: str = ""
    description: str = ""
    input_schema: dict[str, Any] | None = Field(default=None, serialization_alias="parameters")


class _ToolChoice(Fields):
    type: Literal["auto", "any", "none", "tool"] = "auto"
    name: str = ""
    disable_parallel_tool_use: bool = False


class _Thinking(Fields):
    type: str


class _Format(Fields):
    schema_: dict[str, Any] = Field(alias="schema")


class _OutputConfig(Fields):
    format: _Format | None = None


class _Metadata(Fields):
    user_id: str | None = None
    errata_question: str | None = None


class MessagesRequest(Fields):
    model: str
    messages: Items[_Message] = Field(min_length=1)
    system: _Contents = []
    stream: bool = False
    max_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = Field(default=None, ge=0, lt=2**31)
    stop_sequences: Items[str] = []
    tools: Items[_Tool] = []
    tool_choice: _ToolChoice = _ToolChoice()
    thinking: _Thinking | None = None
    output_config: _OutputConfig = _OutputConfig()
    metadata: _Metadata = _Metadata()

    def for_chat(self) -> Json:
        """Returns the OpenAI chat body that this request means."""
        as_in_chat = {"model", "stream", "max_tokens", "temperature", "top_p", "top_k"}
        body = self.model_dump(include=as_in_chat, exclude_none=True)
        system = [{"role": "system", "content": _joined(self.system)}] if self.system else []
        turns = (turn for message in self.messages for turn in message.for_chat())
        body["messages"] = [*system, *turns]
        body["metadata"] = {"errata_question": self.metadata.errata_question}
        if self.metadata.user_id:
            body["user"] = self.metadata.user_id
        if self.stream:
            body["stream_options"] = {"include_usage": True}
        if self.stop_sequences:
            body["stop"] = self.stop_sequences
        # The other types leave it to the model, and so to the ModelSource's default.
        if self.thinking and self.thinking.type in ("enabled", "disabled"):
            body["chat_template_kwargs"] = {"enable_thinking": self.thinking.type == "enabled"}
        if wanted := self.output_config.format:
            schema = {"name": "reply", "schema": wanted.schema_}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body | self._tools()

    def _tools(self) -> Json:
        # A tool without a schema is one of Anthropic's own, so offering it does nothing.
        own = [
            tool.model_dump(by_alias=True) for tool in self.tools if tool.input_schema is not None
        ]
        choice = self.tool_choice
        if not own and choice.type in ("auto", "none"):
            return {}
        named = {"type": "function", "function": {"name": choice.name}}
        serial = {"parallel_tool_calls": False} if choice.disable_parallel_tool_use else {}
        tools = [{"type": "function", "function": function} for function in own]
        return {"tools": tools, "tool_choice": _CHOICES.get(choice.type, named)} | serial
