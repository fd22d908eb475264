"""Which passages are about what a question asks about."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from rank_bm25 import BM25Plus  # type: ignore[import-untyped]

from errata_trainer.evidence.passages import Passage
from errata_trainer.evidence.terms import is_plain, is_word, listed, term, terms, tokens
from errata_trainer.reading.sentences import statements

_MOST_READ, _MOST_OF_ONE_SOURCE = 5, 3
_SENTENCE_START = re.compile(r"(?<=[.?!:;])\s+|\n")


def _capitalised(text: str) -> tuple[set[str], set[str]]:
    """Returns the terms that have a capital inside a sentence, and those that start a sentence."""
    inner: list[str] = []
    first: list[str] = []
    for words in map(tokens, _SENTENCE_START.split(text)):
        first += [word for word in words[:1] if not word.islower() and not is_plain(word)]
        inner += [word for word in words[1:] if word != word.lower() and word != "I"]
    return set(map(term, inner)), {term(word) for word in first if not word[0].isdigit()}


def _names(text: str) -> set[str]:
    inner, first = _capitalised(text)
    return inner | {word for word in first if not is_word(word)}


def _labelled(text: str) -> set[tuple[str, str]]:
    """Returns each number with the word in front of it, as in "version 2"."""
    clauses = (tokens(clause) for clause in re.split(r"[.,;:!?]\s|\n", text))
    pairs = (pair for words in clauses for pair in pairwise(w for w in words if w.lower() != "v"))
    return {(term(a), term(b)) for a, b in pairs if b[0].isdigit() and not is_plain(a)}


def _shapes(text: str) -> dict[str, str]:
    """Returns the shape of each number, such that all years have one, and all versions another."""
    numbers = (word for word in tokens(text) if word[0].isdigit())
    return {term(word): "." if "." in word else "0" * len(word) for word in numbers}


def _context(passage: Passage) -> str:
    return f"{passage.label}\n{passage.shown}"


class Subject:
    """What a question is about: its names, its numbers and its other terms."""

    def __init__(self, question: str) -> None:
        words = tokens(question)
        self._names, first = _capitalised(question)
        if not any(word.islower() for word in words):
            self._names = set()  # Where every word has a capital, none marks a name.
        self._numbers = _shapes(question)
        self._labelled = _labelled(question)
        self._all = set(map(term, words))
        self.terms = {term(word) for word in words if not is_plain(word)} | self._names
        # The words that may be names although no capital says so.
        placed = {term(word) for before, word in pairwise(words) if before in listed("naming")}
        placed |= {term(word) for word, after in pairwise(words) if after == "s"}
        unknown = {word for word in self.terms if not is_word(word)}
        self._maybe_names = first if self._names else (first | placed | unknown) & self.terms
        if not self._names and (question.islower() or not any(map(str.islower, words))):
            self._maybe_names = self.terms

    def matches(self, passage: Passage) -> bool:
        """Returns whether a passage has the question's names and numbers.

        If the question has no names, the passage needs half of its terms.
        """
        context = _context(passage)
        held = set(terms(context))
        if not held >= {*self._names, *self._numbers}:
            return False
        if self._labelled:
            labelled = _labelled(context)
            if {word for word, _ in self._labelled - labelled} & {word for word, _ in labelled}:
                return False  # It has the number somewhere, but is about another version.
        return bool(self._names) or 2 * len(self.terms & held) >= max(len(self.terms), 1)

    def doubts(self, passage: Passage, quote: str, answer: str) -> bool:
        """Whether this sentence of a matching passage may be about something else."""
        said, asked = set(terms(quote)), self._all | set(terms(answer))
        firm = said | set(terms("\n".join((passage.label, *passage.headings))))
        if "".join(tokens(quote)[:1]).lower() in listed("pronouns"):
            before = "".join(statements(passage.text.partition(quote)[0])[-1:])
            firm |= set() if _names(before) - asked else set(terms(before))
        if (_names(quote) | passage.rivals) - asked and self._names - firm:
            return True
        other_numbers = {shape for number, shape in _shapes(quote).items() if number not in asked}
        if any(
            shape in other_numbers for number, shape in self._numbers.items() if number not in said
        ):
            return True
        context = _context(passage)
        lacking = self._maybe_names - set(terms(context))
        return bool(lacking and set.union(*_capitalised(context)) - asked)


class Index:
    """Passages, ranked for a question by BM25."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self._passages = [passage for passage in passages if re.search(r"[^\W_]", passage.shown)]
        corpus = (terms(_context(passage)) for passage in self._passages)
        self._ranking = BM25Plus(corpus, delta=0) if self._passages else None

    def best(self, subject: Subject) -> list[Passage]:
        """Returns a few matching passages, best first.

        No source gets all the places, so that a document that disagrees is read too.
        """
        if self._ranking is None:
            return []
        scores = self._ranking.get_scores(sorted(subject.terms))
        chosen: dict[str, Passage] = {}
        sources: Counter[str] = Counter()
        for index in (-scores).argsort(kind="stable"):
            if scores[index] <= 0 or len(chosen) == _MOST_READ:
                break
            passage = self._passages[index]
            room = sources[passage.source] < _MOST_OF_ONE_SOURCE and passage.shown not in chosen
            if room and subject.matches(passage):
                alone = subject.matches(replace(passage, label=""))
                chosen[passage.shown] = passage if alone else passage.under_label()
                sources[passage.source] += 1
        return list(chosen.values())
