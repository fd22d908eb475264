"""Finding the answer in a person's note, which may be a word or a page.

People write anything in a note: a ticket's number, a greeting, the wrong answer, what someone else
said. No list of those could be complete. So a note is sure only if it calls one value the answer,
and every other word of it is accounted for. Whatever is left over may change its meaning.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from errata.text import fold
from errata_trainer.reading import spans
from errata_trainer.reading.entailment import Entailment
from errata_trainer.reading.extractor import Extractor
from errata_trainer.reading.forms import Form, form, marked, measures
from errata_trainer.reading.found import Proposal, Strength
from errata_trainer.reading.notes import claims
from errata_trainer.reading.notes.claims import Claim
from errata_trainer.reading.notes.kinds import Kinds
from errata_trainer.reading.prose import Prose
from errata_trainer.reading.sentences import plain
from errata_trainer.reading.words import content, options, pattern, used

# Chosen on the tuning notes in benchmarks/data.
_FITS, _COMPLAINS, _COMPLAINS_SURELY = 0.1, 0.25, 0.85
_MOST_PHRASES, _LONGEST_COMPLAINT, _PARAGRAPH = 6, 3, 150


@dataclass(frozen=True)
class Note:
    question: str
    claims: Sequence[Claim]
    wrong: str
    """The flagged reply, if it is known."""


class Notes:
    """Reads the answer from a note that `claims` has taken apart."""

    def __init__(self, extractor: Extractor, entailment: Entailment) -> None:
        self._extractor = extractor
        self._entailment = entailment
        self._prose = Prose(extractor, entailment)
        self._kinds = Kinds(extractor)

    def read(self, question: str, parsed: Sequence[Claim], wrong: str) -> Proposal | None:
        sentences = [claim.sentence for claim in parsed]
        if _is_pasted(sentences):
            return self._prose.read(question, sentences)
        note = Note(question, parsed, wrong)
        phrases = [index for index, claim in enumerate(parsed) if claim.phrase]
        phrases.sort(key=lambda index: not parsed[index].framed)
        proposals = [self._phrase(note, index) for index in phrases[:_MOST_PHRASES]]
        denied = {fold(text) for claim in parsed for text in claim.denied}
        standing = [
            proposal
            for proposal in (*proposals, self._statement(note))
            if proposal and fold(proposal.answer) not in denied
        ]
        best = max(standing, key=lambda p: (p.strength, not _is_bare(note, p)), default=None)
        if best and best.strength > Strength.DOUBTED and not self._stands_alone(note, best):
            return replace(best, strength=Strength.DOUBTED)
        return best

    def _phrase(self, note: Note, index: int) -> Proposal | None:
        question, claim = note.question, note.claims[index]
        phrase = claim.phrase
        cased = self._as_a_name(phrase) if used("naming", question) else phrase
        if spans.ambiguous(phrase):
            return Proposal(phrase, index, Strength.DOUBTED)
        complaint = self._complaint(cased)
        if complaint > _COMPLAINS_SURELY and not claim.named:
            return None
        if not self._is_of_the_kind(note, claim, cased):
            worth_a_look = claim.named and complaint <= _COMPLAINS_SURELY
            if worth_a_look or self._fit(question, cased) >= _FITS:
                return Proposal(phrase, index, Strength.DOUBTED)
            return None
        echoes = content(phrase) <= content(question) - options(question) and len(phrase) > 1
        # This is also how a form or a transcript heads the reply itself.
        may_quote = not note.wrong and pattern(r"^answer ?[:=]").search(claim.sentence)
        stated = (claim.framed and not may_quote) or _replaces_an_amount(note, phrase)
        if echoes or not stated or claims.hedged(question, claim):
            return Proposal(phrase, index, Strength.DOUBTED)
        return Proposal(phrase, index, Strength.SURE if complaint < _COMPLAINS else Strength.WEAK)

    def _statement(self, note: Note) -> Proposal | None:
        """Finds the answer in the note's ordinary sentences.

        It can be sure only if there is just one.
        """
        prose = [index for index, claim in enumerate(note.claims) if claim.prose]
        if len(prose) != 1:
            texts = [note.claims[index].statement for index in prose]
            found = self._prose.read(note.question, texts) if prose else None
            return found and Proposal(found.answer, prose[found.index], Strength.DOUBTED)
        found = self._prose.read_statement(note.question, note.claims[prose[0]].statement)
        if found is None:
            return None
        fits = found.strength and self._is_of_the_kind(note, note.claims[prose[0]], found.answer)
        return Proposal(found.answer, prose[0], found.strength if fits else Strength.DOUBTED)

    def _is_of_the_kind(self, note: Note, claim: Claim, answer: str) -> bool:
        as_code = f"`{answer}`"
        written = as_code if as_code in claim.sentence and " " in answer else answer
        return self._kinds.fits(note.question, written, note.wrong)

    def _stands_alone(self, note: Note, best: Proposal) -> bool:
        """Whether the rest of the note only objects, thanks, or denies another such answer."""
        if marked("\n".join(claim.sentence for claim in note.claims)):
            return False
        for index, claim in enumerate(note.claims):
            if claim.labelled or pattern(r"<hedge>|\?(?!\w)").search(claim.sentence):
                return False
            if index > best.index and claim.objects:
                return False
            if not all(self._is_rival(note, text, best.answer) for text in claim.denied):
                return False
            if claim.aside and not self._is_complaint(claim.aside):
                return False
            if index != best.index and not self._adds_nothing(claim, best, index):
                return False
        return True

    def _adds_nothing(self, claim: Claim, best: Proposal, index: int) -> bool:
        if claim.prose or not claim.phrase:
            return not claim.prose
        ended = claim.sentence.endswith((".", "!"))
        return index < best.index and ended and self._is_complaint(claim.phrase)

    def _is_rival(self, note: Note, denied: str, answer: str) -> bool:
        """Returns whether what is denied is another answer, as in "Canberra, not Sydney".

        In "25, not verified" it is a warning instead.
        """
        shape = form(note.question, denied, f"{note.wrong} {answer}")
        if shape is None or fold(denied) == fold(answer):
            return False
        if shape is not Form.WORDS:
            return shape is form(note.question, answer, note.wrong) or shape is Form.NAME
        return self._kinds.fits(note.question, denied, note.wrong)

    def _is_complaint(self, text: str) -> bool:
        return len(text.split()) <= _LONGEST_COMPLAINT and self._complaint(text) > _COMPLAINS_SURELY

    def _complaint(self, phrase: str) -> float:
        """Returns the chance that a phrase complains about the reply."""
        return self._entailment(f"That answer is {phrase}.", "That answer is not good.").follows

    def _as_a_name(self, phrase: str) -> str:
        """Capitalises what looks like a name.

        Both models know one by its capitals, which people omit.
        """
        words = phrase.split()
        is_name = len(words) > 1 and not any(map(self._extractor.is_common, words))
        return phrase.title() if is_name and phrase.islower() else phrase

    def _fit(self, question: str, phrase: str) -> float:
        """Returns the chance that some part of the phrase reads as a reply to the question."""
        asked = f"{question.rstrip('? ')}? "
        found = self._extractor.spans(question, f"{asked}{phrase}.")
        return sum(span.chance for span in found if 0 <= span.start - len(asked) < len(phrase))


def _is_pasted(sentences: Sequence[str]) -> bool:
    """Returns whether a note is a paragraph pasted from a reference, and not a personal message."""
    text = "\n".join(map(plain, sentences))
    if len(text) < _PARAGRAPH or marked(text) or re.search(r"\?(?!\w)", text):
        return False
    unquoted = re.sub(r'"[^"\n]*"|\u201c[^\u201d\n]*\u201d', "", text)
    chats = pattern(r"<personal>|^\w+(?: \w+)?: |^(?:<objection>|<courtesy>)[.!]").search
    return not any(map(chats, unquoted.splitlines()))


def _is_bare(note: Note, proposal: Proposal) -> bool:
    claim = note.claims[proposal.index]
    return not (claim.framed or claim.prose)


def _replaces_an_amount(note: Note, phrase: str) -> bool:
    """Returns whether a phrase is an amount like the one in the flagged reply.

    Beside "It costs $10", a bare "$30" can hardly be anything but the answer.
    """
    is_amount = form(note.question, phrase, note.wrong) is Form.AMOUNT
    # Dates, times and "100%" are also how people stamp a note or agree with it.
    shared = (measures(phrase) & measures(note.wrong)) - {"moment"}
    counts = pattern(r"how many ((?:\w+ ?){1,2})").match(note.question)
    counted = note.wrong and counts and phrase.partition(" ")[2] in counts[1].split()
    return is_amount and bool(shared or counted) and phrase != "100%"
