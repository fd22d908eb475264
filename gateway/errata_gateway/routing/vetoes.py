"""Reasons why two questions may not ask the same. Each check names its finding."""

from collections.abc import Callable

from errata_gateway.routing import lexicon, roles
from errata_gateway.routing.alignment import Alignment
from errata_gateway.routing.reading import Kind, Reading, is_auxiliary, is_grammar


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
    other_form = alignment.asked.yes_no != alignment.wording.yes_no
    return other_form or any(term.kind is Kind.ASK for term in alignment.left)


def other_words(alignment: Alignment) -> bool:
    """The rule that makes the router safe: no content word goes unexplained."""
    return bool(alignment.left) or not alignment.pairs


def other_tense(alignment: Alignment) -> bool:
    if {_tense(alignment.asked), _tense(alignment.wording)} != {"past", "present"}:
        return False
    dated = any(
        len(t.meaning) == 4
        and t.meaning.isdigit()
        and t.marker in ("in", "")
        and t.meaning[:2] in ("18", "19", "20")
        for t in alignment.asked.terms
    )
    return not dated and lexicon.TIMELESS.isdisjoint(alignment.topics)


def other_roles(alignment: Alignment) -> bool:
    return roles.differ(alignment)


VETOES: tuple[Callable[[Alignment], bool], ...] = (
    other_language,
    extra_task,
    other_name,
    other_number,
    negation,
    other_qualifier,
    other_answer_type,
    other_words,
    other_tense,
    other_roles,
)


def veto(alignment: Alignment) -> str | None:
    return next((check.__name__.replace("_", "-") for check in VETOES if check(alignment)), None)


def _is_english(reading: Reading) -> bool:
    if reading.asker is not None:
        return True
    words = [token.key for token in reading.tokens if not token.name and token.key.isalpha()]
    unknown = sum(not lexicon.is_english(word) for word in words)
    return unknown * 3 <= len(words) if reading.yes_no else bool(words) and not unknown or not words


def _has_letter(alignment: Alignment) -> bool:
    """Whether "a" follows a word on one side only, as in "is hepatitis a contagious"."""
    for one, other in alignment.pairs:
        if one.token.key == other.token.key and not (one.verb or other.verb):
            following = alignment.asked.after(one)[:1], alignment.wording.after(other)[:1]
            letters = [any(is_grammar(t, {"a"}) for t in each) for each in following]
            articles = [any(is_grammar(t, lexicon.DETERMINERS) for t in each) for each in following]
            if any(letters) and not all(articles) and one.kind is Kind.WORD:
                return True
    return False


def _tense(reading: Reading) -> str | None:
    for term in reading.words:
        if is_auxiliary(term) and term.token.key not in ("be", "been", "being"):
            if term.meaning in lexicon.MODALS:
                return None if term.kind is Kind.GRAMMAR else "present"
            return "past" if term.meaning in lexicon.PAST | lexicon.HAVE else "present"
        if term.verb and not term.token.key.endswith("ing"):
            return "past" if term.past else "present"
    # "Australia's capital?" asks about now.
    return "present"
