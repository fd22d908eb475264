"""The stages that ask an engine: the verifier, and self-consistency."""

import asyncio
import math
import random
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import orjson
import yaml

from errata.errors import ErrataError
from errata.resources import ModelSource
from errata.resources.review import SelfConsistency, Verifier
from errata.text import final_answer, words
from errata_gateway.protocols.engine import EngineError, ReplyReader
from errata_gateway.protocols.events import Output
from errata_gateway.protocols.request import Json, said_by_user
from errata_gateway.resources.engines import Engines
from errata_gateway.scoring import logprobs
from errata_gateway.scoring.answer import Answer

# Where a tokenizer would find the start of a control token, such as <|im_end|>, </s> or [INST].
_CONTROL = re.compile(r"<(?=[|\uff5c]|/?\w+>)|\[(?=/?[A-Z_]+\])")
_VERDICT_TOKENS, _ALTERNATIVES = 8, 10
_LEAST_MASS = 0.2
_SPARE_TOKENS = 64
_NOT_RESAMPLED = ("stream", "stream_options", "n", "seed", "logprobs", "top_logprobs", "n_probs")
# A client's own values of these sampling options would make the samples agree.
_NARROWING = ("top_k", "top_p", "min_p", "typical_p", "samplers")
_LOOK_SECONDS = 0.05


class NoSignal(ErrataError):
    """A stage has nothing to say of an answer."""


@cache
def _data() -> dict[str, str]:
    loaded: dict[str, str] = yaml.safe_load((files(__package__) / "prompts.yaml").read_bytes())
    return loaded


@dataclass(frozen=True)
class Stages:
    """Runs the stages of scoring that need an engine."""

    engines: Engines
    yielding: bool
    """Whether their requests take only free slots, and give them up to clients."""

    async def doubt(self, verifier: Verifier, answer: Answer) -> float:
        """How much of the verifier's belief is that the answer is wrong."""
        if not (model := self.engines.cache.models.get(verifier.model)):
            raise NoSignal(f"there is no ModelSource {verifier.model}")
        # Two texts of this length fit in its context at two characters a token.
        prompt = verifier_prompt(answer, min(16_000, model.spec.runtime.context_size * 2 // 3))
        body = {
            "model": model.name,
            "messages": [{"role": "user", "content": prompt}],
            "chat_template_kwargs": {"enable_thinking": False},
            "temperature": 0,
            "max_tokens": _VERDICT_TOKENS,
        }
        try:
            fields = {"logprobs": True, "top_logprobs": _ALTERNATIVES}
            content, said = await self._ask(model, body | fields, None, answer)
        except EngineError as refusal:
            if not logprobs.may_have_caused(refusal):
                raise
            content, said = await self._ask(model, body, None, answer)
        return read_doubt(content, said)

    async def disagreement(self, settings: SelfConsistency, answer: Answer) -> float:
        """Measures how far the answer differs from other samples from the same weights."""
        dropped, route = (*_NOT_RESAMPLED, *_NARROWING), answer.decision.route
        body = {name: value for name, value in answer.sent.items() if name not in dropped}
        body["temperature"] = settings.temperature
        if not answer.transcript.choices[answer.weakest].reasoning:
            # Room for twice the answer, at four bytes a token.
            room = len(answer.generated.encode()) // 2 + _SPARE_TOKENS
            body["max_tokens"] = min(body["max_tokens"], room)
        # The samples are asked for one at a time, since Ollama has no `n`, and llama-server's takes
        # a slot for each.
        samples = [
            (await self._ask(answer.model, body, route.digest if route else None, answer))[1]
            for _ in range(settings.samples)
        ]
        asked = said_by_user(answer.request.messages)
        if route:
            asked = [answer.decision.wording or route.repair.question]
        return disagreement(asked[-1] if asked else "", answer.generated, samples)

    async def _ask(
        self, model: ModelSource, body: dict[str, Any], digest: str | None, about: Answer
    ) -> tuple[Json, str]:
        """The reply, and its final answer."""
        if not self.engines.cache.engines.get(model.name):
            raise NoSignal(f"no engine of {model.name} is ready")

        async def ask() -> tuple[Json, str]:
            async with self.engines.chat(
                body, digest, model.fingerprint, application=about.caller.application
            ) as upstream:
                output = await (reader := ReplyReader()).whole(upstream)
            if not isinstance(output, Output) or 0 not in reader.transcript.choices:
                raise NoSignal(f"the reply of {model.name} cannot be read")
            return output.document, final_answer(reader.transcript.choices[0].answer) or ""

        while self.yielding:
            if self.engines.free_slots(model) > 0:
                asking = asyncio.create_task(ask())
                try:
                    while not asking.done() and self.engines.free_slots(model) >= 0:
                        await asyncio.wait([asking], timeout=_LOOK_SECONDS)
                    if asking.done():
                        return asking.result()
                finally:
                    asking.cancel()
            # The pause is random, or two stages would take the last slot together, and both give it
            # up.
            await asyncio.sleep(random.uniform(1, 3) * _LOOK_SECONDS)
        return await ask()


def verifier_prompt(answer: Answer, most_characters: int) -> str:
    """Writes the verifier's prompt, with the end of a long conversation and the start of a long
    answer."""
    request = answer.request
    turns = request.turns or tuple(("user", text) for text in said_by_user(request.messages))
    # The turns are written as JSON strings, so that no text can pass for another line of the
    # prompt.
    lines, room = [], most_characters
    for role, text in reversed(turns):
        if room > 0:
            lines.append(f"{role.capitalize()}: {_quoted(text[-room:])}")
            room -= len(lines[-1])
    proposed = _quoted((final_answer(answer.text) or answer.text)[:most_characters])
    return _data()["verifier"].format(conversation="\n".join(reversed(lines)), answer=proposed)


def _quoted(text: str) -> str:
    return orjson.dumps(_CONTROL.sub(r"\g<0> ", text)).decode()


def read_doubt(reply: Json, said: str) -> float:
    """Reads the verifier's doubt from the probabilities of Yes and No, or from its first word."""
    with suppress(LookupError, TypeError, OverflowError):
        for token in reply["choices"][0]["logprobs"]["content"]:
            mass = {"yes": 0.0, "no": 0.0}
            for alternative in token["top_logprobs"]:
                if (word := "".join(words(alternative["token"]))) in mass:
                    mass[word] += math.exp(alternative["logprob"])
            if (total := sum(mass.values())) >= _LEAST_MASS:
                return mass["no"] / total
    if (first := words(said)[:1]) not in (["yes"], ["no"]):
        raise NoSignal("the verifier said neither Yes nor No")
    return float(first == ["no"])


def disagreement(question: str, answer: str, samples: Sequence[str]) -> float:
    """Measures, from 0 to 1, how little the samples' words overlap with the answer's.

    Only the words that each adds to the question count, since all of them restate it.

    The shorter of two is looked for in the longer, so "Paris" agrees with a sentence that has it.
    """
    given = {*words(question), *_data()["filler"].split()}

    def overlap(sample: str) -> float:
        first, second = set(words(answer)), set(words(sample))
        # In "Is it A or B?", the answer adds nothing.
        if first - given and second - given:
            first, second = first - given, second - given
        return len(first & second) / min(len(first), len(second)) if first and second else 0

    return 1 - sum(map(overlap, samples)) / len(samples)
