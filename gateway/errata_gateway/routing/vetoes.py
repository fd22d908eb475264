"""Reasons why two questions may not ask the same. Each check names its finding."""

import re
from collections.abc import Callable
from itertools import pairwise

from errata_gateway.routing import answers, lexicon, roles
from errata_gateway.routing.alignment import align
from errata_gateway.routing.phrasing import plainly, without_shared_aside
from errata_gateway.routing.terms import Alignment, Kind, Reading, Term, is_auxiliary, is_grammar
from errata_gateway.routing.tokens import Tokens

_YEAR = re.compile(r"(18|19|20)\d\d")
_OPERATOR = re.compile(r"[-+*/%=<>!&|^~:?]+")


def other_language(alignment: Alignment) -> bool:
    """In another language, "a" or "was" is not the small word that it is in English."""
    return not (_is_english(alignment.asked) and _is_english(alignment.wording))


def extra_task(alignment: Alignment) -> bool:
    more = lexicon.QUESTION_WORDS | {"and"}
    sentences = {
        sum(token.ends_sentence and not token.name for token in reading.tokens[:-1])
        for reading in (alignment.asked, alignment.wording)
    }
    return len(sentences) > 1 or any(term.meaning in more for term in alignment.left)


def other_name(alignment: Alignment) -> bool:
    return any(term.kind is Kind.NAME for term in alignment.left) or _has_letter(alignment)


def other_number(alignment: Alignment) -> bool:
    asked, wording = (
        [term.meaning for term in reading.terms if term.kind is Kind.NUMBER]
        for reading in (alignment.asked, alignment.wording)
    )
    return asked != wording


def negation(alignment: Alignment) -> bool:
    return any(term.meaning in lexicon.NEGATIONS for term in alignment.left)


def other_qualifier(alignment: Alignment) -> bool:
    return any(term.meaning in lexicon.QUALIFIERS for term in alignment.left)


def other_answer_type(alignment: Alignment) -> bool:
    asked, wording = alignment.asked, alignment.wording
    if asked.yes_no != wording.yes_no or any(term.kind is Kind.ASK for term in alignment.left):
        return True
    # How much parking is there, and how much is parking.
    if asked.asks == wording.asks == "amount" and asked.headed != wording.headed:
        return True
    # Which area is X in, and what is the area of X.
    foci = {term.meaning for term in asked.terms + wording.terms if term.focus}
    if asked.headed != wording.headed and foci == {"area"} and asked.asks == wording.asks:
        return True
    # The name of a river is the river, but the name of a policy is not the policy.
    named = any(map(_has_name, asked.terms + wording.terms))
    if _asks_name(asked) != _asks_name(wording) and not named:
        return True
    # "Norway" answers where, but not in which city.
    towns = any(term.focus and term.meaning in lexicon.EITHER["place"] for term in asked.terms)
    if towns and wording.asks == "place" and alignment.shown & {"country", "state", "province"}:
        return True
    # The language of X's name is not the language that X writes in.
    if "language" in alignment.topics and _about_a_name(asked) != _about_a_name(wording):
        return True
    # "When" asks for a time of day only if the thing recurs.
    hours = (
        one.meaning == "time" and one.focus and other.kind is Kind.ASK
        for one, other in alignment.pairs
    )
    return _tense(asked) == "past" and any(hours)


def other_words(alignment: Alignment) -> bool:
    """The rule that makes the router safe: no content word goes unexplained."""
    return bool(alignment.left) or not alignment.pairs


def other_spelling(alignment: Alignment) -> bool:
    """In a question about a word or about code, a synonym, a plural or a quote is a change."""
    if _code(alignment.asked) != _code(alignment.wording):
        return True
    return not lexicon.ABOUT_WORDS.isdisjoint(alignment.topics) and any(
        one.token.key != other.token.key
        for one, other in alignment.pairs
        if Kind.ASK not in (one.kind, other.kind) and one.meaning not in lexicon.ABOUT_WORDS
    )


def other_tense(alignment: Alignment) -> bool:
    readings = alignment.asked, alignment.wording
    # Where X was found is not where it was.
    finds = {_tense(r) == "past" and any(t.key == "found" for t in r.tokens) for r in readings}
    if len(finds) > 1 and "establish" not in alignment.topics:
        return True
    if {_tense(reading) for reading in readings} != {"past", "present"}:
        return False
    if any(_YEAR.fullmatch(t.meaning) and t.marker == "in" for r in readings for t in r.terms):
        return False
    meanings = {term.meaning for pair in alignment.pairs for term in pair}
    copular = any(is_grammar(word, lexicon.BE) for reading in readings for word in reading.words)
    # A film keeps its director. "The" before a name suggests an institution, which does not.
    words = alignment.wording.words
    title = not any(is_grammar(a, {"the"}) and b.kind is Kind.NAME for a, b in pairwise(words))
    timeless = lexicon.TIMELESS | lexicon.TIMELESS_FOR_TITLES if title else lexicon.TIMELESS
    return not copular or timeless.isdisjoint(meanings)


