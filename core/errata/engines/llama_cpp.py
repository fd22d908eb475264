"""The driver for llama-server, which loads adapters only at start and knows them by position."""

from pathlib import PurePosixPath

from errata.engines.endpoint import PATIENT, Endpoint, Json
from errata.engines.interface import BASE, Engine, refusal, too_long
from errata.engines.sidecar import Embedded, EmbeddingRequest
from errata.engines.state import Setup
from errata.engines.thinking import SWITCH
from errata.engines.tool_offers import as_required
from errata.store import ADAPTER_GGUF, BASE_GGUF

# Request fields that choose weights or slots, lift the token limit or reveal the engine's files.
_CONTROL_FIELDS = frozenset(
    {"lora", "cache_prompt", "n_cache_reuse", "id_slot", "n_predict", "n_cmpl", "verbose"}
)
# What the engine answers with 500, although it is the request that is wrong.
_CLIENT_MISTAKES = (
    b"input is not supported",
    b"Failed to parse tools",
    b"Failed to parse messages",
)
# Builds after b9222 add an empty reasoning to earlier turns if the template allows it. An adapter
# must get the prompt that it was trained on, so this turns that off.
AS_TRAINED = {"preserve_reasoning": False}
# Linux allows 128 KiB in one argument, so adapters are split over several flags. Repeated flags add
# up, although the engine warns otherwise.
_PER_ARGUMENT = 256
# Most of the start-up time goes on page faults while the KV cache is cleared. This setting makes
# glibc use 2 MiB pages, so that there are far fewer.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
_BASE_SPINS = 10_000
_ADAPTER_SPINS = 500


def brief_spinning(setup: Setup) -> dict[str, str]:
    """Returns the environment for one of two engine processes that share the cores.

    OpenMP's threads spin for milliseconds while they wait for each other, so each process would
    spend its time waiting for a thread that the other keeps from running. A thread that sleeps
    sooner is scheduled sooner when it wakes, which suits the adapters' short replies, but it costs
    throughput, which the base needs.
    """
    spins = _ADAPTER_SPINS if setup.files.adapters else _BASE_SPINS
    return {"GOMP_SPINCOUNT": str(spins), "KMP_BLOCKTIME": "1"}


def selection(adapter_id: int | None) -> list[dict[str, int]]:
    """Returns the `lora` field that selects an adapter or, given None, the base.

    It is never empty, because an empty list changes the weights without dropping the slot's cache.
    """
    return [{"id": 0, "scale": 0}] if adapter_id is None else [{"id": adapter_id, "scale": 1}]


def _as_trained(body: Json) -> Json:
    options, messages = body.get(SWITCH) or {}, body.get("messages")
    has_earlier_turns = isinstance(messages, list) and len(messages) > 2
    if has_earlier_turns and isinstance(options, dict):
        return body | {SWITCH: options | AS_TRAINED}
    return body


def base_only(setup: Setup) -> Setup:
    """Returns the setup of the process that serves only the base."""
    return setup.model_copy(update={"files": setup.files.model_copy(update={"adapters": []})})


