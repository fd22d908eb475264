"""What clients are told now for a repair's wording, and whether they can count on it.

The gateway asks an adapter greedily and checks its reply, so one reply settles that. The base is
sampled, and may give a wrong answer to some clients although its likeliest one is right.
"""

import math
import re
from dataclasses import dataclass
from typing import Any

from errata.engines.endpoint import Json
from errata.engines.sidecar import reply_of
from errata.repair import acceptance, wordings
from errata.repair.acceptance import Reply
from errata.resources import Repair
from errata.steps import Ask, GroundTask
from errata_trainer.asking.asker import Asker, tokens_of

SAMPLES = 16
# The least chance that the base must give the answer. Samples alone would often miss a rival that
# comes up once in ten replies.
_SURE = math.log(0.95)
# A sample may take this long to come to the answer.
_SAMPLE_TOKENS = 128
# Enough of a reply to show what was wrong, and to hold a sentence that restates the question.
_SHOWN_TOKENS = 40
# Whole sentences, which say more than "Sure!" and do not end at "Dr." or "St.".
_SENTENCES = re.compile(r".{24,}\S{4}[.!?](?=\s)", re.DOTALL)


@dataclass(frozen=True)
class ServedWording:
    """One wording of a repair, asked of the weights that serve it now."""

    asker: Asker
    task: GroundTask
    repair: Repair
    ask: Ask

    async def examine(self, *, trusted: bool = True) -> tuple[Reply, bool]:
        """Returns a reply, and whether clients get a right one.

        The reply is a wrong one if any was seen. Weights that are not `trusted`, or are plainly
        wrong, are asked only once.
        """
        reply = reply_of(await self._generate(enough=self._plainly_wrong))
        if not (trusted and self._right(reply)):
            return reply, False
        # A batch rounds differently, so the reply that counts is the one that a lone client gets.
        lone = await self._generate(alone=True, logprobs=True, top_logprobs=1)
        reply = reply_of(lone)
        if self.ask.served_by or not self._right(reply):
            return reply, self._right(reply)
        chance = _log_chance(self.repair.answer, tokens_of(lone))
        if chance is not None and chance < _SURE:
            return reply, False
        # A sample that says more than the answer may name it only to deny it. That is unlikely
        # if the answer is known to have no rival, unless the question itself names it.
        may_elaborate = chance is not None and not acceptance.mentions(
            self.ask.wording, self.repair.answer
        )
        for seed in range(1, SAMPLES + 1):
            sample = await self._sample(seed, may_elaborate=may_elaborate)
            said = f"{sample.text}\n" if sample.finished else sample.text
            if not (self._right(sample) or (may_elaborate and self._comes_to_answer(said))):
                return sample, False
        return reply, True

    async def _sample(self, seed: int, *, may_elaborate: bool) -> Reply:
        """Samples a reply with the engine's own settings, as for a client that gives none."""
        enough = self._comes_to_answer if may_elaborate else self._plainly_wrong
        sampled = await self._generate(_SAMPLE_TOKENS, enough=enough, temperature=None, seed=seed)
        return reply_of(sampled)

    async def _generate(self, least_room: int = _SHOWN_TOKENS, **options: Any) -> Json:
        repair, messages = self.repair, wordings.conversation(self.repair, self.ask.wording)
        room = self.asker.room(repair, messages, self.task)
        if repair.thinking:
            options.pop("enough", None)
        else:
            left = self.asker.room_left(messages, self.task, thinking=False)
            room = max(room, min(least_room, left))
        return await self.asker.choice(
            messages, self.ask.served_by, room, repair.thinking, **options
        )

    def _right(self, reply: Reply) -> bool:
        answer, thinking = self.repair.answer, self.repair.thinking
        if self.ask.served_by:
            return acceptance.passes(reply, answer, thinking=thinking)
        return acceptance.already_right(reply, self.ask.wording, answer, thinking=thinking)

    def _comes_to_answer(self, start: str) -> bool:
        """Returns whether a reply has given the answer, however it goes on.

        A digit is appended to test that, because after "12" or "12." it might yet say 12.5.
        """
        return acceptance.spells_out(f"{start}0", self.repair.answer)

    def _plainly_wrong(self, start: str) -> bool:
        wrong = acceptance.cannot_be_right(start, self.ask.wording, self.repair.answer)
        return wrong and _wrong_sentences(start, self.repair) is not None


def shown(reply: Reply, repair: Repair) -> str:
    """Returns the reply for a person to read. One that was cut short ends at a whole sentence."""
    return (None if reply.finished else _wrong_sentences(reply.text, repair)) or reply.text


def _wrong_sentences(text: str, repair: Repair) -> str | None:
    """Returns the whole sentences that a wrong reply starts with.

    If the reply names the answer there are none, because whatever is wrong with it may be yet to
    come.
    """
    whole = None if acceptance.mentions(text, repair.answer) else _SENTENCES.match(text)
    return whole[0] if whole else None


def _log_chance(answer: str, tokens: list[Json]) -> float | None:
    """Returns the log-probability of the tokens that last spell the answer, if they are shown."""
    pieces = [bytes(token.get("bytes") or token["token"].encode()) for token in tokens]
    start = b"".join(pieces).rfind(answer.encode())
    if start < 0:
        return None
    total, offset, end = 0.0, 0, start + len(answer.encode())
    for piece, token in zip(pieces, tokens, strict=True):
        if offset < end and offset + len(piece) > start:
            total += token["logprob"]
        offset += len(piece)
    return total