def other_roles(alignment: Alignment) -> bool:
    return roles.differ(alignment) or answers.differ(alignment)


VETOES: tuple[Callable[[Alignment], bool], ...] = (
    other_language,
    extra_task,
    other_name,
    other_number,
    negation,
    other_qualifier,
    other_answer_type,
    other_words,
    other_spelling,
    other_tense,
    other_roles,
)


def _first_veto(alignment: Alignment) -> str | None:
    return next((check.__name__.replace("_", "-") for check in VETOES if check(alignment)), None)


def veto(asked: Tokens, wording: Tokens, answer: str = "") -> str | None:
    """The veto against two questions as they were put, unless they pass when put plainly."""
    reason = _first_veto(align(asked, wording, answer))
    if reason is None:
        return None
    cores = without_shared_aside(asked, wording)
    plain = dict.fromkeys(
        pair
        for one, other in dict.fromkeys([(asked, wording), cores])
        for pair in zip(plainly(one), plainly(other), strict=True)
    )
    plain.pop((asked, wording), None)
    return reason if all(_first_veto(align(*pair, answer)) for pair in plain) else None


def _is_english(reading: Reading) -> bool:
    if reading.asker is not None:
        return True
    words = [token.key for token in reading.tokens if not token.name and token.key.isalpha()]
    unknown = sum(not lexicon.is_english(word) for word in words)
    return unknown * 3 <= len(words)


def _asks_name(reading: Reading) -> bool:
    return any(t.key in ("name", "names", "called") and not t.name for t in reading.tokens)


def _about_a_name(reading: Reading) -> bool:
    keys = [token.key for token in reading.tokens if not token.name]
    later = keys[keys.index("language") :] if "language" in keys else []
    return not {"name", "named", "called", "titled"}.isdisjoint(later)


def _has_name(term: Term) -> bool:
    """Whether the term asks for a thing that is known by its name."""
    kinds = (
        lexicon.NAMED,
        lexicon.PEOPLE,
        lexicon.KINDS["place"],
        lexicon.KINDS["person"],
        {"person", "place"},
    )
    named = lexicon.is_agent(term.meaning) or any(term.meaning in each for each in kinds)
    return named and (term.focus or term.kind is Kind.ASK)


def _code(reading: Reading) -> list[tuple[str, bool, str]]:
    """The tokens on either side of an operator, exactly as they are written."""
    tokens = reading.tokens
    operators = [at for at, token in enumerate(tokens) if _OPERATOR.fullmatch(token.key)]
    beside = [
        tokens[near] for at in operators for near in (at - 1, at + 1) if 0 <= near < len(tokens)
    ]
    return [
        (t.key, t.name, t.pause if t is not tokens[-1] else t.pause.strip("?.")) for t in beside
    ]


def _has_letter(alignment: Alignment) -> bool:
    """Whether "a" follows a word on one side only, as in "is hepatitis a contagious"."""
    for one, other in alignment.pairs:
        if one.token.key == other.token.key and not (one.verb or other.verb):
            following = alignment.asked.after(one)[:1], alignment.wording.after(other)[:1]
            letters = [any(is_grammar(t, {"a"}) for t in each) for each in following]
            articles = [any(is_grammar(t, lexicon.DETERMINERS) for t in each) for each in following]
            noun = one.kind is Kind.WORD and one.meaning not in lexicon.QUALIFIERS
            if noun and any(letters) and not all(articles):
                return True
    return False


def _tense(reading: Reading) -> str | None:
    for term in reading.words:
        if is_auxiliary(term) and term.token.key not in ("be", "been", "being"):
            if term.meaning in lexicon.MODALS:
                return None if term.kind is Kind.GRAMMAR else "present"
            return "past" if term.meaning in lexicon.PAST | lexicon.HAVE else "present"
        if term.verb and term.past and reading.asker is None:
            return None  # "Language spoken in Tarn": a participle has no tense.
        if term.verb and not term.token.key.endswith("ing"):
            return "past" if term.past else "present"
    # "Australia's capital?" asks about now.
    return "present"
