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
        sides = (self.left_in_asked, self.asked), (self.left_in_wording, self.wording)
        self.excused += [
            term for left, reading in sides for term in left if needless(term, reading)
        ]
        for left, _ in sides:
            left[:] = [term for term in left if term not in self.excused]


def align(asked_tokens: Tokens, wording_tokens: Tokens) -> Alignment:
    known = names(asked_tokens) | names(wording_tokens)
    asked, wording = (read(with_names(each, known)) for each in (asked_tokens, wording_tokens))
    alignment = Alignment(asked, wording, list(asked.terms), list(wording.terms))
    alignment.pair(_same)
    if _heads_may_differ(asked) and _heads_may_differ(wording):
        alignment.pair(_same_head)
    alignment.pair(lambda one, other: _same_kind_of_answer(one, other, alignment))
    alignment.pair(lambda one, other: _derived(one, other, alignment))
    _pair_by_topic(alignment)
    _excuse_implied(alignment)
    alignment.excuse(lambda term, reading: _needless(term, reading, alignment))
    return alignment


def _same(one: Term, other: Term) -> bool:
    if one.meaning != other.meaning or (one.kind is Kind.NAME) != (other.kind is Kind.NAME):
        return False
    if Kind.ASK in (one.kind, other.kind):
        return all(term.kind is Kind.ASK or term.focus or term.verb for term in (one, other))
    if lexicon.lemma(one.token.key) != lexicon.lemma(other.token.key):
        return True
    # Parking is not a park.
    both_or_neither = one.token.key.endswith("ing") == other.token.key.endswith("ing")
    return both_or_neither or one.verb or other.verb


def _heads_may_differ(reading: Reading) -> bool:
    """Not where things are counted, ranked or defined: the largest town is not the largest city."""
    ranked = any(term.meaning.endswith(("est", "most")) for term in reading.terms)
    return reading.asks in ("what", "person") and not ranked and not reading.indefinite


def _same_head(one: Term, other: Term) -> bool:
    return (
        one.focus and other.focus and any({one.meaning, other.meaning} <= g for g in lexicon.HEADS)
    )


def _same_kind_of_answer(asked: Term, wording: Term, alignment: Alignment) -> bool:
    """A city is a fair answer to "where", but the answer to "where" may not name a country."""
    if "length" in (asked.meaning, wording.meaning):
        # "How many days" and "what is the period" ask how long. "What day" and "what time" do not.
        sides = (asked, alignment.asked), (wording, alignment.wording)
        if any(t.focus and r.headed and r.asks != "number" for t, r in sides):
            return False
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
    # The last word of a name may say what it is: the Harbour Act.
    topics = alignment.topics | {term.meaning.rpartition(" ")[2] for term, _ in alignment.pairs}
    groups = _groups(lexicon.ALIKE, topics) + _groups(lexicon.IMPLIED, alignment.topics)
    alignment.pair(lambda one, other: any(_is_in(one, g) and _is_in(other, g) for g in groups))


def _excuse_implied(alignment: Alignment) -> None:
    """The language of a person may be the one they speak or write, but those are not the same."""
    groups = _groups(lexicon.IMPLIED, alignment.topics)

    def implied(term: Term) -> bool:
        counts = term.kind is Kind.ASK and term.meaning == "number"  # Not a port's number.
        return not counts and any(_is_in(term, group) for group in groups)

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
        case "method":  # "How is X classified" for "what type is X".
            return any(each.meaning == "type" and each.verb and each.past for each in paired)
        case "name":
            return about_people and term.focus
        case "number":  # "How many days" for "how long".
            return term.kind is Kind.ASK and any(
                each.kind is Kind.ASK and each.meaning == "length" for each in paired
            )
        case "price":  # "How much does it cost" for "how much is it".
            other = alignment.wording if reading is alignment.asked else alignment.asked
            bare = not other.headed and not any(each.verb for each in other.terms)
            return term.verb and bare and not reading.headed and "amount" in alignment.topics
        case "should" | "must":  # "When should I pay" for "when do I pay".
            other = alignment.wording if reading is alignment.asked else alignment.asked
            plain = not any(word.meaning in lexicon.MODALS for word in other.words)
            return (
                plain
                and not reading.yes_no
                and all(any(w.meaning == "i" for w in r.words) for r in (reading, other))
            )
        case "type":  # "What kind of ship" for "what ship".
            return term.focus and len(after) > 1 and after[0].meaning == "of" and after[1].focus
    if _is_what_the_subject_is(term, reading, alignment):
        return True
    if term.meaning in lexicon.LABELS:
        return bool(before) and before[-1].kind is Kind.NAME and not term.verb
    # "Which director directed" says one thing twice.
    verbs = {each.meaning for each in paired if each.verb}
    repeats = lexicon.is_agent(term.meaning) and lexicon.root(term.meaning) in verbs
    agent = (
        term.meaning in lexicon.EITHER["person"]
        and about_people
        and not any(e.focus for e in paired if e in reading.terms)
    )
    twice = any(
        each.meaning == term.meaning and not each.focus and each in reading.terms for each in paired
    )
    return term.focus and reading.headed and (repeats or agent or twice)


def _is_what_the_subject_is(term: Term, reading: Reading, alignment: Alignment) -> bool:
    """ "What type of event is X?" only adds to "What type is X?" that X is an event."""
    other_left = (
        alignment.left_in_wording if reading is alignment.asked else alignment.left_in_asked
    )
    rest = [each for each in reading.terms if not each.focus and each not in alignment.excused]
    rest = [each for each in rest if each.meaning != "type"]
    named = len(rest) == 1 and rest[0].kind is Kind.NAME and not rest[0].marker
    typed = any(each.meaning == "type" and each.focus for each in reading.before(term))
    rival = any(each.focus for each in other_left)
    return term.focus and typed and named and "type" in alignment.topics and not rival


def _may_lack_link(term: Term, reading: Reading) -> bool:
    """ "What is X part of?" is not "What is X?", but "Which family is X part of?" needs no verb."""
    asks = reading.asks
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
