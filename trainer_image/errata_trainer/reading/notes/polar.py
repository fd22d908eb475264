"""A note's answer to a yes-or-no question, which must be one of those two words."""

import re
from collections.abc import Sequence

from errata_trainer.reading.found import Proposal, Strength
from errata_trainer.reading.notes.claims import LEAD, PAUSE, REMARK, THANKS
from errata_trainer.reading.sentences import plain
from errata_trainer.reading.words import content, pattern, used

_SAID = (
    rf"(?P<opening>(?:{REMARK}{PAUSE}){{0,3}}?)(?:{LEAD}:? ?)?"
    r"(?P<word>yes|no)\b(?!,? (?:<named>|yes))(?P<rest>(?:[,.;:!?]| -| it| they|$).*)"
)
_ECHO = r"(?P<subject>it|they|we|you|there)(?: (?P<verb>\w+?)(?:n't| ?not)?|'(?:s|re)(?: not)?)"
# As a verb is spelt in "can't" and "won't", and in reply to "do you" or "am I".
_SAME_VERB = {"ca": "can", "wo": "will", "does": "do", "are": "is", "am": "is", "has": "have"}


def read(question: str, sentences: Sequence[str], wrong: str) -> Proposal | None:
    """Reads a yes or a no from a note.

    A lone "no" may only object, and a lone "yes" may only agree. So to be sure, the note must
    repeat the verb or call the word the answer, unless the flagged reply began with the opposite
    word.
    """
    found = (pattern(_SAID).fullmatch(plain(sentence)) for sentence in sentences)
    said = [(index, match) for index, match in enumerate(found) if match]
    if not said:
        return None
    index, match = said[-1]
    word = match["word"]
    rest = " ".join([match["rest"], *map(plain, sentences[index + 1 :])])
    rest = pattern(THANKS).sub("", rest).lstrip(",.;:!- ").rstrip(".! ")
    if rest:
        agrees = bool(used("negation", rest)) == (word.casefold() == "no")
        stated = agrees and _echoes(question, rest)
    else:
        stated = bool(match["named"]) or opening_word(wrong) not in (None, word.casefold())
    remarks = all(pattern(rf"{REMARK}[.!]*").fullmatch(text) for text in sentences[:index])
    sure = stated and remarks and len(said) == 1 and ":" not in match["opening"]
    return Proposal(word, index, Strength.SURE if sure else Strength.DOUBTED)


def opening_word(reply: str) -> str | None:
    opening = re.match(r"\W*(yes|no)\b", reply, re.I)
    return opening[1].casefold() if opening else None


def _echoes(question: str, rest: str) -> bool:
    """Returns whether the rest only echoes the question: "it doesn't", or "we ship to Canada"."""
    if not re.fullmatch(r"[\w '\u2019]+", rest):
        return False
    if echo := re.fullmatch(_ECHO, rest.replace("\u2019", "'").casefold()):
        verbs = (echo["verb"] or "is", question.split()[0].casefold())
        to_the_asker = echo["subject"] != "you" or re.search(r"\b(?:I|[Ww]e)\b", question)
        return len({_SAME_VERB.get(verb, verb) for verb in verbs}) == 1 and bool(to_the_asker)
    told = content(pattern("<negation>|<polar>|<everyone>|they").sub("", rest))
    return len(told) > 1 and told <= content(question)
