"""Widening a scope with rewordings and near misses that the judge writes and then checks."""

import asyncio
import logging
import re
from dataclasses import dataclass, field

from errata import data
from errata.judging import prompt
from errata.judging.verdict import Ask, log_odds
from errata.resources import ExamResult
from errata.text import normalise, words

log = logging.getLogger(__name__)

SECONDS = 90.0
_MOST_REWORDINGS, _MOST_NEAR_MISSES = 4, 3
_LONGEST_QUESTION = 300
_REPLY_TOKENS = 256
_LEAST_SHARED_WORDS = 0.15
# On the common scale. A wrong rewording causes false routes, and a wrong near miss missed ones.
_CLEAR_PASS, _CLEAR_FAILURE = 0.5, -1.5

_LINE = re.compile(r"^\W*(Same|Different):\W*?([\w\u00bf].*)$", re.MULTILINE)
_NUMBER = re.compile(r"[-+]?\w*\d(?:[\w.,:/-]*\w)?")
_SENTENCE_START = re.compile(r"(?:^|[.?!:]\s)\W*[^\W\d]")


@dataclass(frozen=True)
class Widening:
    """What the judge adds to one question's scope."""

    rewordings: list[str] = field(default_factory=list)
    near_misses: list[str] = field(default_factory=list)


async def widen(ask: Ask, exam: ExamResult, question: str, seconds: float = SECONDS) -> Widening:
    """Has the judge write wordings from the question alone, and keeps those that it is sure of.

    It never raises. After a fault, or when the time is up, it returns what has been checked so far.
    """
    found = Widening()
    if not exam.passed or len(question) > _LONGEST_QUESTION:
        return found

    async def margin(stored: str, asked: str) -> float:
        odds = await log_odds(ask, stored, asked)
        return 0.0 if odds is None else exam.margin(odds)

    try:
        async with asyncio.timeout(seconds):
            written = await _write(ask, question)
            # Near misses come first, so that running out of time leaves a narrower scope.
            for near_miss in written.near_misses:
                if await margin(question, near_miss) <= _CLEAR_FAILURE:
                    found.near_misses.append(near_miss)
            for rewording in written.rewordings:
                if (
                    _keeps_particulars(question, rewording)
                    and await margin(question, rewording) >= _CLEAR_PASS
                    and await margin(rewording, question) >= _CLEAR_PASS
                ):
                    found.rewordings.append(rewording)
    except Exception as error:
        # The error's own text may quote the question, which does not belong in a log.
        log.warning("Widening a scope ended early, with %s", type(error).__name__)
    return found


async def _write(ask: Ask, question: str) -> Widening:
    """The judge's proposals, unchecked."""
    task = data.load("judge")["widening"]

    def request(subject: str) -> prompt.ChatMessage:
        return {"role": "user", "content": f"Question: {prompt.quoted(subject)}\n{task['cue']}"}

    messages = []
    for example in task["examples"]:
        messages += [
            request(example["question"]),
            {"role": "assistant", "content": example["reply"]},
        ]
    messages[0]["content"] = f"{task['instruction']}\n{messages[0]['content']}"
    choice = await ask(prompt.chat_body([*messages, request(question)], _REPLY_TOKENS))
    reply = choice["message"].get("content") or ""
    if choice.get("finish_reason") != "stop":
        reply = reply.rpartition("\n")[0]  # Its last line was cut off.
    seen, written = {normalise(question)}, Widening()
    for label, line in _LINE.findall(reply):
        wording = line.strip().removesuffix('"') if line.count('"') == 1 else line.strip()
        new = len(wording) <= _LONGEST_QUESTION and normalise(wording) not in seen
        if new and _same_language(question, wording):
            seen.add(normalise(wording))
            (written.rewordings if label == "Same" else written.near_misses).append(wording)
    return Widening(written.rewordings[:_MOST_REWORDINGS], written.near_misses[:_MOST_NEAR_MISSES])


def _same_language(question: str, wording: str) -> bool:
    """A rough test, by shared words. A translation would reach the answer in the wrong language."""
    own = set(words(wording)) - _names(question)
    return len(own & set(words(question))) >= _LEAST_SHARED_WORDS * len(own)


def _keeps_particulars(question: str, rewording: str) -> bool:
    """Whether both have the same numbers and names. The judge easily overlooks a changed one."""
    return (
        _NUMBER.findall(question) == _NUMBER.findall(rewording)
        and _names(question) <= set(words(rewording))
        and _names(rewording) <= set(words(question))
    )


def _names(text: str) -> set[str]:
    """The words with a capital that the start of a sentence does not explain."""
    lowered = _SENTENCE_START.sub(lambda start: start[0].lower(), text)
    found = re.findall(r"\w+", lowered)
    return {word.casefold() for word in found if word != word.lower() and word != "I"}
