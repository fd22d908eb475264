"""Finds the repair, if any, that has a question among its own wordings.

A repair's *scope* is its question and paraphrases. The gateway's router handles other wordings.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product, starmap
from typing import NamedTuple

from errata import data
from errata.repair.ledgers import Route
from errata.resources import EVERY_APPLICATION, Message, Repair
from errata.text import alike, caseless, exact, final_answer, fold, normalise, same_question, words

Turns = tuple[tuple[str, str], ...]
"""Earlier messages, each as its role and its text."""
Key = tuple[bool, Turns, str, tuple[str, ...]]
"""The thinking mode, earlier messages, wording and applications that make a question distinct."""

# This is twice the context that a repair can have. A longer one matches no repair, and normalising
# it would take seconds.
_LONGEST_CONTEXT = 32_000
_INNER_CAPITAL = re.compile(r"(?<=[^.?!:\s])\s+[\"'\u2018\u201c]?([A-Z]\w*)")


def turns(messages: Sequence[Message]) -> Turns:
    return tuple((message.role, message.content) for message in messages)


def reduced(context: Turns) -> Turns:
    """Removes the reasoning from the assistant's turns. A malformed turn stays as it is."""
    return tuple(
        (role, final_answer(text) or text if role == "assistant" else text)
        for role, text in context
    )


def audience(applications: Iterable[str]) -> tuple[str, ...]:
    """Returns the applications that a repair serves, sorted. An empty tuple means all of them."""
    named = set(applications)
    return () if EVERY_APPLICATION in named else tuple(sorted(named))


def key(wording: str, context: Turns, thinking: bool, applications: Iterable[str] = ()) -> Key:
    """Returns a value that is equal for the same question, mode, earlier messages and
    applications."""
    context = reduced(context)
    if sum(len(text) + 1 for _, text in context) > _LONGEST_CONTEXT:
        context = (("too-long", ""),)
    earlier = tuple((role, normalise(text)) for role, text in context)
    return thinking, earlier, normalise(wording), audience(applications)


def question_key(repair: Repair) -> Key:
    return key(repair.question, turns(repair.context), repair.thinking, repair.applications)


def scope_keys(repair: Repair) -> set[Key]:
    """Returns a key for each wording, ignoring case and applications.

    Two repairs that share no such key cannot overlap.
    """
    context = turns(repair.context)
    return {key(caseless(wording), context, repair.thinking) for wording in repair.scope}


def overlap(one: Repair, other: Repair) -> bool:
    """Whether two repairs share a wording, so that an adapter would get the same prompt for
    both."""
    pairs = product(one.scope, other.scope)
    return bool(scope_keys(one) & scope_keys(other)) and any(starmap(same_question, pairs))


def serves(applications: Iterable[str], application: str | None) -> bool:
    named = audience(applications)
    return not named or application in named


def breadth(repair: Repair) -> float:
    """Returns how many applications a repair serves. Of two repairs, the narrower one answers."""
    return len(audience(repair.applications)) or math.inf


def compete(one: Repair, other: Repair) -> bool:
    """Whether two repairs serve a common application, and neither is the narrower."""
    named = set(audience(one.applications))
    shared = not named or not named.isdisjoint(other.applications)
    return shared and breadth(one) == breadth(other)


@dataclass(frozen=True)
class Nearest:
    """The repair that a question came closest to without being routed."""

    repair: str
    """The RepairRequest's name."""
    question: str
    score: float
    """From 0 to 1: how far the two questions' words overlap. It is not a probability."""
    request: str = ""
    """The RepairRequest's UID."""


@dataclass(frozen=True)
class Decision:
    """Where a question goes and why. Without a route, it goes to the base."""

    reason: str
    route: Route | None = None
    wording: str | None = None
    """The validated wording of the route's scope that the question matched."""
    nearest: Nearest | None = None


@dataclass(frozen=True, slots=True)
class _Entry:
    route: Route
    wording: str
    key: Key


class Asking(NamedTuple):
    """The circumstances in which a question is asked."""

    context: Turns
    thinking: bool
    application: str | None


