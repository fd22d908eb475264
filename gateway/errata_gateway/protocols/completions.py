"""The codec of OpenAI's text completions.

The router reads the prompt as a conversation, so that a repair can answer it. The base is sent
the prompt as it is, with no chat template.
"""

import re
import time
from dataclasses import replace
from typing import Any

import orjson

from errata_gateway.protocols.engine import unreadable
from errata_gateway.protocols.events import MALFORMED, Delta, Event, Output, Unreadable, WholeEvent
from errata_gateway.protocols.fields import unsupported
from errata_gateway.protocols.openai import OpenAiCodec
from errata_gateway.protocols.request import ChatRequest, Json
from errata_gateway.web.errors import HttpError

MOST_ALTERNATIVES = 20
# LlamaIndex and LangChain write a chat for this route as one labelled turn after another.
_ROLES = {"system": "system", "user": "user", "human": "user"}
_ROLES |= {"assistant": "assistant", "ai": "assistant"}
_LABEL = re.compile(rf"^({'|'.join(_ROLES)}):", re.IGNORECASE | re.MULTILINE)
_MOST_TURNS = 1000
_OWN_FIELDS = ("prompt", "echo", "logprobs", "best_of", "suffix", "messages")


class CompletionsCodec(OpenAiCodec):
    def __init__(self, body: Json) -> None:
        prompt, alternatives = _prompt(body), _alternatives(body)
        if body.get("suffix"):
            raise unsupported("suffix", "the prompt can only be continued")
        if body.get("best_of") not in (None, 1, body.get("n")):
            raise unsupported("best_of", "every reply that is generated is sent")
        if body.get("echo") and alternatives is not None:
            raise unsupported("echo", "there are no log-probabilities of a prompt")
        chat = {name: value for name, value in body.items() if name not in _OWN_FIELDS}
        if alternatives is not None:
            # Asked for no alternatives, llama-server leaves out the chosen token too.
            chat |= {"logprobs": True, "top_logprobs": max(alternatives, 1)}
        request = ChatRequest.read(chat | {"messages": _conversation(prompt)})
        self.request = replace(request, prompt=prompt)
        self._echo = prompt if body.get("echo") else ""
        self._alternatives = alternatives
        self._offsets: dict[int, int] = {}
        """How many characters of each choice have been sent, by its index."""

    def encode_whole(self, event: WholeEvent) -> bytes:
        if isinstance(event, Unreadable):
            raise unreadable()
        if isinstance(event, Output):
            return orjson.dumps(self._completion(event))
        return event.error.body

    def encode_streamed(self, event: Event) -> bytes:
        if isinstance(event, Output):
            return b"data: %b\n\n" % self.encode_whole(event)
        return super().encode_streamed(event)

    def _completion(self, output: Output) -> Json:
        choices = list(map(self._choice, output.deltas))
        own = {"object": "text_completion", "choices": choices}
        return {"created": int(time.time())} | output.document | own

    def _choice(self, delta: Delta) -> Json:
        text = delta.text if delta.index in self._offsets else self._echo + delta.text
        offset = self._offsets.get(delta.index, 0)
        self._offsets[delta.index] = offset + len(text)
        wanted = self._alternatives is not None and delta.logprobs
        logprobs = _in_columns(delta.logprobs, self._alternatives or 0, offset) if wanted else None
        finish = delta.finish_reason
        return {"index": delta.index, "text": text, "logprobs": logprobs, "finish_reason": finish}


def _prompt(body: Json) -> str:
    match body.get("prompt"):
        case str(prompt) | [str(prompt)]:
            return prompt
        case [_, *_]:
            raise unsupported("prompt", "send one text in each request, and not a batch or tokens")
    raise HttpError(400, "invalid_value", "`prompt` must be a string.", "prompt")


def _alternatives(body: Json) -> int | None:
    given = body.get("logprobs")
    if given is None or (type(given) is int and 0 <= given <= MOST_ALTERNATIVES):
        return given
    message = f"`logprobs` must be a whole number from 0 to {MOST_ALTERNATIVES}."
    raise HttpError(400, "invalid_value", message, "logprobs")


def _conversation(prompt: str) -> list[Json]:
    """The turns of a prompt that is a labelled chat, or else the prompt as the user's message."""
    before, *labelled = _LABEL.split(prompt, maxsplit=_MOST_TURNS)
    turns = [
        {"role": _ROLES[label.lower()], "content": text.strip()}
        for label, text in zip(labelled[::2], labelled[1::2], strict=True)
    ]
    if turns[-1:] == [{"role": "assistant", "content": ""}]:
        turns.pop()
    if before.strip() or not turns:
        return [{"role": "user", "content": prompt}]
    return turns


def _in_columns(logprobs: Any, alternatives: int, offset: int) -> Json:
    """Converts a chat's log-probabilities to the parallel lists that text completions have."""
    columns: Json = {"tokens": [], "token_logprobs": [], "top_logprobs": [], "text_offset": []}
    try:
        for token in logprobs["content"] or ():
            likeliest = [*(token.get("top_logprobs") or ())[:alternatives], token]
            top = {other["token"]: other["logprob"] for other in likeliest}
            row = token["token"], token["logprob"], top, offset
            for column, value in zip(columns.values(), row, strict=True):
                column.append(value)
            offset += len(token["token"])
    except MALFORMED as error:
        raise unreadable() from error
    return columns
