"""A question, and a pair of them, as the vetoes see them."""

from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise

from errata_gateway.routing import lexicon
from errata_gateway.routing.tokens import Token, Tokens


class Kind(Enum):
    GRAMMAR = auto()
    ASK = auto()
    NAME = auto()
    NUMBER = auto()
    """Also a symbol, such as an operator or a bracket."""
    LINK = auto()
    WORD = auto()


_GRAMMAR = Kind.GRAMMAR  # Looking a member up is slow, and reading does little else.


@dataclass(eq=False, slots=True)
class Term:
    meaning: str
    kind: Kind
    token: Token
    """The first token that it was read from."""
    pause: bool = False
    marker: str = ""
    """The preposition that governs it, or "'s" if it is a possessor."""
    run: int = 0
    """Equal for terms with nothing between them, as in a compound noun."""
    verb: bool = False
    focus: bool = False
    """It says what kind of thing is asked for."""

    @property
    def past(self) -> bool:
        return self.kind is not Kind.NAME and lexicon.is_past(self.token.key)


@dataclass(slots=True)
class Reading:
    tokens: Tokens
    words: list[Term]
    """The terms with the grammar between them."""
    asker: Term | None = None
    yes_no: bool = False
    headed: bool = False
    """The question word has a noun, as in "which city"."""
    answer_marker: str = ""
    """The preposition that governs the answer, at either end: "To whom...?", "Who ... to?"."""
    terms: list[Term] = field(default_factory=list)

    @property
    def asks(self) -> str:
        return self.asker.meaning if self.asker else "what"

    @property
    def indefinite(self) -> bool:
        """It asks "what is a...", for a definition or an example."""
        first = next((at for at, word in enumerate(self.words) if word.focus), 0)
        lead = [word for word in self.words[:first] if word.kind is not Kind.NAME]
        return bool(lead) and is_grammar(lead[-1], {"a", "an"})

    def before(self, term: Term) -> list[Term]:
        return self.words[: self.words.index(term)]

    def after(self, term: Term) -> list[Term]:
        return self.words[self.words.index(term) + 1 :]


@dataclass(slots=True)
class Alignment:
    asked: Reading
    wording: Reading
    left: list[Term]
    """The terms of either question that nothing accounts for."""
    shown: frozenset[str]
    """The kinds of thing that the repair's answer plainly is."""
    pairs: list[tuple[Term, Term]] = field(default_factory=list)
    """The asked question's term, and the wording's."""

    @property
    def paired(self) -> list[Term]:
        return [term for pair in self.pairs for term in pair]

    @property
    def twins(self) -> dict[Term, Term]:
        return {term: other for pair in self.pairs for term, other in (pair, pair[::-1])}

    @property
    def topics(self) -> set[str]:
        return {topic for term in self.paired for topic in topics_of(term)}

    def home(self, term: Term) -> Reading:
        return self.asked if term in self.asked.terms else self.wording

    def away(self, term: Term) -> Reading:
        return self.wording if term in self.asked.terms else self.asked

    def left_in(self, reading: Reading) -> list[Term]:
        return [term for term in self.left if term in reading.terms]


def topics_of(term: Term) -> set[str]:
    return set() if term.kind is Kind.NAME else {term.meaning, lexicon.root(term.meaning)}


def is_grammar(term: Term, *among: frozenset[str] | set[str]) -> bool:
    if term.kind is _GRAMMAR:
        for each in among:
            if term.meaning in each:
                return True
    return False


def is_auxiliary(term: Term) -> bool:
    if term.meaning not in lexicon.AUXILIARIES:
        return False
    return term.kind is _GRAMMAR or (term.kind is Kind.WORD and term.meaning in lexicon.MODALS)


def has_as(reading: Reading) -> bool:
    """As in "Who did X have as a coach?", which asks who X's coach was."""
    pairs = pairwise(reading.words)
    return any(one.meaning == "have" and is_grammar(other, {"as"}) for one, other in pairs)
