"""The replies of the Messages API: one object, or a stream of content blocks."""

from collections.abc import Iterable, Iterator

import orjson

from errata_gateway.protocols.blocks import Block, Blocks, Change, named_event
from errata_gateway.protocols.engine import EVENT_STREAM
from errata_gateway.protocols.events import End, Event, Failure, KeepAlive, WholeEvent
from errata_gateway.protocols.request import ChatRequest, Json
from errata_gateway.web.errors import HttpError

_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    503: "overloaded_error",
}
_STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal"}
# For each kind of block, the type of its deltas and their field.
_DELTAS = {
    "reasoning": ("thinking_delta", "thinking"),
    "text": ("text_delta", "text"),
    "call": ("input_json_delta", "partial_json"),
}


def encode_error(error: HttpError) -> bytes:
    return orjson.dumps(_error(error))


def _error(error: HttpError) -> Json:
    other = "api_error" if error.status >= 500 else "invalid_request_error"
    problem = {"type": _ERROR_TYPES.get(error.status, other), "message": str(error)}
    return {"type": "error", "error": problem}


class MessagesCodec:
    stream_media_type = EVENT_STREAM

    def __init__(self, request: ChatRequest) -> None:
        self.request = request
        self._blocks = Blocks()

    def encode_whole(self, event: WholeEvent) -> bytes:
        if isinstance(event, Failure):
            return encode_error(event.error)
        self._blocks.take_whole(event)
        content = [_content(block, self._input(block)) for block in self._blocks.found]
        return orjson.dumps(self._message() | {"content": content} | self._ending())

    def encode_streamed(self, event: Event) -> bytes:
        return b"".join(map(named_event, self._events(event)))

    def _events(self, event: Event) -> Iterator[Json]:
        if isinstance(event, KeepAlive):
            yield {"type": "ping"}
        elif isinstance(event, Failure):
            yield _error(event.error)
        elif isinstance(event, End):
            yield from self._block_events(self._blocks.finish())
            yield {"type": "message_delta", "delta": self._ending(), "usage": self._usage()}
            yield {"type": "message_stop"}
        else:
            first = not self._blocks.id
            events = [*self._block_events(self._blocks.add(event))]
            if first:
                yield {"type": "message_start", "message": self._message()}
            yield from events

    def _block_events(self, changes: Iterable[Change]) -> Iterator[Json]:
        for stage, block, text in changes:
            where = {"index": block.position}
            if stage == "start":
                yield {"type": "content_block_start", "content_block": _content(block, {})} | where
            elif stage == "end":
                yield {"type": "content_block_stop"} | where
            else:
                self._input(block)
                kind, field = _DELTAS[block.kind]
                yield {"type": "content_block_delta", "delta": {"type": kind, field: text}} | where

    def _input(self, block: Block) -> Json:
        """Returns a call's arguments as an object, the only form that this protocol allows."""
        if block.call is None:
            return {}
        try:
            arguments = orjson.loads(block.text)
        except orjson.JSONDecodeError:
            arguments = None
        if isinstance(arguments, dict):
            return arguments
        if self._blocks.choice.finish_reason == "length":
            return {}
        message = "The engine sent a tool call whose arguments are no object."
        raise HttpError(502, "engine_error", message)

    def _message(self) -> Json:
        review = {"review": self._blocks.review} if self._blocks.review else {}
        return review | {
            "id": f"msg_{self._blocks.id}",
            "type": "message",
            "role": "assistant",
            "model": self.request.fields["model"],
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": self._usage(),
        }

    def _ending(self) -> Json:
        """Returns why the reply ended.

        It never names a stop sequence, because engines do not agree on telling one from the turn's
        end.
        """
        choice = self._blocks.choice
        usual = "tool_use" if choice.tool_calls else "end_turn"
        reason = _STOP_REASONS.get(choice.finish_reason or "", usual)
        return {"stop_reason": reason, "stop_sequence": None}

    def _usage(self) -> Json:
        """Returns the token counts.

        In this protocol, the input's count leaves out what was cached.
        """
        (prompt, reply), cached = self._blocks.transcript.tokens, self._blocks.cached_tokens
        counts = {"input_tokens": max(prompt - cached, 0), "cache_read_input_tokens": cached}
        return counts | {"output_tokens": reply}


def _content(block: Block, arguments: Json) -> Json:
    if call := block.call:
        return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}
    if block.kind == "reasoning":
        return {"type": "thinking", "thinking": block.text, "signature": ""}
    return {"type": "text", "text": block.text}
