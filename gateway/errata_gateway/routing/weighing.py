"""Asks the models about a candidate: is it the same question, and do its surroundings matter?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from errata.repair.scopes import Turns, reduced, turns
from errata.text import words
from errata_gateway.route_reasons import RouteReason
from errata_gateway.routing import data, surroundings
from errata_gateway.routing.candidates import Candidate
from errata_gateway.routing.checker import Checker, Undecided
from errata_gateway.routing.judge import Judge
from errata_gateway.routing.question import Asked
from errata_gateway.routing.words.text import CONTENT, Text
from errata_gateway.routing.wrappers import unwrapped

# The pair model's log-odds from which it is sure. Lower ones route more near misses.
SAME, HARMLESS = 4.0, 1.0
# How far below those a score may be, and the candidate still be put to the judge. Judges often
# overlook that a question is about a pasted text, so they may overrule little about surroundings.
OPEN, OPEN_SURROUNDINGS = 3.5, 1.0
# How far below SAME a match is still likely enough to be quoted.
LIKELY = 2.0
# The exam's threshold is for a judge alone. It is this much too strict beside the pair model.
JUDGE_BONUS = 1.0
# This is added where only the assistant has spoken before. Nearly every such chat opens with a
# harmless welcome, unlike the rows that the pair model was trained on.
_WELCOME_BONUS = 4.0

_MOST_EARLIER_CHARACTERS = 3500
_MOST_TURNS = 200
_LATEST_REPLIES = 2
_NAMING_TURNS = 2


@dataclass(frozen=True)
class Verdict:
    """The models' judgement of one candidate. A `likely` one may be answered under a quotation."""

    candidate: Candidate
    reason: RouteReason
    sure: bool = False
    likely: bool = False


@dataclass(frozen=True)
class Weighing:
    """Weighs the candidates of one request."""

    checker: Checker
    asked: Asked
    wrappers: Sequence[str]
    judge: Judge | None

    async def weigh(self, candidate: Candidate) -> Verdict:
        if self._names_another(candidate):
            return Verdict(candidate, RouteReason.OTHER_NAME)
        # Each lead is how far a score is above the one from which the pair model is sure.
        same = await self._same(candidate) - SAME
        if same < -(OPEN if self.judge else LIKELY):
            return Verdict(candidate, RouteReason.OTHER_FACT)
        harmless = await self._harmless(candidate) - HARMLESS
        lead = min(same, harmless)
        if lead >= 0 and not candidate.follow_up:
            verbatim = words(candidate.pair.question.source) == words(candidate.wording)
            return Verdict(
                candidate, RouteReason.EXACT if verbatim else RouteReason.REWORDED, sure=True
            )
        if self.judge and harmless >= -OPEN_SURROUNDINGS:
            stored, earlier = candidate.wording, self._earlier(candidate)
            margin = JUDGE_BONUS + await self.judge.margin(stored, self.asked.message, earlier)
            if min(lead, 0) + margin >= 0:
                return Verdict(candidate, RouteReason.JUDGED, sure=True)
            same += margin
        reason = RouteReason.OTHER_FACT if same < min(harmless, 0) else RouteReason.OTHER_CONTEXT
        return Verdict(candidate, reason, likely=same >= -LIKELY and harmless >= 0)

    @cached_property
    def said_before(self) -> list[str]:
        """The user's earlier turns."""
        return [text for role, text in self._turns if role == "user"]

    async def _same(self, candidate: Candidate) -> float:
        pair = candidate.pair.to_end_of_clause
        return (
            math.inf if pair.identical else await self.checker.score(lambda model: model.same(pair))
        )

    async def _harmless(self, candidate: Candidate) -> float:
        pair, read = candidate.pair, self.checker.reader.read
        earlier = [(role, read(text)) for role, text in self._earlier(candidate)]
        if not (earlier or pair.surrounded):
            return math.inf
        if candidate.follow_up:
            # That the earlier turns name the question's own subject is no reason for doubt.
            earlier = [
                (role, read(surroundings.without(pair.wording, turn))) for role, turn in earlier
            ]
        if earlier and _is_fragment(pair.wording):
            return -math.inf
        around = read(pair.message.for_model(pair.span))
        if not all(text.supported for text in (around, *(turn for _, turn in earlier))):
            raise Undecided(RouteReason.OTHER_LANGUAGE)
        windows = surroundings.windows(earlier, pair.message, pair.span)
        score = await self.checker.score(
            lambda model: min(model.harmless(pair.wording, window) for window in windows)
        )
        return score if pair.surrounded or self.said_before else score + _WELCOME_BONUS

    def _names_another(self, candidate: Candidate) -> bool:
        """Whether the question leaves out a name, and what came before has another."""
        pair = candidate.pair
        if not any(word.is_name for word in pair.unmatched[1]):
            return False
        own = {word.text for word in pair.wording.words if word.weight > CONTENT}
        before = self.checker.reader.read("\n".join(self.said_before[-_NAMING_TURNS:]))
        said = (*before.words, *pair.message.words[: pair.span[0]])
        # Beside one of the wording's words, another name is a sibling's: "my Flex ticket".
        return any(
            word.is_name
            and word.text not in own
            and (
                not pair.keeps_a_name
                or any(near.text in own for near in said[max(at - 1, 0) : at + 2])
            )
            for at, word in enumerate(said)
        )

    def _earlier(self, candidate: Candidate) -> Turns:
        """The earlier turns that could change the answer. A repair's own context cannot."""
        if any(role != "system" for role, _ in turns(candidate.route.repair.context)):
            return ()
        length = sum(len(text) for _, text in self._turns)
        if len(self.asked.context) > _MOST_TURNS or length > _MOST_EARLIER_CHARACTERS:
            raise Undecided(RouteReason.TOO_LONG)
        return self._turns

    @cached_property
    def _turns(self) -> Turns:
        """The user's own earlier words and the assistant's latest replies, shortened."""
        context = reduced(self.asked.context[-_MOST_TURNS:])
        replies = [at for at, (role, _) in enumerate(context) if role == "assistant"]
        return tuple(
            (role, surroundings.shortened(role, unwrapped(text, self.wrappers)))
            for at, (role, text) in enumerate(context)
            if role == "user" or at in replies[-_LATEST_REPLIES:]
        )


def _is_fragment(wording: Text) -> bool:
    """Whether the turn before says what it means, as with "Yes!" or "How do I reset it?"."""
    if any(word.is_name for word in wording.words):
        return False
    lists = data.load("words")
    pronoun = any(word.text in lists["pronouns"] + lists["pointers"] for word in wording.words)
    content = sum(word.weight > CONTENT for word in wording.words)
    return len(wording.words) <= 1 or content <= (2 if pronoun else 0)