def adapters_only(setup: Setup, slots: int, context: int) -> Setup:
    """Returns the setup of the process that serves only the adapters.

    It has half the slots, so that an old and a new one together take at most the base's memory.
    """
    smaller = {"slots": max(1, slots // 2), "context_size": context}
    return setup.model_copy(update={"serving": setup.serving.model_copy(update=smaller)})


class LlamaCpp(Engine):
    program = "llama-server"
    base_files = (BASE_GGUF,)
    key_variable = "LLAMA_API_KEY"
    reusing_prompt = {"cache_prompt": True}
    slot_field = "id_slot"
    _ids: dict[str, int] | None = None

    def arguments(self) -> list[str]:
        """Returns llama-server's arguments. Their syntax allows no colon or comma in a path."""
        serving = self.serving
        paths = [self.store.path("adapters", d) / ADAPTER_GGUF for d in self.files.adapters]
        groups = [
            [f"{path}:0" for path in paths[start : start + _PER_ARGUMENT]]
            for start in range(0, len(paths), _PER_ARGUMENT)
        ]
        return [
            "--no-warmup",  # Validation is the first to ask a new process.
            *serving.args,
            *("--model", str(self.base / BASE_GGUF), "--alias", self.model),
            *("--host", "127.0.0.1", "--port", str(self.port)),
            # Left to itself, the engine shares one context between its slots, and requests that
            # fit alone fail together.
            *("--parallel", str(self.slots), "--no-kv-unified"),
            *("--ctx-size", str(self.context * self.slots)),
            *(self._embedding_arguments() if self.files.embedding_tokens else ()),
            *("--reasoning", "on" if serving.thinking or self.files.always_thinks else "off"),
            # The RAM cache matches prompts by tokens alone, so it would restore one adapter's
            # state for another, and it is reported to mix up conversations under load. A slot's own
            # cache is dropped when the adapter changes.
            *("--cache-ram", "0"),
            "--cache-prompt" if serving.prompt_cache else "--no-cache-prompt",
            *("--metrics", "--no-ui", "--no-slots", "--offline"),
            # Scale 0, because --lora-init-without-apply leaves adapters on.
            *(word for group in groups for word in ("--lora-scaled", ",".join(group))),
        ]

    def _embedding_arguments(self) -> list[str]:
        """Sizes the batch to the context, since an input must fit in one and the default is 512."""
        size = str(self.context)
        return ["--embeddings", "--batch-size", size, "--ubatch-size", size]

    def environment(self) -> dict[str, str]:
        return dict(HUGE_PAGES)

    async def held(self, api: Endpoint) -> set[str]:
        await api.call("GET", "/health")
        # The ids are asked for only once. The call waits behind the engine's work, and a restart
        # gives the same ids.
        if self._ids is None:
            listed = await api.call("GET", "/lora-adapters")
            self._ids = {
                PurePosixPath(adapter["path"]).parent.name: adapter["id"] for adapter in listed
            }
        return {BASE, *self._ids}

    async def request(self, api: Endpoint, body: Json, weights: str) -> Json:
        # Any other value makes llama-server abort.
        if body.get("mirostat") not in (None, 0, 1, 2):
            raise refusal("`mirostat` must be 0, 1 or 2.")
        assert self._ids is not None
        # llama-server would treat a `tool_choice` that names a tool as `auto`.
        body = as_required(body)
        kept = {name: value for name, value in body.items() if name not in _CONTROL_FIELDS}
        # llama-server enforces JSON only if it is given a schema.
        if body.get("response_format") == {"type": "json_object"}:
            kept["response_format"] = {"type": "json_object", "schema": {"type": "object"}}
        mode, options = self.mode(body), body.get(SWITCH) or {}
        if self.files.can_think and not mode.obstacle and isinstance(options, dict):
            kept[SWITCH] = options | {"enable_thinking": mode.thinking}
        if weights != BASE:
            kept = _as_trained(kept)
        return kept | {"lora": selection(None if weights == BASE else self._ids[weights])}

    async def count_tokens(self, api: Endpoint, body: Json) -> int:
        sent = await self.request(api, body, BASE)
        prompt = (await api.call("POST", "/apply-template", sent))["prompt"]
        found = await api.call("POST", "/tokenize", {"content": prompt, "add_special": True})
        return len(found["tokens"])

    async def embed(self, api: Endpoint, asked: EmbeddingRequest) -> Embedded:
        inputs = []
        for text in asked.texts:
            found = await api.call("POST", "/tokenize", {"content": text, "add_special": True})
            if len(tokens := found["tokens"]) > self.context:
                if not asked.truncate:
                    raise too_long(self.context)
                tokens = [*tokens[: self.context - 1], tokens[-1]]  # The last one closes an input.
            inputs.append(tokens)
        return Embedded.of(await api.call("POST", "/v1/embeddings", {"input": inputs}, PATIENT))

    def fresh_prompt(self) -> Json:
        return {"cache_prompt": False}

    def status_of(self, status: int, error: bytes) -> int:
        return 400 if any(words in error for words in _CLIENT_MISTAKES) else status

    async def render(self, api: Endpoint, body: Json) -> str:
        return str((await api.call("POST", "/apply-template", _as_trained(body)))["prompt"])
