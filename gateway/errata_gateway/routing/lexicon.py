"""The word lists of `data/`, and the forms of English words."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.resources import files
from typing import Any

import yaml
from simplemma.strategies import DictionaryLookupStrategy

Phrase = tuple[str, ...]


def load(name: str) -> Any:
    text = files(__package__).joinpath("data", f"{name}.yaml").read_bytes()
    # Every scalar stays a string: YAML would read "on" and "no" as booleans.
    return yaml.load(text, yaml.CBaseLoader)


def _split(entries: str) -> list[str]:
    return [entry.strip() for entry in entries.split(",") if entry.strip()]


def _set(entries: str) -> frozenset[str]:
    return frozenset(_split(entries))


def _phrases(entries: str) -> list[Phrase]:
    return [tuple(entry.lower().split()) for entry in _split(entries)]


def _groups(table: dict[str, list[str]]) -> dict[str, list[frozenset[str]]]:
    return {topic: [_set(group) for group in groups] for topic, groups in table.items()}


_grammar, _meanings, _synonyms = load("grammar"), load("meanings"), load("synonyms")
_kinds, _beside = load("kinds"), load("topics")

OPENINGS = frozenset(_phrases(_grammar["openings"]))
CLOSINGS = frozenset(_phrases(_grammar["closings"]))
COMMANDS = _set(_grammar["commands"])
CONTRACTIONS: dict[str, str] = _grammar["contractions"]
NUMBERS: dict[str, str] = _grammar["numbers"]
PARTICLES = _set(_grammar["particles"])
SETTINGS = _set(_grammar["settings"])
ASIDES = _phrases(_grammar["asides"])
JOINERS = _set(_grammar["joiners"])
DETERMINERS = _set(_grammar["determiners"])
SPEAKER, ANAPHORS = _set(_grammar["speaker"]), _set(_grammar["anaphors"])
PRONOUNS = SPEAKER | ANAPHORS - DETERMINERS
BE, DO, HAVE = _set(_grammar["be"]), _set(_grammar["do"]), _set(_grammar["have"])
PAST = _set(_grammar["past"])
PARTICIPLES = _set(_grammar["participles"])
MODALS = _set(_grammar["modals"])
AUXILIARIES = BE | DO | HAVE | MODALS
QUESTION_WORDS = _set(_grammar["questionWords"])
RELATIVES = _set(_grammar["relatives"])
LOOSE, DIRECTED = _set(_grammar["loose"]), _set(_grammar["directed"])
STRICT = _set(_grammar["strict"])
NEGATIONS = _set(_grammar["negations"])
QUALIFIERS = _set(_grammar["qualifiers"]) | STRICT
FLOATING = _set(_grammar["floating"])
GRAMMAR = (DETERMINERS | PRONOUNS | AUXILIARIES | QUESTION_WORDS | RELATIVES | LOOSE | DIRECTED) | {
    "'s",
    "it",
}

ASKS = frozenset(ask.split()[0] for ask in _meanings["asks"])
LINKS = frozenset(_meanings["links"])
EITHER = {ask: _set(nouns["either"]) for ask, nouns in _meanings["kinds"].items()}
KINDS = {
    ask: EITHER[ask] | _set(nouns.get("narrower", "")) for ask, nouns in _meanings["kinds"].items()
}
WITH_VERB = {ask: _set(nouns.get("withVerb", "")) for ask, nouns in _meanings["kinds"].items()}
VAGUE, VAGUE_PLACES = _set(_kinds["vague"]), _set(_kinds["vaguePlaces"])
SHOWN = {_set(kinds): _set(words) for kinds, words in _kinds["shown"].items()}
LEADING = _set(_kinds["leading"])
GENERAL = _set(_kinds["general"])
DEEDS = _set(_meanings["deeds"])
LOCAL = _set(_kinds["local"])
PLACES = {
    name: kind
    for kind, names in {"country": "countries", "state": "states", "province": "provinces"}.items()
    for name in _split(_kinds[names])
}
IMPLIED, ALIKE = _groups(_beside["implied"]), _groups(_beside["alike"])
for _word, _topics in _beside["impliedBy"].items():
    for _topic in _split(_topics):
        IMPLIED.setdefault(_topic, []).append(frozenset([_word]))
DROPPABLE = {word: _set(nouns) for word, nouns in _beside["droppable"].items()}
HEADS = [_set(group) for group in _meanings["heads"]]
HEADS_ASKED = [_set(group) for group in _meanings["headsAsked"]]
ALTERNATIVES = [_set(group) for group in _meanings["alternatives"]]
TOPICAL = _set(_meanings["topical"])
PLACED = _set(_meanings["placed"])
ABOUT_WORDS = _set(_meanings["aboutWords"])
NAMED = _set(_meanings["named"])
TIMELESS_FOR_TITLES = _set(_meanings["timelessForTitles"])
LASTING = _set(_meanings["lasting"])
DUTIES = _set(_meanings["duties"])
MAKERS = _set(_meanings["makers"])
LABELS = _set(_meanings["labels"])
PEOPLE = _set(_meanings["people"])
TIMELESS = _set(_meanings["timeless"])
MUTUAL = _set(_meanings["mutual"])
INTRANSITIVE = _set(_meanings["intransitive"])
ABBREVIATIONS = frozenset(
    entry for entries in _synonyms.values() for entry in _split(entries) if entry.isupper()
)

_UNLEMMATISED = _set(_grammar["unlemmatised"])
_IRREGULAR: dict[str, str] = _grammar["irregular"]
_LEMMAS: dict[str, str] = _IRREGULAR | _grammar["lemmas"]
_VERBS_OF_NOUNS: dict[str, str] = _grammar["verbsOfNouns"]
_AGENT_ENDINGS = tuple(_split(_grammar["agentEndings"]))
_ENDINGS = (*_AGENT_ENDINGS, *_split(_grammar["nounEndings"]))
_DICTIONARY = DictionaryLookupStrategy()
_CACHED_WORDS = 20_000
_SHORTEST_MENDED, _LONGEST_WORD = 6, 16


class Phrases:
    """Finds the longest phrase at a place in a question."""

    def __init__(self, *tables: dict[str, str]) -> None:
        self._by_first: dict[str, list[tuple[Phrase, Phrase]]] = {}
        self._match = lru_cache(_CACHED_WORDS)(self._longest)
        self.words: set[str] = set()
        for table in tables:
            for meaning, entries in table.items():
                reading = tuple(meaning.split())
                for phrase in _phrases(entries):
                    self._by_first.setdefault(phrase[0], []).append((phrase, reading))
                    self.words.update(phrase, reading)

    def match(self, words: Sequence[str]) -> tuple[int, Phrase] | None:
        """How many of the first words make a phrase, and what it is read as."""
        first = words[0]
        if first not in self._by_first and lemma(first) not in self._by_first:
            return None
        return self._match(tuple(words))

    def _longest(self, words: Phrase) -> tuple[int, Phrase] | None:
        found = [
            (len(phrase), meaning)
            for first in dict.fromkeys((words[0], lemma(words[0])))
            for phrase, meaning in self._by_first.get(first, ())
            if len(phrase) <= len(words)
            and all(want in (word, lemma(word)) for want, word in zip(phrase, words, strict=False))
        ]
        return max(found, key=lambda each: each[0], default=None)


ASKING = Phrases(_meanings["asks"])
MEANING = Phrases(_synonyms, _meanings["links"], {"": _meanings["fillers"]})
_SPELLED = GRAMMAR | ASKING.words | MEANING.words | QUALIFIERS | frozenset(IMPLIED) | PEOPLE


@lru_cache(_CACHED_WORDS)
def _look_up(word: str) -> str | None:
    return _DICTIONARY.get_lemma(word, "en") if word.isalpha() else None


def is_english(word: str) -> bool:
    return word in _SPELLED or _look_up(word) is not None


@lru_cache(_CACHED_WORDS)
def lemma(word: str) -> str:
    """Without number and tense, but with degree: the tallest is not the taller."""
    if word in _LEMMAS:
        return _LEMMAS[word]
    found = _look_up(word)
    kept = word in _UNLEMMATISED or word.endswith(("er", "est"))
    if kept or found is None or not found.islower():
        return word
    # The dictionary gives some regular forms an archaic lemma: playing is "playe".
    if word.endswith("es") and not word.endswith(("ses", "xes", "zes", "hes", "oes", "ies")):
        return word[:-1] if _look_up(word[:-1]) == word[:-1] else found
    shorter = f"{found[:-2]}y" if found.endswith("ie") else found[:-1]
    archaic = word != found and found.endswith(("e", "ll"))
    forms = (f"{shorter}ed", f"{shorter}ing", f"{shorter[:-1]}ied")
    return shorter if archaic and shorter in map(_look_up, forms) else found


@lru_cache(_CACHED_WORDS)
def is_past(word: str) -> bool:
    if word in _IRREGULAR or word.endswith("ed"):
        return lemma(word) != word or word in _IRREGULAR
    has_plural = _look_up(f"{word}s") == word
    other_form = word.endswith(("s", "ing", "men", "ren", "a"))
    return lemma(word) != word and not (has_plural or other_form)


def is_plural(word: str) -> bool:
    return word.endswith("s") and lemma(word) != word


@lru_cache(_CACHED_WORDS)
def can_be_verb(word: str) -> bool:
    """Only a verb has a form in -ing."""
    stems = word, word.removesuffix("e"), word + word[-1], word.replace("ie", "y")
    return any(_look_up(f"{stem}ing") for stem in stems)


def is_agent(word: str) -> bool:
    """Whether a noun is named for what it does, as an owner is."""
    return word.endswith(_AGENT_ENDINGS) and root(word) != word


@lru_cache(_CACHED_WORDS)
def root(term: str) -> str:
    """The verb that a noun comes from, or the term itself."""
    if term in _VERBS_OF_NOUNS:
        return _VERBS_OF_NOUNS[term]
    for verb in _stems(term):
        if _look_up(verb) == verb and can_be_verb(verb):
            _, meaning = MEANING.match([verb]) or (1, ())
            return meaning[0] if len(meaning) == 1 else verb
    return term


def _stems(term: str) -> Iterator[str]:
    for ending in _ENDINGS:
        stem = term.removesuffix(ending)
        if stem != term and len(stem) >= 3:
            yield from (f"{stem}e", stem)
            if stem[-1] == stem[-2]:
                yield stem[:-1]


def _mendings(word: str) -> Iterator[str]:
    """The word with two letters swapped, or with a letter doubled or undoubled."""
    for at in range(1, len(word)):
        yield word[:at] + word[at + 1 : at + 2] + word[at] + word[at + 2 :]
        yield word[: at + 1] + word[at:]
        if word[at] == word[at - 1]:
            yield word[:at] + word[at + 1 :]


@lru_cache(_CACHED_WORDS)
def respell(word: str) -> str:
    """Undo a slip of the fingers. A short word may be a name, one slip from another word."""
    if not (word.isascii() and word.isalpha()) or len(word) > _LONGEST_WORD or is_english(word):
        return word
    long = len(word) >= _SHORTEST_MENDED
    found = {
        each
        for each in _mendings(word)
        if each in GRAMMAR or (long and (_look_up(each) or "").islower())
    }
    return found.pop() if len(found) == 1 else word


def _flexible() -> frozenset[str]:
    groups = [group for table in (IMPLIED, ALIKE) for each in table.values() for group in each]
    terms = frozenset().union(ASKS, LINKS, LABELS, *KINDS.values(), *HEADS, *HEADS_ASKED, *groups)
    terms = terms.union(VAGUE, VAGUE_PLACES, LOCAL, DROPPABLE, *SHOWN, *WITH_VERB.values())
    idioms = DUTIES | {"type", "origin", "name", "or", "must", "last", "number", "numeral", "a can"}
    return terms | {root(term) for term in terms} | idioms


FLEXIBLE = _flexible()
"""Every term that one of two matching questions may lack."""
