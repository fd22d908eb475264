"""A request to the Responses API, and the OpenAI chat body that it means."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from errata_gateway.protocols.fields import Fields, Items, chat_content, unsupported
from errata_gateway.protocols.request import Json
from errata_gateway.protocols.responses import ids
from errata_gateway.protocols.transcript import join_tool_calls
from errata_gateway.web.errors import HttpError

MOST_REFERENCES = 500
_AS_IN_CHAT = {"model", "stream", "temperature", "top_p", "metadata", "store"}
_AS_IN_CHAT |= {"user", "safety_identifier"}
_SEND_ALL = "Send the whole conversation as `input`"


def _as_parts(content: object) -> object:
    return [{"type": "input_text", "text": content}] if isinstance(content, str) else content


class _Part(Fields):
    type: str
    text: str = ""
    refusal: str = ""
    image_url: str | None = None

    def for_chat(self) -> Json:
        if self.type == "input_image" and self.image_url:
            return {"type": "image_url", "image_url": {"url": self.image_url}}
        if self.type.endswith("text") or self.type == "refusal":
            return {"type": "text", "text": self.text or self.refusal}
        raise unsupported(self.type[:80], "content must be text, or an image with `image_url`")


_Parts = Annotated[Items[_Part], BeforeValidator(_as_parts)]


class _Item(Fields):
    type: str | None = None
    id: str = Field(default="", max_length=256)
    role: Literal["system", "developer", "user", "assistant"] | None = None
    content: _Parts = []
    summary: _Parts = []
    call_id: str = ""
    name: str = ""
    arguments: str = ""
    output: _Parts = []

    @property
    def kind(self) -> str:
        return self.type or ("message" if self.role else "item_reference")


class _Tool(Fields):
    type: str
    name: str = ""
    description: str = ""
    parameters: dict[str, Any] | None = None


class _Format(Fields):
    type: Literal["text", "json_object", "json_schema"] = "text"
    name: str = "reply"
    schema_: dict[str, Any] = Field(default={}, alias="schema")


class _Text(Fields):
    format: _Format = _Format()


class _Reasoning(Fields):
    effort: str | None = None


def _as_items(given: object) -> object:
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


class ResponsesRequest(Fields):
    model: str
    input: Annotated[Items[_Item], BeforeValidator(_as_items)] = []
    instructions: str | None = None
    previous_response_id: str | None = Field(default=None, max_length=256)
    stream: bool = False
    store: bool = True
    max_output_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = None
    top_p: float | None = None
    tools: Items[_Tool] = []
    tool_choice: Any = "auto"
    parallel_tool_calls: bool | None = None
    text: _Text = _Text()
    reasoning: _Reasoning = _Reasoning()
    metadata: dict[str, Any] | None = None
    user: str | None = None
    safety_identifier: str | None = None
    background: bool = False
    conversation: Any = None
    prompt: Any = None

    def referenced(self) -> set[str]:
        """The completions whose items the input names instead of repeating them."""
        items = (ids.read_item(item.id) for item in self.input if item.kind == "item_reference")
        found = {item[2] for item in items if item}
        if len(found) > MOST_REFERENCES:
            message = f"`input` can refer to the items of at most {MOST_REFERENCES} responses."
            raise HttpError(400, "invalid_value", message, "input")
        return found

    def for_chat(self, previous: Json | None, referenced: Mapping[str, Json]) -> Json:
        """Returns the OpenAI chat body that this request means.

        `previous` and `referenced` are the history's entries for the responses that it refers to.
        """
        for name in ("background", "conversation", "prompt"):
            if getattr(self, name):
                raise unsupported(name, "Errata keeps only responses, for `previous_response_id`")
        messages = [{"role": "system", "content": self.instructions}] if self.instructions else []
        turns = _Turns([*messages, *(_conversation(previous) if previous else ())])
        for item in self.input:
            turns.add(_resolved(item, referenced) if item.kind == "item_reference" else item)
        if not turns.messages:
            raise HttpError(400, "invalid_value", "`input` must hold a message.", "input")
        body = self.model_dump(include=_AS_IN_CHAT, exclude_none=True, exclude_unset=True)
        body |= {"messages": turns.messages, "max_tokens": self.max_output_tokens}
        if self.stream:
            body["stream_options"] = {"include_usage": True}
        if self.reasoning.effort:
            body["reasoning_effort"] = self.reasoning.effort
        return body | self._tools() | self._format()

    def functions(self) -> list[Json]:
        """Returns the function tools. Any other kind would run at OpenAI, so offering it does
        nothing."""
        return [
            tool.model_dump(include={"name", "description"})
            | {"parameters": tool.parameters or {"type": "object", "properties": {}}}
            for tool in self.tools
            if tool.type == "function"
        ]

    def _tools(self) -> Json:
        functions, choice = self.functions(), self.tool_choice
        match choice:
            case "auto" | "none" if not functions:
                return {}
            case "auto" | "none" | "required":
                pass
            case {"type": "function", "name": str(name)}:
                choice = {"type": "function", "function": {"name": name}}
            case _:
                raise unsupported("tool_choice", "it must be auto, none, required or a function")
        tools = [{"type": "function", "function": function} for function in functions]
        parallel = self.model_dump(include={"parallel_tool_calls"}, exclude_none=True)
        return {"tools": tools, "tool_choice": choice} | parallel

    def _format(self) -> Json:
        wanted = self.text.format
        if wanted.type == "json_schema":
            schema = {"name": wanted.name, "schema": wanted.schema_}
            return {"response_format": {"type": wanted.type, "json_schema": schema}}
        return {"response_format": {"type": wanted.type}} if wanted.type == "json_object" else {}


class _Turns:
    """Joins items into chat messages: one turn of the assistant's is several items."""

    def __init__(self, messages: list[Json]) -> None:
        self.messages = messages
        self._reasoning = ""

    def add(self, item: _Item) -> None:
        if item.kind == "reasoning":
            self._reasoning = "\n".join(part.text for part in item.content or item.summary)
        elif item.kind == "message" and item.role:
            self._append("system" if item.role == "developer" else item.role, item.content)
        elif item.kind == "function_call":
            if not self.messages or self.messages[-1]["role"] != "assistant":
                self._append("assistant", [])
            call = _call(item.call_id, item.name, item.arguments)
            self.messages[-1].setdefault("tool_calls", []).append(call)
        elif item.kind == "function_call_output":
            self._append("tool", item.output)
            self.messages[-1]["tool_call_id"] = item.call_id
        else:
            why = "items must be messages with a role, reasoning, function calls or their outputs"
            raise unsupported(item.kind[:80], why)

    def _append(self, role: str, parts: list[_Part]) -> None:
        message = {"role": role, "content": chat_content([part.for_chat() for part in parts])}
        if role == "assistant" and self._reasoning:
            message["reasoning_content"] = self._reasoning
        self._reasoning = ""
        self.messages.append(message)


