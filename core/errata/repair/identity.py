"""When two requests are about the same question, when they say the same, and what they are named.

The API, the console, feedback, imports and the command line all decide that here.
"""

import hashlib
import json
import math
from collections.abc import Container, Iterable
from datetime import UTC, datetime
from itertools import product

from errata import text
from errata.repair import flags, scopes
from errata.repair.needs import waits
from errata.resources import (
    GROUP,
    ModelSource,
    RepairPhase,
    RepairRequest,
    RepairRequestSpec,
    apart_from,
    digest_of,
)
from errata.resources.reasons import Reason
from errata.text import caseless, exact, same_answer

TURN = f"{GROUP}/import"
"""Counts the imports of one question, because creation times are only exact to a second."""

QuestionKey = tuple[str, scopes.Key]
Claim = tuple[tuple[str, ...], ...]


def question_key(
    spec: RepairRequestSpec, model: ModelSource | None = None, wording: str | None = None
) -> QuestionKey:
    """Returns a value that is equal for the same model, question, context, mode and applications.

    The model gives the mode of a spec that names none. `wording` stands in for the question.
    """
    thinking = model.thinks(None) if model and spec.thinking is None else bool(spec.thinking)
    thinking |= bool(model and model.always_thinks)
    context = scopes.turns(spec.context)
    return spec.model, scopes.key(wording or spec.question, context, thinking, spec.applications)


def same_question(
    spec: RepairRequestSpec, requests: Iterable[RepairRequest], model: ModelSource | None
) -> list[RepairRequest]:
    """Returns the requests that are about the spec's question."""
    return [
        request
        for request in requests
        if _coincide(spec, spec.question, request.spec, request.spec.question, model)
    ]


def _coincide(
    one: RepairRequestSpec,
    wording: str,
    other: RepairRequestSpec,
    others_wording: str,
    model: ModelSource | None,
) -> bool:
    """Whether two wordings have equal keys, ignoring case if either was typed all in one case."""
    return text.same_question(wording, others_wording) and (
        question_key(one, model, caseless(wording)) == question_key(other, model, caseless(wording))
    )


def claim(spec: RepairRequestSpec) -> Claim:
    """What a spec says is right: its answer or, without one, where that is to be found."""
    return _sources(spec) if spec.answer is None else (_lines(spec.answer),)


def _sources(spec: RepairRequestSpec) -> Claim:
    documents = (_lines(document.text) for document in spec.documents)
    return (), _lines(spec.given_note or ""), *documents


def _lines(written: str) -> tuple[str, ...]:
    return tuple(exact(written).splitlines())


def says_the_same(request: RepairRequest, spec: RepairRequestSpec) -> bool:
    """Whether the request has the spec's answer to the letter, whether given or found.

    For a spec without an answer, it is whether the request was told to look in the same places.
    """
    if spec.answer is None:
        return _sources(request.spec) == _sources(spec)
    return request.answer is not None and same_answer(request.answer, spec.answer)


def covers(request: RepairRequest, spec: RepairRequestSpec) -> bool:
    """Whether the request has every wording and exclusion of the spec."""
    barred = [*request.spec.exclusions, *(request.status.inherited_exclusions or ())]
    missing = apart_from([spec.question, *spec.paraphrases], wordings(request))
    return not (missing or apart_from(spec.exclusions, barred))


def wordings(request: RepairRequest) -> list[str]:
    """Its question and paraphrases, with those that it has from a request that it replaced."""
    return [request.spec.question, *request.spec.paraphrases, *(request.status.inherited or ())]


def stable_name(spec: RepairRequestSpec) -> str:
    """A name that two writers choose alike, so that only one of them can make the request.

    It is the same for every answer, except that several proposals can wait side by side.
    """
    _, context, question, audience = question_key(spec)[1]
    identity: list[object] = [(False, context, question), spec.thinking]
    identity.append(None if spec.approved else claim(spec))
    if audience:
        identity.append(audience)
    return f"{spec.model}-{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]}"


def free_name(stem: str, taken: Container[str]) -> str:
    """The stem or, if that is taken, the first free one of a series that follows from it."""
    name = stem
    while name in taken:
        name = f"{stem[:240].rstrip('.-')}-{digest_of(name)}"
    return name


def turn_of(request: RepairRequest) -> int:
    turn = (request.metadata.annotations or {}).get(TURN, "")
    return int(turn) if turn.isdecimal() and len(turn) < 20 else 0


def switched_off(request: RepairRequest) -> bool:
    return request.spec.switched_off(datetime.now(UTC))


def under_way(request: RepairRequest) -> bool:
    """Whether it is going to be trained without anyone's help."""
    finished = request.phase is not None and request.phase.finished
    return not (waits(request) or finished or switched_off(request))


def in_vain(request: RepairRequest) -> bool:
    """Whether it has ended, and its answer is not what the model gives."""
    phase = request.phase
    ended = phase is not None and (phase.retired or phase.unsuccessful)
    return switched_off(request) or (ended and not _already_correct(request))


def _already_correct(request: RepairRequest) -> bool:
    return request.phase is RepairPhase.SKIPPED and request.status.reason == Reason.ALREADY_CORRECT


def standing(request: RepairRequest) -> tuple[float, ...]:
    """A sort key for one question's requests, which puts the one that counts last.

    An answer that is served or on its way outranks one that has ended, and then the newest wins.
    """
    stands = not in_vain(request)
    trained = stands and request.answer is not None and not _already_correct(request)
    right = trained or (stands and _already_correct(request))
    started = request.status.started_at if request.phase else None
    made = request.metadata.creation_timestamp
    age = started.timestamp() if started else math.inf, made.timestamp() if made else 0
    return not switched_off(request), trained, right, *age, turn_of(request)


def contested(spec: RepairRequestSpec, held: Iterable[RepairRequest]) -> bool:
    """Whether one of its question's requests may be on its way with another answer."""
    return any(under_way(request) and not says_the_same(request, spec) for request in held)


def repeated(
    spec: RepairRequestSpec, requests: Iterable[RepairRequest], model: ModelSource | None = None
) -> RepairRequest | None:
    """The request that already asks for all that the spec does, and has not ended in vain."""
    held = same_question(spec, requests, model)
    if contested(spec, held):
        return None
    return max((request for request in held if _repeats(spec, request)), key=standing, default=None)


def _repeats(spec: RepairRequestSpec, request: RepairRequest) -> bool:
    held = request.spec
    return (
        says_the_same(request, spec)
        and covers(request, spec)
        and _sources(held) == _sources(spec)
        and (held.approved, held.expires) == (spec.approved, spec.expires)
        and held.withdrawn == spec.withdrawn
        and (flags.addressing(spec) is not None or not flags.addressing(held))
        and not flags.leaning(request)
        and (spec.answer is not None or spec.lookup in (None, held.lookup))
        and (request.flagged or not spec.wrong_answer)
        and (spec.switched_off(datetime.now(UTC)) or not in_vain(request))
    )


def conflicts(spec: RepairRequestSpec, other: RepairRequest, model: ModelSource | None) -> bool:
    """Whether both give one wording different answers, and neither is the more specific."""
    if spec.answer is None or other.answer is None or same_answer(spec.answer, other.answer):
        return False
    ours, theirs = (scopes.audience(one.applications) for one in (spec, other.spec))
    if len(ours) != len(theirs) or (ours and set(ours).isdisjoint(theirs)):
        return False
    alike = other.spec.model_copy(update={"applications": spec.applications})
    pairs = product((spec.question, *spec.paraphrases), wordings(other))
    return any(_coincide(spec, own, alike, taken, model) for own, taken in pairs)
