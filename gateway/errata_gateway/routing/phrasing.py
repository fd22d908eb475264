"""Puts a roundabout question plainly, by the patterns of `data/phrasings/`.

A pattern drops only words that it spells out. What its slots take is kept, and the vetoes still
compare it.
"""

import re
from dataclasses import dataclass, replace

from errata_gateway.routing import lexicon
from errata_gateway.routing.tokens import Token, Tokens

_PIECE = re.compile(r"\{\w+:|\{\w+\}|<[\w-]+>|[\w'/-]+|\S")
# Repetition is bounded, so that no question makes a pattern backtrack for long.
_SYMBOLS = {"(": "(?:", "[": "(?:", "]": ")?", "}": ")", "*": "{0,3}", "+": "{1,8}"}
_PAST = {"{is}": ("is", "was"), "{does}": ("does", "did")}


def _one_of(words: frozenset[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, sorted(words)))}) "


_CLAUSAL = _one_of(lexicon.AUXILIARIES | lexicon.QUESTION_WORDS | {"that", "could", "may"})
_SMALL = _one_of(lexicon.GRAMMAR | lexicon.STRICT | {"and", "or"})
_ARTICLE = _one_of(lexicon.DETERMINERS)
# A name is marked with a sign, so that no pattern takes one for the word that it spells.
_BUILT_IN = {
    "name": r"@\S+ ",
    "word": rf"(?!{_SMALL})[^@\s]\S* ",
    "year": r"\d{4} ",
    "participle": rf"(?:[^@\s]\S*ed |{_one_of(lexicon.PARTICIPLES)})",
    "rest": r"(?:\S+ )*?",
    # A noun phrase: no clause, and no preposition at either end, which would give it a role.
    "phrase": rf"(?:{_ARTICLE})?(?:(?!{_SMALL})\S+ (?:(?!{_CLAUSAL})\S+ )*?)??(?!{_SMALL})\S+ ",
}


def _expression(pattern: str, parts: dict[str, str]) -> str:
    def translated(piece: str) -> str:
        if piece[0] == "<":
            name = piece[1:-1]
            return f"(?:{_BUILT_IN.get(name) or _expression(parts[name], parts)})"
        if piece[0] == "{":
            slot = f"(?P<{piece[1:-1]}>"
            return slot if piece[-1] == ":" else f"{slot}{_BUILT_IN['phrase']})"
        return _SYMBOLS.get(piece) or (piece if piece in "|)^$" else f"(?:{piece} )")

    return "".join(map(translated, _PIECE.findall(pattern)))


@dataclass(frozen=True, slots=True)
class _Rule:
    pattern: re.Pattern[str]
    plain: list[str]

    def apply(self, tokens: Tokens, text: str) -> Tokens | None:
        match = self.pattern.search(text)
        if match is None:
            return None

        def place(offset: int) -> int:
            return text.count(" ", 0, offset)

        helper = next((t.key for t in tokens if t.key in lexicon.AUXILIARIES and not t.name), "")
        written: list[Token] = []
        for word in self.plain:
            if word in _PAST:
                word = _PAST[word][helper in lexicon.PAST]
            if word[0] != "{":
                written.append(Token(word, word))
            elif match[word[1:-1]]:
                start, end = map(place, match.span(word[1:-1]))
                written += [*tokens[start : end - 1], replace(tokens[end - 1], pause="")]
        return (*tokens[: place(match.start())], *written, *tokens[place(match.end()) :])


def _compile(pattern: str, plain: str, parts: dict[str, str]) -> _Rule:
    start = "" if pattern[0] == "^" else r"(?<!\S)"
    return _Rule(re.compile(start + _expression(pattern, parts)), plain.split())


def _groups() -> list[tuple[frozenset[str], list[_Rule]]]:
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
        for name in ("framing", "classes", "places", "people", "works")
        for group in lexicon.load(f"phrasings/{name}").values()
    ]


_GROUPS = _groups()


def _text(tokens: Tokens) -> str:
    return "".join(f"{'@' * token.name}{token.key} " for token in tokens)


def _with_setting_last(tokens: Tokens) -> Tokens:
    """Reads "In Marvik, who collects the tax?" as "Who collects the tax in Marvik?"."""
    if not tokens or tokens[0].key not in lexicon.SETTINGS:
        return tokens
    asks = [at for at, t in enumerate(tokens) if t.key in lexicon.QUESTION_WORDS and not t.name]
    for at in range(asks[0], max(asks[0] - 2, 1), -1) if asks else ():
        if "," in tokens[at - 1].pause:
            first, last = (replace(tokens[end], pause="") for end in (at - 1, -1))
            return (*tokens[at:-1], last, *tokens[: at - 1], first)
    return tokens


def plainly(tokens: Tokens) -> Tokens:
    """The same object if no pattern fits."""
    if any(token.ends_sentence and not token.name for token in tokens[:-1]):
        return tokens
    tokens = _with_setting_last(tokens)
    text = _text(tokens)
    words = text.split()
    for cues, rules in _GROUPS:
        if not cues.isdisjoint(words):
            for rule in rules:
                if rewritten := rule.apply(tokens, text):
                    tokens, text = rewritten, _text(rewritten)
                    words = text.split()
    return tokens


def forms(tokens: Tokens) -> list[Tokens]:
    """The question as it was put, and plainly if that differs."""
    plain = plainly(tokens)
    return [tokens] if _text(plain) == _text(tokens) else [tokens, plain]
