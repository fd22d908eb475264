"""Whether the answer stands in the same relation to the subject in both questions."""

from itertools import permutations

from errata_gateway.routing import lexicon
from errata_gateway.routing.terms import Alignment, Kind, Reading, Term, is_auxiliary, is_grammar
from errata_gateway.routing.verbs import has_passive, is_passive

_PLACING = frozenset({"in", "at", "on"})


def differ(alignment: Alignment) -> bool:
    return any(check(alignment) for check in _CHECKS)


def _containment(reading: Reading, alignment: Alignment) -> str | None:
    """Whether the answer is in the subject or around it, where only a link or "in" says so."""
    if verbs := [t for t in reading.terms if t.verb and t.kind is Kind.WORD]:
        # The league that X plays in is around X, even where "plays" may go unsaid.
        unsaid = not any(verb in alignment.paired for verb in verbs)
        return "around" if unsaid and reading.answer_marker in ("in", "for") else None
    if not reading.headed:
        return "around" if reading.asks == "place" else None
    links = [term for term in reading.terms if term.kind is Kind.LINK]
    focus = [term for term in reading.terms if term.focus]
    if not focus or any(link.meaning in ("associate", "called") for link in links):
        return None
    rest = reading.after(focus[-1])
    rest = [
        t for t in rest if not is_grammar(t, lexicon.BE, lexicon.DETERMINERS, lexicon.RELATIVES)
    ]
    is_subject = bool(rest) and (rest[0] in links or is_grammar(rest[0], _PLACING))
    is_subject = is_subject and not reading.answer_marker
    if not (is_subject or links or reading.answer_marker):
        return None
    holds = any(link.meaning in ("contain", "have") for link in links)
    holds = holds and not any(is_passive(reading, link) for link in links if link.past)
    return "inside" if is_subject != holds else "around"


def _other_containment(alignment: Alignment) -> bool:
    found = {_containment(each, alignment) for each in (alignment.asked, alignment.wording)}
    if found == {"inside", "around"}:
        return True
    # "Which zone is in X?" and "What is the zone of X?"
    readings = alignment.asked, alignment.wording
    bare = not any(
        t.verb or t.kind is Kind.LINK or t.meaning.endswith(("est", "most"))
        for each in readings
        for t in each.terms
    )
    if found == {"inside", None} and bare and not all(each.headed for each in readings):
        return True
    heads = [(one, other) for one, other in alignment.pairs if one.focus and other.focus]
    plural = {lexicon.is_plural(term.token.key) for pair in heads[-1:] for term in pair}
    # "Which region is X in?" and "What are the regions of X?"
    return len(plural) > 1 and "around" in found and "locate" not in alignment.topics


def _other_preposition(alignment: Alignment) -> bool:
    asked, wording = alignment.asked, alignment.wording
    markers = {asked.answer_marker, wording.answer_marker}
    if len(markers) == 1:
        return False
    for reading in asked, wording:
        # "What is X for?" is not "What is X?".
        vague = not reading.headed and reading.asks in ("what", "person")
        agent = reading.answer_marker == "by" and has_passive(reading)
        if vague and reading.answer_marker not in ("", "from") and not agent:
            return True
        # What X is made for is not what X is made of.
        unsaid = [t.meaning for t in reading.terms if t.verb and t not in alignment.paired]
        if reading.answer_marker == "for" and not {"make", "use"}.isdisjoint(unsaid):
            return True
    # The team that X plays is not the team that X plays for.
    same_verb = any(a.verb and b.verb and a.kind is Kind.WORD for a, b in alignment.pairs)
    headed = asked.headed and wording.headed
    if same_verb and "" in markers and markers & {"for", "to", "at"} and headed:
        return True
    linked = "by" not in markers and any(
        term.kind is Kind.LINK or term.meaning == "type" for term in asked.terms + wording.terms
    )
    return "" not in markers and not markers <= _PLACING | {"of"} and not linked


def _other_head(alignment: Alignment) -> bool:
    """What one question asks for, the other only mentions."""
    twin = alignment.twins
    for reading, other in permutations((alignment.asked, alignment.wording)):
        head = [twin[term] for term in reading.terms if term.focus and term in twin]
        # Where is the warehouse, and where in the warehouse.
        if reading.asks == other.asks == "place" and head and head[-1].marker in _PLACING:
            return True
        if reading.headed and head and reading.asks != "person":
            asked_for = any(term.focus or term.verb or term.kind is Kind.ASK for term in head)
            # The award that X won is not what X awarded.
            acts = any(term.verb and term.kind is Kind.WORD for term in reading.terms)
            if acts and head[-1].verb and head[-1].meaning == twin[head[-1]].meaning != "type":
                return True
            measured = any(term.focus and term.meaning in lexicon.ASKS for term in other.terms)
            if other.indefinite or not (asked_for or measured):
                return True
    return False


