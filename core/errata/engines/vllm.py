"""The driver for vLLM, which loads PEFT adapters while it runs, and forgets them when it
restarts."""

import hashlib
import re
import secrets
from collections.abc import Callable
from datetime import datetime

from errata.engines import tools
from errata.engines.endpoint import CHAT, PATIENT, Endpoint, Json
from errata.engines.interface import BASE, Engine, as_text, refusal
from errata.engines.sidecar import NO_PENALTY, Embedded, EmbeddingRequest
from errata.store import CHECKPOINT

# Request fields that choose the completion's id, jump the queue or reach other processes.
# The last two score a whole prompt, for which the engine has reserved no memory.
_CONTROL_FIELDS = frozenset(
    {
        *("request_id", "session_id", "priority", "vllm_xargs"),
        *("kv_transfer_params", "ec_transfer_params"),
        *("mm_payload", "mm_processor_kwargs", "media_io_kwargs"),
        *("prompt_logprobs", "echo"),
    }
)
_MOST_CHOICES = 16
_CPU_CACHE_GIB, _CPU_BLOCK = 4, 128
_CPU_CACHE_VARIABLE = "VLLM_CPU_KVCACHE_SPACE"


class Vllm(Engine):
    program = "vllm serve"
    base_files = (f"{CHECKPOINT}/*",)
    key_variable = "VLLM_API_KEY"
    # In a mixed batch, its CPU kernels give the base's rows the adapter of the last slot: they
    # index with the -1 that stands for no adapter.
    mixes_weights = False
    batches_any_weights = True
    _build_known = False

    def arguments(self) -> list[str]:
        serving, repairable = self.serving, self.files.repairable
        return [
            str(self.base / CHECKPOINT),
            # Of two flags the later wins, so the user's can change these and not the ones below.
            *(self._lora_settings() if repairable else ()),
            *(("--max-num-seqs", str(serving.slots)) if serving.slots else ()),
            # Left to itself, it makes each text a list of parts, and Gemma 4 renders those
            # differently from the text that was trained.
            *(("--chat-template-content-format", "string") if repairable else ()),
            *self._reasoning_settings(),
            *(("--runner", "pooling") if self.files.embedding_tokens else ()),
            *tools.vllm_arguments(serving, self.files.tool_format),
            "--disable-uvicorn-access-log",
            *serving.args,
            # LoRA is on only where it can be used: many architectures and quantisations do not
            # start with it.
            *(("--enable-lora",) if repairable else ()),
            *("--served-model-name", self.model),
            *("--host", "127.0.0.1", "--port", str(self.port)),
            # Each API server process would have adapters of its own.
            *("--api-server-count", "1", "--max-model-len", str(self.context)),
            # Its cache is keyed by an adapter's name, which is a digest, so nothing can cross.
            # It is on unless the model cannot have one.
            *(() if serving.prompt_cache else ("--no-enable-prefix-caching",)),
        ]

    def _reasoning_settings(self) -> list[str]:
        # A base that was prepared before formats were recorded thinks as Qwen3 does.
        parser = self.files.reasoning_format or "qwen3"
        known = self.files.can_think and parser != tools.UNKNOWN_FORMAT
        return ["--reasoning-parser", parser] if known else []

    def _lora_settings(self) -> list[str]:
        projection = self.files.adapted_projection or "down_proj"
        return [
            *("--max-lora-rank", "256"),
            *(() if self.files.all_modules else ("--lora-target-modules", projection)),
            *("--max-loras", "2", "--max-cpu-loras", "64"),
        ]

    def environment(self) -> dict[str, str]:
        # Only vLLM's CPU build reads the cache's variable. Without it, that build would take 92% of
        # the node's memory for its cache.
        sized = re.search("kv.cache.memory|memory.utilization", " ".join(self.serving.args))
        return ({} if sized else {_CPU_CACHE_VARIABLE: str(_CPU_CACHE_GIB)}) | {
            "VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1",
            # A path that is missing would be tried as a repository's name.
            "HF_HUB_OFFLINE": "1",
            "VLLM_NO_USAGE_STATS": "1",
            # Its workers' own sockets have no authentication.
            "VLLM_HOST_IP": "127.0.0.1",
            "GLOO_SOCKET_IFNAME": "lo",
        }

    async def held(self, api: Endpoint) -> set[str]:
        await api.call("GET", "/health")  # The models are listed even after the engine has died.
        if not self._build_known:
            self.mixes_weights = _not_on_cpu(await api.call("GET", "/metrics"))
            self._build_known = True
        cards = (await api.call("GET", "/v1/models"))["data"]
        return {BASE, *(card["id"] for card in cards if card.get("parent"))}

    async def on_cpu(self, api: Endpoint) -> bool:
        """Whether this is vLLM's CPU build, which starts beside a GPU without using it.

        The CUDA build does not start without a GPU, so it needs no check.
        """
        return _has_cpu_cache(_cache_settings(await api.call("GET", "/metrics"))) and (
            _CPU_CACHE_VARIABLE in self.environment()
        )

    async def load(self, api: Endpoint, weights: str) -> None:
        adapter = {"lora_name": weights, "lora_path": str(self.store.path("adapters", weights))}
        await api.call("POST", "/v1/load_lora_adapter", adapter, PATIENT)

    async def unload(self, api: Endpoint, weights: str) -> None:
        await api.call("POST", "/v1/unload_lora_adapter", {"lora_name": weights})

    async def request(self, api: Endpoint, body: Json, weights: str) -> Json:
        if body.get("n") not in (None, *range(1, _MOST_CHOICES + 1)):
            raise refusal(f"`n` must be from 1 to {_MOST_CHOICES}.")
        options = body.get("chat_template_kwargs") or {}
        if not isinstance(options, dict):
            raise refusal("`chat_template_kwargs` must be an object.")
        # The trainer and llama-server give templates the date. Llama 3's prints it.
        today = {"date_string": datetime.now().astimezone().strftime("%d %b %Y")}
        switch = {"enable_thinking": self.thinks(body)} if self.files.can_think else {}
        context = self.context
        kept = {name: value for name, value in body.items() if name not in _CONTROL_FIELDS}
        if "repeat_penalty" in kept:  # Ollama's and llama.cpp's name for it.
            kept.setdefault("repetition_penalty", kept.pop("repeat_penalty"))
        if weights != BASE:
            kept |= NO_PENALTY
        return kept | {
            "model": self.model if weights == BASE else weights,
            "messages": [as_text(message) for message in body["messages"]],
            "max_tokens": min(body.get("max_tokens", context), context),
            "chat_template_kwargs": today | options | switch,
        }

    async def count_tokens(self, api: Endpoint, body: Json) -> int:
        sent = await self.request(api, body, BASE)
        read = ("model", "messages", "tools", "chat_template_kwargs")
        asked = {name: sent[name] for name in read if name in sent}
        return int((await api.call("POST", "/tokenize", asked))["count"])

    async def embed(self, api: Endpoint, asked: EmbeddingRequest) -> Embedded:
        body: Json = {"model": self.model, "input": asked.texts}
        if asked.truncate:
            body["truncate_prompt_tokens"] = self.context
        return Embedded.of(await api.call("POST", "/v1/embeddings", body, PATIENT))

    def fresh_prompt(self) -> Json:
        """Returns a random salt. The cache is keyed by the salt too, so nothing in it can match."""
        return {"cache_salt": secrets.token_hex(16)}

    def own_cache(self, application: str, body: Json) -> Json:
        """Returns the application's salt. A client's own salt divides that cache further."""
        salt = repr((application, body.get("cache_salt")))
        return {"cache_salt": hashlib.sha256(salt.encode()).hexdigest()}

    def rewriter(self, weights: str) -> Callable[[bytes], bytes] | None:
        if weights == BASE:
            return None
        return lambda reply: reply.replace(weights.encode(), self.model.encode())

    async def render(self, api: Endpoint, body: Json) -> str:
        shown = {"max_tokens": 1, "return_prompt_text": True, "return_token_ids": True}
        reply = await api.call("POST", CHAT, await self.request(api, body | shown, BASE), PATIENT)
        if reply.get("prompt_text") is not None:
            return str(reply["prompt_text"])
        # It makes gpt-oss's prompt from tokens, with no template.
        tokens = {"model": self.model, "tokens": reply["prompt_token_ids"]}
        return str((await api.call("POST", "/detokenize", tokens))["prompt"])


def _not_on_cpu(metrics: str) -> bool:
    """Whether vLLM's metrics show for sure that it is not the CPU build.

    vLLM does not name its platform, but the settings of its cache give it away.
    """
    cache = _cache_settings(metrics)
    block = cache.get("block_size", "")
    return (
        cache.get("user_specified_block_size") == "False"
        and block.isdigit()
        and int(block) < _CPU_BLOCK
        and not _has_cpu_cache(cache)
    )


def _cache_settings(metrics: str) -> dict[str, str]:
    info = metrics.partition("vllm:cache_config_info{")[2].partition("\n")[0]
    return dict(re.findall(r'(\w+)="([^"]*)"', info))


def _has_cpu_cache(cache: dict[str, str]) -> bool:
    return cache.get("kv_cache_memory_bytes") == str(_CPU_CACHE_GIB * 2**30)
