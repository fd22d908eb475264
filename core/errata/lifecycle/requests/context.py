"""Holding back a question whose right answer depends on who asks, or on what was said before."""

from errata.lifecycle.requests.answers import Hindrance
from errata.repair.scopes import audience, leanings
from errata.resources import LEANS_ANNOTATION, RepairPhase, RepairRequest
from errata.resources.reasons import Reason
from errata.text import quote


def hindrance(request: RepairRequest) -> Hindrance | None:
    """Says why the question cannot be repaired as it is worded.

    Returns None for a request that may be trained, or that has no answer to train yet.
    """
    spec = request.spec
    if request.answer is None:
        return None
    if LEANS_ANNOTATION in (request.metadata.annotations or {}):
        who = " and ".join(audience(spec.applications)) or "any application"
        message = (
            f"{quote(spec.question)} was asked in a conversation, and may mean something else to "
            f"other people. Every user of {who} who asks it would get this answer. Reword it if "
            f"need be, and then remove the annotation {LEANS_ANNOTATION}."
        )
        return Hindrance(RepairPhase.AWAITING_APPROVAL, Reason.NEEDS_CONTEXT, message)
    for wording in () if spec.context else (spec.question, *spec.paraphrases):
        if leaning := leanings(wording, spec.applications):
            message = (
                f'{quote(wording)} leans on "{min(leaning)}", so its answer can differ between '
                "applications. Name those that it is for in spec.applications, or name what the "
                "question is about."
            )
            return Hindrance(RepairPhase.SKIPPED, Reason.NEEDS_CONTEXT, message)
    return None
