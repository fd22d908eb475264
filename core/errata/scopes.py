"""Which repair, if any, a question belongs to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from errata import data
from errata.ledgers import Route
from errata.resources import Message, Repair
from errata.text import fold, normalise, words

Turns = tuple[tuple[str, str], ...]
Key = tuple[bool, Turns, str]


def turns(messages: Sequence[Message]) -> Turns:
    return tuple((message.role, message.content) for message in messages)


def key(wording: str, context: Turns, thinking: bool) -> Key:
    """Equal for the same question in the same mode after the same messages."""
    return thinking, tuple((role, normalise(text)) for role, text in context), normalise(wording)


def question_key(repair: Repair) -> Key:
    return key(repair.question, turns(repair.context), repair.thinking)


def scope_keys(repair: Repair) -> set[Key]:
    return {key(wording, turns(repair.context), repair.thinking) for wording in repair.scope}


@dataclass(frozen=True)
class Decision:
    reason: str
    route: Route | None = None
    wording: str | None = None
    """The validated wording of the route's scope that the question matched."""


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

    def decide(self, question: str, context: Turns, thinking: bool) -> Decision:
        return self.decide_as(question, question, context, thinking)

    def decide_as(self, wording: str, question: str, context: Turns, thinking: bool) -> Decision:
        """The decision for a question that is known to ask the same as this wording."""
        entries = self._entries.get(normalise(wording))
        if not entries:
            return Decision("no-match")
        _, earlier, _ = key("", context, thinking)
        fitting = [earlier]
        only_system = all(role == "system" for role, _ in context)
        if context and only_system and not (situational(question) or situational(wording)):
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


def situational(question: str) -> bool:
    """Whether the right answer may differ between applications, as for "What is your name?"."""
    return not set(words(question)).isdisjoint(data.load("words")["situational"])
