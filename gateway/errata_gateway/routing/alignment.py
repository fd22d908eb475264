"""Accounts for every term of two questions: paired with one of the other's, excused, or left."""

from collections.abc import Callable

from errata_gateway.routing import lexicon
from errata_gateway.routing.kinds import kinds_shown
from errata_gateway.routing.reading import read
from errata_gateway.routing.terms import (
    Alignment,
    Kind,
    Reading,
    Term,
    has_as,
    is_grammar,
    topics_of,
)
from errata_gateway.routing.tokens import Tokens, names, with_names, with_shared_names


def align(asked_tokens: Tokens, wording_tokens: Tokens, answer: str = "") -> Alignment:
    known = names(asked_tokens) | names(wording_tokens)
    marked = with_names(asked_tokens, known), with_names(wording_tokens, known)
    asked, wording = map(read, with_shared_names(*marked))
    alignment = Alignment(asked, wording, asked.terms + wording.terms, kinds_shown(answer))
    for fits in _PAIRINGS:
        for term in alignment.left_in(asked):
            others = (each for each in alignment.left_in(wording) if fits(term, each, alignment))
            if other := next(others, None):
                alignment.left.remove(term)
                alignment.left.remove(other)
                alignment.pairs.append((term, other))
    for excuses in _EXCUSES:
        alignment.left = [
            term
            for term in alignment.left
            if term.kind is Kind.NAME or not excuses(term, alignment)
        ]
    return alignment


def _is_asked_for(term: Term) -> bool:
    return term.focus or term.kind is Kind.ASK


def _same(one: Term, other: Term, alignment: Alignment) -> bool:
    if one.meaning != other.meaning or (one.kind is Kind.NAME) != (other.kind is Kind.NAME):
        return False
    if Kind.ASK in (one.kind, other.kind):
        return all(_is_asked_for(term) or term.verb for term in (one, other))
    keys = one.token.key, other.token.key
    if lexicon.lemma(keys[0]) != lexicon.lemma(keys[1]):
        # To be a part of is to be a member of, but parts are not members.
        return one.kind is not Kind.LINK or all(_ties(each, alignment) for each in (one, other))
    # Parking is not a park, and leaving is not leave.
    bare = [term for term in (one, other) if not term.token.key.endswith("ing")]
    return len(bare) != 1 or bare[0].verb or bare[0].past


def _counts_or_ranks(reading: Reading) -> bool:
    ranked = any(term.meaning.endswith(("est", "most")) for term in reading.terms)
    return ranked or reading.asks not in ("what", "person")


def _same_head(one: Term, other: Term, alignment: Alignment) -> bool:
    """Not where things are counted, ranked or defined: the largest town is not the largest city."""
    if any(_counts_or_ranks(r) or r.indefinite for r in (alignment.asked, alignment.wording)):
        return False
    both = {one.meaning, other.meaning}
    headed = alignment.asked.headed and alignment.wording.headed
    groups = [*lexicon.HEADS, *lexicon.HEADS_ASKED, alignment.shown] if headed else lexicon.HEADS
    return one.focus and other.focus and any(both <= group for group in groups)


def _same_kind_of_answer(asked: Term, wording: Term, alignment: Alignment) -> bool:
    """A city is a fair answer to "where", but the answer to "where" may not name a country."""
    if {asked.meaning, wording.meaning} == {"amount", "price"}:
        return _asks_price(alignment.asked) or _asks_price(alignment.wording)
    question_word, noun = (asked, wording) if asked.kind is Kind.ASK else (wording, asked)
    if question_word.kind is not Kind.ASK or not noun.focus:
        return False
    # "How many days" and "what is the period" ask how long. "What day" and "what time" do not.
    reading = alignment.home(noun)
    if question_word.meaning == "length" and reading.headed and reading.asks != "number":
        return False
    # The team captain is no team.
    following = reading.after(noun)[:1]
    if question_word.meaning == "person" and any(
        t.focus and t.meaning not in lexicon.DUTIES for t in following
    ):
        return False
    # "Which team is the owner on?" does not ask who the owner is.
    markers = {alignment.asked.answer_marker, alignment.wording.answer_marker}
    linked = any(term.kind is Kind.LINK for term in alignment.left)
    if question_word.meaning == "person" and (
        linked or (len(markers) > 1 and markers != {"", "by"})
    ):
        return False
    ask = question_word.meaning
    if question_word is wording and noun.meaning not in alignment.shown:
        return noun.meaning in lexicon.EITHER.get(ask, ())
    acts = any(term.verb and term.kind is Kind.WORD for term in alignment.paired)
    acts = acts or (
        "locate" in alignment.topics and noun.meaning in lexicon.LOCAL & alignment.shown
    )
    # The hospital that X sued is not where X sued.
    acts = acts and (ask != "place" or reading.answer_marker in ("in", "at", "on"))
    return noun.meaning in lexicon.KINDS.get(ask, ()) or (
        acts and reading.headed and noun.meaning in lexicon.WITH_VERB.get(ask, ())
    )


