"""Putting the controls to a candidate, and to the base where the verdict depends on it."""

from dataclasses import replace

from errata.judge import ControlCheck, Reply
from errata.resources import Control, Message, digest_of
from errata.steps import ValidateTask
from errata.store import Store
from errata_trainer.asking import Asker, together
from errata_trainer.baseline import Baseline, Known

# With thinking off, a control's answer must come within this many tokens.
_TOKENS = 128
# A model that can think is heard this long anyway: a tag would show that it was only reasoning.
_WORDS_FOR_A_TAG = 20
_START_TOKENS = 2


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
            for check in await together(self._ask(c, self._task.adapter.digest) for c in wave):
                checks.append(check if check.passed else await self._missed(check))
                if checks[-1].passed_before and not checks[-1].passed and not thorough:
                    return checks
        # What the candidate got right, the base need only be asked until one control applies.
        for index, check in enumerate(checks):
            if check.passed and not any(each.passed_before for each in checks):
                known = self._baseline.read(check.control)
                passed = bool(known and known.passed) or await self._base_passes(check.control)
                checks[index] = replace(check, passed_before=passed)
        return checks

    async def _missed(self, check: ControlCheck) -> ControlCheck:
        control = check.control
        passed_before = await self._base_passes(control)
        if passed_before and self._asker.at_once > 1:
            # A batch rounds differently, and what counts is the reply that a lone client gets.
            check = await self._ask(control, self._task.adapter.digest, alone=True)
        return replace(check, passed_before=passed_before)

    async def _base_passes(self, control: Control) -> bool:
        """A miss excuses the candidate, so one on record counts only while the base's reply still
        starts with the very same numbers."""
        known = self._baseline.read(control)
        if known and known.start and known.start == await self._start(control):
            return False
        passed = (await self._ask(control, None, alone=True)).passed
        found = Known(passed=passed, start=None if passed else await self._start(control))
        if found != known and not self._task.fused:
            self._baseline.write(control, found)
        return passed

    async def _start(self, control: Control) -> str | None:
        choice = await self._asker.choice(
            _messages(control), None, _START_TOKENS, self._thinking, alone=True, logprobs=True
        )
        tokens = (choice.get("logprobs") or {}).get("content")
        return digest_of([(each["token"], each["logprob"]) for each in tokens]) if tokens else None

    async def _ask(
        self, control: Control, digest: str | None, *, alone: bool = False
    ) -> ControlCheck:
        asker, messages = self._asker, _messages(control)

        def enough(text: str) -> bool:
            heard = not asker.chat.can_think or len(text.split()) > _WORDS_FOR_A_TAG
            return heard and ControlCheck(control, Reply(text, False), None).settled

        if self._thinking:
            room = asker.room_to_think(messages, self._task)
            reply = await asker.ask(messages, digest, room, thinking=True, alone=alone)
        else:
            reply = await asker.ask(messages, digest, _TOKENS, alone=alone, enough=enough)
        return ControlCheck(control, reply, None, self._thinking)


def _messages(control: Control) -> list[Message]:
    return [Message(role="user", content=control.question)]
