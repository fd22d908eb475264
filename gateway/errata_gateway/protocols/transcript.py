"""A reply put together from its events, for the check, the score and the history."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import orjson

from errata_gateway.protocols.events import Output


@dataclass
class ToolCall:
    index: int
    id: str | None = None
    name: str = ""
    arguments: str = ""
    """JSON, unless the model wrote it badly or was cut short."""

    def known_as(self, completion: str) -> str:
        """Returns the call's id. If the engine gave none, it makes up the same one every time."""
        return self.id or f"call_{self.index}_{completion}"


def join_tool_calls(fragments: Iterable[Any]) -> list[ToolCall]:
    """Joins fragments into whole calls, in order. A stream may cut and interleave them anywhere."""
    calls: dict[int, ToolCall] = {}
    for position, fragment in enumerate(fragments):
        index, function = _field(fragment, "index"), _field(fragment, "function")
        index = index if type(index) is int else position
        call = calls.setdefault(index, ToolCall(index))
        call.id = call.id or _as_text(_field(fragment, "id")) or None
        # An engine may repeat the name in every fragment.
        if (name := _as_text(_field(function, "name"))) != call.name:
            call.name += name
        call.arguments += _as_text(_field(function, "arguments"))
    return [calls[index] for index in sorted(calls)]


def _field(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, dict) else None


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else orjson.dumps(value).decode()


@dataclass
class Choice:
    """One of a reply's alternative answers, as far as it has been said."""

    answer: str = ""
    reasoning: str = ""
    tool_calls: list[Any] = field(default_factory=list)
    """The tool calls. From a stream, these are the fragments as they came."""
    finish_reason: str | None = None

    def calls(self) -> list[str]:
        """Each tool's name and arguments, as one text."""
        return [f"{call.name} {call.arguments}" for call in join_tool_calls(self.tool_calls)]


@dataclass
class Transcript:
    """What an engine has said so far."""

    id: str | None = None
    choices: dict[int, Choice] = field(default_factory=dict)
    usage: Any = None
    timings: Any = None
    complete: bool = False
    malformed: bool = False
    logprobs: dict[int, list[float]] = field(default_factory=dict)
    """The log-probabilities of each choice's tokens, where the engine gave them."""

    @property
    def tokens(self) -> tuple[int, int]:
        """The token counts of the prompt and of the reply.

        One that the engine has not given is 0.
        """

        def count(holder: Any, *names: str) -> int:
            found = (_field(holder, name) for name in names)
            return sum(number for number in found if type(number) is int and number > 0)

        return (
            count(self.usage, "prompt_tokens") or count(self.timings, "prompt_n", "cache_n"),
            count(self.usage, "completion_tokens") or count(self.timings, "predicted_n"),
        )

    def add(self, output: Output) -> None:
        # This runs for every token, and most chunks have neither field, so that is checked first.
        if "usage" in output.document or "timings" in output.document:
            self.usage = output.usage or self.usage
            self.timings = output.timings or self.timings
        for delta in output.deltas:
            if (choice := self.choices.get(delta.index)) is None:
                choice = self.choices[delta.index] = Choice()
            choice.answer += delta.text
            choice.reasoning += delta.reasoning
            if delta.tool_calls:
                choice.tool_calls += delta.tool_calls
            choice.finish_reason = delta.finish_reason or choice.finish_reason
