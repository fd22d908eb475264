"""The typed chat request that every protocol is decoded to."""

from dataclasses import dataclass, replace
from typing import Any, Self

from errata.engines import thinking
from errata.engines.sidecar import PROMPT_FIELD
from errata.repair.scopes import Turns
from errata.resources import ModelSource, is_blank
from errata.text import final_answer
from errata_gateway.route_reasons import RouteReason
from errata_gateway.web.errors import HttpError

Json = dict[str, Any]

MOST_QUESTION_CHARACTERS = 32_000
MOST_USER_CHARACTERS = 1000
_QUESTION_FIELD = "errata_question"
_TOKEN_LIMITS = ("max_completion_tokens", "max_tokens")
_NOT_PASSED_ON = (*_TOKEN_LIMITS, PROMPT_FIELD)
_STREAM_FIELDS = ("stream", "stream_options")
# Each of these makes the engine continue a different prompt, or constrains what it may say.
_CONSTRAINTS = (
    *("grammar", "json_schema", "logit_bias", "chat_template", "function_call"),
    *("structured_outputs", "allowed_token_ids", "bad_words", "documents"),
)
_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}


@dataclass(frozen=True)
class ChatRequest:
    """What a client asks, whichever protocol it spoke."""

    fields: Json
    """What an engine is sent, apart from the token limit. Every engine speaks OpenAI's chat, so
    these have that form, and they include the fields that the gateway does not know."""
    messages: list[Json]
    stream: bool
    max_tokens: int | None
    """The client's own limit."""
    named_question: str | None
    """The end user's own words, from `metadata.errata_question`."""
    turns: Turns
    """Each turn's role and text. It is empty if the messages cannot be read as text."""
    obstacle: RouteReason | None
    """Why no repair can apply to this request on any model, if none can."""
    user: str | None = None
    """The client's id for its end user."""
    safety_identifier: str | None = None
    """OpenAI's successor to `user`. A client may send both."""
    store: bool = True
    """Whether the client lets the conversation be kept."""
    instructed: bool = False
    """Whether the first message is the `instructions` of a request to the Responses API."""
    prompt: str | None = None
    """For a text completion, what the base continues in place of the messages."""

    @classmethod
    def read(cls, body: Json) -> Self:
        """Reads an OpenAI chat body. Raises a 400 that names the field if one is malformed."""
        messages = body.get("messages")
        if not (messages and isinstance(messages, list) and all(type(m) is dict for m in messages)):
            raise _invalid("messages", "must be a list of one or more message objects")
        for switch in ("stream", "store"):
            if not isinstance(body.get(switch), bool | None):
                raise _invalid(switch, "must be true or false")
        fields = {name: value for name, value in body.items() if name not in _NOT_PASSED_ON}
        named_question = _take_named_question(fields)
        turns = read_turns(messages)
        return cls(
            fields=fields,
            messages=messages,
            stream=bool(body.get("stream")),
            max_tokens=_token_limit(body),
            named_question=named_question,
            turns=() if isinstance(turns, str) else turns,
            obstacle=_obstacle(body, turns),
            user=_user_id(body, "user"),
            safety_identifier=_user_id(body, "safety_identifier"),
            store=body.get("store") is not False,
        )

    @property
    def wants_usage(self) -> bool:
        """Whether the client asks for a stream to end with its token counts."""
        options = self.fields.get("stream_options")
        return isinstance(options, dict) and bool(options.get("include_usage"))

    @property
    def has_tool_turns(self) -> bool:
        return any(_calls_tools(message) or _role(message) == "tool" for message in self.messages)

    def mode(self, model: ModelSource) -> thinking.Mode:
        """The thinking mode that this model runs the request in."""
        return thinking.mode(
            self.fields, model.spec.runtime, model.thinks(True), model.always_thinks
        )

    def token_limit(self, model: ModelSource) -> int:
        most = model.spec.runtime.max_tokens
        return min(self.max_tokens or most, most)

    def for_base(self, model: ModelSource) -> Json:
        """The body that the base is sent. The sidecar takes the engine's controls out of it."""
        prompt = {} if self.prompt is None else {PROMPT_FIELD: self.prompt}
        return self.fields | prompt | {"max_tokens": self.token_limit(model)}

    def unstreamed(self) -> Self:
        """The same request, asking for a whole reply."""
        fields = {name: value for name, value in self.fields.items() if name not in _STREAM_FIELDS}
        return replace(self, fields=fields, stream=False)


