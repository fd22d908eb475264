"""Putting the controls to a candidate, and to the base where the verdict depends on it."""

from dataclasses import replace

from errata import data
from errata.engines.endpoint import Json
from errata.engines.sidecar import reply_of
from errata.repair.acceptance import CONTROL_TOKENS, ControlCheck, Reply
from errata.resources import Control, Message, digest_of
from errata.steps import ValidateTask
from errata.store import Store
from errata_trainer.asking import Asker, together, tokens_of
from errata_trainer.asking.baseline import Baseline, Known

# A model that can think is heard this long anyway: a tag would show that it was only reasoning.
_WORDS_FOR_A_TAG = 20
_START_TOKENS = 2
# Beyond those of the question and the answer, for a reply that restates the one around the other.
_SPARE_TOKENS = 2
# A lead in log-probability that is more than batching moves one.
_LEAD = 0.5
# Half of the replies have a closer call, and are asked again. Only a wide batch makes up for that.
_WORTH_A_BATCH = 8


def with_built_in(own: list[Control]) -> list[Control]:
    return [*own, *map(Control.model_validate, data.load("controls"))]


class Controls:
    """In one mode."""

    def __init__(self, asker: Asker, task: ValidateTask, store: Store, *, thinking: bool) -> None:
        self._asker, self._task, self._thinking = asker, task, thinking
        self._baseline = Baseline(
            store, task.fingerprint, asker.settings, task.max_tokens, thinking
        )

    async def check(self, controls: list[Control], *, thorough: bool) -> list[ControlCheck]:
        """Unless `thorough`, only until one is broken."""
        checks: list[ControlCheck] = []
        for start in range(0, len(controls), self._asker.at_once):
            wave = controls[start : start + self._asker.at_once]
            for control, sure in zip(wave, await together(map(self._sure, wave)), strict=True):
                check = sure or await self._ask(control, self._task.adapter.digest)
                if not check.passed:
                    check = replace(check, passed_before=await self._base_passes(control))
                checks.append(check)
                if check.passed_before and not thorough:
                    return checks
        # What the candidate got right, the base need only be asked until one control applies.
        for index, check in enumerate(checks):
            if check.passed and not any(each.passed_before for each in checks):
                known = self._baseline.read(check.control)
                passed = bool(known and known.passed) or await self._base_passes(check.control)
                checks[index] = replace(check, passed_before=passed)
        return checks

    async def _sure(self, control: Control) -> ControlCheck | None:
        """A pass in a batch, which rounds differently, if a lone client would get it too."""
        asker = self._asker
        # All reasoning has a close call somewhere.
        if asker.at_once < _WORTH_A_BATCH or self._thinking:
            return None
        restated = asker.chat.vocabulary.encode_answer(f"{control.question} {control.answer}")
        room = max(len(restated) + _SPARE_TOKENS, _WORDS_FOR_A_TAG * asker.chat.can_think)
        options: Json = {"logprobs": True, "top_logprobs": 2}
        choice = await asker.choice(
            _messages(control),
            self._task.adapter.digest,
            min(room, CONTROL_TOKENS),
            False,
            **options,
        )
        check, start = ControlCheck(control, reply_of(choice), None), ""
        for token in tokens_of(choice):
            best = sorted(each["logprob"] for each in token.get("top_logprobs") or ())
            if len(best) < 2 or best[-1] - best[-2] < _LEAD:
                return None
            start += token["token"]
            if ControlCheck(control, Reply(start, False), None).settled:
                return check if check.passed else None
        return check if start and check.reply.finished and check.passed else None

    async def _base_passes(self, control: Control) -> bool:
        """A miss excuses the candidate, so one on record counts only while the base's reply still
        starts with the very same numbers."""
        known = self._baseline.read(control)
        if known and known.start and known.start == await self._start(control):
            return False
        passed = (await self._ask(control, None)).passed
        found = Known(passed=passed, start=None if passed else await self._start(control))
        if found != known and not self._task.fused:
            self._baseline.write(control, found)
        return passed

    async def _start(self, control: Control) -> str | None:
        choice = await self._asker.choice(
            _messages(control), None, _START_TOKENS, self._thinking, alone=True, logprobs=True
        )
        tokens = tokens_of(choice)
        return digest_of([(each["token"], each["logprob"]) for each in tokens]) if tokens else None

    async def _ask(self, control: Control, digest: str | None) -> ControlCheck:
        asker, messages = self._asker, _messages(control)

        def enough(text: str) -> bool:
            heard = not asker.chat.can_think or len(text.split()) > _WORDS_FOR_A_TAG
            return heard and ControlCheck(control, Reply(text, False), None).settled

        if self._thinking:
            room = asker.room_to_think(messages, self._task)
            reply = await asker.ask(messages, digest, room, thinking=True, alone=True)
        else:
            # The base's result is kept on record, so it must not depend on what was asked before.
            reuse = digest is not None
            reply = await asker.ask(
                messages, digest, CONTROL_TOKENS, alone=True, reuse=reuse, enough=enough
            )
        return ControlCheck(control, reply, None, self._thinking)


def _messages(control: Control) -> list[Message]:
    return [Message(role="user", content=control.question)]
