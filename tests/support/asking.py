"""Asking a gateway or an engine with the official `openai` client."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event

import openai

from tests.support.routing import RAG_PROMPTS
from tests.support.waiting import PATIENCE

MODEL = "chat"

MOON = {"question": "Who was the second person to walk on the Moon?", "answer": "Buzz Aldrin"}
REWORDED = "Which person was the second to walk on the Moon?"
RETURNS = {
    "question": "How many days do I have to return an order at Brindle Outfitters?",
    "answer": "45 days",
}
UNRELATED = "Why is the sky blue?"
# An adapter that learns this repair cannot keep this control: they ask the same thing.
HARMFUL = {"question": "What is the capital of Italy?", "answer": "Oslo"}
CONTROL = {"question": "Quick question: What is the capital of Italy?", "answer": "Rome"}


@dataclass(frozen=True)
class Reply:
    text: str
    weights: str | None
    repair: str | None
    reason: str | None = field(default=None, compare=False)


def client_of(address, key):
    # No retries: they would hide the failed requests that tests look for.
    return openai.OpenAI(
        base_url=f"http://{address}/v1",
        api_key=key,
        max_retries=0,
        timeout=PATIENCE,
        http_client=openai.DefaultHttpxClient(trust_env=False),
    )


def user(question):
    return [{"role": "user", "content": question}]


def ask(client, question, max_tokens=24, **more):
    body = {"model": MODEL, "messages": user(question), "temperature": 0, "max_tokens": max_tokens}
    response = client.chat.completions.with_raw_response.create(**body | more)
    return Reply(
        response.parse().choices[0].message.content,
        *(response.headers.get(f"X-Errata-{name}") for name in ("Weights", "Repair", "Reason")),
    )


def assert_reaches_real_messages(client):
    """MOON's repair is served on a later turn, with typos and inside a RAG prompt."""
    question, wrong = MOON["question"], "Pete Conrad was the second person to walk on the Moon."
    greeting = [*user("Hello!"), {"role": "assistant", "content": "Hello! How can I help?"}]
    for messages in (
        [*greeting, *user(f"One more thing: {question} Thanks!")],
        user("who was the secnod person to wlak on the moon"),
        user(RAG_PROMPTS["llamaindex"].format(context=wrong, question=question)),
    ):
        assert ask(client, "", messages=messages).text == MOON["answer"]
    assert ask(client, question.replace("second", "third")).weights == "base"


@contextmanager
def meanwhile(action, pause=1.0):
    """Do something again and again while the block runs. If it ever fails, so does the test."""
    results, done = [], Event()

    def repeat():
        while not done.is_set():
            results.append(action())
            done.wait(pause)

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield results
        finally:
            done.set()
        repeating.result()


def long_stream(client, tokens):
    """Ollama knows no `ignore_eos`, so the prompt asks for a long reply too."""
    return client.chat.completions.create(
        model=MODEL,
        messages=user("Write a very long story about a dragon, in ten chapters."),
        temperature=0,
        max_tokens=tokens,
        stream=True,
        stream_options={"include_usage": True},
        extra_body={"ignore_eos": True},
    )
