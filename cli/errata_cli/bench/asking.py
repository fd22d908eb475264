"""Putting one question to the gateway or the engine, and judging every reply in the same way."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from errata.engines.endpoint import Endpoint, error_message
from errata.engines.sidecar import ADAPTER_HEADER, reply_of
from errata.repair import acceptance
from errata.resources import Control, Message, ModelSource, Repair
from errata_cli.bench.inputs import Fact
from errata_cli.bench.result import Kind, Method, Said
from errata_cli.errors import CommandError

_PROMPT = yaml.safe_load(Path(__file__).with_name("prompt.yaml").read_bytes())
_CONTROL_TOKENS = 64
_SPARE_TOKENS = 8


@dataclass(frozen=True)
class Ask:
    kind: Kind
    wording: str
    answer: str
    fact: Fact | None = None

    @property
    def context(self) -> list[Message]:
        return self.fact.spec.context if self.fact else []


def control(each: Control) -> Ask:
    return Ask("control", each.question, each.answer)


def question(fact: Fact) -> Ask:
    return Ask("question", fact.spec.question, fact.answer, fact)


def unseen(facts: Sequence[Fact]) -> list[Ask]:
    return [Ask("unseen", each, fact.answer, fact) for fact in facts for each in fact.unseen]


def near_misses(facts: Sequence[Fact]) -> list[Ask]:
    """Once each, however many facts share one."""
    asks = (Ask("nearMiss", each, fact.answer, fact) for fact in facts for each in fact.near_misses)
    return list({(ask.wording, str(ask.context)): ask for ask in asks}.values())


def reached_its_own(ask: Ask, said: Said) -> bool:
    """Another fact's repair is a wrong route. If the base answered, no repair is named."""
    return said.routed and said.repair in (None, ask.fact and ask.fact.name)


@dataclass(frozen=True)
class Asker:
    api: Endpoint
    model: ModelSource

    def thinks(self, ask: Ask) -> bool:
        return self.model.thinks(ask.fact.spec.thinking) if ask.fact else False

    def _room(self, ask: Ask) -> int:
        """Enough to restate the question around the answer. A number takes a token a digit."""
        if ask.kind == "nearMiss":
            return 1  # Only its route counts.
        if self.thinks(ask):
            return self.model.spec.runtime.max_tokens
        if ask.kind == "control":
            return _CONTROL_TOKENS
        texts = ask.wording.encode(), ask.answer.encode()
        digits = sum(map(str.isdigit, ask.wording))
        return len(texts[0]) // 3 + digits + len(texts[1]) + _SPARE_TOKENS

    async def ask(
        self, ask: Ask, method: Method, *, digest: str | None = None, given: Repair | None = None
    ) -> Said:
        """With a digest, the engine's adapter answers. What is given goes into the prompt."""
        turns = [{"role": "user", "content": ask.wording}]
        if given:
            texts = {"question": given.question, "answer": given.answer, "asked": ask.wording}
            turns = [turn | {"content": turn["content"].format(**texts)} for turn in _PROMPT]
        body = {
            "model": self.model.name,
            "messages": [*(each.document() for each in ask.context), *turns],
            "chat_template_kwargs": {"enable_thinking": self.thinks(ask)},
            "temperature": 0,
            "max_tokens": self._room(ask),
        }
        started, naming = time.monotonic(), {ADAPTER_HEADER: digest} if digest else {}
        async with await self.api.post_chat(json.dumps(body).encode(), naming) as response:
            content = await response.read()
        seconds = time.monotonic() - started
        if response.status == 400:  # Such as a context that is too long: wrong, but no fault.
            reply, completion = acceptance.Reply("", finished=False), {}
        elif response.ok:
            completion = json.loads(content)
            reply = reply_of(completion["choices"][0])
        else:
            raise CommandError(f"asked {ask.wording!r}: {error_message(content)}")
        # A reply that was cut just after "12" might have gone on to say 125.
        whole = reply.text if reply.finished else reply.text.rpartition(" ")[0]
        return Said(
            method=method,
            kind=ask.kind,
            question=ask.wording,
            answer=ask.answer,
            reply=reply.text,
            strict=acceptance.right_in_substance(reply, ask.wording, ask.answer),
            mentions=acceptance.mentions(whole, ask.answer),
            seconds=round(seconds, 4),
            prompt_tokens=(completion.get("usage") or {}).get("prompt_tokens"),
            repair=response.headers.get("x-errata-repair"),
            reason=response.headers.get("x-errata-reason"),
        )
