"""Whether a sentence answers the question that was asked, or only one like it.

A note is written for its question. A library always has a passage that is merely on the subject,
and the extractor readily takes a connection timeout for a read timeout.
"""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import pairwise

from errata.repair.acceptance import mentions
from errata.resources import Reading
from errata_trainer.evidence import cells
from errata_trainer.evidence.answers import compatible
from errata_trainer.evidence.matching import Subject
from errata_trainer.evidence.passages import Passage
from errata_trainer.evidence.terms import is_plain, key, keys, listed, tokens
from errata_trainer.reading import Found
from errata_trainer.reading.sentences import statements

# Chosen on XQuAD; see docs/reading.md.
_FOLLOWS, _FOLLOWS_LESS_A_WORD, _FOLLOWS_IN_OTHER_WORDS = 0.5, 0.9, 0.97
_AMOUNT = re.compile(r"(?P<number>\d[\d.,]*) (?P<unit>[A-Za-z]+)")
_FIELDS = re.compile(r"(?:^|; )([^:;]+): ([^;]+)")


class Relevance(IntEnum):
    NONE = 0
    """It is about something else, so the search goes on."""
    DOUBTED = 1
    """It is worth a person's look, but may be about another case."""
    LIKELY = 2
    """It is in other words than the question, and only likely to mean the same."""
    ANSWERS = 3


def of(question: str, passage: Passage, found: Found) -> Relevance:
    sentences = statements(passage.text)
    index = sentences.index(found.quote) if found.quote in sentences else 0
    context = "\n".join([passage.label, passage.heading, *sentences[max(index - 1, 0) : index + 1]])
    asked = keys(question)
    lacking = asked - keys(context)
    if cells.may_be_another(asked, lacking, passage, found):
        return Relevance.NONE
    if found.follows < _FOLLOWS:
        return Relevance.NONE if 2 * len(lacking) >= len(asked) > 0 else Relevance.DOUBTED
    doubts = (
        found.quote not in passage.text,  # A heading asserts nothing.
        not passage.surely_shown,
        passage.row and cells.partly_named(asked, passage.text, found.answer),
        Subject(question).doubts(passage, found.quote, found.answer),
        _of_another_kind(question, context.replace(found.answer, "\n"), lacking),
        _narrower(question, found),
        _dictated(asked, found),
        _one_of_several(asked, found),
        _for_one_case(asked, found),
    )
    if any(doubts):
        return Relevance.DOUBTED
    # Entailment takes any length for a height, and a reopening for an opening.
    measure = re.search(r"\bhow (?:many |much )?(\w+)", question, re.I)
    prefixed = re.findall(r"\b(?:re|un|dis|de)(\w+)", found.quote)
    if lacking & keys(" ".join([measure[1] if measure else "", *prefixed])):
        return Relevance.LIKELY
    needed = _FOLLOWS_LESS_A_WORD if 4 * len(lacking) <= len(asked) else _FOLLOWS_IN_OTHER_WORDS
    return Relevance.LIKELY if lacking and found.follows < needed else Relevance.ANSWERS


def opposed(best: Reading, read: Sequence[tuple[Reading, Relevance]]) -> bool:
    """A changelog's "moved from 7000 to 7411" is read unsurely, and still undoes "is 7000".

    In the same source, a passage that lacks a word of the question is usually another table row.
    """
    return any(
        relevance >= (Relevance.ANSWERS if other.source == best.source else Relevance.LIKELY)
        and not compatible(best, other)
        for other, relevance in read
    )


def _pairs(text: str) -> list[tuple[str, str]]:
    return [pair for part in re.split(r"[,;:.?!()]\s|\n", text) for pair in pairwise(tokens(part))]


def _places(text: str) -> Iterator[tuple[str, str]]:
    """Each word with what it stands in front of: "leave", or "an order"."""
    for (word, following), (again, third) in pairwise([*_pairs(text), ("", "")]):
        if not is_plain(following):
            yield word, key(following)
        elif following.lower() in listed("articles") and again == following:
            yield word, f"a {key(third)}"


def _of_another_kind(question: str, context: str, lacking: set[str]) -> bool:
    """Asked for sick leave, it speaks of annual leave; asked how to return, how to cancel."""
    places = {place for word, place in _places(question) if keys(word) & lacking}
    known = keys(question)
    return any(place in places and keys(word) - known for word, place in _places(context))


def _narrower(question: str, found: Found) -> bool:
    """Asked for the capital of Australia, it has a cultural capital, or South Australia's."""
    known = keys(f"{question} {found.answer} {' '.join(listed('unrestricting'))}")
    words = [token.lower() for token in tokens(found.quote)]
    for lead, noun in _pairs(question.lower()):
        if lead in ("the", "of") and not is_plain(noun) and (lead, noun) not in pairwise(words):
            leads = ("the", "a", "an", "its", "s") if lead == "the" else (lead,)
            triples = zip(words, words[1:], words[2:], strict=False)
            if any(a in leads and c == noun and keys(b) - known for a, b, c in triples):
                return True
    return False


def _dictated(asked: set[str], found: Found) -> bool:
    """What someone is "to say" is an order, whoever it is meant for."""
    before = _pairs(found.quote.partition(found.answer)[0].lower())
    return any(
        a in listed("ordering") and b in listed("speaking") and key(b) not in asked
        for a, b in before
    )


def _one_of_several(asked: set[str], found: Found) -> bool:
    """In "Domestic: $60; International: $90", the question has to choose."""
    fields = _FIELDS.findall(found.quote)
    own = next(((name, value) for name, value in fields if mentions(value, found.answer)), None)
    if own is None:
        return False
    others = [name for name, value in fields if value != own[1] and _form(value) == _form(own[1])]
    return any(len(asked & keys(name)) >= len(asked & keys(own[0])) for name in others)


def _for_one_case(asked: set[str], found: Found) -> bool:
    """So it has in "16 weeks for one carer and 6 weeks for the other"."""
    amounts = list(_AMOUNT.finditer(found.quote))
    own = next((each for each in amounts if mentions(found.answer, each["number"])), None)
    if own is None or sum(key(each["unit"]) == key(own["unit"]) for each in amounts) < 2:
        return False
    case = re.split(r"[,;:]| and | but ", found.quote[own.end() :])[0]
    return bool(keys(case) - asked - keys(found.answer))


def _form(value: str) -> str:
    return re.sub(r"\d[\d.,]*", "0", value)
