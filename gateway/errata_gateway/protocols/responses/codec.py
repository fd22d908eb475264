"""The replies of the Responses API: one object, or a stream of numbered events."""

import time
from collections.abc import Iterable, Iterator
from itertools import count

import orjson

from errata_gateway.protocols.blocks import Block, Blocks, Change, named_event
from errata_gateway.protocols.engine import EVENT_STREAM
from errata_gateway.protocols.events import End, Event, Failure, KeepAlive, Output, WholeEvent
from errata_gateway.protocols.request import ChatRequest, Json
from errata_gateway.protocols.responses import ids
from errata_gateway.protocols.responses.requests import ResponsesRequest, reply_of
from errata_gateway.web.errors import HttpError

_ECHOED = {"model", "instructions", "previous_response_id", "store", "max_output_tokens"}
_ECHOED |= {"temperature", "top_p", "tool_choice", "metadata", "user", "safety_identifier"}
_CUT_SHORT = {"length": "max_output_tokens", "content_filter": "content_filter"}
# What the events of each kind of block are called.
_EVENTS = {"reasoning": "reasoning_text", "text": "output_text", "call": "function_call_arguments"}


class ResponsesCodec:
    stream_media_type = EVENT_STREAM

    def __init__(self, asked: ResponsesRequest, request: ChatRequest, created: int = 0) -> None:
        self.request = request
        # It does not keep `asked`, which is a second copy of the conversation.
        self._settings = asked.model_dump(include=_ECHOED) | {
            "object": "response",
            "created_at": created or int(time.time()),
            "parallel_tool_calls": asked.parallel_tool_calls is not False,
            "tools": [{"type": "function", "strict": False} | tool for tool in asked.functions()],
        }
        self._blocks = Blocks()
        self._numbers = count()

    def encode_whole(self, event: WholeEvent) -> bytes:
        if isinstance(event, Failure):
            return event.error.body
        self._blocks.take_whole(event)
        return orjson.dumps(self._finished())

    def encode_streamed(self, event: Event) -> bytes:
        if isinstance(event, KeepAlive):
            return b": %b\n\n" % event.comment
        if isinstance(event, Failure):
            return self._frame(self._failed(event.error))
        if isinstance(event, End):
            sent = self._frame(self._events(self._blocks.finish()))
            response = self._finished()
            return sent + self._frame(
                [{"type": f"response.{response['status']}", "response": response}]
            )
        first = not self._blocks.id
        added = [*self._events(self._blocks.add(event))]
        opening = ("response.created", "response.in_progress") if first else ()
        started = ({"type": name, "response": self._response("in_progress")} for name in opening)
        return self._frame([*started, *added])

    def _frame(self, events: Iterable[Json]) -> bytes:
        return b"".join(
            named_event(event | {"sequence_number": next(self._numbers)}) for event in events
        )

    def _response(self, status: str, **more: object) -> Json:
        unset: Json = {"output": [], "usage": None, "error": None, "incomplete_details": None}
        own = {"id": ids.of_response(self._blocks.id), "status": status}
        review = {"review": self._blocks.review} if self._blocks.review else {}
        return own | self._settings | unset | review | more

    def _finished(self) -> Json:
        blocks = self._blocks
        prompt, reply = blocks.transcript.tokens
        cached = {"cached_tokens": blocks.cached_tokens, "cache_write_tokens": 0}
        usage = {
            "input_tokens": prompt,
            "input_tokens_details": cached,
            "output_tokens": reply,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": prompt + reply,
        }
        cut = _CUT_SHORT.get(blocks.choice.finish_reason or "")
        return self._response(
            "incomplete" if cut else "completed",
            output=[self._item(block) for block in blocks.found],
            usage=usage,
            incomplete_details=cut and {"reason": cut},
        )

    def _failed(self, error: HttpError) -> Iterator[Json]:
        problem = orjson.loads(error.body)["error"]
        # The specification has the fields at the top. OpenAI's library raises for the nested ones.
        yield problem | {"type": "error", "error": problem}
        cause = {"code": "server_error", "message": str(error)}
        yield {"type": "response.failed", "response": self._response("failed", error=cause)}

    def _item(self, block: Block, *, started: bool = False) -> Json:
        blocks = self._blocks
        cut = blocks.choice.finish_reason == "length" and block is blocks.found[-1]
        status = "in_progress" if started else "incomplete" if cut else "completed"
        item = {"id": ids.of_item(blocks.id, block), "status": status}
        if call := block.call:
            called = {"call_id": call.id, "name": call.name, "arguments": block.text}
            return {"type": "function_call"} | item | called
        content = {"content": [] if started else [_part(block)]}
        if block.kind == "reasoning":
            return {"type": "reasoning", "summary": []} | item | content
        return {"type": "message", "role": "assistant"} | item | content

    def _events(self, changes: Iterable[Change]) -> Iterator[Json]:
        for stage, block, text in changes:
            name, where = f"response.{_EVENTS[block.kind]}", {"output_index": block.position}
            inside: Json = where | {"item_id": ids.of_item(self._blocks.id, block)}
            if not block.call:
                inside["content_index"] = 0
            extra: Json = {"logprobs": []} if block.kind == "text" else {}
            if stage == "more":
                yield {"type": f"{name}.delta", "delta": text} | inside | extra
            elif stage == "start":
                item = self._item(block, started=True)
                yield {"type": "response.output_item.added", "item": item} | where
                if not block.call:
                    yield {"type": "response.content_part.added", "part": _part(block)} | inside
            else:
                if block.call:
                    whole = {"name": block.call.name, "arguments": block.text}
                    yield {"type": f"{name}.done"} | whole | inside
                else:
                    yield {"type": f"{name}.done", "text": block.text} | inside | extra
                    yield {"type": "response.content_part.done", "part": _part(block)} | inside
                yield {"type": "response.output_item.done", "item": self._item(block)} | where


def encode_entry(entry: Json) -> bytes:
    """Encodes a history entry as a response. The history keeps few of the request's settings."""
    messages = entry["messages"] or [{"role": "user"}]
    instructions = messages[0]["content"] if entry.get("instructed") and entry["messages"] else None
    asked = ResponsesRequest(
        model=entry["model"], instructions=instructions, user=entry.get("user")
    )
    codec = ResponsesCodec(asked, ChatRequest.read({"messages": messages}), entry["created"])
    # A reply that broke off has no finish reason.
    finish = entry["finish_reason"] or "length"
    choice = {"index": 0, "message": reply_of(entry), "finish_reason": finish}
    completion = {"id": entry["id"], "choices": [choice], "usage": entry["usage"]}
    return codec.encode_whole(Output.of(completion))


def _part(block: Block) -> Json:
    if block.kind == "reasoning":
        return {"type": "reasoning_text", "text": block.text}
    return {"type": "output_text", "text": block.text, "annotations": [], "logprobs": []}
