"""Puts a roundabout question plainly, by the patterns of `data/phrasings/`.

A pattern drops only words that it spells out. What its slots take is kept, and the vetoes still
compare it.
"""

import re
from dataclasses import dataclass

from errata_gateway.routing import lexicon
from errata_gateway.routing.tokens import Token, Tokens

_PIECE = re.compile(r"\{\w+:|\{\w+\}|<[\w-]+>|[\w'/-]+|\S")
# Repetition is bounded, so that no question makes a pattern backtrack for long.
_REPEATS = {"*": "{0,3}", "+": "{1,8}", "~": "{0,20}"}
_SYMBOLS = {"(": "(?:", "[": "(?:", "]": ")?", "}": ")"} | _REPEATS
_SHORTEST_QUESTION = 4
_PAST = {"{is}": ("is", "was"), "{does}": ("does", "did")}

# Patterns run on the words with a letter before each for its class. So none takes a name (n) for
# the word that it spells. The others are articles, clause words, small words and content words.
_CLASSES = (
    dict.fromkeys(lexicon.GRAMMAR | lexicon.STRICT | {"and", "or"}, "s")
    | dict.fromkeys(lexicon.AUXILIARIES | lexicon.QUESTION_WORDS | {"that", "could", "may"}, "c")
    | dict.fromkeys(lexicon.DETERMINERS, "a")
)
_BUILT_IN = {
    "name": r"n\S+ ",
    "word": r"w\S+ ",
    "year": r"w\d{4} ",
    "participle": rf"w(?:\S+ed|{'|'.join(sorted(lexicon.PARTICIPLES))}) ",
    "rest": r"(?:\S+ )*?",
    # A noun phrase: no clause, and no preposition at either end, which would give it a role.
    "phrase": r"(?:a\S+ )?(?:[nw]\S+ (?:[answ]\S+ )*?)??[nw]\S+ ",
}
# "The wife of X's successor" is not the successor of X's wife.
_BUILT_IN["owner"] = r"(?!(?:a\S+ )?(?:w\S+ )+s(?!'s))" + _BUILT_IN["phrase"]
_BUILT_IN["definite"] = r"(?!aan? )" + _BUILT_IN["phrase"]


def _classed(key: str, name: bool = False) -> str:
    return f"{'n' if name else _CLASSES.get(key, 'w')}{key} "


def _expression(pattern: str, parts: dict[str, str]) -> str:
    def translated(piece: str) -> str:
        if piece[0] == "<":
            name = piece[1:-1]
            return f"(?:{_BUILT_IN.get(name) or _expression(parts[name], parts)})"
        if piece[0] == "{":
            slot = f"(?P<{piece[1:-1]}>"
            return slot if piece[-1] == ":" else f"{slot}{_BUILT_IN['phrase']})"
        return _SYMBOLS.get(piece) or (piece if piece in "|)^$" else _classed(piece))

    return "".join(map(translated, _PIECE.findall(pattern)))


@dataclass(frozen=True, slots=True)
class _Rule:
    pattern: re.Pattern[str]
    plain: list[str]

    def rewrite(self, tokens: Tokens, match: re.Match[str]) -> Tokens:
        def place(offset: int) -> int:
            return match.string.count(" ", 0, offset)

        helper = next((t.key for t in tokens if t.key in lexicon.AUXILIARIES and not t.name), "")
        written: list[Token] = []
        for word in self.plain:
            if word in _PAST:
                word = _PAST[word][helper in lexicon.PAST]
            if word[0] != "{":
                written.append(Token(word, word))
            elif match[word[1:-1]]:
                start, end = map(place, match.span(word[1:-1]))
                written += [*tokens[start : end - 1], tokens[end - 1].with_pause("")]
        return (*tokens[: place(match.start())], *written, *tokens[place(match.end()) :])


_Groups = list[tuple[frozenset[str], list[_Rule]]]


def _compile(pattern: str, plain: str, parts: dict[str, str]) -> _Rule:
    start = "" if pattern[0] == "^" else r"(?<!\S)"
    return _Rule(re.compile(start + _expression(pattern, parts)), plain.split())


def _groups(*names: str) -> _Groups:
    parts = lexicon.load("phrasings/parts")
    return [
        (
            frozenset(group["cues"].split()),
            [
                _compile(pattern, plain, parts)
                for plain, patterns in group["plainly"].items()
                for pattern in patterns
            ],
        )
        for name in names
        for group in lexicon.load(f"phrasings/{name}").values()
    ]


_PHRASINGS = _groups("framing", "classes", "places", "people", "works")
_ORDERS = _groups("order")


def _text(tokens: Tokens) -> str:
    return "".join([_classed(token.key, token.name) for token in tokens])


def _with_setting_last(tokens: Tokens) -> Tokens:
    """Reads "In Marvik, who collects the tax?" as "Who collects the tax in Marvik?"."""
    if not tokens or tokens[0].key not in lexicon.SETTINGS:
        return tokens
    asks = [at for at, t in enumerate(tokens) if t.key in lexicon.QUESTION_WORDS and not t.name]
    for at in range(asks[0], max(asks[0] - 2, 1), -1) if asks else ():
        if "," in tokens[at - 1].pause:
            first, last = (tokens[end].with_pause("") for end in (at - 1, -1))
            return (*tokens[at:-1], last, *tokens[: at - 1], first)
    return tokens


def without_shared_aside(one: Tokens, other: Tokens) -> tuple[Tokens, Tokens]:
    """Less an "according to..." that both end with, word for word, and that is easily misread."""
    moved = _with_setting_last(one), _with_setting_last(other)
    keys = [tuple(token.key for token in each) for each in moved]
    for size in range(min(map(len, keys)) - _SHORTEST_QUESTION, 2, -1):
        tail = keys[0][-size:]
        opens = any(tail[: len(aside)] == aside for aside in lexicon.ASIDES)
        if opens and tail == keys[1][-size:] and lexicon.QUESTION_WORDS.isdisjoint(tail):
            return moved[0][:-size], moved[1][:-size]
    return one, other


def _rewritten(tokens: Tokens, groups: _Groups) -> Tokens:
    if any(token.pause and token.ends_sentence and not token.name for token in tokens[:-1]):
        return tokens
    tokens = _with_setting_last(tokens)
    text, words = _text(tokens), {token.key for token in tokens if not token.name}
    for cues, rules in groups:
        for rule in () if cues.isdisjoint(words) else rules:
            if match := rule.pattern.search(text):
                tokens = rule.rewrite(tokens, match)
                text, words = _text(tokens), {token.key for token in tokens if not token.name}
    return tokens


def forms(tokens: Tokens) -> list[Tokens]:
    """The question as it was put, and with plainer words if there are any."""
    plain = _rewritten(tokens, _PHRASINGS)
    return [tokens] if plain is tokens or _text(plain) == _text(tokens) else [tokens, plain]


def plainly(tokens: Tokens) -> list[Tokens]:
    """With plainer words, and then in the plain order too."""
    plain = _rewritten(tokens, _PHRASINGS)
    return [plain, _rewritten(plain, _ORDERS)]
