"""Clients that keep asking through the gateway's Service, and never try again."""

import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import openai

from tests.support.asking import MOON, client_of, meanwhile, user
from tests.support.kubectl import get

# Its first tokens are no close call. Those of others change when the engine batches two requests.
UNRELATED = "What is the capital of France?"


def client(key):
    """Through kube-proxy, as applications come. A port-forward would end with its pod."""
    return client_of(f"{get('service/errata-gateway')['spec']['clusterIP']}:8080", key)


@dataclass
class Exchange:
    question: str
    began: float
    text: str = ""
    weights: str | None = None
    failure: str | None = None


def exchange(gateway, question, tokens=6, **more):
    done = Exchange(question, time.monotonic())
    body = {"model": "chat", "messages": user(question), "temperature": 0, "max_tokens": tokens}
    try:
        with gateway.chat.completions.create(**body, stream=True, extra_body=more) as stream:
            done.weights = stream.response.headers["X-Errata-Weights"]
            choices = [choice for chunk in stream for choice in chunk.choices]
        done.text = "".join(choice.delta.content or "" for choice in choices)
        if not any(choice.finish_reason for choice in choices):
            done.failure = "the stream was cut"
    except openai.OpenAIError as error:
        done.failure = f"{error!r}, from {error.__cause__!r}"
    return done


class Traffic:
    def __init__(self, *streams):
        self._streams = streams

    @property
    def exchanges(self):
        return [each for stream in self._streams for each in stream.copy()]

    def all_asked(self, since):
        return all(stream and stream[-1].began > since for stream in self._streams)

    def failures(self):
        return [each.failure for each in self.exchanges if each.failure]

    def answers(self, question=MOON["question"]):
        found = (each for each in self.exchanges if each.question == question and not each.failure)
        return {(each.text, each.weights) for each in found}

    def check(self, validated):
        """Whatever fails, a reply is the base's own, or a validated adapter's right one."""
        assert {weights for _, weights in self.answers(UNRELATED)} == {"base"}
        assert len(self.answers(UNRELATED)) == 1
        for text, weights in self.answers():
            assert weights == "base" or (text == MOON["answer"] and weights in validated)

    def undisturbed(self):
        """No request failed, and the repair was served throughout."""
        assert self.failures() == []
        assert {text for text, _ in self.answers()} == {MOON["answer"]}


@contextmanager
def steady(key):
    """One client asks for the repair, and one for the base."""
    with ExitStack() as stack:

        def asking(question):
            gateway = stack.enter_context(client(key))
            return stack.enter_context(meanwhile(lambda: exchange(gateway, question), pause=2))

        yield Traffic(asking(MOON["question"]), asking(UNRELATED))
