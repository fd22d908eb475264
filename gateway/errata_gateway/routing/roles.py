"""Whether the terms that two questions share play the same parts in both."""

from itertools import combinations
from typing import NamedTuple

from errata_gateway.routing import lexicon
from errata_gateway.routing.terms import (
    Alignment,
    Kind,
    Reading,
    Term,
    has_as,
    is_auxiliary,
    is_grammar,
)
from errata_gateway.routing.verbs import has_passive, is_passive

_PLAIN = lexicon.LOOSE | {"", "'s"}


class _Argument(NamedTuple):
    """Terms by their place among the pairs, so that two questions can be compared."""

    head: int
    role: str
    """Subject, object, or oblique after a preposition."""
    filler: int


def differ(alignment: Alignment) -> bool:
    return any(check(alignment) for check in _CHECKS)


def _placed(alignment: Alignment) -> list[tuple[Term, Term]]:
    """The pairs whose place in the question matters."""
    return [p for p in alignment.pairs if not any(t.meaning in lexicon.FLOATING for t in p)]


def _is_loose_link(one: Term, other: Term) -> bool:
    same_word = lexicon.lemma(one.token.key) == lexicon.lemma(other.token.key)
    directed = one.meaning in ("have", "contain") or (one.meaning == "belong" and same_word)
    return one.kind is Kind.LINK and not directed


def _other_voice(alignment: Alignment) -> bool:
    return has_passive(alignment.asked) != has_passive(alignment.wording)


def _run(reading: Reading, term: Term) -> list[Term]:
    return [each for each in reading.terms if each.run == term.run]


def _next_phrase(reading: Reading, term: Term) -> list[Term]:
    """The noun phrase after a term, past its preposition and its possessor."""
    for word in reading.after(term):
        if word.verb or is_auxiliary(word) or is_grammar(word, lexicon.RELATIVES):
            break
        if word.kind is not Kind.GRAMMAR and word.run != term.run and word.marker != "'s":
            return _run(reading, word)
    return []


def _head(phrase: list[Term]) -> list[Term]:
    return ([term for term in phrase if term.kind is not Kind.NUMBER] or phrase)[-1:]


def _subject(reading: Reading, verb: Term) -> list[Term]:
    """The nearest noun before it that no preposition governs."""
    for word in reversed(reading.before(verb)):
        if word.verb or word.pause or is_grammar(word, lexicon.PRONOUNS):
            break
        adverb = word.meaning in lexicon.QUALIFIERS or word.meaning in lexicon.NEGATIONS
        adverb = adverb or (word.kind is Kind.WORD and word.token.key.endswith("ally"))
        if word in reading.terms and word.kind is not Kind.ASK and not word.marker and not adverb:
            run = _run(reading, word)
            return _head(run[: run.index(word) + 1])
    return []


def _verb_arguments(reading: Reading, verb: Term) -> dict[str, list[Term]]:
    following = _head(_next_phrase(reading, verb))
    if is_passive(reading, verb):
        agent = [term for term in reading.terms if term.marker == "by"]
        # Who is named after X, but who is married to X is who X is married to.
        kept = [t for t in following if not (t.marker or t.focus or verb.meaning in lexicon.MUTUAL)]
        return {"object": _subject(reading, verb), "subject": _head(agent), "oblique": kept}
    return {
        "subject": _subject(reading, verb),
        "object": [term for term in following if not term.marker],
        "oblique": [term for term in following if term.marker not in ("", "by")],
    }


def _noun_arguments(reading: Reading, noun: Term) -> dict[str, list[Term]]:
    """X is the object of "the X owner", "X's owner" and "the owner of X", as of "who owns X"."""
    run = _run(reading, noun)
    objects = [term for term in run[: run.index(noun)] if noun.focus or not term.focus]
    objects += [term for term in _next_phrase(reading, noun) if term.marker in ("of", "for")]
    lead = [w for w in reading.before(noun) if w not in run and not is_grammar(w, lexicon.BE)]
    if len(lead) < 2:
        return {"object": objects}
    earlier, joint = lead[-2:]
    if is_grammar(joint, {"'s"}):
        return {"object": objects + _run(reading, earlier)}
    # "Who is X the owner of?"
    is_noun = earlier.kind in (Kind.NAME, Kind.WORD) and not earlier.verb
    stated = is_noun and is_grammar(joint, lexicon.DETERMINERS)
    return {"object": objects, "subject": _run(reading, earlier) if stated else []}


