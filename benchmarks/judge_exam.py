"""Gives the judge's exam to the model of a llama-server or vLLM, and times its verdicts."""

import argparse
import asyncio
import os
import statistics
import time

import aiohttp

from errata.engines.endpoint import PATIENT, Endpoint, Json
from errata.judging import exam


async def measure(url: str) -> None:
    seconds = []
    async with aiohttp.ClientSession() as session:
        engine = Endpoint(session, url, os.environ.get("ENGINE_KEY", "none"))

        async def ask(body: Json) -> Json:
            started = time.monotonic()
            completion = await engine.call("POST", "/v1/chat/completions", body, PATIENT)
            seconds.append(time.monotonic() - started)
            return dict(completion["choices"][0])

        result = await exam.take(ask)
    print(result.model_dump_json(indent=1))
    print(f"First verdict {seconds[0]:.1f} s, median {statistics.median(seconds):.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="the engine's root, such as http://127.0.0.1:8080")
    asyncio.run(measure(parser.parse_args().url))
