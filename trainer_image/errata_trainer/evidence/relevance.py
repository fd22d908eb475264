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

# Chosen on XQuAD; see docs/evidence.md#how-a-text-is-read.
_FOLLOWS, _FOLLOWS_LESS_A_WORD, _FOLLOWS_IN_OTHER_WORDS = 0.5, 0.9, 0.97
_AMOUNT = re.compile(r"(?P<number>\d[\d.,]*) (?P<unit>[A-Za-z]+)")
_FIELDS = re.compile(r"(?:^|; )([^:;]+): ([^;]+)")


class Relevance(IntEnum):
    """How well a found sentence fits the question."""

    NONE = 0
    """It is about something else, so the search goes on."""
    DOUBTED = 1
    """It is worth a person's look, but may be about another case."""
    LIKELY = 2
    """It is in other words than the question, and only likely to mean the same."""
    ANSWERS = 3


def of(question: str, passage: Passage, found: Found) -> Relevance:
    """Judges whether what the reader found in a passage answers this very question."""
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
    # The entailment model takes any length for a height, and a reopening for an opening.
    measure = re.search(r"\bhow (?:many |much )?(\w+)", question, re.I)
    prefixed = re.findall(r"\b(?:re|un|dis|de)(\w+)", found.quote)
    if lacking & keys(" ".join([measure[1] if measure else "", *prefixed])):
        return Relevance.LIKELY
    needed = _FOLLOWS_LESS_A_WORD if 4 * len(lacking) <= len(asked) else _FOLLOWS_IN_OTHER_WORDS
    return Relevance.LIKELY if lacking and found.follows < needed else Relevance.ANSWERS


def opposed(best: Reading, read: Sequence[tuple[Reading, Relevance]]) -> bool:
    """Returns whether another passage speaks against the best reading, even an unsure one.

    A changelog's "moved from 7000 to 7411" is read unsurely, and still undoes "is 7000". Within one
    source the bar is higher, because a passage that lacks a word of the question is usually another
    row of a table.
    """
    return any(
        relevance >= (Relevance.ANSWERS if other.source == best.source else Relevance.LIKELY)
        and not compatible(best, other)
        for other, relevance in read
    )


def _pairs(text: str) -> list[tuple[str, str]]:
    return [pair for part in re.split(r"[,;:.?!()]\s|\n", text) for pair in pairwise(tokens(part))]


def _places(text: str) -> Iterator[tuple[str, str]]:
    """Yields each word with what it stands in front of, such as "leave" or "an order"."""
    for (word, following), (again, third) in pairwise([*_pairs(text), ("", "")]):
        if not is_plain(following):
            yield word, key(following)
        elif following.lower() in listed("articles") and again == following:
            yield word, f"a {key(third)}"


def _of_another_kind(question: str, context: str, lacking: set[str]) -> bool:
    """Returns whether the text has another word in the place of one of the question's.

    It may speak of annual leave when sick leave was asked for, or of cancelling an order instead of
    returning it.
    """
    places = {place for word, place in _places(question) if keys(word) & lacking}
    known = keys(question)
    return any(place in places and keys(word) - known for word, place in _places(context))


def _narrower(question: str, found: Found) -> bool:
    """Returns whether the quote is about something narrower than the question.

    For the capital of Australia, it may give a cultural capital, or South Australia's.
    """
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
    """Returns whether the answer is what someone is told "to say": an order, and no fact."""
    before = _pairs(found.quote.partition(found.answer)[0].lower())
    return any(
        a in listed("ordering") and b in listed("speaking") and key(b) not in asked
        for a, b in before
    )


def _one_of_several(asked: set[str], found: Found) -> bool:
    """Returns whether the quote has several like fields, and the question does not pick this one.

    An example is "Domestic: $60; International: $90".
    """
    fields = _FIELDS.findall(found.quote)
    own = next(((name, value) for name, value in fields if mentions(value, found.answer)), None)
    if own is None:
        return False
    others = [name for name, value in fields if value != own[1] and _form(value) == _form(own[1])]
    return any(len(asked & keys(name)) >= len(asked & keys(own[0])) for name in others)


def _for_one_case(asked: set[str], found: Found) -> bool:
    """Returns whether the amount holds for one of several cases, which the question does not name.

    An example is "16 weeks for one carer and 6 weeks for the other".
    """
    amounts = list(_AMOUNT.finditer(found.quote))
    own = next((amount for amount in amounts if mentions(found.answer, amount["number"])), None)
    if own is None or sum(key(amount["unit"]) == key(own["unit"]) for amount in amounts) < 2:
        return False
    case = re.split(r"[,;:]| and | but ", found.quote[own.end() :])[0]
    return bool(keys(case) - asked - keys(found.answer))


def _form(value: str) -> str:
    return re.sub(r"\d[\d.,]*", "0", value)
