"""Accounts for every term of two questions: paired with one of the other's, excused, or left."""

from collections.abc import Callable
from dataclasses import dataclass, field

from errata_gateway.routing import lexicon
from errata_gateway.routing.reading import Kind, Reading, Term, read
from errata_gateway.routing.tokens import Tokens, names, with_names


@dataclass(slots=True)
class Alignment:
    asked: Reading
    wording: Reading
    left_in_asked: list[Term]
    left_in_wording: list[Term]
    pairs: list[tuple[Term, Term]] = field(default_factory=list)
    """The asked question's term, and the wording's."""
    excused: list[Term] = field(default_factory=list)

    @property
    def left(self) -> list[Term]:
        return self.left_in_asked + self.left_in_wording

    @property
    def topics(self) -> set[str]:
        terms = [term for pair in self.pairs for term in pair if term.kind is not Kind.NAME]
        return {each for term in terms for each in (term.meaning, lexicon.root(term.meaning))}

    def pair(self, fits: Callable[[Term, Term], bool]) -> None:
        for term in list(self.left_in_asked):
            if other := next((each for each in self.left_in_wording if fits(term, each)), None):
                self.left_in_asked.remove(term)
                self.left_in_wording.remove(other)
                self.pairs.append((term, other))

    def excuse(self, needless: Callable[[Term, Reading], bool]) -> None:
        for left, reading in (self.left_in_asked, self.asked), (self.left_in_wording, self.wording):
            excused = [term for term in left if needless(term, reading)]
            left[:] = [term for term in left if term not in excused]
            self.excused += excused


def align(asked_tokens: Tokens, wording_tokens: Tokens) -> Alignment:
    known = names(asked_tokens) | names(wording_tokens)
    asked, wording = (read(with_names(each, known)) for each in (asked_tokens, wording_tokens))
    alignment = Alignment(asked, wording, list(asked.terms), list(wording.terms))
    alignment.pair(_same)
    alignment.pair(_same_kind_of_answer)
    alignment.pair(lambda one, other: _derived(one, other, alignment))
    _pair_by_topic(alignment)
    _excuse_implied(alignment)
    alignment.excuse(lambda term, reading: _needless(term, reading, alignment))
    return alignment


def _same(one: Term, other: Term) -> bool:
    if one.meaning != other.meaning or (one.kind is Kind.NAME) != (other.kind is Kind.NAME):
        return False
    if Kind.ASK in (one.kind, other.kind):
        return all(term.kind is Kind.ASK or term.focus for term in (one, other))
    if lexicon.lemma(one.token.key) != lexicon.lemma(other.token.key):
        return True
    # Parking is not a park.
    both_or_neither = one.token.key.endswith("ing") == other.token.key.endswith("ing")
    return both_or_neither or one.verb or other.verb


def _same_kind_of_answer(asked: Term, wording: Term) -> bool:
    """A city is a fair answer to "where", but the answer to "where" may not name a country."""
    if asked.kind is Kind.ASK and wording.focus:
        return wording.meaning in lexicon.KINDS.get(asked.meaning, ())
    if wording.kind is Kind.ASK and asked.focus:
        return asked.meaning in lexicon.EITHER.get(wording.meaning, ())
    return False


def _derived(one: Term, other: Term, alignment: Alignment) -> bool:
    """A verb and its noun. The winner is who won, but a printer is not a print."""
    verb, noun = (one, other) if one.verb else (other, one)
    if not verb.verb or noun.kind is not Kind.WORD or lexicon.root(noun.meaning) != verb.meaning:
        return False
    if not lexicon.is_agent(noun.meaning):
        return True
    readings = alignment.asked, alignment.wording
    return noun.focus and any(_asks_who(each) for each in readings if verb in each.terms)


def _asks_who(reading: Reading) -> bool:
    people = {"person", *lexicon.KINDS["person"]}
    return any(t.meaning in people and (t.focus or t.kind is Kind.ASK) for t in reading.terms)


def _groups(table: dict[str, list[frozenset[str]]], topics: set[str]) -> list[frozenset[str]]:
    return [group for topic in topics for group in table.get(topic, ())]


def _is_in(term: Term, group: frozenset[str]) -> bool:
    return term.kind is not Kind.NAME and term.meaning in group


def _pair_by_topic(alignment: Alignment) -> None:
    topics = alignment.topics | {
        term.meaning for term, _ in alignment.pairs if term.kind is Kind.NAME
    }
    groups = _groups(lexicon.ALIKE, topics) + _groups(lexicon.IMPLIED, alignment.topics)
    alignment.pair(lambda one, other: any(_is_in(one, g) and _is_in(other, g) for g in groups))


def _excuse_implied(alignment: Alignment) -> None:
    """The language of a person may be the one they speak or write, but those are not the same."""
    groups = _groups(lexicon.IMPLIED, alignment.topics)

    def implied(term: Term) -> bool:
        return any(_is_in(term, group) for group in groups)

    sides = alignment.left_in_asked, alignment.left_in_wording
    rivals = all(
        any(implied(t) and (t.verb or t.meaning in lexicon.MODALS) for t in s) for s in sides
    )
    if not rivals:
        alignment.excuse(lambda term, _: implied(term))


def _needless(term: Term, reading: Reading, alignment: Alignment) -> bool:
    paired = [each for pair in alignment.pairs for each in pair]
    focus = [each.meaning for each in paired if each.focus]
    about_people = any(each in lexicon.PEOPLE or lexicon.is_agent(each) for each in focus)
    if term.kind is Kind.LINK:
        return _may_lack_link(term, reading)
    if term.kind is Kind.NAME:
        return False
    before, after = reading.before(term), reading.after(term)
    match term.meaning:
        case "person":
            return about_people and (term.kind is Kind.ASK or term.focus)
        case "name":
            return about_people and term.focus
        case "number":  # "How many days" for "how long".
            return term.kind is Kind.ASK and any(
                each.kind is Kind.ASK and each.meaning == "length" for each in paired
            )
        case "type":  # "What kind of ship" for "what ship".
            return term.focus and len(after) > 1 and after[0].meaning == "of" and after[1].focus
    if term.meaning in lexicon.LABELS:
        return bool(before) and before[-1].kind is Kind.NAME and not term.verb
    # "Which director directed" says one thing twice.
    verbs = {each.meaning for each in paired if each.verb}
    repeats = lexicon.is_agent(term.meaning) and lexicon.root(term.meaning) in verbs
    return term.focus and reading.headed and repeats


def _may_lack_link(term: Term, reading: Reading) -> bool:
    """ "What is X part of?" is not "What is X?", but "Which family is X part of?" needs no verb."""
    asks = reading.asker.meaning if reading.asker else ""
    if term.meaning == "locate" and (reading.yes_no or asks == "place"):
        return True
    if term.meaning == "called":
        return reading.headed or any(each.focus for each in reading.terms)
    if not reading.headed and asks not in ("population", "amount"):
        return False
    # As a noun of its own it is content: "how many members", "the spare part".
    before, after = reading.before(term), reading.after(term)
    alone = not before or before[-1].run != term.run or before[-1].kind is Kind.NAME
    governs = bool(after) and after[0].meaning == "of"
    return term.verb or (alone and not term.token.key.endswith("s") and (not after or governs))