def _asks_price(reading: Reading) -> bool:
    """As "how much is X?" does, and "how much salt is in X?" does not."""
    copular = not any(term.verb for term in reading.terms)
    return reading.asks == "amount" and not reading.headed and copular


def _derived(one: Term, other: Term, alignment: Alignment) -> bool:
    """A verb and its noun. The winner is who won, but a printer is not a print."""
    verb, noun = (one, other) if one.verb else (other, one)
    if not verb.verb or noun.kind is not Kind.WORD or noun.meaning == verb.meaning:
        return False
    if lexicon.root(noun.meaning) != verb.meaning:
        return False
    people = {"person", *lexicon.KINDS["person"]}
    asks_who = any(t.meaning in people and _is_asked_for(t) for t in alignment.home(verb).terms)
    return not lexicon.is_agent(noun.meaning) or (
        asks_who and (noun.focus or _is_predicate(noun, alignment.home(noun)))
    )


def _same_deed(one: Term, other: Term, alignment: Alignment) -> bool:
    """To be responsible for the publication of X is to be its publisher."""
    deed, doer = (other, one) if lexicon.is_agent(one.meaning) else (one, other)
    lead = alignment.home(deed).before(deed)[-3:-2]
    charged = (
        any(term.meaning in lexicon.DUTIES for term in lead) and deed.token.key in lexicon.DEEDS
    )
    asked_for = doer.focus or _is_predicate(doer, alignment.home(doer))
    same = lexicon.root(deed.meaning) == lexicon.root(doer.meaning)
    return charged and asked_for and lexicon.is_agent(doer.meaning) and same


def _is_predicate(noun: Term, reading: Reading) -> bool:
    """As in "Which company is the owner of X?"."""
    lead = [word.meaning for word in reading.before(noun) if not word.focus][1:]
    plain = reading.headed and not reading.answer_marker
    return plain and len(lead) == 2 and lead[0] in lexicon.BE and lead[1] == "the"


def _alike(one: Term, other: Term, alignment: Alignment) -> bool:
    both = {one.meaning, other.meaning}
    if Kind.NAME in (one.kind, other.kind):
        return False
    for topic in alignment.paired:
        # A company that produces something makes it. A person who does may not.
        if topic.focus and alignment.twins[topic].meaning == "person":
            continue
        # The last word of a name may say what it is: the Harbour Act.
        topics = topics_of(topic) | {topic.meaning.rpartition(" ")[2]}
        bears = one.verb or other.verb or not _is_acted_on(topic, alignment.home(topic))
        if bears and any(both <= g for each in topics for g in lexicon.ALIKE.get(each, ())):
            return True
    return not _implying(one, alignment).isdisjoint(_implying(other, alignment))


def _is_acted_on(term: Term, reading: Reading) -> bool:
    """The current version is the latest if it is asked for, but not if it is to be checked."""
    return not term.verb and any(each.verb for each in reading.before(term))


def _implying(term: Term, alignment: Alignment) -> set[frozenset[str]]:
    """The groups that hold this term, of the shared topics that it stands close enough to."""
    reading = alignment.home(term)
    before_name = any(each.kind is Kind.NAME for each in reading.after(term)[:1])
    small = term.meaning in lexicon.QUALIFIERS | lexicon.ANAPHORS | {"people"}

    def close(topic: Term) -> bool:
        agent = topic.meaning in lexicon.PEOPLE | lexicon.MAKERS or lexicon.is_agent(topic.meaning)
        if term.verb and before_name and not agent:  # Which team played X is not X's team.
            return False
        if term.verb or small:  # "What symptoms does X cause", but not "what causes the symptoms".
            return _is_asked_for(topic) or topic.meaning in lexicon.FLOATING
        attached = before_name or topic.run == term.run or topic.meaning == "type"
        return attached or _is_asked_for(term)

    return {
        group
        for topic in alignment.paired
        if topic in reading.terms and close(topic)
        for each in topics_of(topic)
        for group in lexicon.IMPLIED.get(each, ())
        if term.meaning in group
    }


def _implied(term: Term, alignment: Alignment) -> bool:
    """Someone's language may be the one they speak or write, but those are not the same."""

    def acts(each: Term) -> bool:
        return (each.verb or each.meaning in lexicon.MODALS) and bool(_implying(each, alignment))

    rival = acts(term) and any(map(acts, alignment.left_in(alignment.away(term))))
    return not rival and bool(_implying(term, alignment))


