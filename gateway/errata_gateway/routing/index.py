"""Finds the wordings that a question could match, in constant time."""

from dataclasses import dataclass, replace

from errata_gateway.routing import lexicon
from errata_gateway.routing.reading import Kind, read
from errata_gateway.routing.tokens import Tokens


@dataclass(frozen=True, slots=True)
class Signature:
    """The terms that no rewording can add or drop."""

    subject: str
    details: str
    """Its numbers, negations and qualifiers."""


def signature(tokens: Tokens) -> Signature:
    # Blind to names, which a question in lower case does not show.
    blind = tuple(replace(token, name=False) if token.name else token for token in tokens)
    subject, details = set(), set()
    for term in read(blind).terms:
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
        self._signatures: dict[str, Signature] = {}
        self._subjects: dict[str, dict[str, list[str]]] = {}

    def add(self, wording: str, tokens: Tokens) -> None:
        signed = self._signatures[wording] = signature(tokens)
        self._subjects.setdefault(signed.subject, {}).setdefault(signed.details, []).append(wording)

    def discard(self, wording: str) -> None:
        if (signed := self._signatures.pop(wording, None)) is None:
            return
        by_details = self._subjects[signed.subject]
        by_details[signed.details].remove(wording)
        if not by_details[signed.details]:
            del by_details[signed.details]
        if not by_details:
            del self._subjects[signed.subject]

    def candidates(self, tokens: Tokens) -> list[str]:
        """Those with the same signature. Failing that, one on its subject, to give a reason."""
        signed = signature(tokens)
        by_details = self._subjects.get(signed.subject)
        if not by_details:
            return []
        return by_details.get(signed.details) or next(iter(by_details.values()))[:1]
