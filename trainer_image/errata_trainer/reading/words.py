"""The word lists of words.yaml, as regular expressions."""

import re
from functools import cache
from importlib.resources import files

import yaml

_LISTS: dict[str, list[str]] = yaml.safe_load(
    files(__package__).joinpath("words.yaml").read_bytes()
)
_TERSE = 6


def _source(name: str) -> str:
    alternatives = "|".join(_LISTS[name]).replace("'", "['\u2019]")
    return rf"(?<!\w)(?:{alternatives})(?:(?<!\w)|(?!\w))"


@cache
def pattern(template: str) -> re.Pattern[str]:
    """A regular expression in which <name> stands for any word of that list."""
    return re.compile(re.sub(r"(?<!\?P)<([a-z]+)>", lambda name: _source(name[1]), template), re.I)


def used(name: str, text: str) -> set[str]:
    """Returns the words of the named list that a text uses."""
    return {found[0].casefold() for found in pattern(f"<{name}>").finditer(text)}


def content(text: str) -> set[str]:
    """The words that carry a fact, cut short so that most inflections are alike."""
    words = re.findall(r"\w+", pattern("<filler>").sub(" ", text.casefold()))
    return {re.sub(r"(?<=...)(s|ed|ing)$", "", word)[:5] for word in words}


def unasked(question: str, text: str) -> set[str]:
    """Returns a text's content words that the question lacks.

    The stems are longer than those of `content`, so that Austria is not Australia.
    """

    def stems(words: str) -> set[str]:
        found = re.findall(r"\w+", pattern("<filler>").sub(" ", words.casefold()))
        return {re.sub(r"(?<=...)(?:e?s|e?d|ing|e)$", "", word) for word in found}

    return stems(text) - stems(question)


def spelt_out(question: str) -> str:
    """Spells out a terse question, which the models read badly.

    "Capital of Peru?" becomes "What is the capital of Peru?".
    """
    terse = len(question.split()) <= _TERSE and question.isascii()
    if not terse or pattern("<asking>|<verb>|^<polar>|<foreign>|<personal>").search(question):
        return question
    opening = question[:1].lower() if question[1:2].islower() else question[:1]
    return f"What is the {opening}{question[1:].rstrip('?. ')}?"


def options(question: str) -> set[str]:
    """The words of a question that offers a choice, and so holds its own answer."""
    return content(question) if pattern(r"\bor\b").search(question) else set()


def is_timeless(question: str) -> bool:
    """Returns whether a question asks how things are, so that how they were is no answer."""
    return bool(used("present", question)) and not pattern(r"<past>|\bdid\b").search(question)


def asks_about_the_past(question: str) -> bool:
    """Returns whether a question is in the past tense.

    "Who wrote Emma?" is known by its shape, because no list could hold every such verb.
    """
    told = pattern(r"<past>|\bdid\b|^(?:who|which \w+) (?!<present>)[a-z]+[^s\W]\b").search(
        question
    )
    return bool(told)


def is_foreign(question: str) -> bool:
    marked = not question.isascii() or bool(used("foreign", question))
    return marked and not used("english", question)


def wants_yes_or_no(question: str) -> bool:
    is_open = pattern(r"<asking>|<foreign>|\bor\b").search(question)
    return bool(pattern("<polar>").match(question)) and not is_open
