"""Which repair, if any, a question belongs to."""

from collections import defaultdict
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


class Scopes:
    """Matches a repair's question and paraphrases, apart from case, spacing and punctuation."""

    def __init__(self, routes: Iterable[Route]) -> None:
        self._routes: dict[Key, list[Route]] = defaultdict(list)
        for route in routes:
            for scope_key in scope_keys(route.repair):
                self._routes[scope_key].append(route)
        self._wordings = {wording for _, _, wording in self._routes}

    def decide(self, question: str, context: Turns, thinking: bool) -> Decision:
        if normalise(question) not in self._wordings:
            return Decision("no-match")
        found = self._find(question, context, thinking)
        if not found:
            other_mode = self._find(question, context, not thinking)
            return Decision("other-thinking-mode" if other_mode else "other-context")
        if len({fold(route.repair.answer) for route in found}) > 1:
            return Decision("ambiguous")
        return Decision("exact", found[0])

    def _find(self, question: str, context: Turns, thinking: bool) -> list[Route]:
        found = self._routes.get(key(question, context, thinking), [])
        if not found and all(role == "system" for role, _ in context):
            standalone = self._routes.get(key(question, (), thinking), [])
            return standalone if not situational(question) else []
        return found


def situational(question: str) -> bool:
    """Whether the right answer may differ between applications, as for "What is your name?"."""
    return not set(words(question)).isdisjoint(data.load("words")["situational"])
