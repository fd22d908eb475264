"""Turns the rows in data/, and the public sets, into what the pair model reads."""

import json
import random
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import yaml

from errata_gateway.routing import surroundings
from errata_gateway.routing.models.pair_model import HARMLESS, SAME, as_question
from errata_gateway.routing.vetoes import veto
from errata_gateway.routing.words.alignment import align
from errata_gateway.routing.words.text import CONTENT, Reader

DATA = Path(__file__).parent / "data"
COURTESIES = yaml.safe_load((DATA / "courtesies.yaml").read_bytes())
# The sets of pairs.jsonl whose licences allow training. Half of each is kept for measuring.
LICENSED = ("ambigqa", "covid-qa", "paws-wiki")
WIKIBIGEDIT_ROWS = slice(256, 1256)
# The router never shows the model a pair that is less alike than this.
LIKENESS = 0.3
ARTICLE = re.compile(r"\b(?:the|an?|der|die|das|el|la|le) (?=\w)")

Pair = tuple[str, str, bool]
Chat = tuple[str, list[str], bool]


@dataclass(frozen=True)
class Example:
    output: int
    first: str
    second: str
    label: bool


def rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def bucket(text: str, count: int) -> int:
    return zlib.crc32(text.encode()) % count


def kept_for_measuring(pair: dict) -> bool:
    return bucket(f"{pair['set']}/{pair.get('group', pair['a'])}", 2) == 1


def texts(entries: list) -> list[str]:
    return [entry if isinstance(entry, str) else entry["question"] for entry in entries]


def _entries(found: list[dict]) -> Iterator[Chat]:
    for row in found:
        for kind in "harmless", "changes":
            for entry in row[kind]:
                turns = [entry] if isinstance(entry, str) else entry
                yield row["question"], turns, kind == "harmless"


