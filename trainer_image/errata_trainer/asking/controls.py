"""Putting the controls to a candidate, and to the base where the verdict depends on it.

A control is an ordinary question with a known answer. A candidate breaks one if it misses it and
the base does not.
"""

from dataclasses import replace

from errata import data
from errata.engines.endpoint import Json
from errata.engines.sidecar import reply_of
from errata.repair.acceptance import CONTROL_TOKENS, ControlCheck, Reply
from errata.resources import Control, Message, digest_of
from errata.steps import ValidateTask
from errata.store import Store
from errata_trainer.asking import Asker, together, tokens_of
from errata_trainer.asking.baseline import Baseline, BaseResult

# A model that can think is given this many words even when its answer is already clear, because a
# closing think tag would show that it was only reasoning.
_WORDS_FOR_A_TAG = 20
_START_TOKENS = 2
# Tokens beyond those of the question and the answer, for a reply that restates the question.
_SPARE_TOKENS = 2
# A token that leads by this much in log-probability wins in any batch, however that rounds.
_LEAD = 0.5
# Half of the replies have a token with a smaller lead, and must be asked again alone. Only a batch
# of this size makes up for that.
_WORTH_A_BATCH = 8


def with_built_in(own: list[Control]) -> list[Control]:
    """Returns the user's controls, followed by Errata's built-in ones."""
    return [*own, *map(Control.model_validate, data.load("controls"))]


class Controls:
    """Asks the control questions in one thinking mode, and compares the replies with the base's."""

    def __init__(self, asker: Asker, task: ValidateTask, store: Store, *, thinking: bool) -> None:
        self._asker, self._task, self._thinking = asker, task, thinking
        self._baseline = Baseline(
            store, task.fingerprint, asker.settings, task.max_tokens, thinking
        )

    async def check(self, controls: list[Control], *, thorough: bool) -> list[ControlCheck]:
        """Checks the controls in order. Unless `thorough`, it stops at the first broken one."""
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
        # The verdict needs one control that the base passes. So the base is asked those that the
        # candidate passed only until there is one.
        for index, check in enumerate(checks):
            if check.passed and not any(other.passed_before for other in checks):
                known = self._baseline.read(check.control)
                passed = bool(known and known.passed) or await self._base_passes(check.control)
                checks[index] = replace(check, passed_before=passed)
        return checks

    async def _sure(self, control: Control) -> ControlCheck | None:
        """Asks a control in a batch, and returns the check only if it is a clear pass.

        A batch rounds differently, so a pass counts only if a lone client would get it too.
        """
        asker = self._asker
        # Reasoning always has some token with a small lead, so it is never batched.
        if asker.at_once < _WORTH_A_BATCH or self._thinking:
            return None
        restated = asker.chat.vocabulary.encode_answer(f"{control.question} {control.answer}")
        least = _WORDS_FOR_A_TAG if asker.chat.can_think else 0
        room = max(len(restated) + _SPARE_TOKENS, least)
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
            best = sorted(rival["logprob"] for rival in token.get("top_logprobs") or ())
            if len(best) < 2 or best[-1] - best[-2] < _LEAD:
                return None
            start += token["token"]
            if ControlCheck(control, Reply(start, False), None).settled:
                return check if check.passed else None
        return check if start and check.reply.finished and check.passed else None

    async def _base_passes(self, control: Control) -> bool:
        """Returns whether the base passes a control, and records the result.

        A miss by the base excuses the candidate, so a recorded miss counts only while the base's
        reply still starts with exactly the same log-probabilities.
        """
        known = self._baseline.read(control)
        if known and known.start and known.start == await self._start(control):
            return False
        passed = (await self._ask(control, None)).passed
        found = BaseResult(passed=passed, start=None if passed else await self._start(control))
        if found != known and not self._task.fused:
            self._baseline.write(control, found)
        return passed

    async def _start(self, control: Control) -> str | None:
        """Returns a digest of the first tokens of the base's reply, and their log-probabilities."""
        choice = await self._asker.choice(
            _messages(control), None, _START_TOKENS, self._thinking, alone=True, logprobs=True
        )
        tokens = tokens_of(choice)
        return (
            digest_of([(token["token"], token["logprob"]) for token in tokens]) if tokens else None
        )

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
