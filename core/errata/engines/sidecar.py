"""How the gateway and the steps speak to a replica, whichever engine it runs."""

import json
from collections.abc import Callable, Sequence
from typing import Literal, Self

import aiohttp

from errata.engines.endpoint import CHAT, PATIENT, Endpoint, EngineError, Json, error_message
from errata.repair.acceptance import Reply
from errata.resources import Message, Model

ADAPTER_HEADER = "X-Errata-Adapter"
# During a change of base, replicas of two checkpoints stand under one model's name.
BASE_HEADER = "X-Errata-Base"
# On a step's question: what it may share with other questions. TOGETHER shares a batch and the
# start of the prompt, which is quicker, but rounds differently from what a lone client gets.
# IN_TURN shares only the start, as a client's next question does. ALONE shares nothing.
STEP_HEADER = "X-Errata-Step"
TOGETHER, IN_TURN, ALONE = "together", "in-turn", "alone"
# On a request to the judge, which may reuse the start of the prompt before it. Only a request for
# the base may have it.
JUDGE_HEADER = "X-Errata-Judge"
# On a client's request: the application that sent it. Each has a prompt cache of its own, since a
# reply's timing and cached-token count would show what another has asked.
APPLICATION_HEADER = "X-Errata-Application"
# In a chat body: the text that the base continues, with no template, in place of the messages.
PROMPT_FIELD = "errata_prompt"
# The route that takes a chat body and says how many tokens its prompt has.
TOKENS = "/tokens"
# The route that takes an EmbeddingRequest and gives an Embedded.
EMBEDDINGS = "/embeddings"
# vLLM would take a repetition penalty from the checkpoint's settings. That would use up part of the
# margin by which the trained answer's tokens win.
NO_PENALTY = {"repetition_penalty": 1}
# The sidecar's answers to a chat request that the engine did not get, or did not finish.
NOT_HELD, OTHER_BASE, INTERRUPTED, NOT_READY = 409, 421, 502, 503


class Holding(Model):
    """Whether a replica has loaded one adapter, and if not, why."""

    state: Literal["held", "loading", "absent", "failed"]
    reason: str = ""
    message: str = ""
    settings: str = ""
    """A digest of what the engine was started with."""


class EmbeddingRequest(Model):
    texts: list[str]
    truncate: bool = False
    """Whether a text that is too long is cut, or refused."""


class Embedded(Model):
    vectors: list[list[float]]
    tokens: int

    @classmethod
    def of(cls, reply: Json) -> Self:
        """Reads a reply in OpenAI's form."""
        rows = sorted(reply["data"], key=lambda row: row["index"])
        vectors = [row["embedding"] for row in rows]
        return cls(vectors=vectors, tokens=reply["usage"]["prompt_tokens"])


class Client(Endpoint):
    """A client for one replica's sidecar."""

    async def holding(self, digest: str, fingerprint: str | None = None) -> Holding:
        found = await self.call("GET", f"/adapters/{digest}", headers=_only(fingerprint))
        return Holding.model_validate(found)

    async def chat(
        self,
        body: bytes,
        digest: str | None,
        fingerprint: str | None = None,
        path: str = CHAT,
        application: str | None = None,
    ) -> aiohttp.ClientResponse:
        """Sends a chat body to an adapter, or to the base if the digest is None."""
        sender = {APPLICATION_HEADER: application} if application else {}
        return await self.post_chat(body, _naming(digest) | _only(fingerprint) | sender, path)

    async def judge(self, body: Json, fingerprint: str, *, step: bool = False) -> Json:
        """Returns the base's first choice for a request of `errata.judging`. It has no timeout."""
        headers = {JUDGE_HEADER: "1", BASE_HEADER: fingerprint}
        headers |= {STEP_HEADER: TOGETHER} if step else {}
        completion = await self.call("POST", CHAT, NO_PENALTY | body, PATIENT, headers)
        return dict(completion["choices"][0])

    async def complete(
        self,
        messages: Sequence[Message],
        digest: str | None,
        *,
        thinking: bool = False,
        alone: bool = True,
        reuse: bool = False,
        enough: Callable[[str], bool] | None = None,
        **options: object,
    ) -> Json:
        """Asks a step's question, and returns the reply's first choice.

        Generation is cut short once `enough` is true of the text so far. A question that is asked
        `alone` reads its whole prompt, unless it may `reuse` the last one.
        """
        body = _chat(messages, thinking) | NO_PENALTY | options
        manner = (IN_TURN if reuse else ALONE) if alone else TOGETHER
        headers = _naming(digest) | {STEP_HEADER: manner}
        if enough is None:
            completion = await self.call("POST", CHAT, body, PATIENT, headers)
            return dict(completion["choices"][0])
        sent = json.dumps(body | {"stream": True}).encode()
        async with await self.post_chat(sent, headers) as response:
            if not response.ok:
                raise EngineError(response.status, error_message(await response.read()))
            return await _streamed(response, enough)

    async def generate(
        self, messages: Sequence[Message], digest: str | None, max_tokens: int
    ) -> Reply:
        """Generates a reply greedily, with thinking off."""
        return reply_of(await self.complete(messages, digest, temperature=0, max_tokens=max_tokens))

    async def render(self, messages: Sequence[Message], *, thinking: bool = False) -> str | None:
        """The prompt that these messages become, if the engine can show it."""
        rendered = await self.call("POST", "/render", _chat(messages, thinking), PATIENT)
        prompt: str | None = rendered["prompt"]
        return prompt


async def _streamed(response: aiohttp.ClientResponse, enough: Callable[[str], bool]) -> Json:
    message = {"content": "", "reasoning": ""}
    async for line in response.content:
        if not (data := line.removeprefix(b"data:").strip()).startswith(b"{"):
            continue
        event = json.loads(data)
        if "error" in event:
            raise EngineError(INTERRUPTED, error_message(data))
        for choice in event["choices"]:
            piece = reply_of({"message": choice.get("delta") or {}, "finish_reason": None})
            message["content"] += piece.text
            message["reasoning"] += piece.reasoning
            if (finish := choice.get("finish_reason")) or enough(message["content"]):
                return {"message": message, "finish_reason": finish}
    raise EngineError(INTERRUPTED, "The engine stopped before the reply was complete.")


def reply_of(choice: Json) -> Reply:
    message = choice["message"]
    # llama-server uses the first name, vLLM and Ollama the second.
    reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
    return Reply(message.get("content") or "", choice["finish_reason"] == "stop", reasoning)


def _naming(digest: str | None) -> dict[str, str]:
    return {ADAPTER_HEADER: digest} if digest else {}


def _only(fingerprint: str | None) -> dict[str, str]:
    return {BASE_HEADER: fingerprint} if fingerprint else {}


def _chat(messages: Sequence[Message], thinking: bool) -> Json:
    return {
        "messages": [message.document() for message in messages],
        "chat_template_kwargs": {"enable_thinking": thinking},
    }