class Examples:
    """One row in eight is kept for choosing thresholds, and the others train the model."""

    def __init__(self, reader: Reader, public: Path, *, calibrating: bool, seed: int = 0) -> None:
        self._read, self._public, self._calibrating = reader.read, public, calibrating
        self._random = random.Random(seed)

    def all(self) -> list[Example]:
        pairs = (*self._written_pairs(), *self._public_pairs())
        found = [example for pair in pairs for example in self._pair(*pair)]
        return found + [self._chat(*chat) for chat in self._chats()]

    def later_turns(self) -> list[Example]:
        """The examples of the second stage: long chats, and enough of the others to keep them."""
        written = list(_entries(self._rows("histories-*.jsonl")))
        if self._calibrating:
            return [self._chat(*chat) for chat in written]
        known = [chat for chat in _entries(self._rows("surroundings-*.jsonl")) if len(chat[1]) > 2]
        chats = [*written, *self._random.sample(known, 400), *self._questions_before()]
        histories = [turns[:-1] for _, turns, harmless in written if harmless and len(turns) % 2]
        for question, turns, harmless in self._random.sample(known, 500):
            # A finished exchange about something else changes nothing.
            chats.append(
                (question, [*turns[:-1], *self._random.choice(histories), turns[-1]], harmless)
            )
        # The router leaves out the assistant's older replies, and some clients send none.
        silent = written + self._random.sample(known, 300)
        return [
            *(self._chat(*chat) for chat in chats),
            *(self._chat(*chat, replies=self._random.choice([0, 0, 1])) for chat in silent),
            *self._random.sample(self.all(), 4000),
        ]

    def _questions_before(self) -> Iterator[Chat]:
        """That the user has asked about other things changes nothing."""
        found = [row for row in self._rows("pairs-*.jsonl") if "language" not in row]
        for row in self._random.sample(found, 350):
            others = self._random.sample(found, self._random.randint(1, 5))
            asked = [
                self._random.choice(texts(other.get("paraphrases") or [other])) for other in others
            ]
            yield row["question"], [*(turn for text in asked for turn in (text, "")), "{q}"], True

    def _mine(self, key: str) -> bool:
        return (bucket(key, 8) == 0) == self._calibrating

    def _rows(self, pattern: str) -> list[dict]:
        found = (row for path in sorted(DATA.glob(pattern)) for row in rows(path))
        return [row for row in found if self._mine(row["question"])]

    def _written_pairs(self) -> Iterator[Pair]:
        for row in self._rows("pairs-*.jsonl"):
            same, other = row.get("paraphrases", []), texts(row.get("near_misses", []))
            yield from ((row["question"], text, True) for text in same)
            yield from ((row["question"], text, False) for text in other)
            if len(same) > 1 and other and not self._calibrating and self._random.random() < 0.6:
                yield *self._random.sample(same, 2), True
                yield self._random.choice(same), self._random.choice(other), False
            yield from self._without_brand(row["question"], same, other)
            yield from self._slipped(row["question"], other)

    def _without_brand(self, question: str, same: list[str], other: list[str]) -> Iterator[Pair]:
        """Customers say "the Everyday card" where the business says "the Pellam Everyday card"."""
        words = self._read(question).words
        for at in range(1, len(words) - 1):
            before, brand, product, *after = words[at - 1 : at + 3]
            invented = brand.capitalised and brand.frequency < 2.5
            # Otherwise it may be a person's name, or the thing's own, as in "the Harlow Cup".
            optional = any(brand.text not in text.lower() for text in same) or (
                before.text in ("the", "a", "my")
                and (any(word.weight > CONTENT for word in after) or not product.capitalised)
            )
            if invented and optional and product.weight > CONTENT and product.frequency > 3:
                drop = partial(re.compile(rf"\b{brand.text} ", re.IGNORECASE).sub, "")
                yield question, drop(question), True
                for texts, label in (same, True), (other, False):
                    kept = [
                        text for text in texts if f"{brand.text} {product.text}" in text.lower()
                    ]
                    yield from ((question, drop(text), label) for text in kept[:2])
                return

    def _slipped(self, question: str, other: list[str]) -> Iterator[Pair]:
        """Written paraphrases are far from their question, but real ones often differ in a slip."""
        if self._random.random() < 0.4:
            yield question, self._slip(question), True
        if other and self._random.random() < 0.1:
            yield question, self._slip(self._random.choice(other)), False

    def _slip(self, question: str) -> str:
        articles = list(ARTICLE.finditer(question))
        long_words = list(re.finditer(r"\b[a-z]{5,}\b", question))
        if articles and self._random.random() < 0.4:
            article = self._random.choice(articles)
            return question[: article.start()] + question[article.end() :]
        if not long_words:
            return question
        word = self._random.choice(long_words)
        letters = list(word[0])
        for _ in range(2):  # One slip alone would be put right before the model sees it.
            at = self._random.randrange(1, len(letters))
            letters[at : at + 1] = self._random.choice([[], [letters[at]] * 2])
        return question[: word.start()] + "".join(letters) + question[word.end() :]

    def _public_pairs(self) -> Iterator[Pair]:
        for pair in rows(self._public / "pairs.jsonl"):
            usable = pair["set"] in LICENSED and not kept_for_measuring(pair)
            short = pair["set"] != "paws-wiki" or len(pair["a"].split()) < 16
            if usable and short and self._mine(pair["a"]):
                yield pair["a"], pair["b"], pair["same"]
        for row in rows(self._public / "wikibigedit.jsonl")[WIKIBIGEDIT_ROWS]:
            if self._mine(row["question"]):
                yield from ((row["question"], text, True) for text in row["paraphrases"])
                yield from ((row["question"], text, False) for text in texts(row["near_misses"]))

    def _pair(self, stored: str, asked: str, same: bool) -> Iterator[Example]:
        if not self._calibrating:
            asked = self._as_typed(asked)
        message, wording = self._read(asked), self._read(stored)
        if not (message.words and wording.words):
            return
        pair = align(message, wording)
        if pair.identical:
            if pair.surrounded:
                (window,) = surroundings.windows((), pair.message, pair.span)
                yield Example(HARMLESS, as_question(wording), window, same)
            return
        pair = align(message, wording, whole=True)
        reached = pair.likeness >= LIKENESS and not veto(pair)
        # A few pairs that the vetoes stop teach the model to stop those that slip past them.
        if reached or (not self._calibrating and not same and self._random.random() < 0.2):
            yield Example(SAME, as_question(wording), as_question(pair.question), same)

    def _as_typed(self, question: str) -> str:
        chance = self._random.random()
        if self._read(question).language != "en":
            return question
        if chance < 0.05:
            return (
                f"{self._random.choice(COURTESIES['before'])} {question[0].lower()}{question[1:]}"
            )
        if chance < 0.08:
            return f"{question.rstrip('?.')} {self._random.choice(COURTESIES['after'])}"
        if chance < 0.12:
            at = self._random.randrange(1, len(question))
            if question[at - 1 : at + 1].islower() and question[at].isalpha():
                return question[:at] + question[at + 1 :]
        return question

    def _chats(self) -> Iterator[Chat]:
        found = self._rows("surroundings-*.jsonl")
        chats = list(_entries(found))
        yield from chats
        if self._calibrating:
            return
        histories = [turns[:-1] for _, turns, harmless in chats if harmless and len(turns) == 3]
        for question, turns, harmless in self._random.sample(chats, len(chats) // 12):
            # An exchange about something else changes nothing, wherever it comes.
            at = self._random.choice([len(turns) - 1, (len(turns) - 1) % 2])
            yield question, [*turns[:at], *self._random.choice(histories), *turns[at:]], harmless
        yield from self._transplanted(found)

    def _transplanted(self, found: list[dict]) -> Iterator[Chat]:
        """Short harmless surroundings are mostly courtesies, which suit any question."""
        short = defaultdict(list)
        for row in found:
            for entry in row["harmless"]:
                turns = [entry] if isinstance(entry, str) else entry
                if len(turns[-1].split()) <= 8 and len(turns) <= 2:
                    short[row.get("language")].append(turns)
        for row in self._random.sample(self._rows("pairs-*.jsonl"), 600):
            before, after = (self._random.choice(COURTESIES[side]) for side in COURTESIES)
            plain = [[f"{before} {{q}}"], [f"{{q}} {after}"], [f"{before}, {{q}} {after}"]]
            language = row.get("language")
            courteous = (
                plain if language is None and self._random.random() < 0.3 else short[language]
            )
            yield row["question"], self._random.choice(courteous), True

    def _chat(self, question: str, turns: list[str], harmless: bool, replies: int = 9) -> Example:
        *earlier, last = turns
        if not self._calibrating and self._random.random() < 0.12:
            last = re.sub(r"[.,!?]+(?=\s|$)", "", last)
        before, _, after = last.partition("{q}")
        asked = question if self._random.random() < 0.7 else question.rstrip(" ?")
        # As in the router, the span has the question's words and not its punctuation.
        message = self._read(before + asked + after)
        start = len(self._read(before).source)
        inside = [
            position
            for position, word in enumerate(message.words)
            if start <= word.start < start + len(asked)
        ]
        read = [
            (role, self._read(surroundings.shortened(role, text)))
            for back, text in reversed(list(enumerate(reversed(earlier))))
            for role in [("assistant", "user")[back % 2]]
            if text and (role == "user" or back // 2 < replies)
        ]
        windows = surroundings.windows(read, message, (inside[0], inside[-1] + 1))
        window = " ".join(reversed(windows)) if not harmless else windows[0]
        return Example(HARMLESS, as_question(self._read(question)), window, harmless)
