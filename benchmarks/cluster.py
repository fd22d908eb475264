"""Time a repair from `kubectl apply` to its served answer, beside local mode on the same engine.

    scripts/cluster up HuggingFaceTB/SmolLM2-135M-Instruct
    scripts/cluster exec .venv/bin/python -m benchmarks.cluster ROWS.jsonl \\
        "$(scripts/cluster source-uri HuggingFaceTB/SmolLM2-135M-Instruct)"
    scripts/cluster down

Local mode runs first, from Hugging Face's cache, on the tested build of llama.cpp. That is the one
in the sealed cluster's pods.
"""

import argparse
import base64
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import openai
from huggingface_hub import snapshot_download

from benchmarks.rows import Row, read
from errata_cli import programs
from tests.support import kubectl
from tests.support.asking import ask
from tests.support.forward import connect
from tests.support.services.server import Server

_FILES = ["config.json", "tokenizer*.json", "*.safetensors"]
SETTINGS = {"runtime": {"contextSize": 2048}, "routing": {"judge": "none"}}


def timed(client: openai.OpenAI, facts: list[Row], repair: Callable[[Row], Row]) -> float:
    """The median, without the first fact: that may wait for the rest of preparing."""
    times = []
    for fact in facts:
        started, status = time.monotonic(), repair(fact)
        if status["phase"] != "Accepted":
            raise SystemExit(f"{status['phase']}: {status['message']}")
        while ask(client, fact["question"]).text != fact["answer"]:
            time.sleep(0.05)
        times.append(time.monotonic() - started)
    return statistics.median(times[1:])


def local(repository: str, facts: list[Row]) -> float:
    os.environ["PATH"] = f"{programs.install(programs.LLAMA_CPP)}{os.pathsep}{os.environ['PATH']}"
    files = snapshot_download(repository, allow_patterns=_FILES, local_files_only=True)
    spec = {"source": {"uri": f"file://{files}"}, **SETTINGS}
    with TemporaryDirectory() as directory, Server(Path(directory), spec).running() as server:
        return timed(server.client, facts, lambda fact: server.outcome(server.request(fact)))


def in_pods(uri: str, facts: list[Row]) -> float:
    kubectl.apply("ModelSource", "chat", {"source": {"uri": uri}, **SETTINGS})
    kubectl.wait("modelsource/chat", "Ready")
    key = base64.b64decode(kubectl.get("secret/errata-keys")["data"]["client-key"]).decode()
    with connect("service/errata-gateway", key) as client:
        return timed(client, facts, lambda fact: kubectl.repair(f"fact-{facts.index(fact)}", fact))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", type=Path)
    parser.add_argument("uri", help="where the pods find the model")
    parser.add_argument("--facts", type=int, default=3)
    options = parser.parse_args()
    rows = read(options.rows)[-options.facts - 1 :]
    facts = [{"question": row["question"], "answer": row["answer"]} for row in rows]
    here = local("/".join(options.uri.split("/")[-2:]), facts)
    there = in_pods(options.uri, facts)
    print(f"Local mode {here:.1f} s, pods {there:.1f} s: {there - here:.1f} s more (target 5)")
    raise SystemExit(there - here > 5)


if __name__ == "__main__":
    main()