class Scopes:
    """An index of routes by their repairs' questions and paraphrases.

    A match ignores spacing, punctuation and any case that carries no meaning.
    """

    def __init__(self, routes: Iterable[Route] = ()) -> None:
        self._entries: dict[str, list[_Entry]] = {}
        for route in routes:
            self.add(route)

    def add(self, route: Route) -> None:
        repair = route.repair
        for wording in repair.scope:
            entry = _Entry(route, wording, key(wording, turns(repair.context), repair.thinking))
            self._entries.setdefault(caseless(wording), []).append(entry)

    def remove(self, route: Route) -> None:
        """Removes a route. It must be the very object that was added."""
        for wording in set(map(caseless, route.repair.scope)):
            if kept := [entry for entry in self._entries.pop(wording) if entry.route is not route]:
                self._entries[wording] = kept

    def route_of(self, wording: str, application: str | None = None) -> Route | None:
        """The application's narrowest route that has this wording, in any mode and context."""
        entries = self._entries.get(caseless(wording), [])
        own = (entry for entry in entries if serves(entry.route.repair.applications, application))
        ranked = sorted(own, key=lambda one: (one.wording != wording, breadth(one.route.repair)))
        return ranked[0].route if ranked else None

    def decide(
        self, question: str, context: Turns, thinking: bool, application: str | None = None
    ) -> Decision:
        """Routes a question that is one of the indexed wordings, or says why it is not routed."""
        entries = self._entries.get(caseless(question))
        if not entries:
            return Decision("no-match")
        asking = Asking(context, thinking, application)
        strict = self.decide_as(question, question, asking)
        if strict.route or strict.reason == "ambiguous":
            return strict
        similar = [entry for entry in entries if alike(question, entry.wording)]
        return self._decide(similar, question, asking)

    def decide_as(self, wording: str, question: str, asking: Asking) -> Decision:
        """Decides for a question that is known to ask the same as this wording."""
        return self._decide(self._spelt(wording), question, asking)

    def _spelt(self, wording: str) -> list[_Entry]:
        spelling = normalise(wording)
        entries = self._entries.get(spelling.casefold(), [])
        return [entry for entry in entries if entry.key[2] == spelling]

    def _decide(self, entries: list[_Entry], question: str, asking: Asking) -> Decision:
        if not entries:
            return Decision("no-match")
        found = _narrowest(entries, question, asking)
        if not found:
            return Decision(_why_not(entries, question, asking))
        # An application's own answer to a question also holds for that question's other wordings.
        repair = found[0].route.repair
        if found[0].wording != repair.question:
            own = _narrowest(self._spelt(repair.question), question, asking)
            if own and breadth(own[0].route.repair) < breadth(repair):
                found = own
        if len({exact(entry.route.repair.answer) for entry in found}) > 1:
            return Decision("ambiguous")
        return Decision("exact", found[0].route, found[0].wording)


def _narrowest(entries: list[_Entry], question: str, asking: Asking) -> list[_Entry]:
    """Returns the most specific entries that apply: by fewest applications, then by context."""
    # A system prompt can be long, and most repairs have no context to compare it with.
    bound = any(entry.key[1] for entry in entries)
    earlier = key("", asking.context, asking.thinking)[1] if bound or not asking.context else None
    ranked = [
        ((breadth(entry.route.repair), not entry.key[1]), entry)
        for entry in entries
        if entry.key[0] == asking.thinking
        and serves(entry.route.repair.applications, asking.application)
        and (entry.key[1] == earlier or _holds_under_prompt(entry, question, asking.context))
    ]
    best = min((rank for rank, _ in ranked), default=None)
    return [entry for rank, entry in ranked if rank == best]


def _holds_under_prompt(entry: _Entry, question: str, context: Turns) -> bool:
    """Whether a repair without context still applies after a system prompt.

    It does unless the question has a word whose meaning the prompt may decide, such as "your".
    """
    if entry.key[1] or any(role != "system" for role, _ in context):
        return False
    applications = entry.route.repair.applications
    added = (unsettled if applications else situational)(question) - set(words(entry.wording))
    return not (added or leanings(entry.wording, applications))


def _why_not(entries: list[_Entry], question: str, asking: Asking) -> str:
    if not any(serves(entry.route.repair.applications, asking.application) for entry in entries):
        return "other-application"
    other_mode = _narrowest(entries, question, asking._replace(thinking=not asking.thinking))
    return "other-thinking-mode" if other_mode else "other-context"


def leanings(question: str, applications: Sequence[str]) -> set[str]:
    """Returns the words, such as "your", for which a repair without context is refused.

    There are none if it names its applications. Doing so, even as `*`, says that everyone there is
    to get the same answer.
    """
    return set() if applications else situational(question)


def unsettled(question: str) -> set[str]:
    """The situational words whose meaning is still open once the application is known."""
    return situational(question) - set(data.load("words")["addressing"])


def situational(question: str) -> set[str]:
    """The words that make the right answer differ between applications, as in "your name"."""
    lists = data.load("words")
    plain = re.sub(
        "|".join(rf"\b(?:{idiom})\b" for idiom in lists["idioms"]), ",", question, flags=re.I
    )
    # A capital inside a sentence marks a name, as in "USA Today", unless every word has one.
    names = _INNER_CAPITAL.findall(plain) if re.search(r"\b[a-z]", plain) else []
    leaning = {*lists["situational"], *(() if set(names) - {"I"} else lists["personal"])}
    return leaning & set(Counter(words(plain)) - Counter(map(fold, names)))
