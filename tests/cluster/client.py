"""The official `openai` client, reaching into the cluster through `kubectl port-forward`."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

import openai

from tests.cluster.cluster import PATIENCE, eventually

MODEL = "chat"


@dataclass(frozen=True)
class Reply:
    text: str
    weights: str | None
    repair: str | None
    reason: str | None = field(compare=False)


@contextmanager
def connect(target: str, key: str) -> Iterator[openai.OpenAI]:
    """A forward reaches one pod, so a client lasts no longer than that pod does."""
    command = ["kubectl", "port-forward", "--address", "127.0.0.1", target, ":8080"]
    with (
        # A file, because kubectl logs every connection and would block on a full pipe.
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stdout=log) as forward,
    ):
        try:
            address = eventually(
                lambda: re.search(r"(127\.0\.0\.1:\d+) ->", Path(log.name).read_text()),
                f"a port-forward to {target}",
                seconds=30,
            )[1]
            # No retries: they would hide the failed requests that these tests look for.
            with openai.OpenAI(
                base_url=f"http://{address}/v1", api_key=key, max_retries=0, timeout=PATIENCE
            ) as client:
                yield client
        finally:
            forward.terminate()


def ask(client: openai.OpenAI, question: str, max_tokens: int = 24) -> Reply:
    response = client.chat.completions.with_raw_response.create(
        model=MODEL,
        messages=[{"role": "user", "content": question}],
        temperature=0,
        max_tokens=max_tokens,
    )
    return Reply(
        response.parse().choices[0].message.content,
        *(response.headers.get(f"X-Errata-{name}") for name in ("Weights", "Repair", "Reason")),
    )


@contextmanager
def asking(client: openai.OpenAI, question: str) -> Iterator[list[Reply]]:
    """Ask again and again while the block runs. Any failed request fails the test."""
    replies: list[Reply] = []
    done = Event()

    def repeat() -> None:
        while not done.is_set():
            replies.append(ask(client, question, max_tokens=8))
            done.wait(0.5)

    with ThreadPoolExecutor(1) as pool:
        asker = pool.submit(repeat)
        try:
            yield replies
        finally:
            done.set()
        asker.result()
