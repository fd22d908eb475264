"""Finds the wordings that a question could match, without a scan."""

from typing import NamedTuple

from errata_gateway.routing import lexicon
from errata_gateway.routing.phrasing import forms
from errata_gateway.routing.reading import read
from errata_gateway.routing.terms import Kind, Term
from errata_gateway.routing.tokens import Tokens


class Signature(NamedTuple):
    """The terms that no rewording can add or drop."""

    subject: str
    details: str
    """Its numbers, negations and qualifiers."""


def signatures(tokens: Tokens) -> tuple[Signature, ...]:
    """Two questions that pass the vetoes have one of these in common."""
    return _signatures(_terms(tokens))


def _terms(tokens: Tokens) -> list[list[Term]]:
    # Blind to names, which a question in lower case does not show.
    return [
        read(tuple(each.with_name(False) if each.name else each for each in form)).terms
        for form in forms(tokens)
    ]


def _signatures(read_forms: list[list[Term]]) -> tuple[Signature, ...]:
    found = []
    for terms in read_forms:
        found.append(_sign(terms))
        if any(term.focus and term.meaning == "type" for term in terms):
            # "What type of event is X?" may lose its noun.
            found.append(_sign([term for term in terms if not term.focus]))
    return tuple(dict.fromkeys(found))


def _sign(terms: list[Term]) -> Signature:
    subject, details = set(), set()
    for term in terms:
        root = lexicon.root(term.meaning)
        if root in lexicon.FLEXIBLE or term.meaning in lexicon.FLEXIBLE:
            continue
        narrows = term.meaning in lexicon.QUALIFIERS or term.meaning in lexicon.NEGATIONS
        if narrows or term.kind is Kind.NUMBER:
            details.add(term.meaning)
        elif term.meaning not in lexicon.GRAMMAR:
            subject.add(root)
    return Signature(" ".join(sorted(subject)), " ".join(sorted(details)))


def _words(read_forms: list[list[Term]]) -> set[str]:
    return {lexicon.root(term.meaning) for form in read_forms for term in form}


class Index:
    def __init__(self) -> None:
        self._words: dict[str, str] = {}
        self._signatures: dict[str, tuple[Signature, ...]] = {}
        self._subjects: dict[str, dict[str, list[str]]] = {}

    def add(self, wording: str, tokens: Tokens) -> None:
        read_forms = _terms(tokens)
        self._words[wording] = " ".join(_words(read_forms))  # A set each would take far more room.
        self._signatures[wording] = _signatures(read_forms)
        for subject, details in self._signatures[wording]:
            self._subjects.setdefault(subject, {}).setdefault(details, []).append(wording)

    def discard(self, wording: str) -> None:
        self._words.pop(wording, None)
        for subject, details in self._signatures.pop(wording, ()):
            by_details = self._subjects[subject]
            by_details[details].remove(wording)
            if not by_details[details]:
                del by_details[details]
            if not by_details:
                del self._subjects[subject]

    def candidates(self, tokens: Tokens) -> set[str]:
        """Those with the same signature. Failing that, one on its subject, to give a reason."""
        found: set[str] = set()
        nearest: set[str] = set()
        for subject, details in signatures(tokens):
            if by_details := self._subjects.get(subject):
                found.update(by_details.get(details, ()))
                nearest = {next(iter(by_details.values()))[0]}
        return found or nearest

    def nearest(self, tokens: Tokens, wordings: set[str], most: int) -> set[str]:
        """At most so many that share the most words with the question. A tie is not split."""
        asked = _words(_terms(tokens))

        def likeness(wording: str) -> float:
            words = self._words[wording].split()
            shared = len(asked.intersection(words))
            return shared / max(len(asked) + len(words) - shared, 1)

        scores = {wording: likeness(wording) for wording in wordings}
        cut = sorted(scores.values(), reverse=True)[most]
        return {wording for wording, score in scores.items() if score > cut}
