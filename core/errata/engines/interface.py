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
    """One engine process on loopback. Only its sidecar speaks to it."""

    program: ClassVar[str]
    base_files: ClassVar[tuple[str, ...]]
    """Patterns for what it needs of the base in the store."""
    key_variable: ClassVar[str | None] = None
    mixes_weights = True
    """Whether it can run requests for the base and for adapters together. Known once it is up."""
    batches_any_weights: ClassVar[bool] = False
    """Requests for some weights never keep those for others waiting."""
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
        """What follows the entrypoint of the engine's official image."""

    def environment(self) -> dict[str, str]:
        return {}

    @abstractmethod
    async def held(self, api: Endpoint) -> set[str]:
        """The weights that it can answer with. Raises while it is not up."""

    async def on_cpu(self, api: Endpoint) -> bool:
        """Whether it is sure that no GPU holds any of the base, which it has loaded."""
        return False

    async def load(self, api: Endpoint, weights: str) -> None:
        """The files are in place, and checked."""
        raise NotImplementedError

    async def unload(self, api: Endpoint, weights: str) -> None:
        raise NotImplementedError

    async def accepted(self, api: Endpoint, body: Json) -> Json:
        """A client's chat body, less tools that cannot be called. Raises EngineError to refuse."""
        if self.files.embedding_tokens:
            raise refusal(f"{self.model} is an embedding model, so it answers only /v1/embeddings.")
        return offered(body, await self.tool_obstacle(api) if body.get("tools") else None)

    async def tool_obstacle(self, api: Endpoint) -> str | None:
        """Why it cannot call tools, if it cannot."""
        return tools.obstacle(self.serving, self.files.tool_format)

    async def embed(self, api: Endpoint, asked: EmbeddingRequest) -> Embedded:
        """Only for an embedding model. Raises EngineError for an input that it cannot take."""
        raise NotImplementedError

    @abstractmethod
    async def request(self, api: Endpoint, body: Json, weights: str) -> Json:
        """A client's chat body as this engine must get it. Raises EngineError to refuse it."""

    async def completion(self, api: Endpoint, body: Json, prompt: str) -> tuple[str, Json]:
        """The path and the body that make the base continue a prompt, with a chat's settings."""
        sent = await self.request(api, body, BASE)
        kept = {name: value for name, value in sent.items() if name not in _ONLY_IN_CHAT}
        logprobs = {"logprobs": sent.get("top_logprobs") or 0} if sent.get("logprobs") else {}
        return "/v1/completions", kept | logprobs | {"prompt": prompt}

    async def count_tokens(self, api: Endpoint, body: Json) -> int:
        """The length of the base's prompt for a chat body. This way the engine has to read it."""
        sent = await self.request(api, body | {"max_tokens": 1}, BASE)
        return int((await api.call("POST", CHAT, sent, PATIENT))["usage"]["prompt_tokens"])

    def fresh_prompt(self) -> Json:
        """The fields that make one request read its whole prompt, whatever has been cached."""
        return {}

    def own_cache(self, application: str, body: Json) -> Json:
        """The fields that keep a request to its application's cached prompts, if there are any."""
        return {}

    def rewriter(self, weights: str) -> Callable[[bytes], bytes] | None:
        """What takes private names out of one reply. It is given whole documents or events."""
        return None

    def status_of(self, status: int, error: bytes) -> int:
        """The status that an error deserves."""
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
        """The thinking mode, for an engine that reads it from an effort."""
        mode = self.mode(body)
        if mode.deciding:
            return {name: body[name] for name in mode.deciding}
        if not self.files.can_think:
            return {}
        return {thinking.EFFORT: "medium" if mode.thinking else "none"}


def unique_id() -> bytes:
    """A reply's `id` member. The history tells completions apart by it."""
    return b'"id":"chatcmpl-%s"' % secrets.token_hex(16).encode()


def refusal(message: str) -> EngineError:
    return EngineError(400, message)


def too_long(context: int) -> EngineError:
    return refusal(
        f"An input is longer than the {context} tokens that this model reads. Split it into parts."
    )


def as_text(message: Json) -> Json:
    """With its parts joined. An engine that is given a part with a URL may fetch it."""
    content: Any = message.get("content")
    if isinstance(content, list):
        texts = [part.get("text") if isinstance(part, dict) else None for part in content]
        if not all(isinstance(text, str) for text in texts):
            raise refusal("This model takes only text.")
        message = message | {"content": "\n".join(map(str, texts))}
    return message | {"role": "system"} if message.get("role") == "developer" else message
