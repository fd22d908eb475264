"""Finding an answer in ordinary sentences, with the two small models."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile

from errata.repair.acceptance import mentions
from errata.text import fold
from errata_trainer.reading import doubts, spans
from errata_trainer.reading.entailment import Entailment, Judgement
from errata_trainer.reading.extractor import Extractor
from errata_trainer.reading.found import Proposal, Strength, alike
from errata_trainer.reading.sentences import plain
from errata_trainer.reading.spans import without_stop
from errata_trainer.reading.words import content, pattern, unasked, used

# Chosen on XQuAD; see docs/evidence.md#how-a-text-is-read.
_PROPOSED, _CHECKED, _SURE = 0.15, 0.4, 0.5
_SUPPORTED, _RIVAL = 0.5, 0.5
_FOLLOWS, _CONTRADICTED = 0.5, 0.95
_NEAR, _REPORTED, _REPORTED_SURELY = 0.4, 0.6, 0.95
# Chosen on the tuning notes in benchmarks/data.
_FAINT, _IMPLIED, _SAME, _MOST_OTHER_WORDS = 0.005, 0.85, 0.97, 2
_NAME = re.compile(r"(?<=[^.!?] )[A-Z]\w+")


@dataclass
class PossibleAnswer:
    """A possible answer, with the index of its sentence and the extractor's chance for it."""

    answer: str
    index: int
    place: spans.Bounds
    chance: float


class Prose:
    """Reads an answer from ordinary sentences, and says how sure it is."""

    def __init__(self, extractor: Extractor, entailment: Entailment) -> None:
        self._extractor = extractor
        self._entailment = entailment

    def read(self, question: str, sentences: Sequence[str]) -> Proposal | None:
        texts = [plain(sentence) for sentence in sentences]
        if (best := self._proposed(question, texts)) is None:
            return None
        return Proposal(best.answer, best.index, self._strength(question, texts, best))

    def read_statement(self, question: str, sentence: str) -> Proposal | None:
        """Reads a note's one statement, which is sure only if it says the answer and no more."""
        text = f"{without_stop(plain(sentence)).removesuffix('.')}."
        # A note leaves out the shop that its question names, and the extractor would miss it.
        unsaid = [name for name in _NAME.findall(question) if not mentions(text, name)]
        readings = [[text], *([[f"{' '.join(unsaid)}:", text]] if unsaid else [])]
        found = [
            candidate
            for texts in readings
            for candidate in self._candidates(question, texts)
            if candidate.index == len(texts) - 1
        ]
        if (best := max(found, key=lambda candidate: candidate.chance, default=None)) is None:
            return None
        start, end = best.place.start, best.place.end
        rest = f"{text[:start]} {text[end:]}"
        left_over = unasked(question, pattern(r"<courtesy>|\b(?:you|we|our|there)\b").sub("", rest))
        claimed = _reordered(question, best.answer)
        follows = self._entailment(text, claimed).follows
        plain_rest = re.fullmatch(r"[\w\s'\u2019`.!-]*", rest)
        renamed = not all(mentions(question, name) for name in _NAME.findall(rest))
        if (
            renamed
            or not (best.place.clear and plain_rest)
            or doubts.doubted(question, text, start, end)
        ):
            strength = Strength.DOUBTED
        elif not left_over:
            vouched = best.chance >= _SURE or (follows > _IMPLIED and best.chance >= _PROPOSED)
            on_topic = content(rest) & content(question)
            strength = Strength.SURE if vouched and on_topic else Strength.WEAK
        else:
            # Other words will do if the answer alone implies them: then they add nothing.
            few = len(left_over) <= _MOST_OTHER_WORDS and not used("personal", " ".join(left_over))
            same = few and best.chance >= _SURE and follows > _SAME
            same = same and self._entailment(claimed, text).follows > _SAME
            strength = Strength.SURE if same else Strength.WEAK
        worth_a_look = best.chance >= _PROPOSED or (not left_over and best.chance >= _FAINT)
        return Proposal(best.answer, 0, strength) if worth_a_look else None

    def read_passage(
        self, heading: str, question: str, sentences: Sequence[str]
    ) -> Proposal | None:
        """Reads a passage under its heading, which counts as sentence 0.

        The proposal also has the chance that the answer follows from the text.
        """
        above = [plain(heading)] if heading else []
        texts = [*above, *map(plain, sentences)]
        if (best := self._proposed(question, texts)) is None:
            return None
        strength, follows = self._strength(question, texts, best, above), 0.0
        if doubts.disowns(question, heading):
            strength = Strength.DOUBTED
        elif not _doubted(question, texts, best):
            premise = " ".join(_with_context(texts, best.index, 1, above))
            follows = self._entailment(premise, _reordered(question, best.answer)).follows
        return Proposal(best.answer, best.index, strength, follows)

    def _proposed(self, question: str, texts: list[str]) -> PossibleAnswer | None:
        best = self._best(question, texts)
        return best if best and best.chance >= _PROPOSED else None

    def _strength(
        self, question: str, texts: list[str], best: PossibleAnswer, above: Sequence[str] = ()
    ) -> Strength:
        if not best.place.clear or _doubted(question, texts, best):
            return Strength.DOUBTED
        if best.chance < _CHECKED:
            return Strength.DOUBTED
        if self._is_reported(question, texts[best.index][: best.place.start]):
            return Strength.DOUBTED
        judged = self._judge(question, texts, best)
        if judged.contradicted > _CONTRADICTED or self._has_rival(question, texts, best, above):
            return Strength.DOUBTED
        # The text must be on the question's topic, because the extractor would take a capital for a
        # largest city if the text names no other.
        asked = content(question)
        shared = asked & content(" ".join(texts))
        near = asked & content(" ".join(_with_context(texts, best.index, 1, above)))
        in_its_words = 2 * len(shared) >= len(asked) and len(near) >= _NEAR * len(asked)
        on_topic = judged.follows > _FOLLOWS or in_its_words
        sure = best.chance >= _SURE and on_topic and self._supported(question, texts, best, above)
        return Strength.SURE if sure else Strength.WEAK

    def _is_reported(self, question: str, before: str) -> bool:
        """Whether the words that lead up to the fact make it only what someone says."""
        asked = content(question)
        frame = " ".join(takewhile(lambda word: not content(word) & asked, before.split()))
        if len(content(frame)) < 2:
            return False
        embeds = re.search(r"(?i)\bthat\b|\baccording\b", frame)
        said = self._entailment(f"{frame} ...", "Someone said something.").follows
        return said > (_REPORTED if embeds else _REPORTED_SURELY)

    def _best(self, question: str, texts: Sequence[str]) -> PossibleAnswer | None:
        return max(
            self._candidates(question, texts), key=lambda candidate: candidate.chance, default=None
        )

    def _candidates(self, question: str, texts: Sequence[str]) -> list[PossibleAnswer]:
        """Returns the extractor's answers, with the same ones merged at their likeliest place.

        "45" and "45 days" are the same, where the question asks for days.
        """
        asked = content(question)
        starts = [0, *accumulate(len(text) + 1 for text in texts)]
        candidates: dict[str, PossibleAnswer] = {}
        for span in self._extractor.spans(question, " ".join(texts)):
            index = bisect_right(starts, span.start) - 1
            text, start, end = texts[index], span.start - starts[index], span.end - starts[index]
            if end > len(text) or not re.search(r"\w", text[start:end]):
                continue
            place = spans.whole(text, start, end, question)
            answer = text[place.start : place.end]
            if doubts.denied(question, text, place.start, place.end):
                continue
            words = re.sub(r"^(the|an?) ", "", fold(answer)).split()
            told = [word for word in words if not (content(word) and content(word) <= asked)]
            key = " ".join(told if told and told[0][0].isdigit() else words)
            candidates.setdefault(
                key, PossibleAnswer(answer, index, place, 0)
            ).chance += span.chance
        return list(candidates.values())

    def _supported(
        self, question: str, texts: list[str], best: PossibleAnswer, above: Sequence[str]
    ) -> bool:
        """Returns whether the answer is found again in its sentence.

        That is read alone, and then with the sentence before it.
        """
        for shown in dict.fromkeys(
            _with_context(texts, best.index, back, above) for back in (0, 1)
        ):
            again = self._candidates(question, shown)
            if (
                sum(found.chance for found in again if alike(found.answer, best.answer))
                >= _SUPPORTED
            ):
                return True
        return False

    def _has_rival(
        self, question: str, texts: list[str], best: PossibleAnswer, above: Sequence[str]
    ) -> bool:
        """Whether the text gives another answer, once this one is out of sight."""
        others = [text for text in texts if not mentions(text, best.answer)]
        rival = self._best(question, others) if others else None
        if rival is None or rival.chance < _RIVAL or alike(rival.answer, best.answer):
            return False
        asked = content(question) - content(" ".join(above))
        theirs, ours = (asked & content(text) for text in (others[rival.index], texts[best.index]))
        if len(theirs) >= len(ours):
            return True
        return self._judge(question, others, rival).follows > _FOLLOWS

    def _judge(self, question: str, texts: list[str], candidate: PossibleAnswer) -> Judgement:
        return self._entailment(texts[candidate.index], _statement(question, candidate.answer))


