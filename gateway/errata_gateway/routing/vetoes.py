"""Differences between two questions that no model may overrule."""

import re
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import regex

from errata.text import case_differs, normalise
from errata_gateway.route_reasons import RouteReason
from errata_gateway.routing import data
from errata_gateway.routing.words.alignment import INFLECTION, Alignment
from errata_gateway.routing.words.text import CONTENT, Text, Word

_NUMBER = re.compile(r"\d+(?:[.,:/]\d+)*")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_SIGN = regex.compile(
    r"""[\p{Sm}\p{Sc}*^%\#@\\_]        # operators, currencies and the marks of code
      | (?<![\w-])-+(?=\w)             # a minus sign, or the start of a flag
      | (?<=\d\ ?)[-/](?=\ \d) | (?<=\d)!""",
    regex.VERBOSE,
)
_PICTURE = regex.compile(r"\p{So}")
# The lengths of a question, counted in the content words that the two questions share.
_MEDIUM_QUESTION, _LONG_QUESTION = 5, 7
_SAME_WORDS = 0.85
# The similarity below which a word has no counterpart, and the weight from which that matters.
_RELATED, _TELLING = 0.5, 0.4
_QUOTED = re.compile(r'["\u201c\u201e\u00ab][^"\u201c\u201d\u00ab\u00bb]{15,}["\u201c\u201d\u00bb]')
# The fewest words of a quoted passage. An error message is seldom this long.
_PASSAGE = 8
_QUESTION = re.compile(r"(?<![^.?!\n])[^.?!\n]++\?")


def other_language(pair: Alignment) -> bool:
    question, wording = pair.question, pair.wording
    if pair.identical and not wording.supported:
        # In a language that the router does not know, an accent may be all that tells two apart.
        return normalise(question.source) != normalise(wording.part(0, len(wording.words)).source)
    shared = set(question.languages) & set(wording.languages)
    return not (
        question.supported and wording.supported and (shared or pair.surrounded or pair.identical)
    )


def other_number(pair: Alignment) -> bool:
    return _numbers(pair.question) != _numbers(pair.wording)


def _numbers(text: Text) -> list[str]:
    spelt = data.load("words")["numbers"].get(text.language, ())
    written = _NUMBER.findall(_THOUSANDS.sub("", text.source))
    if text.vocabulary.isdisjoint(spelt):
        return written
    return written + [str(spelt.index(word.text) + 2) for word in text.words if word.text in spelt]


def other_spelling(pair: Alignment) -> bool:
    """Whether a sign or a symbol's case differs: 5 mW is not 5 MW, nor Co CO, nor -r -R."""
    message, stored = pair.message, pair.wording.source
    # A sign that touches the question's first or last word belongs to the question.
    start, end = message.words[pair.span[0]].start, message.words[pair.span[1] - 1].end
    asked = message.source[max(start - 2, 0) : end + 1]
    if sorted(_SIGN.findall(asked)) != sorted(_SIGN.findall(stored)):
        return True
    if any(picture not in message.source for picture in _PICTURE.findall(stored)):
        return True
    return case_differs(asked, stored)


def negation(pair: Alignment) -> bool:
    negations = data.load("words")["negations"].get(pair.wording.language, ())
    asked, stored = (
        sum(map(text.spellings.count, text.vocabulary.intersection(negations)))
        for text in (pair.question, pair.wording)
    )
    return asked != stored


def other_name(pair: Alignment) -> bool:
    """Whether the question brings a name of its own, or has something else in the place of one."""
    extra, missing = pair.unmatched
    if any(pair.question.is_proper(word) for word in extra):
        return True
    if not any(word.is_name for word in missing):
        return False
    if any(word.is_name for word in extra):
        return True
    # A customer may leave out the business's name, but not while naming something else.
    others = (word for word in pair.message.words if word.text not in pair.wording.vocabulary)
    named = any(word.is_name or word.text.isdigit() for word in others)
    if named and not pair.keeps_a_name and any(map(pair.wording.is_proper, missing)):
        return True
    # "The Everyday card" is the Pellam Everyday card, but "the Pellam card" may be any of Pellam's.
    for brand, model in pairwise(pair.wording.words):
        if brand.capitalised and model.capitalised and brand not in missing and model in missing:
            return True
    places = [_neighbours(pair.wording, word) for word in missing if word.is_name]
    strangers = (word for word in extra if word.weight > CONTENT)
    return any(_neighbours(pair.question, word) in places for word in strangers)


def missing_subject(pair: Alignment) -> bool:
    """Whether the question says "it" where the wording says what it is about."""
    if not any(word.text in data.load("words")["pronouns"] for word in pair.unmatched[0]):
        return False
    words, lost = pair.wording.words, pair.similarity.max(axis=0) < _RELATED
    # A brand may be left out before the name of its product.
    brands = [
        word.is_name and not after for word, after in zip(words, [*lost[1:], True], strict=True)
    ]
    return any(
        gone and word.weight > _TELLING and not brand
        for word, gone, brand in zip(words, lost, brands, strict=True)
    )


