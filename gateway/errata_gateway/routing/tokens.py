"""A question as words, with its names marked and its courtesies removed."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from errata_gateway.routing import lexicon

_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d`", '\'\'"""')
_BULLET = re.compile(r"^- (?=[A-Z])")
_CHUNK = re.compile(r"[()\[\]{}]|[^\s()\[\]{}]+")
_EDGES = re.compile(r"""(["'\u00bf\u00a1]*)(.*?)(["'?!.,;:]*)""")
_HYPHENATED = re.compile(r"[^\W\d_]{2,}(-[^\W\d_]{2,})+")
_MEASURE = re.compile(r"(\d[\d.,]*)(?!(?:st|nd|rd|th)$)([^\W\d_]{1,3})")
_CASED = re.compile(r"[-%][A-Za-z]{1,3}")
_SUFFIXES = {"n't": "not", "'re": "are", "'ll": "will", "'ve": "have", "'s": "'s"}
_BEFORE_I = lexicon.GRAMMAR | {"if"}
_LONGEST_COURTESY = max(map(len, lexicon.OPENINGS | lexicon.CLOSINGS))


class Token(NamedTuple):
    text: str
    key: str
    """What it is compared by: in lower case, unless case carries meaning."""
    name: bool = False
    pause: str = ""
    """The punctuation after it."""

    @property
    def ends_sentence(self) -> bool:
        return "?" in self.pause or "!" in self.pause or ("." in self.pause and not self.name)

    def with_pause(self, pause: str) -> "Token":
        return Token(self.text, self.key, self.name, pause)

    def with_name(self, name: bool) -> "Token":
        return Token(self.text, self.key, name, self.pause)


Tokens = tuple[Token, ...]


def tokenise(question: str) -> Tokens:
    text = _BULLET.sub("", unicodedata.normalize("NFC", question).translate(_QUOTES).strip())
    words = [chunk for chunk in text.split() if chunk[0].isalpha()]
    # IN CAPITALS or In Title Case, a capital letter does not mark a name.
    shouted = all(word[0].isupper() for word in words) and any(
        word.lower() in lexicon.GRAMMAR for word in words[1:]
    )
    found: list[Token] = []
    quoted = False
    for chunk in _CHUNK.findall(text):
        opening, word, pause = _edges(chunk)
        if not word:
            if found and ".." not in chunk and set(chunk) <= set("?.,\"'"):
                found[-1] = found[-1].with_pause(found[-1].pause + chunk)
                quoted = quoted and not set(chunk) & set("\"'")
                continue
            word, pause = chunk, ""
        if word[-1].isdigit() and pause.startswith("!"):
            word += "!"
        quoted = quoted or bool(set(opening) & set("\"'"))
        if not quoted and pause.startswith("'") and word[-1] in "sS":
            word += "'s"
        for at, part in enumerate([word] if quoted else _parts(word)):
            token = _token(part, found[-1] if found else None, quoted, shouted)
            # The rest of a hyphenated name, as in Sok-il, is no word of its own.
            continues = at and found[-1].name and f"-{part}" in word
            found.append(token.with_name(True) if continues else token)
        if pause:
            found[-1] = found[-1].with_pause(pause)
        quoted = quoted and not set(pause) & set("\"'") and not word.endswith("\"'s")
    return _without_courtesies(_with_whole_names(found))


def _edges(chunk: str) -> tuple[str, ...]:
    if chunk.isalnum():
        return "", chunk, ""
    edges = _EDGES.fullmatch(chunk)
    assert edges is not None
    return edges.groups()


def _with_whole_names(tokens: list[Token]) -> Tokens:
    """Between two names, particles, dashes and foreign words are part of one."""
    named = [at for at, token in enumerate(tokens) if token.name]
    for start, end in pairwise(named):
        gap = tokens[start + 1 : end]
        if not any(token.pause for token in tokens[start:end]) and all(map(_joins_names, gap)):
            tokens[start + 1 : end] = [token.with_name(True) for token in gap]
    return tuple(tokens)


def _joins_names(token: Token) -> bool:
    return _foreign(token) or token.key in lexicon.PARTICLES


def _foreign(token: Token) -> bool:
    return token.key.isalpha() and not lexicon.is_english(lexicon.respell(token.key))


def _parts(word: str) -> Iterator[str]:
    lower = word.lower()
    if lower in lexicon.CONTRACTIONS and (word == lower or word.istitle() or "'" in word):
        yield from lexicon.CONTRACTIONS[lower].split()
    elif word.isalpha():
        yield word
    elif suffix := next((each for each in _SUFFIXES if lower.endswith(each)), None):
        stem = word[: -len(suffix)]
        yield from _parts(stem) if stem else ()
        yield "is" if suffix == "'s" and stem.lower() in lexicon.GRAMMAR else _SUFFIXES[suffix]
    elif _HYPHENATED.fullmatch(word):
        yield from word.split("-")
    elif measure := _MEASURE.fullmatch(word):
        yield from measure.groups()
    else:
        yield word


