"""Which repair, if any, a question belongs to."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from errata import data
from errata.ledgers import Route
from errata.resources import EVERY_APPLICATION, Message, Repair
from errata.text import final_answer, fold, normalise, words

Turns = tuple[tuple[str, str], ...]
Key = tuple[bool, Turns, str, tuple[str, ...]]

# Twice what a repair can have. A longer one matches none, and normalising it would take seconds.
_LONGEST_CONTEXT = 32_000
_INNER_CAPITAL = re.compile(r"(?<=[^.?!:\s])\s+[\"'\u2018\u201c]?([A-Z]\w*)")


def turns(messages: Sequence[Message]) -> Turns:
    return tuple((message.role, message.content) for message in messages)


def reduced(context: Turns) -> Turns:
    """With the assistant's turns as their final answers. A malformed one stays as it is."""
    return tuple(
        (role, final_answer(text) or text if role == "assistant" else text)
        for role, text in context
    )


def audience(applications: Iterable[str]) -> tuple[str, ...]:
    """The applications that a repair serves, in order. None means all of them."""
    named = set(applications)
    return () if EVERY_APPLICATION in named else tuple(sorted(named))


def key(wording: str, context: Turns, thinking: bool, applications: Iterable[str] = ()) -> Key:
    """Equal for the same question, mode, earlier messages and applications."""
    context = reduced(context)
    if sum(len(text) + 1 for _, text in context) > _LONGEST_CONTEXT:
        context = (("too-long", ""),)
    earlier = tuple((role, normalise(text)) for role, text in context)
    return thinking, earlier, normalise(wording), audience(applications)


def question_key(repair: Repair) -> Key:
    return key(repair.question, turns(repair.context), repair.thinking, repair.applications)


def scope_keys(repair: Repair) -> set[Key]:
    return {key(wording, turns(repair.context), repair.thinking) for wording in repair.scope}


@dataclass(frozen=True)
class Nearest:
    """The repair that a question came closest to without being routed."""

    repair: str
    """The RepairRequest's name."""
    question: str
    score: float
    """From 0 to 1: how likely it is that the two questions ask the same."""


@dataclass(frozen=True)
class Decision:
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


class Scopes:
    """Matches a repair's question and paraphrases, apart from case, spacing and punctuation."""

    def __init__(self, routes: Iterable[Route] = ()) -> None:
        self._entries: dict[str, list[_Entry]] = {}
        for route in routes:
            self.add(route)

    def add(self, route: Route) -> None:
        repair = route.repair
        for wording in repair.scope:
            entry = _Entry(route, wording, key(wording, turns(repair.context), repair.thinking))
            self._entries.setdefault(entry.key[2], []).append(entry)

    def remove(self, route: Route) -> None:
        """Forget the very object that was added."""
        for wording in {normalise(wording) for wording in route.repair.scope}:
            if kept := [entry for entry in self._entries.pop(wording) if entry.route is not route]:
                self._entries[wording] = kept

    def route_of(self, wording: str) -> Route:
        """A route that has this wording, in any mode and context. There must be one."""
        return self._entries[normalise(wording)][0].route

    def decide(self, question: str, context: Turns, thinking: bool) -> Decision:
        return self.decide_as(question, question, context, thinking)

    def decide_as(self, wording: str, question: str, context: Turns, thinking: bool) -> Decision:
        """The decision for a question that is known to ask the same as this wording."""
        entries = self._entries.get(normalise(wording))
        if not entries:
            return Decision("no-match")
        earlier = key("", context, thinking)[1]
        fitting = [earlier]
        only_system = all(role == "system" for role, _ in context)
        leaning = situational(question) - set(words(wording)) if context else None
        if context and only_system and not (leaning or situational(wording)):
            fitting.append(())

        def find(mode: bool) -> list[_Entry]:
            groups = ([e for e in entries if e.key[:2] == (mode, each)] for each in fitting)
            return next(filter(None, groups), [])

        found = find(thinking)
        if not found:
            return Decision("other-thinking-mode" if find(not thinking) else "other-context")
        if len({fold(entry.route.repair.answer) for entry in found}) > 1:
            return Decision("ambiguous")
        return Decision("exact", found[0].route, found[0].wording)


def leanings(question: str, applications: Sequence[str]) -> set[str]:
    """The words for which a repair without context is refused. Naming its applications, even as
    `*`, says that everyone there is to get the same answer."""
    return set() if applications else situational(question)


def unsettled(question: str) -> set[str]:
    """The situational words whose meaning is still open once the application is known."""
    return situational(question) - set(data.load("words")["addressing"])


def situational(question: str) -> set[str]:
    """The words that make the right answer differ between applications, as in "your name"."""
    lists = data.load("words")
    plain = re.sub(
        "|".join(rf"\b(?:{each})\b" for each in lists["idioms"]), ",", question, flags=re.I
    )
    # A capital inside a sentence marks a name, as in "USA Today", unless every word has one.
    names = _INNER_CAPITAL.findall(plain) if re.search(r"\b[a-z]", plain) else []
    leaning = {*lists["situational"], *(() if set(names) - {"I"} else lists["personal"])}
    return leaning & set(Counter(words(plain)) - Counter(map(fold, names)))