def _arguments(reading: Reading, terms: list[Term]) -> set[_Argument]:
    found = set()
    for head, term in enumerate(terms):
        if term.kind is not Kind.ASK:
            roles = (_verb_arguments if term.verb else _noun_arguments)(reading, term)
            for role, fillers in roles.items():
                found |= {_Argument(head, role, terms.index(t)) for t in fillers if t in terms}
    return found


def _may_change_sides(one: Term, other: Term, alignment: Alignment) -> bool:
    """X died, and the death of X; when X opened, and when X was opened."""
    if lexicon.root(one.meaning) not in lexicon.INTRANSITIVE or "person" in alignment.topics:
        return False
    adverbial = not alignment.topics.isdisjoint({"time", "year", "date", "place", "city"})
    return one.verb != other.verb or adverbial


def _other_arguments(alignment: Alignment) -> bool:
    """Who bought whom; the coach's captain and the captain's coach."""
    pairs = [pair for pair in _placed(alignment) if not _is_loose_link(*pair)]
    asked = _arguments(alignment.asked, [one for one, _ in pairs])
    wording = _arguments(alignment.wording, [other for _, other in pairs])
    gained = wording - asked
    for head, role, filler in asked - wording:
        one, other = pairs[head]
        opposites = ("object", "oblique") if role == "subject" else ("subject",)
        alone = all(sum(each.head == head for each in side) == 1 for side in (asked, wording))
        excused = (alone or one.verb != other.verb) and _may_change_sides(one, other, alignment)
        if any((head, each, filler) in wording for each in opposites) and not excused:
            return True
        crossed = {"object": "oblique", "oblique": "object"}.get(role)
        if one.verb and other.verb and (head, crossed, filler) in gained:
            return True
        nouns = not any(t.verb or t.kind is Kind.NUMBER for t in (one, other, pairs[filler][0]))
        if nouns and (filler, role, head) in gained:
            return True
        replaced = any((each.head, each.role) == (head, role) for each in gained)
        moved = (one.verb and role != "oblique") or any(each.filler == filler for each in gained)
        if replaced and moved and one.verb == other.verb:
            return True
    return False


def _other_modifiers(alignment: Alignment) -> bool:
    """The first wife of the king, and the wife of the first king."""
    twin = alignment.twins

    def strays(reading: Reading, term: Term) -> bool:
        run = [each for each in _run(reading, term) if each in twin]
        modified = run[run.index(term) + 1 :]
        return bool(modified) and all(twin[each].run != twin[term].run for each in modified)

    return any(
        one.kind is not Kind.NAME
        and strays(alignment.asked, one)
        and strays(alignment.wording, other)
        for one, other in alignment.pairs
    )


def _other_markers(alignment: Alignment) -> bool:
    """From Oslo, and to Oslo."""
    alike = [_PLAIN, frozenset({"by", "", "'s"})] if _other_voice(alignment) else [_PLAIN]
    # What type of program X is, and what type X is as a program.
    if "type" in alignment.topics or has_as(alignment.asked) or has_as(alignment.wording):
        alike.append(frozenset({"as", "of", ""}))
    for one, other in _placed(alignment):
        markers = {one.marker, other.marker}
        verbal = (one.verb or other.verb) and markers.isdisjoint({"by", "with", "from"})
        free = verbal or one.kind is Kind.LINK or (one.focus and other.focus)
        if len(markers) > 1 and not free and not any(markers <= each for each in alike):
            return True
    return False


