"""The validate step: free generation on the serving engine, with the candidate applied directly."""

import hashlib
import logging

from errata import data, judge, wordings
from errata.judge import ControlCheck, Examination, Reask
from errata.resources import Control, Message, Repair
from errata.steps import StepError, Trial, Validated, ValidateTask
from errata.store import ADAPTER_GGUF, Store
from errata.text import normalise
from errata_trainer.asking import Asker, connect

log = logging.getLogger(__name__)

# A control's answer must come within this many tokens. The short limit is tried first, since
# generation is most of the step's time and a right answer usually comes early.
_CONTROL_TOKENS = (20, 128)


async def validate(task: ValidateTask, store: Store) -> Validated:
    with (store.path("adapters", task.digest) / ADAPTER_GGUF).open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != task.digest:
            message = "The adapter in the store is not the one that was trained."
            raise StepError("AdapterCorrupt", message, permanent=True)

    async with connect(task.engines) as asker:
        # Grouped by weights, because changing them drops the engine's cached prompt, if it has one.
        before = [await _baseline(asker, trial) for trial in task.trials]
        new = [
            await _reask(asker, task.digest, trial.repair, passed)
            for trial, passed in zip(task.trials, before, strict=True)
        ]
        earlier = [
            await _reask(asker, task.digest, repair, dict.fromkeys(repair.scope, True))
            for repair in task.earlier
        ]
        controls = await _check_controls(asker, task)
        verdict = judge.verdict(task.digest, Examination(new, earlier, controls))

        rendering = task.rendering
        if rendering and await asker.engine.render(rendering.messages) != rendering.token_ids:
            note = "The engine renders this model's prompts differently from the trainer."
            log.warning(note)
            for finding in verdict.findings:
                finding.message += f" {note}"
    log.info("Accepted: %s; findings: %s", verdict.accepted, [f.reason for f in verdict.findings])
    return Validated(verdict=verdict)


async def _baseline(asker: Asker, trial: Trial) -> dict[str, bool]:
    """Whether each wording passes as the gateway serves it now."""
    repair, passed = trial.repair, {}
    room = await asker.room_for(repair.answer)
    for ask in trial.asks:
        reply = await asker.ask(wordings.conversation(repair, ask.wording), ask.served_by, room)
        respelt = ask.served_by is not None and reply.text.strip() != repair.answer
        passed[ask.wording] = judge.passes(reply, repair.answer) and not respelt
    return passed


async def _reask(asker: Asker, digest: str, repair: Repair, before: dict[str, bool]) -> list[Reask]:
    room, reasks = await asker.room_for(repair.answer), []
    for wording, passed in before.items():
        reply = await asker.ask(wordings.conversation(repair, wording), digest, room)
        reasks.append(Reask(repair, wording, reply, passed))
    return reasks


def applicable_controls(task: ValidateTask) -> list[Control]:
    """The user's controls and the built-in ones, less those that ask a repaired question."""
    repairs = [*(trial.repair for trial in task.trials), *task.earlier]
    repaired = {normalise(wording) for repair in repairs for wording in repair.scope}
    controls = [*task.controls, *map(Control.model_validate, data.load("controls"))]
    return [control for control in controls if normalise(control.question) not in repaired]


async def _check_controls(asker: Asker, task: ValidateTask) -> list[ControlCheck]:
    async def check(control: Control, digest: str | None) -> ControlCheck:
        for limit in _CONTROL_TOKENS:
            reply = await asker.ask([Message(role="user", content=control.question)], digest, limit)
            result = ControlCheck(control, reply, None)
            # A reply that was cut just after "12" might have gone on to say 125.
            whole = reply.text if reply.finished else reply.text.rpartition(" ")[0]
            if reply.finished or judge.mentions(whole, control.answer):
                break
        return result

    checks = [await check(control, task.digest) for control in applicable_controls(task)]
    # The base need only be asked what the candidate got wrong, and until one control applies.
    applies = False
    for index, result in enumerate(checks):
        if not result.passed or not applies:
            passed = (await check(result.control, None)).passed
            checks[index] = ControlCheck(result.control, result.reply, passed)
            applies |= passed
    return checks