def _neighbours(text: Text, word: Word) -> tuple[str, str]:
    spellings = ["", *text.spellings, ""]
    position = text.words.index(word)
    return spellings[position], spellings[position + 2]


def _partners(pair: Alignment, heavier_than: float) -> dict[int, int]:
    """The positions of the words that each question has once: the message's to the wording's."""
    close = pair.similarity >= INFLECTION
    single = close & (close.sum(axis=0) == 1) & (close.sum(axis=1, keepdims=True) == 1)
    rows, columns = np.nonzero(single & (pair.wording.weights > heavier_than))
    return dict(zip(rows.tolist(), columns.tolist(), strict=True))


def shuffled(pair: Alignment) -> bool:
    """Whether a long question has its words in another order, which the pair model cannot follow.

    Moving its start to its end, or its end to its start, does not count.
    """

    def breaks(heavier_than: float, fewest_words: int) -> int:
        columns = list(_partners(pair, heavier_than).values())
        ranks = list(map(sorted(columns).index, columns)) if len(columns) >= fewest_words else []
        return sum(after != before + 1 for before, after in pairwise(ranks))

    # An exchange of two inner words breaks the order in three places or more.
    exchanged = pair.likeness >= _SAME_WORDS and breaks(CONTENT, _MEDIUM_QUESTION) >= 3
    return exchanged or breaks(1.5 * CONTENT, _LONG_QUESTION) >= 2


def other_roles(pair: Alignment) -> bool:
    """Whether two things have changed sides, as in "A bought B" and "B bought A".

    If only one question is passive, they must change sides, and it is a veto if they do not.
    """
    partners, things = _partners(pair, 0), _partners(pair, CONTENT)
    for row, column in partners.items():
        asked_next = min((at for at in things if at > row), default=None)
        stored_next = min(
            (at for at in things if things[at] > column), key=things.__getitem__, default=None
        )
        if asked_next is None or stored_next is None:
            continue
        places = (pair.question, row), (pair.wording, column)
        if pair.similarity[row, column] < 1 and _passive(*places[0]) != _passive(*places[1]):
            if asked_next == stored_next:
                return True
        # "Deadline for filing taxes" becomes "tax filing deadline" only by losing a word.
        elif (
            _frame(*places[0]) == _frame(*places[1])
            and things[asked_next] < column
            and stored_next < row
        ):
            return True
    return False


def _frame(text: Text, position: int) -> list[str]:
    """The grammar words that stand right before and after a word."""
    beside = (*text.words[:position][-1:], *text.words[position + 1 : position + 2])
    return [word.text for word in beside if word.weight <= CONTENT]


def _passive(text: Text, verb: int) -> bool:
    return [word.text for word in text.words[verb + 1 : verb + 2]] == [
        data.load("words")["agents"].get(text.language)
    ]


def quotation(pair: Alignment) -> bool:
    """Whether the message quotes the question itself, or a passage that it may be about."""
    if not pair.surrounded:
        return False
    first, last = pair.span
    for quoted in _QUOTED.finditer(pair.message.source):
        inside = _within(pair.message, quoted)
        around = [at for at in inside if not first <= at < last]
        if len(around) >= _PASSAGE or (first in inside and last - 1 in inside):
            return True
    return False


def second_question(pair: Alignment) -> bool:
    """Whether another sentence asks something too.

    "Can you help?" has too little content to count.
    """
    message, (first, last) = pair.message, pair.span
    for sentence in _QUESTION.finditer(message.source):
        inside = _within(message, sentence)
        content = sum(message.words[at].weight > CONTENT for at in inside)
        if content > 1 and not any(first <= at < last for at in inside):
            return True
    return False


def _within(text: Text, match: re.Match[str]) -> list[int]:
    return [at for at, word in enumerate(text.words) if match.start() <= word.start < match.end()]


VETOES: dict[RouteReason, Callable[[Alignment], bool]] = {
    RouteReason.OTHER_LANGUAGE: other_language,
    RouteReason.OTHER_NUMBER: other_number,
    RouteReason.OTHER_SPELLING: other_spelling,
    RouteReason.NEGATION: negation,
    RouteReason.OTHER_NAME: other_name,
    RouteReason.NO_SUBJECT: missing_subject,
    RouteReason.OTHER_ROLES: other_roles,
    RouteReason.OTHER_ORDER: shuffled,
    RouteReason.QUOTATION: quotation,
    RouteReason.TWO_QUESTIONS: second_question,
}


def veto(pair: Alignment) -> RouteReason | None:
    """The reason of the first veto that applies."""
    longer = pair.to_end_of_clause
    for reason, applies in VETOES.items():
        if applies(pair) or (longer is not pair and applies(longer)):
            return reason
    return None
