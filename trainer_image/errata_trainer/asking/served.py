"""What clients are told now for a repair's wording, and whether they can count on it.

The gateway asks an adapter greedily and checks its reply, so one reply settles that. The base is
sampled, and may give a wrong answer to some clients although its likeliest one is right.
"""

import math
import re
from typing import Any

from errata import judge, wordings
from errata.endpoint import Json
from errata.judge import Reply
from errata.resources import Repair
from errata.sidecar import reply_of
from errata.steps import Ask, GroundTask
from errata_trainer.asking.asker import Asker, tokens_of

SAMPLES = 16
# Samples can miss a rival that comes up once in ten replies, and its chance cannot.
_SURE = math.log(0.95)
# Enough of a reply to show what was wrong, and to hold a sentence that restates the question.
_SHOWN_TOKENS = 40
# Whole sentences, which say more than "Sure!" and do not end at "Dr." or "St.".
_SENTENCES = re.compile(r".{24,}\S{4}[.!?](?=\s)", re.DOTALL)


async def reply_to(
    asker: Asker, task: GroundTask, repair: Repair, ask: Ask, *, trusted: bool = True
) -> tuple[Reply, bool]:
    """A reply, which is a wrong one if any was seen, and whether clients get a right one.

    Weights that are not `trusted`, or are plainly wrong, are asked only once.
    """
    messages = wordings.conversation(repair, ask.wording)
    room = asker.room(repair, messages, task)
    room = room if repair.thinking else max(room, _SHOWN_TOKENS)

    async def generate(**options: Any) -> Json:
        return await asker.choice(messages, ask.served_by, room, repair.thinking, **options)

    def right(reply: Reply) -> bool:
        if ask.served_by:
            return judge.passes(reply, repair.answer, thinking=repair.thinking)
        return judge.already_right(reply, ask.wording, repair.answer, thinking=repair.thinking)

    def plainly_wrong(start: str) -> bool:
        wrong = judge.cannot_be_right(start, ask.wording, repair.answer)
        return wrong and _wrong_sentences(start, repair) is not None

    enough = None if repair.thinking else plainly_wrong
    reply = reply_of(await generate(enough=enough))
    if not (trusted and right(reply)):
        return reply, False
    # A batch rounds differently, so the reply that counts is the one that a lone client gets.
    lone = await generate(alone=True, logprobs=True, top_logprobs=1)
    if not right(reply := reply_of(lone)) or ask.served_by:
        return reply, right(reply)
    for seed in range(1, SAMPLES + 1):
        sample = reply_of(await generate(temperature=None, seed=seed, enough=enough))
        if not right(sample):
            return sample, False
    return reply, _log_chance(repair.answer, tokens_of(lone)) >= _SURE


def shown(reply: Reply, repair: Repair) -> str:
    """The reply for a person to read: in whole sentences, if it was cut short."""
    return (None if reply.finished else _wrong_sentences(reply.text, repair)) or reply.text


def _wrong_sentences(text: str, repair: Repair) -> str | None:
    """None if it names the answer: then whatever is wrong with it may be yet to come."""
    whole = None if judge.mentions(text, repair.answer) else _SENTENCES.match(text)
    return whole[0] if whole else None


def _log_chance(answer: str, tokens: list[Json]) -> float:
    """Of the tokens that last spell the answer. It is 0 if the engine does not show them."""
    pieces = [bytes(token.get("bytes") or token["token"].encode()) for token in tokens]
    start = b"".join(pieces).rfind(answer.encode())
    if start < 0:
        return 0.0
    total, offset, end = 0.0, 0, start + len(answer.encode())
    for piece, token in zip(pieces, tokens, strict=True):
        if offset < end and offset + len(piece) > start:
            total += token["logprob"]
        offset += len(piece)
    return total
