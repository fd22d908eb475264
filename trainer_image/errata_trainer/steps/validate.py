"""The validate step: free generation on the serving engine, with the candidate applied directly."""

import logging
import math
from dataclasses import replace
from functools import partial

from errata.engines.endpoint import Json
from errata.engines.sidecar import reply_of
from errata.repair import acceptance, wordings
from errata.repair.acceptance import Observations, Reask
from errata.resources import Control, Repair
from errata.resources.reasons import Reason
from errata.steps import Ask, StepError, Trial, Validated, ValidateTask
from errata.store import ADAPTER_GGUF, ADAPTER_PEFT, Store, sha256
from errata.text import normalise
from errata_trainer.asking import Asker, connect, together, tokens_of
from errata_trainer.asking.controls import Controls, with_built_in

log = logging.getLogger(__name__)

# How far batching alone moves a log-probability.
_NOISE = 0.05
# A token this likely leads every other by more than 1 in log-probability, so batching cannot have
# decided it.
_CLEAR = math.log(0.75)


async def validate(task: ValidateTask, store: Store) -> Validated:
    digest, directory = task.adapter.digest, store.fetch("adapters", task.adapter.digest)
    found = sha256(directory / ADAPTER_GGUF), sha256(directory / ADAPTER_PEFT)
    if found != (digest, task.adapter.peft_digest):
        message = "The adapter in the store is not the one that was trained."
        raise StepError(Reason.ADAPTER_CORRUPT, message, permanent=True)

    # Validation normally stops at the first failed check. It runs them all for an export, which
    # lists every finding, and for a candidate that may be trained further if it broke nothing.
    thorough = any(directory.glob("resume*")) or not task.trials
    async with connect(
        task.engines, store, task.fingerprint, digest, task.fused, task.at_once
    ) as asker:
        verdict = acceptance.verdict(digest, await _observe(asker, task, store, thorough=thorough))
    log.info("Accepted: %s; findings: %s", verdict.accepted, [f.reason for f in verdict.findings])
    return Validated(verdict=verdict)


async def _observe(
    asker: Asker, task: ValidateTask, store: Store, *, thorough: bool
) -> Observations:
    """Asks the new repairs, the controls and then the earlier repairs.

    Unless `thorough`, it stops after the first of these parts that fails.
    """
    examiner, repairs = _Examiner(asker, task), _repairs(task)
    await examiner.require_effect(repairs[0])
    # Grouped by weights, because an engine batches those, and keeps its cached prompt for them.
    reasks = await together(map(examiner.learned, task.trials))
    new = await together(map(examiner.with_baseline, task.trials, reasks))
    so_far = Observations(new, [], [], whole=False)
    # The adapter is only ever asked in the mode of one of its repairs.
    for thinking in sorted({repair.thinking for repair in repairs}):
        if thorough or not acceptance.findings_of(so_far):
            controls = Controls(asker, task, store, thinking=thinking)
            so_far.controls.extend(
                await controls.check(_applicable_controls(task), thorough=thorough)
            )
    if not thorough and acceptance.findings_of(so_far):
        return so_far
    return replace(so_far, earlier=await together(map(examiner.kept, task.earlier)), whole=True)


def _repairs(task: ValidateTask) -> list[Repair]:
    return [*(trial.repair for trial in task.trials), *task.earlier]


def _applicable_controls(task: ValidateTask) -> list[Control]:
    """The user's controls and the built-in ones, less those that ask a repaired question."""
    repaired = {normalise(wording) for repair in _repairs(task) for wording in repair.scope}
    controls = with_built_in(task.controls)
    return [control for control in controls if normalise(control.question) not in repaired]


