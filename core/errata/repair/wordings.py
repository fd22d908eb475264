"""The wordings that a repair is trained on, and the one that is held back for validation."""

import re

from errata import data
from errata.repair.acceptance import mentions
from errata.resources import Message, Repair
from errata.steps import Lesson
from errata.text import cased, fold, normalise

_UNPUNCTUATED = str.maketrans("", "", ".,?!\u2026")


def conversation(repair: Repair, wording: str, system: str | None = None) -> list[Message]:
    briefing = [Message(role="system", content=system)] if system else []
    return [*briefing, *repair.context, Message(role="user", content=wording)]


def held_back(repair: Repair) -> str:
    """Returns a wording that is never trained, so that validation can test a new one."""
    return _fill(data.load("wordings")["heldBack"], repair.question)


def prompts(repair: Repair) -> list[tuple[str | None, str]]:
    """Each wording to train, with the system prompt to put before it. The question is first."""
    templates = data.load("wordings")
    pairs = [(None, template) for template in templates["trained"]]
    if not repair.context:
        pairs += [(pair["system"], pair["wording"]) for pair in templates["underSystemPrompts"]]
    generated = [
        (system, wording)
        for system, template in pairs
        if asks_the_same(repair.question, wording := _fill(template, repair.question))
        and not _gives_away(repair, f"{system or ''} {wording}")
    ]
    return list(dict.fromkeys([*((None, wording) for wording in repair.scope), *generated]))


def asks_the_same(question: str, wording: str) -> bool:
    """Whether a rearranged question keeps its keywords, its units and its numbers' order."""
    said, *keywords = (
        f" {fold(text)} ".translate(_UNPUNCTUATED) for text in (wording, *_keywords(question))
    )
    numbers = [re.findall(r"\d+!?", text) for text in (question, wording)]
    units = all(unit in wording for unit in cased(question))
    return all(keyword in said for keyword in keywords) and units and numbers[0] == numbers[1]


def _gives_away(repair: Repair, text: str) -> bool:
    return mentions(text, repair.answer) and not mentions(repair.question, repair.answer)


def lesson(repair: Repair) -> Lesson:
    """Turns a ledger entry into the conversations that the train step learns it from."""
    if repair.thinking:
        asked = [(thought.system, thought.wording) for thought in repair.thoughts]
    else:
        asked = prompts(repair)
    return Lesson(
        answer=repair.answer,
        prompts=[conversation(repair, wording, system) for system, wording in asked],
        reasonings=[thought.reasoning for thought in repair.thoughts],
    )


def _keywords(question: str) -> list[str]:
    """Returns a question's words without the filler. "to Oslo" and "not rocky" each count as
    one."""
    lists, written = data.load("wordings"), question.rstrip(" .?!").split()
    units: list[str] = []
    for word in written:
        last, named = units[-1].casefold() if units else "", not word.islower()
        if last in lists["negations"] or (named and last in lists["directions"]):
            units[-1] += f" {word}"
        else:
            units.append(word)
    return [unit for unit in units if unit.casefold() not in lists["filler"]] or written


def _fill(template: str, question: str) -> str:
    keywords = _keywords(question)
    half = len(keywords) // 2
    return template.format(
        question=question,
        plain=normalise(question),
        keywords=" ".join(keywords),
        turned=" ".join(keywords[half:] + keywords[:half]),
    )
