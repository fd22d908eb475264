"""The compare step: both bases answer the held-out prompts and the controls on the engine."""

import asyncio
import json
import logging
import os
from collections.abc import Sequence

import aiohttp

from errata import dataset
from errata.dataset import Example, messages
from errata.dataset.comparison import KINDS, Replay, objection_to, tally
from errata.engines.endpoint import FAULTS, PATIENT, Endpoint, EngineError, Json
from errata.engines.sidecar import ALONE, BASE_HEADER, STEP_HEADER, TOGETHER, reply_of
from errata.engines.state import KEY_VARIABLE
from errata.repair import acceptance
from errata.repair.acceptance import ControlCheck
from errata.resources import Control
from errata.resources.reasons import Reason
from errata.steps import Compared, CompareTask, StepError
from errata_trainer.asking import open_session
from errata_trainer.asking.controls import with_built_in
from errata_trainer.steps import fetch_decisions

log = logging.getLogger(__name__)

# The most prompts of each kind of decision. More would hardly sharpen the test, and repairs wait
# for this step.
_MOST_PROMPTS = 500
# The short limit is tried first: a control's answer usually comes early.
_CONTROL_TOKENS = (20, 128)
_PROMPT_REFUSED = (400, 413, 422, 500)


async def compare(task: CompareTask) -> Compared:
    decisions = await asyncio.to_thread(fetch_decisions.decisions, task.model, task.until)
    examples = _chosen(dataset.build(decisions, task.held_out_from).held_out)
    fetch_decisions.require_slice(
        sum(example.decision == "edit" for example in examples), task.min_held_out
    )
    async with open_session() as session:
        current = _ServedBase(session, task, task.parent_engines, task.parent)
        tuned = _ServedBase(session, task, task.engines, task.fingerprint)
        try:
            before, after = await asyncio.gather(current.replay(examples), tuned.replay(examples))
            known = [check for check in await current.controls() if check.passed]
            checks = await asyncio.gather(*(tuned.check(c.control, c.thinking) for c in known))
        except FAULTS as error:
            raise StepError(
                Reason.ENGINE_UNREACHABLE, f"An engine did not answer: {error}"
            ) from error
    # A prompt that only the tuned base fails on counts against it.
    replays = [
        Replay(example, old, new or "")
        for example, old, new in zip(examples, before, after, strict=True)
        if old is not None
    ]
    fetch_decisions.require_slice(
        sum(r.example.decision == "edit" for r in replays), task.min_held_out
    )
    comparison = tally(replays, checks, refused=len(examples) - len(replays))
    log.info("Compared: %s", comparison.model_dump_json())
    return Compared(comparison=comparison, objection=objection_to(comparison, checks))


def _chosen(held_out: list[Example]) -> list[Example]:
    """Picks the prompts to replay.

    Each is used once, since the test takes them as independent, and as an edit if it has one.
    """
    found: dict[str, Example] = {}
    for kind in KINDS:
        fresh = {e.asked: e for e in held_out if e.decision == kind and e.asked not in found}
        found |= dict(list(fresh.items())[-_MOST_PROMPTS:])
    return list(found.values())


class _ServedBase:
    """One of the two bases, on its engine."""

    def __init__(
        self, session: aiohttp.ClientSession, task: CompareTask, urls: list[str], fingerprint: str
    ) -> None:
        self._engine = Endpoint(session, urls[0], os.environ.get(KEY_VARIABLE, ""))
        self._task, self._fingerprint = task, fingerprint
        self._turns = asyncio.Semaphore(task.at_once)

    async def replay(self, examples: Sequence[Example]) -> list[str | None]:
        return await asyncio.gather(*map(self._reply, examples))

    async def controls(self) -> list[ControlCheck]:
        controls = with_built_in(self._task.controls)
        modes = (False, True) if self._task.can_think else (False,)
        return await asyncio.gather(*(self.check(c, mode) for mode in modes for c in controls))

    async def check(self, control: Control, thinking: bool) -> ControlCheck:
        body = {"messages": [{"role": "user", "content": control.question}]}
        for limit in [self._task.max_tokens] if thinking else _CONTROL_TOKENS:
            reply = reply_of(await self._ask(body, limit, thinking))
            # A reply that was cut just after "12" might have gone on to say 125.
            whole = reply.text if reply.finished else reply.text.rpartition(" ")[0]
            if reply.finished or acceptance.mentions(whole, control.answer):
                break
        return ControlCheck(control, reply, True, thinking)

    async def _reply(self, example: Example) -> str | None:
        """Returns the base's reply to an example, or None if the engine refuses the prompt."""
        task, body = self._task, {"messages": list(map(_as_sent, example.prompt))}
        if example.tools:
            body["tools"] = example.tools
        # About twice the tokens of the reviewed text. A reply that needs more is not close to it.
        room = len(messages.said(example.good or example.bad or {}).encode()) // 2 + 16
        limit = task.max_tokens if task.thinking else min(room, task.max_tokens)
        try:
            choice = await self._ask(body, limit, task.thinking)
            return messages.said(messages.turn(choice["message"] | {"role": "assistant"}))
        except messages.Unusable:
            return ""
        except EngineError as error:
            if error.status in _PROMPT_REFUSED:
                return None
            raise

    async def _ask(self, body: Json, limit: int, thinking: bool) -> Json:
        options = {"enable_thinking": thinking}
        body = body | {"temperature": 0, "max_tokens": limit, "chat_template_kwargs": options}
        # The sidecar refuses if it serves another base, so the two cannot be mixed up.
        headers = {BASE_HEADER: self._fingerprint}
        headers[STEP_HEADER] = ALONE if self._task.at_once == 1 else TOGETHER
        async with self._turns:
            reply = await self._engine.call("POST", "/v1/chat/completions", body, PATIENT, headers)
        return dict(reply["choices"][0])


def _as_sent(turn: Json) -> Json:
    """Returns a turn as engines take it, with each tool call's arguments as a string."""
    calls = [
        call | {"function": {"name": called["name"], "arguments": json.dumps(called["arguments"])}}
        for call in turn.get("tool_calls", ())
        for called in [call["function"]]
    ]
    return turn | {"tool_calls": calls} if calls else turn
