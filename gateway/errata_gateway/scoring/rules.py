"""The user's rules, applied to an answer."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache

import orjson
from pydantic_core import SchemaError

from errata.repair.acceptance import mentions
from errata.resources import Rule
from errata.resources.review import searcher
from errata.text import fold
from errata_gateway.protocols.request import said_by_user
from errata_gateway.protocols.transcript import Choice
from errata_gateway.scoring.answer import Answer

log = logging.getLogger(__name__)

_ESCAPES = re.compile(r"(\\u[0-9a-fA-F]{4})+|\\.")
_fold_phrase = lru_cache(maxsize=2**15)(fold)


def hits(rules: Sequence[Rule], answer: Answer) -> tuple[str, ...]:
    """Returns the names of the rules that the answer, or its question, matches."""
    if not rules:
        return ()
    written = [text for choice in answer.transcript.choices.values() for text in _written(choice)]
    asked = said_by_user(answer.request.messages)
    texts = {"answer": written, "question": asked, "either": [*written, *asked]}
    folded = cache(fold)

    def matches(rule: Rule, text: str) -> bool:
        if rule.pattern is not None:
            return _compiled(rule.name, rule.pattern)(text)
        present = (phrase for phrase in rule.phrases if _fold_phrase(phrase) in folded(text))
        return any(mentions(text, phrase) for phrase in present)

    hit = (rule.name for rule in rules if any(matches(rule, text) for text in texts[rule.where]))
    return tuple(dict.fromkeys(hit))


@lru_cache(maxsize=4096)
def _compiled(name: str, pattern: str) -> Callable[[str], bool]:
    try:
        return searcher(pattern)
    except SchemaError as error:
        log.error("The review rule %s cannot be read, so it matches every answer: %s", name, error)
        return lambda _: True


def _written(choice: Choice) -> Iterator[str]:
    yield choice.answer
    if choice.reasoning:
        yield choice.reasoning
    for call in choice.calls():
        yield call
        # Arguments are JSON, where an escape hides a letter, or joins a line break to a word.
        if "\\" in call:
            yield _ESCAPES.sub(_unescaped, call)


def _unescaped(escapes: re.Match[str]) -> str:
    try:
        return str(orjson.loads(f'"{escapes[0]}"'))
    except orjson.JSONDecodeError:
        return escapes[0]
