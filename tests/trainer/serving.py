"""A real llama-server on loopback, started with the product's own arguments."""

import json
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.error import HTTPError

from errata.engines import llama_cpp
from errata.engines.state import EngineFiles, Setup
from errata.repair.acceptance import Reply
from errata.resources import Message, Serving
from errata_cli.programs import llama_server
from tests.trainer.bench import Bench

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class Engine:
    url: str

    def call(self, path: str, body: dict[str, Any] | None = None) -> Any:
        content = None if body is None else json.dumps(body).encode()
        with _DIRECT.open(self.url + path, content, timeout=300) as response:
            return json.load(response)

    def generate(self, messages: Sequence[Message], adapter: int | None, limit: int = 32) -> Reply:
        body = {
            "messages": [message.document() for message in messages],
            "chat_template_kwargs": {"enable_thinking": False},
            "lora": llama_cpp.selection(adapter),
            "temperature": 0,
            "max_tokens": limit,
        }
        (choice,) = self.call("/v1/chat/completions", body)["choices"]
        return Reply(choice["message"]["content"], choice["finish_reason"] == "stop")

    def logprobs(self, prompt: Sequence[int], adapter: int | None) -> dict[int, float]:
        """Of the likeliest next tokens."""
        body = {
            "prompt": list(prompt),
            "lora": llama_cpp.selection(adapter),
            "temperature": 0,
            "n_predict": 1,
            # A random model may pick half a character, which the engine answers with an error.
            # The chances that it reports are those from before this constraint.
            "grammar": 'root ::= "a"',
            "n_probs": 20,
        }
        first = self.call("/completion", body)["completion_probabilities"][0]
        return {entry["id"]: entry["logprob"] for entry in first["top_logprobs"]}


@contextmanager
def serve(bench: Bench, adapters: list[str], context: int = 512) -> Iterator[Engine]:
    files = EngineFiles.of(bench.base).model_copy(update={"adapters": adapters})
    setup = Setup(
        model="chat", files=files, serving=Serving(context_size=context, args=["--threads", "1"])
    )
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    command = [
        llama_server(),
        *llama_cpp.LlamaCpp(setup, bench.store, bench.root, port).arguments(),
    ]
    log, engine = bench.root / "engine.log", Engine(f"http://127.0.0.1:{port}")
    with log.open("wb") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            deadline = time.monotonic() + 180
            while not _healthy(engine):
                assert process.poll() is None, log.read_text(errors="replace")[-3000:]
                assert time.monotonic() < deadline, "llama-server did not start"
                time.sleep(0.1)
            yield engine
        finally:
            process.kill()


def _healthy(engine: Engine) -> bool:
    try:
        return engine.call("/health")["status"] == "ok"
    except HTTPError as loading:
        loading.close()
        return False
    except OSError:
        return False