def _ties(link: Term, alignment: Alignment) -> bool:
    """Whether a link is used as one, and not as a noun: "how many members", "the spare part"."""
    reading = alignment.home(link)
    before, after = reading.before(link), reading.after(link)
    if link.verb or link.meaning == "locate" or link.token.key == "home":
        return True
    if not before or before[-1] is reading.asker or lexicon.is_plural(link.token.key):
        return False
    alone = before[-1].run != link.run or before[-1].kind in (Kind.NAME, Kind.NUMBER)
    return alone and (not after or is_grammar(after[0], {"of"}))


def _needless_link(term: Term, alignment: Alignment) -> bool:
    """In "Which family is X part of?" the link adds nothing. In "What is X part of?" it does."""
    if term.kind is not Kind.LINK:
        return False
    reading = alignment.home(term)
    rivals = {each.meaning for each in alignment.left if each.kind is Kind.LINK}
    if "associate" in rivals and not rivals.isdisjoint({"locate", "contain", "have"}):
        return False
    # A server need not use the time zone that it is in.
    if term.meaning == "locate" and any(t.meaning == "use" for t in alignment.away(term).terms):
        return False
    if term.meaning == "locate" and (reading.yes_no or reading.asks == "place"):
        return True
    if term.meaning == "called":
        # Not where it is all that is asked: "Which county is called X?"
        sole = reading.headed and any(is_grammar(w, lexicon.BE) for w in reading.before(term)[-1:])
        return not sole and (reading.headed or any(each.focus for each in reading.terms))
    return (reading.headed or reading.asks == "population") and _ties(term, alignment)


def _said_already(term: Term, alignment: Alignment) -> bool:
    """The question word or its noun repeats what another word says: "which director directed"."""
    reading, paired = alignment.home(term), alignment.paired
    focus = [each for each in paired if each.focus]
    of_people = any(t.meaning in lexicon.PEOPLE or lexicon.is_agent(t.meaning) for t in focus)
    verbs = {each.meaning for each in paired if each.verb}
    if term.meaning in ("person", "name"):
        # "Who is the company that..." is "which company".
        body = any(t.meaning in lexicon.EITHER["person"] for t in focus if t in reading.terms)
        return (of_people or (body and term.kind is Kind.ASK)) and _is_asked_for(term)
    if term.kind is Kind.ASK:
        # "How many days" for "how long"; "how is X classified" for "what type is X".
        counts_time = term.meaning == "number" and any(t.meaning == "length" for t in paired)
        # But "how are tickets classified" and "how is a ticket classified" may ask for a method.
        lead = {word.meaning for word in reading.after(term)[:2]}
        single = not lead.isdisjoint({"is", "was"}) and lead.isdisjoint({"a", "an"})
        return counts_time or (term.meaning == "method" and "type" in verbs and single)
    if not reading.headed:
        return False
    own = [each for each in paired if each in reading.terms]
    if any(t.meaning == term.meaning and (t.focus or term.focus) for t in own):
        return not verbs or term.marker == "as"
    does = lexicon.is_agent(term.meaning) and lexicon.root(term.meaning) in verbs
    # "Which company is the maker of X", but not "which company is the maker of X in".
    plain = not reading.answer_marker and not any(t.kind is Kind.LINK for t in reading.terms)
    unpaired = not any(t.focus for t in own)
    is_one = term.meaning in lexicon.EITHER["person"] and of_people and plain and unpaired
    return term.focus and (does or is_one)


def _idiom(term: Term, alignment: Alignment) -> bool:
    reading, other = alignment.home(term), alignment.away(term)
    before, after = reading.before(term), reading.after(term)
    match term.meaning:
        case "price":  # "How much does it cost" for "how much is it".
            return (
                term.verb and reading.asks == "amount" and not reading.headed and _asks_price(other)
            )
        case "maximum":  # "The maximum number I can add" for "how many can I add".
            return "can" in alignment.topics and any(t.meaning in lexicon.ASKS for t in after[:1])
        case "should" | "must" | "can":  # "When should I pay" for "when do I pay".
            plain = not any(word.meaning in lexicon.MODALS for word in other.words)
            mine = all(any(w.meaning == "i" for w in each.words) for each in (reading, other))
            asks = reading.asks == "place" if term.meaning == "can" else not reading.yes_no
            return plain and mine and asks
        case "last":  # A trial is as long as it lasts, but a battery is not.
            return (
                reading.asks == "length"
                and not lexicon.LASTING.isdisjoint(alignment.topics)
                and not any(t.verb for t in other.terms)
                and all(t.kind is Kind.GRAMMAR for t in after[:1])
            )
        case duty if duty in lexicon.DUTIES:
            doing = [t for t in after[1:2] if t.token.key.endswith("ing") and t.verb]
            if [t.meaning for t in after[1:4:2]] == ["the", "of"]:
                doing = [t for t in after[2:3] if t.token.key in lexicon.DEEDS]
            twins = [twin for each in doing if (twin := alignment.twins.get(each))]
            return any(t.verb or lexicon.is_agent(t.meaning) for t in twins) and not reading.yes_no
        case "make":  # "Make a delivery" for "deliver".
            return term.verb and any(
                noun in reading.terms and verb.verb and noun.meaning != verb.meaning
                for noun, verb in alignment.twins.items()
            )
        case "have":
            return has_as(reading)
    labels = term.meaning in lexicon.LABELS and not term.verb
    return labels and any(each.kind is Kind.NAME for each in before[-1:])


