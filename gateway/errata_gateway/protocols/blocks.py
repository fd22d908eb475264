"""A reply as a list of blocks, for the protocols that frame reasoning, text and calls apart."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal

import orjson

from errata_gateway.protocols.engine import unreadable
from errata_gateway.protocols.events import Output, Unreadable
from errata_gateway.protocols.request import Json
from errata_gateway.protocols.transcript import Choice, ToolCall, Transcript, join_tool_calls

Kind = Literal["reasoning", "text", "call"]
Stage = Literal["start", "more", "end"]


@dataclass
class Block:
    """A run of reasoning or of text, or one tool call."""

    kind: Kind
    position: int
    text: str = ""
    """The block's text or, for a call, its arguments."""
    call: ToolCall | None = None


Change = tuple[Stage, Block, str]
"""What has happened to a block, with the text that was added to it."""


@dataclass
class Blocks:
    """Gathers a reply's events into blocks, and yields each change to them.

    Reasoning and text are passed on as they come. Calls come whole at the end, because an engine
    may interleave their fragments.
    """

    transcript: Transcript = field(default_factory=Transcript)
    found: list[Block] = field(default_factory=list)
    review: Any = None
    _open: Block | None = None

    @property
    def id(self) -> str:
        return self.transcript.id or ""

    @property
    def choice(self) -> Choice:
        return self.transcript.choices.get(0) or Choice()

    @property
    def cached_tokens(self) -> int:
        """How much of the prompt the engine did not have to read again."""
        match self.transcript.usage, self.transcript.timings:
            case {"prompt_tokens_details": {"cached_tokens": int(count)}}, _:
                return count
            case _, {"cache_n": int(count)}:
                return count
        return 0

    def add(self, output: Output | Unreadable) -> Iterator[Change]:
        if isinstance(output, Unreadable):
            raise unreadable()
        self.transcript.id = self.transcript.id or output.id
        self.transcript.add(output)
        self.review = output.review or self.review
        for delta in output.deltas:
            yield from self._extend("reasoning", delta.reasoning)
            yield from self._extend("text", delta.text)

    def finish(self) -> Iterator[Change]:
        if self.choice.finish_reason is None:
            raise unreadable()
        for call in join_tool_calls(self.choice.tool_calls):
            call.id = call.known_as(self.id)
            yield from self._start(Block("call", len(self.found), call=call))
            yield from self._extend("call", call.arguments or "{}")
        yield from self._end()

    def take_whole(self, output: Output | Unreadable) -> None:
        for _ in chain(self.add(output), self.finish()):
            pass

    def _extend(self, kind: Kind, text: str) -> Iterator[Change]:
        if not text:
            return
        if self._open is None or self._open.kind != kind:
            yield from self._start(Block(kind, len(self.found)))
        block = self.found[-1]
        block.text += text
        yield "more", block, text

    def _start(self, block: Block) -> Iterator[Change]:
        yield from self._end()
        self.found.append(block)
        self._open = block
        yield "start", block, ""

    def _end(self) -> Iterator[Change]:
        if block := self._open:
            self._open = None
            yield "end", block, ""


def named_event(event: Json) -> bytes:
    """A server-sent event that is named after its type."""
    return b"event: %b\ndata: %b\n\n" % (event["type"].encode(), orjson.dumps(event))
