"""The driver for Ollama, which takes no adapters, so each one is fused into a model of its own."""

import asyncio
import json
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from errata.engines.endpoint import CHAT, PATIENT, Endpoint, EngineError, Json
from errata.engines.fusing import fused, require_space
from errata.engines.interface import BASE, Engine, as_text, refusal, too_long, unique_id
from errata.engines.sidecar import Embedded, EmbeddingRequest
from errata.resources import Model
from errata.store import BASE_GGUF, CHECKPOINT, sha256

if TYPE_CHECKING:
    from tokenizers import Tokenizer

MODELFILE = "ollama.json"
_TOKENIZER = f"{CHECKPOINT}/tokenizer.json"
# More than a template adds to a conversation, apart from what the body's own JSON covers.
_TEMPLATE_TOKENS = 512
# The request fields that Ollama reads. Any other is dropped, because Go ignores the case of JSON
# keys, and a client's "Model" would choose the weights.
_FIELDS = (
    *("stream", "stream_options", "max_tokens", "stop", "seed", "temperature", "top_p"),
    *("frequency_penalty", "presence_penalty", "response_format", "tools"),
    *("logprobs", "top_logprobs"),
)
_MESSAGE = ("role", "content", "reasoning", "tool_calls", "tool_call_id", "name")
_ID = re.compile(rb'"id":"chatcmpl-\d+"')


class Modelfile(Model):
    """What the prepare step works out from the checkpoint's chat template."""

    template: str
    stop: str
    trims: bool
    """Whether the checkpoint's template strips each message, which a Go template cannot do."""