def _other_object(alignment: Alignment) -> bool:
    """Who played X, and who played for X."""
    if _other_voice(alignment):
        return False
    for one, other in alignment.pairs:
        if one.verb and other.verb and one.kind is Kind.WORD:
            asked = _next_phrase(alignment.asked, one)[-1:]
            wording = _next_phrase(alignment.wording, other)[-1:]
            markers = {term.marker for term in asked + wording}
            same = (*asked, *wording) in _placed(alignment)
            if same and len(markers) > 1 and markers & {"", "for"}:
                return True
    return False


def _swapped(alignment: Alignment) -> bool:
    """Two terms have taken each other's prepositions, or each other's places."""
    asked, wording = alignment.asked, alignment.wording
    nouns = [
        pair
        for pair in _placed(alignment)
        if not any(t.verb or t.kind is Kind.ASK or t.meaning in lexicon.QUALIFIERS for t in pair)
    ]
    for (a, a_twin), (b, b_twin) in combinations(nouns, 2):
        if a.marker != b.marker and (a.marker, b.marker) == (b_twin.marker, a_twin.marker):
            return True
        if (b in asked.after(a)) == (b_twin in wording.after(a_twin)):
            names = a.kind is b.kind is Kind.NAME and b in asked.after(a)[:3]
            # The Bank of China is not a bank in China.
            governed = names and a.run != b.run
            if governed and b.marker != b_twin.marker and "of" in (b.marker, b_twin.marker):
                return True
            continue
        same_places = a.marker == b.marker and a_twin.marker == b_twin.marker
        in_focus = any(term.focus or term.kind is Kind.NUMBER for term in (a, b, a_twin, b_twin))
        if same_places and not in_focus and not _other_voice(alignment):
            return True
    return False


def _other_verb(alignment: Alignment) -> bool:
    """To support a contact, and to contact support."""
    verbs = {
        (one.verb, other.verb)
        for one, other in alignment.pairs
        if one.token.key == other.token.key and one.kind is Kind.WORD
    }
    return {(True, False), (False, True)} <= verbs


def _unread_and_reordered(alignment: Alignment) -> bool:
    """Where a verb is due and none was found, only the same order shows the same roles."""

    def lacks_verb(reading: Reading) -> bool:
        copular = any(is_grammar(word, lexicon.BE, lexicon.HAVE) for word in reading.words)
        due = reading.yes_no or reading.asker is not None
        return due and not copular and not any(word.verb for word in reading.words)

    twin = dict(alignment.pairs)
    places = [alignment.wording.terms.index(twin[t]) for t in alignment.asked.terms if t in twin]
    unread = lacks_verb(alignment.asked) or lacks_verb(alignment.wording)
    return unread and places != sorted(places)


def _speaker_role(reading: Reading) -> str | None:
    speakers = [word for word in reading.words if is_grammar(word, lexicon.SPEAKER)]
    if not speakers:
        return None
    verbs = [word for word in reading.after(speakers[0]) if word.verb]
    acted_on = speakers[0].meaning == "me" or (verbs and is_passive(reading, verbs[0]))
    return "object" if acted_on else "subject"


def _other_speaker(alignment: Alignment) -> bool:
    """When do I pay, and when am I paid; who can I call, and who can call."""
    found = {_speaker_role(alignment.asked), _speaker_role(alignment.wording)}
    return len(found) > 1 and ("object" in found or "person" in alignment.topics)


def _other_doer(alignment: Alignment) -> bool:
    """Can I pay, and can X pay; where do I park, and where is the park."""
    for verb, twin in alignment.twins.items():
        own, other = alignment.home(verb), alignment.home(twin)
        if verb.verb and any(is_grammar(word, {"i"}) for word in own.before(verb)[-1:]):
            acts = twin.verb and not is_passive(other, twin) and _subject(other, twin)
            if acts or (twin.token.key == verb.token.key and twin.focus):
                return True
    return False


_CHECKS = (
    _other_markers,
    _other_object,
    _other_arguments,
    _other_modifiers,
    _swapped,
    _other_verb,
    _other_speaker,
    _other_doer,
    _unread_and_reordered,
)