def _call(call_id: str, name: str, arguments: str) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def reply_of(entry: Json) -> Json:
    """The assistant's message that an entry of the history ends with."""
    reply = {"role": "assistant", "content": entry["answer"] or ""}
    if entry["reasoning"]:
        reply["reasoning_content"] = entry["reasoning"]
    if calls := join_tool_calls(entry["tool_calls"] or ()):
        reply["tool_calls"] = [
            _call(call.known_as(entry["id"]), call.name, call.arguments or "{}") for call in calls
        ]
    return reply


def _conversation(entry: Json) -> list[Json]:
    """An earlier response's conversation. As at OpenAI, its `instructions` do not carry over."""
    messages = entry["messages"]
    lists = (turn["content"] for turn in messages or () if isinstance(turn.get("content"), list))
    if messages is None or any("text" not in part for parts in lists for part in parts):
        why = f"the history keeps no images, and no conversation of over 1 MiB. {_SEND_ALL}"
        raise unsupported("previous_response_id", why)
    return [*messages[1 if entry.get("instructed") else 0 :], reply_of(entry)]


def _resolved(reference: _Item, entries: Mapping[str, Json]) -> _Item:
    if (named := ids.read_item(reference.id)) is not None:
        prefix, number, completion = named
        entry = entries[completion]
        if prefix == "rs":
            return _Item.read({"type": "reasoning", "content": entry["reasoning"]})
        if prefix == "msg":
            return _Item.read({"role": "assistant", "content": entry["answer"]})
        for call in join_tool_calls(entry["tool_calls"] or ()):
            if call.index == number:
                given = {"call_id": call.known_as(completion), "name": call.name}
                arguments = call.arguments or "{}"
                return _Item.read({"type": "function_call", "arguments": arguments} | given)
    message = f"There is no item {reference.id!r}. {_SEND_ALL}."
    raise HttpError(404, "item_not_found", message, "input")