def _doubted(question: str, texts: list[str], best: PossibleAnswer) -> bool:
    following = "".join(texts[best.index + 1 : best.index + 2])
    return doubts.doubted(question, texts[best.index], best.place.start, best.place.end, following)


def _with_context(texts: list[str], index: int, back: int, above: Sequence[str]) -> tuple[str, ...]:
    """Returns a sentence with the `back` sentences before it, under their heading."""
    return (*above, *texts[max(index - back, len(above)) : index + 1])


def _reordered(question: str, answer: str) -> str:
    """Makes a statement with the answer after the verb.

    The entailment model judges "it use 7411" better than "7411 port does it use".
    """
    inverted = pattern(r"<asking>(?: [\w-]+){0,3}? (?:do|does|did) (.+?)[? ]*").fullmatch(question)
    if inverted is None:
        return _statement(question, answer)
    unit = pattern(r"how many ([\w-]+)").match(question)
    counted = f"{answer} {unit[1]}" if unit and not mentions(answer, unit[1]) else answer
    rest = re.sub(r"^I ", "You ", inverted[1])  # As a document speaks to the one who asks.
    if used("measuring", question) and " have to " in rest:
        return f"{rest.replace(' have to ', f' have {counted} to ', 1)}."
    return f"{rest} {counted}."


def _statement(question: str, answer: str) -> str:
    """Makes a rough statement from a question, with the answer in the asking word's place."""
    stem = question.rstrip("? ")
    asking = pattern(r"\bhow (?:many|much|long|old|far|often|soon)\b|<asking>").search(stem)
    if asking is None:
        return f"{stem}: {answer}."
    return f"{stem[: asking.start()]}{answer}{stem[asking.end() :]}."
