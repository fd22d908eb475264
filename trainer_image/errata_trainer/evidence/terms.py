"""The words by which a question, a passage and an answer are compared."""

import re
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files

import simplemma
import yaml

from errata.text import composed

# A number, a Chinese or Japanese character, or a word such as "port" or "C++".
TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_\u3040-\u9fff]+[+#]*")
_STEM = 5
_THOUSANDS = re.compile(r"\d{1,3}(,\d{3})+(\.\d+)?")


@cache
def listed(name: str) -> tuple[str, ...]:
    """Returns one of the word lists in words.yaml."""
    lists = yaml.safe_load(files(__package__).joinpath("words.yaml").read_bytes())
    return tuple(lists[name].split())


def is_plain(token: str) -> bool:
    """Returns whether a word is too common to say what a text is about."""
    return token.lower() in listed("plain")


def is_word(token: str) -> bool:
    return simplemma.is_known(token, lang="en")


@cache
def _standing_for() -> dict[str, str]:
    groups = (group.split("=") for group in listed("alike"))
    return {word: group[0] for group in groups for word in group}


def usual(token: str) -> str:
    """Returns the usual spelling of a word that has several: metres and meters are both m."""
    return _standing_for().get(token, token)


def number(token: str) -> str:
    """Writes a number in plain digits: 1,000 is 1000, and twelve is 12.

    Other tokens are unchanged.
    """
    if token in listed("cardinals"):
        return str(listed("cardinals").index(token))
    return token.replace(",", "") if _THOUSANDS.fullmatch(token) else token


@lru_cache(maxsize=200_000)
def term(token: str) -> str:
    """Reduces a token to a term, without case, accents or inflection. Version 2.0 is version 2."""
    letters = unicodedata.normalize("NFD", token.casefold())
    bare = number(
        "".join(letter for letter in letters if not unicodedata.combining(letter)) or token
    )
    if bare[0].isdigit():
        return re.sub(r"(\.0)+$", "", bare)
    return simplemma.lemmatize(bare, lang="en").casefold()


def tokens(text: str) -> list[str]:
    return TOKEN.findall(composed(text))


def terms(text: str) -> list[str]:
    return list(map(term, tokens(text)))


def key(token: str) -> str:
    """Cuts a token's term short, so that "founder" and "founded" have the same key."""
    return term(token) if token[0].isdigit() else usual(term(token))[:_STEM]


def keys(text: str) -> set[str]:
    return {key(token) for token in tokens(text) if not is_plain(token)}
