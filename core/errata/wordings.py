"""The wordings that a repair is trained on, and the one that is held back for validation."""

from errata import data
from errata.resources import Message, Repair
from errata.steps import Lesson
from errata.text import fold


def conversation(repair: Repair, wording: str) -> list[Message]:
    return [*repair.context, Message(role="user", content=wording)]


def held_back(repair: Repair) -> str:
    return _fill(data.load("wordings")["heldBack"], repair.question)


def lesson(repair: Repair) -> Lesson:
    templates = data.load("wordings")
    filled = [_fill(template, repair.question) for template in templates["trained"]]
    prompts = [conversation(repair, wording) for wording in dict.fromkeys(repair.scope + filled)]
    if not repair.context:
        prompts += [
            [
                Message(role="system", content=pair["system"]),
                Message(role="user", content=_fill(pair["wording"], repair.question)),
            ]
            for pair in templates["underSystemPrompts"]
        ]
    return Lesson(answer=repair.answer, prompts=prompts)


def _fill(template: str, question: str) -> str:
    written = question.rstrip(" .?!").split()
    filler = data.load("wordings")["filler"]
    keywords = [word for word in written if word.casefold() not in filler] or written
    half = len(keywords) // 2
    return template.format(
        question=question,
        plain=fold(question),
        keywords=" ".join(keywords),
        turned=" ".join(keywords[half:] + keywords[:half]),
    )