def said_by_user(messages: list[Json]) -> list[str]:
    """The text of the user's turns, whatever else they or the conversation hold."""
    texts = []
    for message in messages:
        if str(message.get("role")).lower() == "user":
            content = message.get("content")
            parts = content if isinstance(content, list) else [content]
            found = (part.get("text") if isinstance(part, dict) else part for part in parts)
            texts.append("\n".join(text for text in found if isinstance(text, str)))
    return texts


def _invalid(param: str, message: str) -> HttpError:
    return HttpError(400, "invalid_value", f"`{param}` {message}.", param)


def _user_id(body: Json, name: str) -> str | None:
    """Reads an end user's id, and refuses a malformed one.

    If it were ignored, that person's entries would be beyond an erasure's reach.
    """
    given = body.get(name)
    if given is None:
        return None
    if type(given) not in (str, int) or len(str(given)) > MOST_USER_CHARACTERS:
        raise _invalid(name, f"must be a string of at most {MOST_USER_CHARACTERS:,} characters")
    return str(given).strip() or None


def _token_limit(body: Json) -> int | None:
    limits = {name: body[name] for name in _TOKEN_LIMITS if body.get(name) is not None}
    for name, limit in limits.items():
        # Some clients send -1, which llama.cpp reads as no limit.
        if type(limit) is not int or (limit < 1 and limit != -1):
            raise _invalid(name, "must be a whole number of at least 1")
    first: int = next(iter(limits.values()), -1)
    return None if first == -1 else first


def _take_named_question(fields: Json) -> str | None:
    """Removes `metadata.errata_question` from the fields, since it is meant for the gateway."""
    metadata = fields.get("metadata")
    if not isinstance(metadata, dict | None):
        raise _invalid("metadata", "must be an object")
    if not metadata or _QUESTION_FIELD not in metadata:
        return None
    fields["metadata"] = others = dict(metadata)
    question, param = others.pop(_QUESTION_FIELD), f"metadata.{_QUESTION_FIELD}"
    if not others:
        del fields["metadata"]
    if question is None:
        return None
    if not isinstance(question, str):
        raise _invalid(param, "must be a string")
    if len(question) > MOST_QUESTION_CHARACTERS:
        raise _invalid(param, f"can have at most {MOST_QUESTION_CHARACTERS:,} characters")
    return None if is_blank(question) else question


def _obstacle(body: Json, turns: Turns | RouteReason) -> RouteReason | None:
    """Returns why no repair can answer this request, or None if one may."""
    options = body.get("chat_template_kwargs") or {}
    if not isinstance(options, dict) or not set(options) <= {"enable_thinking"}:
        return RouteReason.TEMPLATE_OPTIONS
    if body.get("add_generation_prompt") is False:
        return RouteReason.TEMPLATE_OPTIONS
    if body.get("response_format") not in (None, {"type": "text"}):
        return RouteReason.CONSTRAINED_OUTPUT
    if body.get("tool_choice") not in (None, "auto", "none"):
        return RouteReason.FORCED_TOOL
    if any(body.get(name) for name in _CONSTRAINTS):
        return RouteReason.CONSTRAINED_OUTPUT
    if isinstance(turns, str):
        return turns
    asks = _role(body["messages"][-1]) in ("user", "tool")
    return None if asks and any(role == "user" for role, _ in turns) else RouteReason.NO_QUESTION


def read_turns(messages: list[Json]) -> Turns | RouteReason:
    """The messages as text, or the reason why they cannot be read so.

    An assistant's earlier turn counts as its final answer, and is left out if it only calls tools.
    """
    turns = []
    for number, message in enumerate(messages, 1):
        if (role := _role(message)) is None:
            return RouteReason.UNKNOWN_ROLE
        calls_tools = role == "assistant" and _calls_tools(message)
        earlier_reply = calls_tools or (role == "assistant" and number < len(messages))
        content = message.get("content")
        text = _text("" if content is None and (earlier_reply or role == "tool") else content)
        if text is None:
            return RouteReason.NOT_TEXT
        if earlier_reply and not (text := final_answer(text) or "").strip():
            if calls_tools:
                continue
            return RouteReason.MALFORMED_HISTORY
        turns.append((role, text))
    return tuple(turns)


def _role(message: Json) -> str | None:
    return _ROLES.get(str(message.get("role")))


def _calls_tools(message: Json) -> bool:
    return bool(message.get("tool_calls") or message.get("function_call"))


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