class _Examiner:
    """Asks the candidate the repairs' wordings, and compares it with what is served now."""

    def __init__(self, asker: Asker, task: ValidateTask) -> None:
        self._asker, self._task, self._digest = asker, task, task.adapter.digest
        self._probe: Reask | None = None

    async def require_effect(self, repair: Repair) -> None:
        """Raises StepError if the adapter changes nothing on some replica.

        vLLM accepts an adapter even if it fits none of the modules that vLLM adapts.
        """
        messages = wordings.conversation(repair, repair.question)
        room = self._asker.room(repair, messages, self._task)
        options: Json = {"temperature": 0, "logprobs": True, "max_tokens": room}
        options["thinking"] = repair.thinking
        for replica in self._asker.replicas:
            adapted = await replica.complete(messages, self._digest, **options)
            probe = Reask(repair, repair.question, reply_of(adapted))
            self._probe = self._probe or probe
            if not probe.passed and _same(
                adapted, await replica.complete(messages, None, **options)
            ):
                raise StepError(
                    Reason.ADAPTER_HAS_NO_EFFECT,
                    "The engine loaded the adapter, but answers exactly as it does without it. "
                    "Look for arguments about adapters in the ModelSource's spec.runtime.args.",
                )

    async def learned(self, trial: Trial) -> list[Reask]:
        """Asks the candidate every wording of a new repair."""
        return await together(self._reask(trial.repair, ask.wording) for ask in trial.asks)

    async def with_baseline(self, trial: Trial, reasks: list[Reask]) -> list[Reask]:
        """Adds to each result whether that wording passes as the gateway serves it now."""
        found: list[Reask] = []
        for ask, reask in zip(trial.asks, reasks, strict=True):
            in_scope = ask.wording in trial.repair.scope
            improved = any(done.passed and done.passed_before is False for done in found)
            passed = ask.passed
            if in_scope and (trial.needed or ask.served_by is None):
                # Even a base that is right here may be wrong when a client samples it, so this
                # wording counts as not answered before.
                passed = False
            elif passed is None and (in_scope or not (improved and reask.passed)):
                passed = await self._served(trial.repair, ask, alone=not reask.passed)
            found.append(replace(reask, passed_before=passed))
        return found

    async def kept(self, repair: Repair) -> list[Reask]:
        """Asks an earlier repair's wordings.

        It stops at the first lost one, which loses the repair.
        """
        reasks = []
        for wording in repair.scope:
            reask = await self._reask(repair, wording)
            if not reask.passed and await self._parent_fails(repair, wording):
                log.warning(
                    "No adapter gives the answer of %s to the letter, so the base answers. "
                    "Delete that repair and request it again.",
                    repair.name,
                )
                reask = replace(reask, passed_before=False)
            reasks.append(reask)
            if reask.lost:
                break
        return reasks

    async def _parent_fails(self, repair: Repair, wording: str) -> bool:
        """Returns whether the parent adapter misses this wording too.

        It can if it was accepted by an earlier release, which overlooked case and spacing.
        """
        parent = self._task.parent
        if parent is None or (await self._asker.engine.holding(parent)).state != "held":
            return False
        return not await self._served(repair, Ask(wording=wording, served_by=parent), alone=True)

    async def _reask(self, repair: Repair, wording: str) -> Reask:
        """Asks the candidate one wording.

        A batch rounds differently, so where that may have decided the reply, the wording is asked
        again alone.
        """
        if self._probe and self._probe.repair is repair and self._probe.wording == wording:
            return self._probe
        messages = wordings.conversation(repair, wording)
        room = self._asker.room(repair, messages, self._task)
        ask = partial(self._asker.choice, messages, self._digest, room, repair.thinking)
        # The held-back wording is never asked for a client, so its reply need not be repeatable.
        if wording not in repair.scope:
            choice = await ask()
        elif self._asker.at_once == 1 or not _clear(choice := await ask(logprobs=True)):
            choice = await ask(alone=True)
        return Reask(repair, wording, reply_of(choice))

    async def _served(self, repair: Repair, ask: Ask, *, alone: bool) -> bool:
        messages = wordings.conversation(repair, ask.wording)
        lost = partial(acceptance.cannot_pass, answer=repair.answer)
        reply = await self._asker.ask(
            messages,
            ask.served_by,
            self._asker.room(repair, messages, self._task),
            thinking=repair.thinking,
            alone=alone,
            enough=None if repair.thinking else lost,
        )
        return acceptance.passes_for(reply, repair, ask.wording)


def _clear(choice: Json) -> bool:
    return min((token["logprob"] for token in tokens_of(choice)), default=-math.inf) > _CLEAR


def _same(*choices: Json) -> bool:
    first, second = map(tokens_of, choices)
    return reply_of(choices[0]) == reply_of(choices[1]) and all(
        abs(one["logprob"] - other["logprob"]) < _NOISE
        for one, other in zip(first, second, strict=False)
    )
