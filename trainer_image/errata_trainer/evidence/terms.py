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
    lists = yaml.safe_load(files(__package__).joinpath("words.yaml").read_bytes())
    return tuple(lists[name].split())


def is_plain(token: str) -> bool:
    return token.lower() in listed("plain")


def is_word(token: str) -> bool:
    return simplemma.is_known(token, lang="en")


@cache
def _standing_for() -> dict[str, str]:
    groups = (group.split("=") for group in listed("alike"))
    return {word: group[0] for group in groups for word in group}


def usual(token: str) -> str:
    """Metres and meters are both m."""
    return _standing_for().get(token, token)


def number(token: str) -> str:
    """1,000 is 1000, and twelve is 12. Anything else is left as it is."""
    if token in listed("cardinals"):
        return str(listed("cardinals").index(token))
    return token.replace(",", "") if _THOUSANDS.fullmatch(token) else token


@lru_cache(maxsize=200_000)
def term(token: str) -> str:
    """A token apart from case, accents and inflection. Version 2.0 is version 2."""
    letters = unicodedata.normalize("NFD", token.casefold())
    bare = number("".join(each for each in letters if not unicodedata.combining(each)) or token)
    if bare[0].isdigit():
        return re.sub(r"(\.0)+$", "", bare)
    return simplemma.lemmatize(bare, lang="en").casefold()


def tokens(text: str) -> list[str]:
    return TOKEN.findall(composed(text))


def terms(text: str) -> list[str]:
    return list(map(term, tokens(text)))


def key(token: str) -> str:
    """A term cut short, so that "founder" is "founded"."""
    return term(token) if token[0].isdigit() else usual(term(token))[:_STEM]


def keys(text: str) -> set[str]:
    return {key(token) for token in tokens(text) if not is_plain(token)}
