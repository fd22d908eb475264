"""How llama-server is started and spoken to."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import aiohttp

from errata.engine import EngineSpec
from errata.resources import Message
from errata.store import ADAPTER_GGUF, BASE_GGUF, Store

KEY_VARIABLE = "LLAMA_API_KEY"
# Request fields that choose weights or slots, lift the token limit or reveal the engine's files.
CONTROL_FIELDS = frozenset(
    {"lora", "cache_prompt", "n_cache_reuse", "id_slot", "n_predict", "n_cmpl", "verbose"}
)
# The gauges on /metrics that are both zero when stopping the engine would cut nothing.
BUSY_PATTERN = r"^llamacpp:requests_(processing|deferred) [1-9]"
# What the engine answers with 500, although it is the request that is wrong.
CLIENT_MISTAKES = ("input is not supported", "Failed to parse tools", "Failed to parse messages")
_QUICK = aiohttp.ClientTimeout(total=60, sock_connect=3)


def arguments(model: str, spec: EngineSpec, store: Store) -> list[str]:
    """All of the command line but the address. Store paths must hold no colon or comma."""
    adapters = [store.path("adapters", digest) / ADAPTER_GGUF for digest in spec.files.adapters]
    return [
        *("--model", str(store.path("bases", spec.files.fingerprint) / BASE_GGUF)),
        *("--alias", model),
        # Left to itself, the engine shares one context between its slots, and requests that fit
        # alone fail together.
        *("--parallel", str(spec.runtime.slots), "--no-kv-unified"),
        *("--ctx-size", str(spec.runtime.context_size * spec.runtime.slots)),
        *("--reasoning", "on" if spec.runtime.thinking else "off"),
        # The RAM cache matches prompts by tokens alone, so it would restore one adapter's state
        # for another. A slot's own cache is dropped when the adapter changes.
        *("--cache-ram", "0"),
        "--cache-prompt" if spec.runtime.prompt_cache else "--no-cache-prompt",
        *("--metrics", "--no-ui", "--no-slots", "--offline"),
        # Scale 0, because --lora-init-without-apply leaves adapters on.
        *(("--lora-scaled", ",".join(f"{path}:0" for path in adapters)) if adapters else ()),
    ]


def selection(adapter_id: int | None) -> list[dict[str, int]]:
    """The `lora` field for an adapter, or for the base.

    Never empty: an empty list changes the weights without dropping the slot's cache.
    """
    return [{"id": 0, "scale": 0}] if adapter_id is None else [{"id": adapter_id, "scale": 1}]


class EngineError(Exception):
    """The engine answered with an error."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"HTTP {status}: {message}")
        self.status = status


@dataclass(frozen=True)
class Reply:
    text: str
    finished: bool
    """It ended with the end token, not at a limit."""


class Client:
    """One llama-server process. Adapter ids mean nothing to any other."""

    def __init__(self, session: aiohttp.ClientSession, url: str, key: str) -> None:
        self._session = session
        self._url = url
        self._headers = {"Authorization": f"Bearer {key.strip()}"}

    async def adapter_ids(self) -> dict[str, int]:
        """By digest. Asked afresh each time: an unknown id silently gets the base."""
        listed = await self._call("GET", "/lora-adapters")
        return {PurePosixPath(entry["path"]).parent.name: entry["id"] for entry in listed}

    async def post_chat(self, body: bytes) -> aiohttp.ClientResponse:
        headers = {**self._headers, "Content-Type": "application/json"}
        # aiohttp sends bytes in one write, and warns if they are many.
        data = body if len(body) < 2**20 else io.BytesIO(body)
        url = f"{self._url}/v1/chat/completions"
        return await self._session.post(url, data=data, headers=headers)

    async def generate(
        self, messages: Sequence[Message], adapter_id: int | None, max_tokens: int
    ) -> Reply:
        """Greedy free generation with thinking off."""
        body = {
            **_chat(messages),
            "lora": selection(adapter_id),
            "temperature": 0,
            "max_tokens": max_tokens,
        }
        completion = await self._call("POST", "/v1/chat/completions", body, self._session.timeout)
        choice = completion["choices"][0]
        return Reply(choice["message"].get("content") or "", choice["finish_reason"] == "stop")

    async def tokenize(self, text: str, *, special: bool = False) -> list[int]:
        """With `special`, text that spells a control token becomes that token."""
        body = {"content": text, "parse_special": special}
        return list((await self._call("POST", "/tokenize", body))["tokens"])

    async def render(self, messages: Sequence[Message]) -> list[int]:
        """The token ids of the prompt that these messages become."""
        prompt = (await self._call("POST", "/apply-template", _chat(messages)))["prompt"]
        body = {"content": prompt, "add_special": True}
        return list((await self._call("POST", "/tokenize", body))["tokens"])

    async def get_text(self, path: str) -> str:
        async with self._session.get(
            self._url + path, headers=self._headers, timeout=_QUICK, raise_for_status=True
        ) as response:
            return await response.text()

    async def _call(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | None = None,
        limit: aiohttp.ClientTimeout = _QUICK,
    ) -> Any:
        async with self._session.request(
            method, self._url + path, json=body, headers=self._headers, timeout=limit
        ) as response:
            if not response.ok:
                raise EngineError(response.status, (await response.text())[:500])
            return await response.json()


def _chat(messages: Sequence[Message]) -> dict[str, Any]:
    return {
        "messages": [message.document() for message in messages],
        "chat_template_kwargs": {"enable_thinking": False},
    }