def _preposition_moved(alignment: Alignment) -> bool:
    """Which network is X available on, and which network is available on X."""
    for term, twin in alignment.twins.items():
        one, other = alignment.home(term), alignment.home(twin)
        moved = twin.marker == one.answer_marker != other.answer_marker and not term.marker
        subject = not (term.focus or term.verb) and twin.marker in _PLACING | {"for"}
        if one.headed and other.headed and moved and subject and not other.answer_marker:
            return True
    return False


def _heads_swapped(alignment: Alignment) -> bool:
    """The tax on shares, and the share of tax."""
    readings, twin = (alignment.asked, alignment.wording), alignment.twins
    if any(reading.headed or reading.asks != "what" for reading in readings):
        return False
    for reading in readings:
        heads = [t for t in reading.terms if t.focus and t.meaning not in lexicon.FLOATING]
        if heads and (other := twin.get(heads[-1])) and other.marker and not other.focus:
            return True
    return False


def _opens_with(reading: Reading, verb: Term) -> bool:
    """Whether only the answer stands before the verb, and so is its subject."""
    return reading.asker is not None and all(
        word is reading.asker or (word.focus and reading.headed) or is_auxiliary(word)
        for word in reading.before(verb)
    )


def _other_side_of_verb(alignment: Alignment) -> bool:
    """Who pays, and who is paid."""
    for active, passive in alignment.twins.items():
        one, other = alignment.home(active), alignment.home(passive)
        voices = is_passive(one, active), is_passive(other, passive)
        if active.verb and active.kind is Kind.WORD and passive.verb and voices == (False, True):
            gerund = active.token.key.endswith("ing")  # "Who is responsible for paying?"
            if (gerund or _opens_with(one, active)) and _opens_with(other, passive):
                return True
    return False


def _is_classified(reading: Reading) -> bool | None:
    """True of "What type of drug is X?"; False if the drug is in X or for X; else None."""
    focus = {term.meaning for term in reading.terms if term.focus}
    if focus.isdisjoint({"type", "class"}):
        return None
    rest = [term for term in reading.terms if not term.focus]
    links = {term.meaning for term in rest if term.kind is Kind.LINK} - {"called"}
    acts = any(term.verb and term.meaning != "type" for term in rest)
    # X may belong to a class and be of it. What belongs to a type of company is no company.
    if focus <= {"type", "class", *lexicon.FLOATING}:
        tied = links - {"belong"} or (reading.answer_marker in ("for", "with", "by") and not links)
        # The class that X is in may be one at school.
        tied = tied or ("class" in focus and reading.answer_marker == "in" and not acts)
        if links and links <= {"belong", "have"} and reading.headed:
            return links == {"belong"} and rest[0].kind is not Kind.LINK
    else:
        example = any(word.meaning in ("type", "example") and not word.focus for word in rest)
        tied = bool(acts or links or reading.answer_marker not in ("", "as")) and not example
    if tied or (rest and rest[0].marker not in ("", "of", "'s")):
        return False
    return True if reading.headed and not acts else None


def _other_classification(alignment: Alignment) -> bool:
    found = {_is_classified(alignment.asked), _is_classified(alignment.wording)}
    # What type of company X is, and what type the company in X is.
    moved = any(one.focus != other.focus for one, other in alignment.pairs if one.meaning != "type")
    placed = any(
        one.kind is Kind.NAME and not one.marker and other.marker in _PLACING
        for one, other in alignment.twins.items()
    )
    return found == {True, False} or (found == {True} and moved and placed)


def _rank_moved(alignment: Alignment) -> bool:
    """When X was first published, and when the first X was published."""

    def before_name(term: Term) -> bool:
        return any(each.kind is Kind.NAME for each in alignment.home(term).after(term)[:1])

    def before_verb(term: Term) -> bool:
        return any(each.verb for each in alignment.home(term).after(term)[:1])

    return any(
        one.meaning in ("1st", "last") and before_verb(one) and before_name(other)
        for one, other in alignment.twins.items()
    )


_CHECKS = (
    _rank_moved,
    _other_containment,
    _other_preposition,
    _preposition_moved,
    _other_classification,
    _other_head,
    _heads_swapped,
    _other_side_of_verb,
)