def _token(text: str, before: Token | None, quoted: bool, shouted: bool) -> Token:
    key = text.casefold()
    after_number = before is not None and before.key[-1].isdigit() and not before.pause
    is_unit = after_number and len(text) <= 3 and key not in lexicon.GRAMMAR and text.isalpha()
    if is_unit or _CASED.fullmatch(text):
        return Token(text, text, name=text != key)
    if quoted:
        return Token(text, key, name=True)
    if key == "i":
        if before is None or before.pause or before.key in _BEFORE_I:
            return Token(text, key)
        return Token(text, key, name=before.name or not lexicon.is_plural(before.key))
    opens = before is None or before.ends_sentence or ":" in before.pause
    plain = shouted or text == text.lower() or text in lexicon.ABBREVIATIONS
    return Token(text, key, name=not (plain or (opens and text.istitle())))


def _without_courtesies(tokens: Tokens) -> Tokens:
    for size in range(min(_LONGEST_COURTESY, len(tokens) - 1), 0, -1):
        first, rest = tokens[:size], tokens[size:]
        if _is_one_of(first, lexicon.OPENINGS) and _may_follow_courtesy(first[-1], rest):
            start = rest[0]
            if start.key in lexicon.QUESTION_WORDS | lexicon.AUXILIARIES and start.text.istitle():
                start = start.with_name(False)
            return _without_courtesies((start, *rest[1:]))
        set_off = tokens[-size - 1].pause or tokens[-size].key in ("please", "pls", "plz", "or")
        if set_off and _is_one_of(tokens[-size:], lexicon.CLOSINGS):
            return _without_courtesies(tokens[:-size])
    commanded = len(tokens) > 2 and tokens[0].key in lexicon.COMMANDS
    if commanded and (tokens[1].name or tokens[1].key in lexicon.DETERMINERS):
        return tokens[1:]
    return tokens


def _is_one_of(tokens: Tokens, phrases: frozenset[lexicon.Phrase]) -> bool:
    keys = tuple(token.key for token in tokens)
    return keys in phrases and not any(token.name and token.key != "i" for token in tokens[1:])


def _may_follow_courtesy(last: Token, rest: Tokens) -> bool:
    """As in "Can you tell me...", but not in "Can you swim?" or "Hello Kitty's age?"."""
    keys = tuple(token.key for token in rest)
    if last.pause or last.key == "me" or keys[0] in lexicon.QUESTION_WORDS:
        return True
    if last.key == "know":
        return keys[0] in ("the", "if", "whether") or "'s" in keys
    more = any(keys[:size] in lexicon.OPENINGS for size in range(1, _LONGEST_COURTESY + 1))
    return more or keys[0] in lexicon.COMMANDS


def spoken(tokens: Sequence[Token]) -> str:
    """The tokens as one question again."""
    text = " ".join(token.text + "," * ("," in token.pause) for token in tokens)
    return f"{text[:1].upper()}{text[1:]}?".replace(" 's", "'s")


def names(tokens: Tokens) -> set[lexicon.Phrase]:
    """Each unbroken run of name tokens."""
    runs: list[list[str]] = [[]]
    for token in tokens:
        if token.name:
            runs[-1].append(token.key)
        if not token.name or set(token.pause) - {"."}:
            runs.append([])
    return {tuple(run) for run in runs if run}


def with_names(tokens: Tokens, known: set[lexicon.Phrase]) -> Tokens:
    """Mark the names of another question, which this one may have in lower case."""
    keys = tuple(token.key for token in tokens)
    marked = {
        at
        for name in known
        for start in range(len(keys))
        if keys[start : start + len(name)] == name
        for at in range(start, start + len(name))
    }
    return tuple(
        token.with_name(True) if at in marked and not token.name else token
        for at, token in enumerate(tokens)
    )


def with_shared_names(one: Tokens, other: Tokens) -> tuple[Tokens, Tokens]:
    """Take an address or a title that both have word for word as one name: "4 Quay Road, Leith"."""
    shared = {phrase for phrase, _ in _titles(one)} & {phrase for phrase, _ in _titles(other)}

    def joined(tokens: Tokens) -> Tokens:
        found = list(tokens)
        for phrase, places in _titles(tokens):
            for at in places if phrase in shared else ():
                pause = found[at].pause if at == places[-1] else ""
                found[at] = found[at].with_name(True).with_pause(pause)
        return tuple(found)

    return (joined(one), joined(other)) if shared else (one, other)


def _titles(tokens: Tokens) -> Iterator[tuple[lexicon.Phrase, range]]:
    """Each longest run from a name to a name, with no verb or common noun between."""
    named: list[int] = []
    for at, token in enumerate((*tokens, Token("", "is"))):
        if token.name or (named and (token.key.isdigit() or token.key == ")" or _foreign(token))):
            named.append(at)
        elif token.key not in lexicon.JOINERS:
            if len(named) > 1:
                places = range(named[0], named[-1] + 1)
                yield tuple(tokens[each].key for each in places), places
            named = []