def _what_the_subject_is(term: Term, alignment: Alignment) -> bool:
    """To "What type is X?", "What type of event is X?" only adds that X is an event."""
    reading = alignment.home(term)
    typed = any(
        t.meaning == "type" and t.focus and t in alignment.paired for t in reading.before(term)
    )
    sorting = ("type", "example", "specific", "belong")
    rest = [t for t in reading.terms if not t.focus and t.meaning not in sorting]
    are_names = [t.kind in (Kind.NAME, Kind.NUMBER) for t in rest]
    named = any(are_names) and (all(are_names) or term.meaning in lexicon.GENERAL)
    named = named and not rest[0].marker
    copular = not any(t.verb and t.meaning != "type" for t in reading.terms)
    rival = any(each.focus for each in alignment.left_in(alignment.away(term)))
    # Nor may it narrow a noun that both have: "what type of banned drug".
    rival = rival or any(t.focus and t.meaning not in ("type", "class") for t in alignment.paired)
    # A genre is a type, and not what X is.
    is_type = any("type" in group for group in lexicon.IMPLIED.get(term.meaning, ()))
    return term.focus and typed and named and copular and not (rival or is_type)


def _shown_by_answer(term: Term, alignment: Alignment) -> bool:
    """If what X crosses is Mill Creek, then so is the body of water that X crosses."""
    asked, wording = alignment.asked, alignment.wording
    if not (term.focus and asked.headed and asked.asks == "what"):
        return False
    if wording.asks != "what":  # "Which educational institution" for "where".
        kind = {each.meaning for each in asked.terms if each.focus}
        return term in asked.terms and kind <= alignment.shown
    given, wanted = (
        {each.meaning for each in alignment.left_in(reading) if each.focus}
        for reading in (wording, asked)
    )
    acts = any(each.verb and each.kind is Kind.WORD for each in alignment.paired)
    placed = wording.headed and any(each.meaning == "locate" for each in alignment.paired)
    vague = lexicon.VAGUE if acts else lexicon.VAGUE_PLACES if placed else frozenset()
    return bool(wanted and vague) and wanted <= alignment.shown and given <= vague


def _may_be_dropped(term: Term, alignment: Alignment) -> bool:
    """The underlying cause is a fair answer about the cause, but not the other way round."""
    wording = alignment.wording
    topics = lexicon.DROPPABLE.get(term.meaning, ())
    numbered = any(each.kind is Kind.NUMBER and each.run == term.run for each in wording.terms)
    if not (topics and term.focus and term in wording.terms):
        return False
    if numbered or _counts_or_ranks(wording):
        return False
    # A comma may part two adjectives, and with them their runs.
    nouns = [each for each in wording.after(term) if each.run == term.run or each.focus]
    twins = alignment.twins
    # The noun must stay, or become the vaguest of its kind.
    kept = [t for t in nouns if t in twins and twins[t].meaning in (t.meaning, "region")]
    return any(each.meaning in topics for each in kept)


def _asked_loosely(term: Term, alignment: Alignment) -> bool:
    """The county that X is in is a fair answer to where X is, but a county of old is not."""
    asked, wording = alignment.asked, alignment.wording
    kind = {each.meaning for each in wording.terms if each.focus}
    if wording.asks == "place" and "locate" in alignment.topics and not alignment.shown:
        return _is_asked_for(term) and {t.meaning for t in asked.terms if t.focus} == {"area"}
    if not (wording.headed and kind <= lexicon.LOCAL and "locate" in alignment.topics):
        return False
    if not kind.isdisjoint({"historic", "traditional"}):
        return False
    loose = {each.meaning for each in asked.terms if _is_asked_for(each)} - {"geographic"}
    return loose in ({"place"}, {"area"}) and _is_asked_for(term)


_PAIRINGS: tuple[Callable[[Term, Term, Alignment], bool], ...] = (
    _same,
    _same_head,
    _same_kind_of_answer,
    _derived,
    _same_deed,
    _alike,
)
_EXCUSES: tuple[Callable[[Term, Alignment], bool], ...] = (
    _implied,
    _needless_link,
    _said_already,
    _idiom,
    _what_the_subject_is,
    _shown_by_answer,
    _may_be_dropped,
    _asked_loosely,
)
