"""Measure what the gateway adds to a request, beside LiteLLM, and its memory.

    python benchmarks/gateway.py overhead ROWS.jsonl --litellm PATH/TO/litellm
    python benchmarks/gateway.py memory ROWS.jsonl

Both proxies stand in front of an engine that answers at once, and check a key. Errata also routes,
logs each request and writes its history to SQLite. The load comes from wrk, on loopback, and its
questions are the rows' own, their paraphrases and their near misses.

The overhead is measured again with scoring on: four rules, and the logprobs of 32 tokens in each
reply, with holds off. What logprobs cost a real engine is not in it.
"""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from rows import Row, read
from stand_ins import KEY

_WRK = """
local bodies, at = {}, 0
for line in io.lines(os.getenv("BODIES")) do bodies[#bodies + 1] = line end
wrk.headers["Authorization"] = "Bearer " .. os.getenv("KEY")
wrk.headers["Content-Type"] = "application/json"
request = function() at = at % #bodies + 1; return wrk.format("POST", nil, nil, bodies[at]) end
done = function(summary, latency)
  local e = summary.errors
  print("result", summary.requests, summary.duration, latency:percentile(50),
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""


@dataclass(frozen=True)
class Load:
    requests: int
    per_second: float
    median_ms: float


class Bench:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        (directory / "load.lua").write_text(_WRK)

    @contextmanager
    def server(self, *command: object) -> Iterator[tuple[str, int]]:
        """Its URL and process id, once it answers. The command's last argument is its port."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        url, log = f"http://127.0.0.1:{port}", self.directory / f"{port}.log"
        # Otherwise LiteLLM downloads a price list at its start.
        environment = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        with log.open("w") as output:
            arguments = [*map(str, command), str(port)]
            process = subprocess.Popen(arguments, env=environment, stdout=output, stderr=output)
        try:
            for _ in range(600):
                assert process.poll() is None, log.read_text()
                with suppress(OSError):
                    with suppress(urllib.error.HTTPError):
                        fetch(f"{url}/v1/models")
                    break
                time.sleep(0.5)
            yield url, process.pid
        finally:
            process.terminate()
            process.wait()

    def stand_in(self, *arguments: object) -> Any:
        return self.server(sys.executable, Path(__file__).with_name("stand_ins.py"), *arguments)

    def load(self, url: str, questions: list[str], connections: int, seconds: int) -> Load:
        bodies = (
            {"model": "chat", "messages": [{"role": "user", "content": q}]} for q in questions
        )
        (self.directory / "bodies").write_text("\n".join(map(json.dumps, bodies)))
        command = [
            *("wrk", "--threads=1", f"--connections={connections}", f"--duration={seconds}s"),
            *("--timeout=10s", f"--script={self.directory}/load.lua", f"{url}/v1/chat/completions"),
        ]
        environment = os.environ | {"BODIES": str(self.directory / "bodies"), "KEY": KEY}
        printed = subprocess.check_output(command, env=environment, text=True)
        requests, micros, median, errors = map(float, re.findall("result(.*)", printed)[0].split())
        assert not errors, printed
        return Load(int(requests), requests / micros * 1e6, median / 1000)


def fetch(url: str) -> Any:
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {KEY}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)


def traffic(rows: list[Row], scopes: int) -> dict[str, list[str]]:
    loaded = rows[:scopes]
    return {
        "unrelated": [row["question"] for row in rows[scopes:]],
        "near miss": [miss["question"] for row in loaded for miss in row["near_misses"]],
        "exact": [row["question"] for row in loaded],
        "reworded": [wording for row in loaded for wording in row["paraphrases"]],
    }


def overhead(bench: Bench, options: argparse.Namespace) -> None:
    kinds, seconds = traffic(read(options.rows), 1000), options.seconds
    with ExitStack() as stack:
        engine, _ = stack.enter_context(bench.stand_in("engine", options.rows, 1000))
        deployment = {"model": "openai/chat", "api_base": f"{engine}/v1", "api_key": KEY}
        config = {
            "model_list": [{"model_name": "chat", "litellm_params": deployment}],
            "general_settings": {"master_key": KEY},
        }
        (bench.directory / "litellm.yaml").write_text(json.dumps(config))
        peer = options.litellm, "--config", bench.directory / "litellm.yaml", "--telemetry", "False"
        sidecar, _ = stack.enter_context(bench.stand_in("sidecar", engine))
        ours = options.rows, 1000, bench.directory, sidecar

        def measure(url: str, kind: str) -> tuple[float, float]:
            bench.load(url, kinds[kind], 4, 2)
            alone = bench.load(url, kinds[kind], 1, seconds)
            return alone.median_ms, bench.load(url, kinds[kind], 16, seconds).per_second

        direct, _ = measure(engine, "unrelated")
        with bench.server(*peer, "--host", "127.0.0.1", "--port") as (url, _):
            median, rate = measure(url, "unrelated")
        added = median - direct
        print(f"LiteLLM: adds {added:.2f} ms, {rate:.0f} requests/s")
        for server, name in (("gateway", "Errata"), ("scoring", "Errata with scoring")):
            with bench.stand_in(server, *ours) as (url, _):
                for kind in kinds:
                    median, ours_rate = measure(url, kind)
                    last = [each["reason"] for each in fetch(f"{url}/v1/history?limit=100")["data"]]
                    print(
                        f"{name}, {kind}: adds {median - direct:.2f} ms "
                        f"({(median - direct) / added:.3f} of LiteLLM's), "
                        f"{ours_rate:.0f} requests/s ({ours_rate / rate:.1f} times); "
                        f"commonest reason {max(last, key=last.count)}"
                    )


def memory(bench: Bench, options: argparse.Namespace) -> None:
    kinds = traffic(read(options.rows), 1000)
    # Rewordings are one request in a hundred: each takes the pair model tens of milliseconds.
    mixed = [*kinds["unrelated"], *kinds["near miss"], *kinds["exact"]]
    for index, wording in enumerate(kinds["reworded"][: len(mixed) // 100]):
        mixed.insert(index * 100, wording)
    with (
        bench.stand_in("engine", options.rows, 10_000) as (engine, _),
        bench.stand_in("gateway", options.rows, 10_000, bench.directory, engine) as (url, pid),
    ):
        sent = 0
        for _ in range(100):
            sent += bench.load(url, mixed, 16, options.seconds).requests
            print(f"{sent} requests: {psutil.Process(pid).memory_info().rss / 1e6:.0f} MB")
            if sent >= 100_000:
                break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["overhead", "memory"])
    parser.add_argument("rows", type=Path, help="2,000 rows or more")
    parser.add_argument("--litellm", default="litellm")
    parser.add_argument("--seconds", type=int, default=10)
    options = parser.parse_args()
    with TemporaryDirectory() as directory:
        (overhead if options.what == "overhead" else memory)(Bench(Path(directory)), options)


if __name__ == "__main__":
    main()
