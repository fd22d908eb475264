"""Whether an answer is the one that was flagged. Notes quote it, and old documents give it."""

import re

from errata.engines.endpoint import EngineError
from errata.repair.acceptance import already_right
from errata.resources import Message
from errata.steps import Inquiry
from errata_trainer.asking import Asker
from errata_trainer.evidence.terms import is_plain, listed, number, term, terms, tokens, usual
from errata_trainer.reading.notes.polar import opening_word
from errata_trainer.reading.words import used, wants_yes_or_no

_REPLY_TOKENS, _REASONING_TOKENS = 64, 1024


def repeats(question: str, answer: str, reply: str) -> bool:
    """Whether the reply gives this answer, in any spelling: "thirty days" is "a 30-day window"."""
    if wants_yes_or_no(question) and (word := opening_word(answer)):
        return word == (opening_word(reply) or ("no" if used("negation", reply) else "yes"))
    said, own = set(map(usual, terms(reply))), set(map(usual, terms(answer)))
    if numbers := _numbers(answer):
        return numbers <= _numbers(reply)
    told = {usual(term(token)) for token in tokens(answer) if not is_plain(token)}
    if not answer.islower():  # "The Risk team" is Risk, but every word of a command counts.
        told -= set(map(usual, terms(question)))
    told = told or own
    if answer.istitle() or answer.isupper():
        return 2 * len(told & said) >= len(told) > 0  # "Smith" may be John Smith.
    return bool(told) and told <= said


def _numbers(text: str) -> set[str]:
    """Returns a text's numbers in one spelling: 15.00 is 15, 9:00 is 9, and twenty-five is 25."""
    tens = listed("tens")

    def in_digits(found: re.Match[str]) -> str:
        return str(20 + 10 * tens.index(found[1]) + int(number(found[2] or "0")))

    spelt = rf"\b({'|'.join(tens)})(?:[- ]({'|'.join(listed('cardinals')[1:10])}))?\b"
    written = re.sub(spelt, in_digits, re.sub(r"(?<=\d)[.:]00\b", "", text.casefold()))
    return {word for word in terms(written) if word[0].isdigit()}


async def model_says(asker: Asker, inquiry: Inquiry, answer: str, context_size: int) -> bool:
    """Returns whether a note may only be quoting the base, for when the flagged reply is unknown.

    A base that says just this, and that nobody has flagged, needs no person: the ground step will
    find it to be right already.
    """
    messages = [Message(role="user", content=asker.chat.vocabulary.as_text(inquiry.question))]
    thinking = asker.chat.template.always_thinks
    room = _REPLY_TOKENS + (min(_REASONING_TOKENS, context_size // 2) if thinking else 0)
    try:
        reply = await asker.ask(messages, None, room, thinking=thinking)
    except EngineError as error:
        if error.status != 400:
            raise
        return False  # The question does not fit the context, which the ground step will report.
    if not reply.text.strip() or not repeats(inquiry.question, answer, reply.text):
        return False
    return inquiry.flagged or not already_right(reply, inquiry.question, answer)