class Ollama(Engine):
    program = "ollama"
    base_files = (BASE_GGUF, MODELFILE, _TOKENIZER)

    def arguments(self) -> list[str]:
        return ["serve"]

    def environment(self) -> dict[str, str]:
        return {
            "OLLAMA_HOST": f"127.0.0.1:{self.port}",
            "OLLAMA_MODELS": str(self.workspace / "models"),
            "OLLAMA_NUM_PARALLEL": str(self.slots),
            "OLLAMA_KEEP_ALIVE": "-1",
            "OLLAMA_NO_CLOUD": "1",
            "HOME": str(self.workspace),
        }

    def _tag(self, weights: str) -> str:
        return f"errata/{self.model}:{weights}"

    @property
    def _loading_route(self) -> str:
        return "/api/embed" if self.files.embedding_tokens else "/api/generate"

    @cached_property
    def _modelfile(self) -> Modelfile | None:
        """The base's Modelfile. An unrepairable base may have none, and Ollama then chooses."""
        if not self.files.repairable and not (self.base / MODELFILE).exists():
            return None
        return Modelfile.model_validate_json((self.base / MODELFILE).read_bytes())

    @cached_property
    def _tokenizer(self) -> "Tokenizer":
        from tokenizers import Tokenizer

        return Tokenizer.from_file(str(self.base / _TOKENIZER))

    async def held(self, api: Endpoint) -> set[str]:
        names = (model["name"] for model in (await api.call("GET", "/api/tags"))["models"])
        return {
            name.removeprefix(self._tag("")) for name in names if name.startswith(self._tag(""))
        }

    async def on_cpu(self, api: Endpoint) -> bool:
        loaded = (await api.call("GET", "/api/ps"))["models"]
        return bool(loaded) and not any(model.get("size_vram") for model in loaded)

    async def load(self, api: Endpoint, weights: str) -> None:
        if weights == BASE:
            require_space(self.workspace, (self.base / BASE_GGUF).stat().st_size)
            await self._create(api, BASE, self.base / BASE_GGUF)
            # It is loaded now, so that a model that Ollama cannot run is never reported as ready.
            try:
                await api.call("POST", self._loading_route, {"model": self._tag(BASE)}, PATIENT)
            except BaseException:
                await api.call("DELETE", "/api/delete", {"model": self._tag(BASE)})
                raise
            return
        async with fused(self.base, self.store.path("adapters", weights), self.workspace) as file:
            await self._create(api, weights, file)

    async def _create(self, api: Endpoint, weights: str, file: Path) -> None:
        """Creates an Ollama model from a GGUF file.

        The base and every repaired model get the same settings, since a model that is made from
        `files` inherits none.
        """
        blob = f"sha256:{await asyncio.to_thread(sha256, file)}"
        with file.open("rb") as content:
            await api.call("POST", f"/api/blobs/{blob}", content, PATIENT)
        own = self.serving.ollama.document() if self.serving.ollama else {}
        # Its default penalty would make greedy replies differ from those that were trained.
        parameters: Json = {"repeat_penalty": 1}
        if derived := self._modelfile:
            parameters["stop"], own = [derived.stop], {"template": derived.template} | own
        parameters |= own.get("parameters", {}) | {"num_ctx": self.context}
        if self.files.embedding_tokens:  # An input is read in one batch.
            parameters["num_batch"] = self.context
        model = own | {"parameters": parameters}
        model |= {"model": self._tag(weights), "files": {BASE_GGUF: blob}, "stream": False}
        await api.call("POST", "/api/create", model, PATIENT)

    async def unload(self, api: Endpoint, weights: str) -> None:
        model = {"model": self._tag(weights)}
        await api.call("POST", "/api/generate", model | {"keep_alive": 0})
        await api.call("DELETE", "/api/delete", model)

    async def tool_obstacle(self, api: Endpoint) -> str | None:
        """Also asks Ollama, which has tools for some architectures whatever the template."""
        if why_not := await super().tool_obstacle(api):
            shown = await api.call("POST", "/api/show", {"model": self._tag(BASE)})
            return None if "tools" in shown["capabilities"] else why_not
        return None

    async def embed(self, api: Endpoint, asked: EmbeddingRequest) -> Embedded:
        texts = await asyncio.to_thread(self._as_its_model_reads, asked.texts)
        body = {"model": self._tag(BASE), "input": texts, "truncate": asked.truncate}
        try:
            reply = await api.call("POST", "/api/embed", body, PATIENT)
        except EngineError as error:
            raise (too_long(self.context) if "context length" in str(error) else error) from None
        return Embedded(vectors=reply["embeddings"], tokens=reply.get("prompt_eval_count", 0))

    def _as_its_model_reads(self, texts: list[str]) -> list[str]:
        """Normalises and splits texts as BERT's tokenizer would, for a WordPiece model.

        Ollama's own WordPiece keeps accents and does not split at symbols.
        """
        if not self._has_word_pieces:
            return texts
        from tokenizers.normalizers import BertNormalizer
        from tokenizers.pre_tokenizers import BertPreTokenizer

        normalise, split = BertNormalizer().normalize_str, BertPreTokenizer().pre_tokenize_str
        return [" ".join(word for word, _ in split(normalise(text))) or " " for text in texts]

    @cached_property
    def _has_word_pieces(self) -> bool:
        from errata.gguf.file import Header

        return Header.read(self.base / BASE_GGUF).metadata.get("tokenizer.ggml.model") == "bert"

    async def request(self, api: Endpoint, body: Json, weights: str) -> Json:
        # Ollama would ignore these fields in silence, so they are refused.
        if body.get("n") not in (None, 1):
            raise refusal("`n` must be 1 on Ollama.")
        if body.get("tool_choice") not in (None, "auto", "none"):
            raise refusal("Ollama cannot force a tool call: `tool_choice` must be auto or none.")
        sent = {name: body[name] for name in _FIELDS if name in body}
        if body.get("tool_choice") == "none":
            sent.pop("tools", None)
        sent |= {"model": self._tag(weights), "messages": self._messages(body)}
        sent |= self.effort(body)
        return sent | {"max_tokens": await self._room(api, sent | {"think": self.thinks(body)})}

    async def completion(self, api: Endpoint, body: Json, prompt: str) -> tuple[str, Json]:
        """Sends the prompt as a user's message, as Ollama's own completions route would."""
        asked = body | {"messages": [{"role": "user", "content": prompt}]}
        return CHAT, await self.request(api, asked, BASE)

    async def count_tokens(self, api: Endpoint, body: Json) -> int:
        asked = {"messages": self._messages(body), "tools": body.get("tools")}
        return await self._count(api, asked | {"think": self.thinks(body)})

    def _messages(self, body: Json) -> list[Json]:
        plain = map(as_text, body["messages"])
        messages = [
            {name: message[name] for name in _MESSAGE if name in message} for message in plain
        ]
        return [
            message | {"content": message["content"].strip()}
            if self._modelfile and self._modelfile.trims and isinstance(message.get("content"), str)
            else message
            for message in messages
        ]

    async def _room(self, api: Endpoint, body: Json) -> int:
        """Returns how many tokens the reply may take, and refuses a prompt that is too long.

        Ollama would cut a long conversation in silence.
        """
        context = self.serving.context_size
        wanted: int = body.get("max_tokens", context)
        if len(json.dumps(body)) + _TEMPLATE_TOKENS + wanted <= context:
            return wanted  # No token is shorter than a byte.
        tokens = await self._count(api, body)
        if tokens >= context:
            raise refusal(f"The prompt has {tokens} tokens, and the context holds {context}.")
        return min(wanted, context - tokens)

    async def _count(self, api: Endpoint, body: Json) -> int:
        if self._modelfile is None:
            # With no tokenizer of ours, Ollama has to read the prompt. It refuses one too long.
            reply = await self._uncut(api, body, {"shift": False, "options": {"num_predict": 1}})
            return int(reply["prompt_eval_count"])
        prompt = await self._prompt(api, body)
        (encoded,) = await asyncio.to_thread(lambda: self._tokenizer.encode_batch_fast([prompt]))
        return len(encoded)

    async def _prompt(self, api: Endpoint, body: Json) -> str:
        shown = await self._uncut(api, body, {"_debug_render_only": True})
        return str(shown["_debug_info"]["rendered_template"])

    async def _uncut(self, api: Endpoint, body: Json, settings: Json) -> Json:
        # Only Ollama's own API can be told not to cut a conversation. That API has tool calls in
        # another shape, so they are sent as text.
        messages = [
            {
                "role": message.get("role"),
                "content": message.get("content") or str(message.get("tool_calls", "")),
            }
            for message in body["messages"]
        ]
        asked = {"model": self._tag(BASE), "messages": messages, "tools": body.get("tools")}
        asked |= {"think": body["think"], "truncate": False, "stream": False}
        return dict(await api.call("POST", "/api/chat", asked | settings, PATIENT))

    def rewriter(self, weights: str) -> Callable[[bytes], bytes]:
        # Ollama's own ids are numbers below 1,000, so they repeat.
        unique = unique_id()
        tags = re.compile(rb"(registry\.ollama\.ai/)?%s\w+" % re.escape(self._tag("")).encode())
        return lambda reply: tags.sub(self.model.encode(), _ID.sub(unique, reply))

    async def render(self, api: Endpoint, body: Json) -> str:
        return await self._prompt(
            api, {"messages": self._messages(body), "think": self.thinks(body)}
        )
