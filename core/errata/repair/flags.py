"""A *flag* is a request made from a thumbs-down. This module has its marks and what holds it up.

A question *leans* on something if its right answer depends on that, such as on who is asking.
"""

from enum import StrEnum

from errata.repair import scopes
from errata.repair.needs import cleared
from errata.resources import (
    COMPLETION_ANNOTATION,
    GROUP,
    LEANS_ANNOTATION,
    RepairRequest,
    RepairRequestSpec,
)

SENDER_LABEL = f"{GROUP}/sender"
LEANS = LEANS_ANNOTATION
ASKED_ANNOTATION = f"{GROUP}/asked"
"""When a flag's conversation took place. Unless it is approved, it goes when that entry does."""
DECLINED_ANNOTATION = f"{GROUP}/declined"
"""When a request was declined."""
DECLINED_DAYS = 7
"""For how long a decline can be undone. Then the request is deleted."""


class Leaning(StrEnum):
    """Why a flag's answer may be wrong for the next person who asks. `LEANS` holds one of these."""

    ASKER = "asker"
    EARLIER_TURNS = "earlier-turns"
    CIRCUMSTANCES = "circumstances"
    ANSWER = "answer"


_DOUBTS = {
    Leaning.ASKER: "The answer to this question depends on who is asking",
    Leaning.EARLIER_TURNS: "This question may depend on what was said before it",
    Leaning.CIRCUMSTANCES: "The answer to this question depends on when or where it is asked",
    Leaning.ANSWER: "This answer repeats a name or number that the user gave about themselves",
}


def annotation(request: RepairRequest, key: str) -> str | None:
    return (request.metadata.annotations or {}).get(key)


def annotate(request: RepairRequest, key: str, text: str | None) -> None:
    """Sets an annotation, or removes it if there is no text."""
    others = dict(request.metadata.annotations or {})
    others.pop(key, None)
    request.metadata.annotations = (others | {key: str(text)} if text else others) or None


def sender_of(request: RepairRequest) -> str | None:
    return (request.metadata.labels or {}).get(SENDER_LABEL)


def completion_of(request: RepairRequest) -> str | None:
    """Returns the id of the completion that was flagged, if the request has a printable one.

    Any request's author can write the annotation, and a NUL would fail a whole query on PostgreSQL.
    """
    completion = annotation(request, COMPLETION_ANNOTATION)
    return completion if completion and completion.isprintable() else None


def is_declined(request: RepairRequest) -> bool:
    return request.spec.withdrawn and not request.spec.approved


def leaning(request: RepairRequest) -> Leaning | None:
    """Returns what the flag is marked as leaning on.

    An unknown mark, which someone else wrote, counts as well, since it stops the lifecycle too.
    """
    if (mark := annotation(request, LEANS)) is None:
        return None
    return Leaning(mark) if mark in _DOUBTS else Leaning.EARLIER_TURNS


def undecided(request: RepairRequest) -> bool:
    """Whether it waits for a person, or may come to."""
    return not cleared(request) or leaning(request) is not None


def audience(spec: RepairRequestSpec) -> str:
    """Who gets a repair's answer, in words."""
    applications = scopes.audience(spec.applications)
    if not applications:
        return "everyone who asks it, in every application"
    return f"everyone who asks it in {', '.join(applications)}"


def addressing(spec: RepairRequestSpec) -> str | None:
    """A word for which the lifecycle would skip the request as NeedsContext."""
    wordings = () if spec.context else (spec.question, *spec.paraphrases)
    found = {word for wording in wordings for word in scopes.leanings(wording, spec.applications)}
    return min(found, default=None)


def objection(request: RepairRequest) -> str | None:
    """Says why a request cannot be approved as it stands, who would get its answer, and what to
    do."""
    reach = f"{audience(request.spec)} would get this answer"
    keep = "keep the context so that it applies only after the very same messages"
    if (mark := leaning(request)) is Leaning.ANSWER:
        return f"{_DOUBTS[mark]}, and {reach}. Give an answer that suits them all, or {keep}."
    if mark:
        return f"{_DOUBTS[mark]}, and {reach}. Reword it so that it stands alone, or {keep}."
    if word := addressing(request.spec):
        return (
            f'The question leans on the word "{word}", and {reach}. Reword it so that it stands '
            "alone, or name the applications that it is meant for."
        )
    return None
