"""What Errata needs of an engine: how it starts, holds weights and answers."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from errata.engines import thinking, tools
from errata.engines.endpoint import CHAT, PATIENT, Endpoint, EngineError, Json
from errata.engines.sidecar import Embedded, EmbeddingRequest
from errata.engines.state import Setup
from errata.engines.tool_offers import offered
from errata.store import Store

# Weights are named by an adapter's digest, or by this.
BASE = "base"
_ONLY_IN_CHAT = ("messages", "logprobs", "top_logprobs", thinking.SWITCH, thinking.EFFORT)


class Engine(ABC):
    """Says how to start one kind of engine, and translates requests for it.

    The engine's process listens on loopback, and only its sidecar speaks to it.
    """

    program: ClassVar[str]
    base_files: ClassVar[tuple[str, ...]]
    """Patterns for what it needs of the base in the store."""
    key_variable: ClassVar[str | None] = None
    """The environment variable from which it reads its API key, if it takes one."""
    mixes_weights = True
    """Whether it can run requests for the base and for adapters together. Known once it is up."""
    batches_any_weights: ClassVar[bool] = False
    """Whether requests for some weights never keep those for other weights waiting."""
    reusing_prompt: ClassVar[Json] = {}
    """The fields that let one request reuse the start of the one before, for the same weights."""
    slot_field: ClassVar[str | None] = None
    """The field that chooses a request's slot, if the engine cannot be left to choose."""

    def __init__(self, setup: Setup, store: Store, workspace: Path, port: int) -> None:
        self.model, self.files, self.serving = setup.model, setup.files, setup.serving
        self.gpu = setup.gpu
        self.store = store
        self.base = store.path("bases", setup.files.fingerprint)
        self.workspace = workspace
        """A directory that the process and its sidecar share, and that ends with them."""
        self.port = port

    @abstractmethod
    def arguments(self) -> list[str]:
        """Returns the arguments that follow the entrypoint of the engine's official image."""

    def environment(self) -> dict[str, str]:
        return {}

    @abstractmethod
    async def held(self, api: Endpoint) -> set[str]:
        """Returns the weights that the engine can answer with. Raises while it is not up."""

    async def on_cpu(self, api: Endpoint) -> bool:
        """Whether the engine has surely loaded all of the base on the CPU, and none on a GPU."""
        return False

    async def load(self, api: Endpoint, weights: str) -> None:
        """Makes the running engine hold these weights, whose files are in place and checked."""
        raise NotImplementedError

    async def unload(self, api: Endpoint, weights: str) -> None:
        raise NotImplementedError

    async def accepted(self, api: Endpoint, body: Json) -> Json:
        """Returns a chat body without the tools that cannot be called, or raises EngineError."""
        if self.files.embedding_tokens:
            raise refusal(f"{self.model} is an embedding model, so it answers only /v1/embeddings.")
        return offered(body, await self.tool_obstacle(api) if body.get("tools") else None)

    async def tool_obstacle(self, api: Endpoint) -> str | None:
        """Says why the model cannot call tools, if it cannot."""
        return tools.obstacle(self.serving, self.files.tool_format)

    async def embed(self, api: Endpoint, asked: EmbeddingRequest) -> Embedded:
        """Embeds texts with an embedding model. Raises EngineError for an input that it refuses."""
        raise NotImplementedError

    @abstractmethod
    async def request(self, api: Endpoint, body: Json, weights: str) -> Json:
        """Translates a client's chat body for this engine. Raises EngineError to refuse it."""

    async def completion(self, api: Endpoint, body: Json, prompt: str) -> tuple[str, Json]:
        """The path and the body that make the base continue a prompt, with a chat's settings."""
        sent = await self.request(api, body, BASE)
        kept = {name: value for name, value in sent.items() if name not in _ONLY_IN_CHAT}
        logprobs = {"logprobs": sent.get("top_logprobs") or 0} if sent.get("logprobs") else {}
        return "/v1/completions", kept | logprobs | {"prompt": prompt}

    async def count_tokens(self, api: Endpoint, body: Json) -> int:
        """Counts the tokens of the base's prompt for a chat body.

        By default that takes a real request for one token, so the engine reads the whole prompt.
        """
        sent = await self.request(api, body | {"max_tokens": 1}, BASE)
        return int((await api.call("POST", CHAT, sent, PATIENT))["usage"]["prompt_tokens"])

    def fresh_prompt(self) -> Json:
        """The fields that make one request read its whole prompt, whatever has been cached."""
        return {}

    def own_cache(self, application: str, body: Json) -> Json:
        """The fields that keep a request to its application's cached prompts, if there are any."""
        return {}

    def rewriter(self, weights: str) -> Callable[[bytes], bytes] | None:
        """Returns a function that takes private names out of one reply, if any is needed.

        The function is given whole JSON documents or whole events.
        """
        return None

    def status_of(self, status: int, error: bytes) -> int:
        """Returns the HTTP status that an error deserves, which may not be the engine's own."""
        return status

    @abstractmethod
    async def render(self, api: Endpoint, body: Json) -> str | None:
        """The prompt that the base would get for a chat body, if the engine can show it."""

    @property
    def slots(self) -> int:
        return self.serving.slot_count

    @property
    def context(self) -> int:
        """The tokens that one request, or one input of an embedding model, can have."""
        return self.serving.context(self.files.embedding_tokens or self.files.positions)

    def mode(self, body: Json) -> thinking.Mode:
        return thinking.mode(body, self.serving, self.files.can_think, self.files.always_thinks)

    def thinks(self, body: Json) -> bool:
        return self.mode(body).thinking

    def effort(self, body: Json) -> Json:
        """Returns the fields that set the thinking mode, for an engine that reads an effort."""
        mode = self.mode(body)
        if mode.deciding:
            return {name: body[name] for name in mode.deciding}
        if not self.files.can_think:
            return {}
        return {thinking.EFFORT: "medium" if mode.thinking else "none"}


def unique_id() -> bytes:
    """Returns a new `id` member for a reply's JSON. The history tells completions apart by it."""
    return b'"id":"chatcmpl-%s"' % secrets.token_hex(16).encode()


def refusal(message: str) -> EngineError:
    return EngineError(400, message)


def too_long(context: int) -> EngineError:
    return refusal(
        f"An input is longer than the {context} tokens that this model reads. Split it into parts."
    )


def as_text(message: Json) -> Json:
    """Joins a message's parts into one text, and refuses any part that is not text.

    An engine that is given a part with a URL may fetch it.
    """
    content: Any = message.get("content")
    if isinstance(content, list):
        texts = [part.get("text") if isinstance(part, dict) else None for part in content]
        if not all(isinstance(text, str) for text in texts):
            raise refusal("This model takes only text.")
        message = message | {"content": "\n".join(map(str, texts))}
    return message | {"role": "system"} if message.get("role") == "developer" else message
