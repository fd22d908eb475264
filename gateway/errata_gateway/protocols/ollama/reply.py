"""An OpenAI completion, whole or chunk by chunk, as Ollama's objects."""

import time
from collections import defaultdict
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from errata_gateway.protocols.ollama.requests import Asking, Chat
from errata_gateway.web.errors import HttpError


class _Function(BaseModel):
    name: str | None = None
    arguments: str | None = None


class _Fragment(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function = _Function()


class _Said(BaseModel):
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_Fragment] | None = None


class _Token(BaseModel):
    token: str
    logprob: float
    bytes: list[int] | None = None
    top_logprobs: list["_Token"] | None = None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Choice(BaseModel):
    message: _Said | None = None
    delta: _Said | None = None
    logprobs: _Logprobs | None = None
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Timings(BaseModel):
    prompt_ms: float = 0
    predicted_ms: float = 0


class _Error(BaseModel):
    message: str


class _Document(BaseModel):
    id: str | None = None
    choices: list[_Choice] = []
    usage: _Usage | None = None
    timings: _Timings | None = None
    error: _Error | str | None = None
    review: dict[str, Any] | None = None


def _malformed(what: str) -> HttpError:
    return HttpError(502, "engine_error", f"The engine sent {what}.")


def _object(model: str, chat: bool, content: str = "", **more: object) -> dict[str, Any]:
    head = {"model": model, "created_at": datetime.now(UTC)}
    more = {name: value for name, value in more.items() if value}
    if chat:
        return head | {"message": {"role": "assistant", "content": content} | more, "done": False}
    return head | {"response": content} | more | {"done": False}


def loaded(asked: Asking) -> dict[str, Any]:
    done = {"done": True, "done_reason": "unload" if asked.unload else "load"}
    return _object(asked.model, isinstance(asked, Chat)) | done


class Reply:
    """`add` takes in what the engine says, and `piece` and `end` give out what is new."""

    def __init__(self, asked: Asking) -> None:
        # Not the request itself, which can be large.
        self._object = partial(_object, asked.model, isinstance(asked, Chat))
        self._alternatives = asked.top_logprobs
        self._started = time.monotonic_ns()
        self._prompt_ns = 0
        self._id: str | None = None
        self._content = self._thinking = ""
        self._logprobs: list[_Token] = []
        self._fragments: dict[int, list[_Fragment]] = defaultdict(list)
        self._finish: str | None = None
        self._usage = _Usage()
        self._timings: _Timings | None = None
        self._review: dict[str, Any] | None = None

    def add(self, data: bytes) -> None:
        """Raises the error that it holds, if it is one."""
        try:
            document = _Document.model_validate_json(data)
        except ValidationError as error:
            raise _malformed("a reply that cannot be read") from error
        if problem := document.error:
            message = problem if isinstance(problem, str) else problem.message
            raise HttpError(502, "engine_error", message)
        self._id = self._id or document.id
        self._usage = document.usage or self._usage
        self._timings = document.timings or self._timings
        self._review = document.review or self._review
        for choice in document.choices:
            said = choice.delta or choice.message or _Said()
            self._content += said.content or ""
            self._thinking += said.reasoning_content or said.reasoning or ""
            self._logprobs += (choice.logprobs and choice.logprobs.content) or ()
            self._finish = choice.finish_reason or self._finish
            for position, each in enumerate(said.tool_calls or ()):
                self._fragments[position if each.index is None else each.index].append(each)

    def generating(self) -> None:
        """The engine has read the prompt. For engines that report no timings."""
        self._prompt_ns = self._prompt_ns or time.monotonic_ns() - self._started

    def piece(self) -> list[dict[str, Any]]:
        return [self._take([])] if self._content or self._thinking else []

    def keep_alive(self) -> dict[str, Any]:
        """Ollama's framing has no comments, and its clients stumble on an empty line."""
        return self._object()

    def end(self, *, streamed: bool) -> list[dict[str, Any]]:
        if self._finish is None:
            raise _malformed("a reply without an end")
        calls = self._calls()
        # As in Ollama, the last object of a stream says nothing: clients may not look into it.
        before = [self._take(calls)] if streamed and calls else []
        total = time.monotonic_ns() - self._started
        prompt, rest = self._prompt_ns, total - self._prompt_ns
        if timings := self._timings:
            prompt, rest = round(timings.prompt_ms * 1e6), round(timings.predicted_ms * 1e6)
        figures = {
            "done": True,
            "done_reason": "length" if self._finish == "length" else "stop",
            "total_duration": total,
            "load_duration": 0,
            "prompt_eval_count": self._usage.prompt_tokens,
            "prompt_eval_duration": prompt,
            "eval_count": self._usage.completion_tokens,
            "eval_duration": rest,
        }
        return [*before, self._take([] if before else calls) | figures]

    def _take(self, calls: list[dict[str, Any]]) -> dict[str, Any]:
        taken = self._object(self._content, thinking=self._thinking, tool_calls=calls)
        if self._logprobs:
            for token in self._logprobs:
                token.top_logprobs = (token.top_logprobs or [])[: self._alternatives] or None
            taken["logprobs"] = [token.model_dump(exclude_none=True) for token in self._logprobs]
        self._content, self._thinking, self._logprobs = "", "", []
        return {"id": self._id} | taken | ({"review": self._review} if self._review else {})

    def _calls(self) -> list[dict[str, Any]]:
        calls = []
        for index, fragments in sorted(self._fragments.items()):
            name = next((each.function.name for each in fragments if each.function.name), None)
            text = "".join(each.function.arguments or "" for each in fragments)
            cut = self._finish == "length" and index == max(self._fragments)
            try:
                arguments = from_json(text) if text or cut else {}
            except ValueError:
                arguments = None
            if name and isinstance(arguments, dict):
                id_ = next((each.id for each in fragments if each.id), f"call_{index}")
                function = {"index": index, "name": name, "arguments": arguments}
                calls.append({"id": id_, "function": function})
            elif not cut:
                raise _malformed("a tool call without a name, or whose arguments are no object")
        return calls
