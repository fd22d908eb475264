"""The user's rules, applied to an answer."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

from pydantic_core import SchemaError

from errata.judge import mentions
from errata.resources import Rule
from errata.resources.review import searcher
from errata.text import fold
from errata_gateway import conversation
from errata_gateway.replies import Choice
from errata_gateway.scoring.answer import Answer

log = logging.getLogger(__name__)

_fold_phrase = lru_cache(maxsize=2**15)(fold)


def hits(rules: Sequence[Rule], answer: Answer) -> tuple[str, ...]:
    if not rules:
        return ()
    written = [text for choice in answer.transcript.choices.values() for text in _written(choice)]
    asked = conversation.said_by_user(answer.body["messages"])
    texts = {"answer": written, "question": asked, "either": [*written, *asked]}
    folded = cache(fold)

    def matches(rule: Rule, text: str) -> bool:
        if rule.pattern is not None:
            return _compiled(rule.pattern)(text)
        present = (phrase for phrase in rule.phrases if _fold_phrase(phrase) in folded(text))
        return any(mentions(text, phrase) for phrase in present)

    hit = (rule.name for rule in rules if any(matches(rule, text) for text in texts[rule.where]))
    return tuple(dict.fromkeys(hit))


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> Callable[[str], bool]:
    try:
        return searcher(pattern)
    except SchemaError as error:
        log.error("A review rule cannot be compiled, so it matches every answer: %s", error)
        return lambda _: True


def _written(choice: Choice) -> Iterator[str]:
    yield choice.answer
    if choice.reasoning:
        yield choice.reasoning
    # A stream cuts a call's arguments anywhere, and may interleave its calls.
    calls: dict[str, str] = {}
    for position, fragment in enumerate(choice.tool_calls):
        key, function = str(_field(fragment, "index", position)), _field(fragment, "function", {})
        name, arguments = _field(function, "name", ""), _field(function, "arguments", "")
        calls[key] = f"{calls.get(key, '')}{name}{' ' if name else ''}{arguments}"
    yield from calls.values()


def _field(holder: Any, name: str, default: object) -> Any:
    found = holder.get(name) if isinstance(holder, dict) else None
    return default if found is None else found
