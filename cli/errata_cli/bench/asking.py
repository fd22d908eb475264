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
from errata_cli.bench.result import JudgedReply, Kind, Method
from errata_cli.errors import CommandError

_PROMPT = yaml.safe_load(Path(__file__).with_name("prompt.yaml").read_bytes())
_CONTROL_TOKENS = 64
_SPARE_TOKENS = 8


@dataclass(frozen=True)
class Probe:
    """A question that the benchmark asks, and the answer to judge the reply by."""

    kind: Kind
    wording: str
    answer: str
    fact: Fact | None = None

    @property
    def context(self) -> list[Message]:
        return self.fact.spec.context if self.fact else []


def control(control_question: Control) -> Probe:
    return Probe("control", control_question.question, control_question.answer)


def question(fact: Fact) -> Probe:
    return Probe("question", fact.spec.question, fact.answer, fact)


def unseen(facts: Sequence[Fact]) -> list[Probe]:
    return [
        Probe("unseen", wording, fact.answer, fact) for fact in facts for wording in fact.unseen
    ]


def near_misses(facts: Sequence[Fact]) -> list[Probe]:
    """Returns each near miss once, however many facts share it."""
    probes = (
        Probe("nearMiss", wording, fact.answer, fact)
        for fact in facts
        for wording in fact.near_misses
    )
    return list({(probe.wording, str(probe.context)): probe for probe in probes}.values())


def reached_its_own(probe: Probe, said: JudgedReply) -> bool:
    """Returns whether the probe was routed to its own fact's repair, and not another's.

    If the base answered in the end, the reply names no repair.
    """
    return said.routed and said.repair in (None, probe.fact and probe.fact.name)


@dataclass(frozen=True)
class Asker:
    api: Endpoint
    model: ModelSource

    def thinks(self, probe: Probe) -> bool:
        return self.model.thinks(probe.fact.spec.thinking) if probe.fact else False

    def _max_tokens(self, probe: Probe) -> int:
        """Allows enough tokens to restate the question around the answer. Each digit takes one."""
        if probe.kind == "nearMiss":
            return 1  # Only its route counts.
        if self.thinks(probe):
            return self.model.spec.runtime.max_tokens
        if probe.kind == "control":
            return _CONTROL_TOKENS
        texts = probe.wording.encode(), probe.answer.encode()
        digits = sum(map(str.isdigit, probe.wording))
        return len(texts[0]) // 3 + digits + len(texts[1]) + _SPARE_TOKENS

    async def ask(
        self,
        probe: Probe,
        method: Method,
        *,
        digest: str | None = None,
        given: Repair | None = None,
    ) -> JudgedReply:
        """Asks one question and judges the reply.

        With `digest`, that adapter of the engine answers. A `given` repair goes into the prompt.
        """
        turns = [{"role": "user", "content": probe.wording}]
        if given:
            texts = {"question": given.question, "answer": given.answer, "asked": probe.wording}
            turns = [turn | {"content": turn["content"].format(**texts)} for turn in _PROMPT]
        body = {
            "model": self.model.name,
            "messages": [*(message.document() for message in probe.context), *turns],
            "chat_template_kwargs": {"enable_thinking": self.thinks(probe)},
            "temperature": 0,
            "max_tokens": self._max_tokens(probe),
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
            raise CommandError(f"asked {probe.wording!r}: {error_message(content)}")
        # A reply that was cut just after "12" might have gone on to say 125.
        whole = reply.text if reply.finished else reply.text.rpartition(" ")[0]
        return JudgedReply(
            method=method,
            kind=probe.kind,
            question=probe.wording,
            answer=probe.answer,
            reply=reply.text,
            strict=acceptance.right_in_substance(reply, probe.wording, probe.answer),
            mentions=acceptance.mentions(whole, probe.answer),
            seconds=round(seconds, 4),
            prompt_tokens=(completion.get("usage") or {}).get("prompt_tokens"),
            repair=response.headers.get("x-errata-repair"),
            reason=response.headers.get("x-errata-reason"),
        )
