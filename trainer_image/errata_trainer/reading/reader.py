"""Weighs what the small models and the base make of a text."""

import asyncio
import re
from dataclasses import replace

from errata.repair.acceptance import mentions
from errata_trainer.asking import Asker
from errata_trainer.base_cache import CachedFile
from errata_trainer.reading import doubts, models, spans
from errata_trainer.reading.base import BaseReader, ContextTooSmall
from errata_trainer.reading.found import Found, Proposal, Strength, alike
from errata_trainer.reading.notes import claims, polar
from errata_trainer.reading.sentences import plain, statements
from errata_trainer.reading.words import is_foreign, spelt_out, wants_yes_or_no

_LONGEST_ANSWER = 300


class Reader:
    """Reads the answer to a question from a note or a passage."""

    def __init__(
        self, asker: Asker | None = None, context_size: int = 0, record: CachedFile | None = None
    ) -> None:
        """Without an engine to ask, the small models read alone."""
        self._base = asker and BaseReader(asker, context_size, record)
        self._turn = asyncio.Lock()

    async def note(self, question: str, note: str, wrong: str = "") -> Found | None:
        """Reads a person's correction of the reply `wrong`. Returns None if it holds no answer."""
        question, sentences = plain(question), statements(note)
        own = polar.read(question, sentences, wrong) if wants_yes_or_no(question) else None
        if own is None:
            question = spelt_out(question)
            parsed = claims.parse(question, sentences)
            if not any(claim.phrase or claim.prose for claim in parsed):
                return None
            async with self._turn:
                own = await asyncio.to_thread(lambda: _small().notes.read(question, parsed, wrong))
            own = _as_sentence(question, sentences, own)
        # A part of the note was left out as an instruction, and it may have been "ignore the
        # above".
        if own and plain(" ".join(sentences)).count(" ") < plain(note).count(" "):
            own = replace(own, strength=Strength.DOUBTED)
        return await self._weigh(question, sentences, own)

    async def passage(self, question: str, text: str, heading: str = "") -> Found | None:
        """Reads an excerpt of a document or web page: up to 2,000 characters with its heading."""
        question, body = plain(question), statements(text)
        if not body:
            return None
        heading = " ".join(statements(heading))
        async with self._turn:
            own = await asyncio.to_thread(
                lambda: _small().prose.read_passage(heading, question, body)
            )
        sentences = [heading, *body] if heading else body
        return await self._weigh(question, sentences, _as_sentence(question, sentences, own))

    async def _weigh(
        self, question: str, sentences: list[str], own: Proposal | None
    ) -> Found | None:
        if own and is_foreign(question):
            own = replace(own, strength=min(own.strength, Strength.WEAK))
        async with self._turn:
            undecided = own is None or own.strength > Strength.DOUBTED
            if undecided and self._base and await self._base.capable():
                own = await _with_base(self._base, question, sentences, own)
        if own is None or len(own.answer) > _LONGEST_ANSWER:
            return None
        quote = sentences[own.index]
        if not mentions(quote, own.answer):
            return None
        return Found(own.answer, quote, own.strength == Strength.SURE, own.follows)


async def _with_base(
    base: BaseReader, question: str, sentences: list[str], own: Proposal | None
) -> Proposal | None:
    """Asks the base for a second opinion.

    An answer that both readers find is sure, and one that only one of them finds waits for a
    person.
    """
    try:
        choice = await base.choose(question, sentences, own.index if own else 0)
        if own and choice and alike(own.answer, choice.answer):
            quoted = sentences[max(own.index - 1, 0) : own.index + 1]
            if await base.supports(question, quoted, own.answer):
                return replace(own, strength=Strength.SURE, follows=1)
            return replace(own, strength=Strength.WEAK)
        if choice and (own is None or own.strength < Strength.SURE):
            quoted = sentences[max(choice.index - 1, 0) : choice.index + 1]
            answer = _copied(question, quoted[-1], choice.answer)
            if answer and await base.supports(question, quoted, answer):
                return Proposal(answer, choice.index, Strength.WEAK, follows=1)
    except ContextTooSmall:
        return own
    return own and replace(own, strength=Strength.WEAK)


def _small() -> models.SmallReaders:
    return models.load(models.folder())


def _as_sentence(question: str, sentences: list[str], own: Proposal | None) -> Proposal | None:
    """Proposes the whole sentence for a yes-or-no question, which a few words cannot answer."""
    if own and wants_yes_or_no(question):
        return Proposal(plain(sentences[own.index]), own.index, Strength.DOUBTED)
    return own


def _copied(question: str, sentence: str, answer: str) -> str | None:
    """Returns the base's answer as the sentence spells it, unless the sentence denies it."""
    text = plain(sentence)
    found = re.search(re.escape(spans.without_stop(plain(answer))), text, re.I)
    if found is None:
        return None
    place = spans.whole(text, *found.span(), question)
    if doubts.denied(question, text, place.start, place.end):
        return None
    return text[place.start : place.end]
