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
    return tuple(dict.fromkeys(each for form in forms(tokens) for each in _signatures(form)))


def _signatures(tokens: Tokens) -> list[Signature]:
    # Blind to names, which a question in lower case does not show.
    terms = read(tuple(each.with_name(False) if each.name else each for each in tokens)).terms
    found = [_sign(terms)]
    if any(term.focus and term.meaning == "type" for term in terms):
        # "What type of event is X?" may lose its noun.
        found.append(_sign([term for term in terms if not term.focus]))
    return found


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


class Index:
    def __init__(self) -> None:
        self._signatures: dict[str, tuple[Signature, ...]] = {}
        self._subjects: dict[str, dict[str, list[str]]] = {}

    def add(self, wording: str, tokens: Tokens) -> None:
        self._signatures[wording] = signatures(tokens)
        for subject, details in self._signatures[wording]:
            self._subjects.setdefault(subject, {}).setdefault(details, []).append(wording)

    def discard(self, wording: str) -> None:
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
